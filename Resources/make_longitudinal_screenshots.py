"""Render GBMLongitudinal's pictures from the real panel, in the test host, with the synthetic demo patient.

python Resources/make_longitudinal_screenshots.py
"""

import argparse
import sys
import tempfile
from pathlib import Path
from typing import Any

CHECKOUT = Path(__file__).parents[1]
VIEWS_WIDTH = 1200
PROTOCOLS = {
    "20240305": ("AX T1 PRE", "AX T2 TSE", "AX FLAIR", "AX T1 POST"),
    "20240611": ("AX T1 PRE", "AX FLAIR", "AX T1 POST", "AX T1 POST repeat"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=CHECKOUT / "Resources/Screenshots")
    arguments = parser.parse_args()
    sys.path.insert(0, str(CHECKOUT / "Testing"))
    import host

    desktop = host.start()
    desktop.register(*sorted(CHECKOUT.glob("GBM*/GBM*.py")))
    photograph_proposal(desktop, arguments.out / "longitudinal-pacs.png")
    photograph(desktop, arguments.out)


def photograph_proposal(desktop: Any, path: Path) -> None:
    from inputs.builders import dicom_slices, noise, save_dicom
    from longitudinal_module.clinician import Clinician

    clinician = Clinician(desktop)
    with tempfile.TemporaryDirectory() as export:
        for date, protocol in PROTOCOLS.items():
            for number, description in enumerate(protocol, 2):
                tags = {"StudyDate": date, "StudyInstanceUID": f"1.2.3.{date}", "SeriesNumber": number}
                save_dicom(Path(export), dicom_slices(noise(), SeriesDescription=description, **tags))
        clinician.click(clinician.panel.patient.exportButton, export)
    picture, last = clinician.panel.parent.grab(), clinician.panel.options.box
    picture.copy(0, 0, picture.width(), last.y + last.height + 8).save(str(path))
    clinician.click(clinician.panel.proposal.dismissButton)


def photograph(desktop: Any, out: Path) -> None:
    from PIL import Image

    from host import window
    from longitudinal_module.clinician import Clinician

    clinician = Clinician(desktop)
    panel = clinician.panel

    def save(name: str, field_mm: float) -> None:
        path = out / f"longitudinal-{name}.png"
        size = VIEWS_WIDTH, window.panel_height(panel)
        window.draw_views(desktop, *size)
        desktop.views["Red"].logic.FitFOVToBackground(field_mm)
        window.screenshot(desktop, path, *size)
        # A palette makes the files a third of the size, which matters in a repository that users clone.
        Image.open(path).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, 3).save(path, optimize=True)

    clinician.click(panel.patient.demoButton)
    save("panel", 185)

    clinician.choose(panel.visit.compare, "month-9")
    clinician.choose(panel.visit.overlay, "Growth and shrinkage")
    clinician.choose(panel.course.plots, "Each lesion's volume and diameters")
    save("compare", 205)

    clinician.choose(panel.visit.compare, "With no other visit")
    clinician.choose(panel.visit.overlay, "Where the raters differ")
    clinician.choose(panel.course.plots, "Relative volume and disagreement")
    clinician.choose(panel.course.compartment, "NCE-T2")
    clinician.pick("month-9", "Rater-1")
    clinician.unfold(panel.raters)
    panel.patient.box.collapsed = True
    desktop.settle()
    save("raters", 185)


if __name__ == "__main__":
    main()
