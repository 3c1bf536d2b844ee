"""Render the pictures of the docs from the real panel, in the test host.

    python Resources/make_screenshots.py DATA

DATA is the folder of test scans, with cases/ and seeds/. The case is from BraTS 2021, which is CC BY 4.0.
"""

import argparse
import sys
from pathlib import Path
from typing import Any

CHECKOUT = Path(__file__).parents[1]
CASE = "BraTS2021_00003"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, default=CHECKOUT / "Resources/Screenshots")
    arguments = parser.parse_args()
    sys.path.insert(0, str(CHECKOUT / "Testing"))
    import host

    desktop = host.start()
    desktop.register(CHECKOUT / "GBMEnsemble/GBMEnsemble.py")
    photograph(desktop, arguments.data, arguments.out)


def photograph(desktop: Any, data: Path, out: Path) -> None:
    import slicer
    from PIL import Image

    from ensemble_module.reader import Reader
    from GBMCommonLib.scene import views
    from GBMEnsembleLib.segmentation.seeds import read_seeds

    def save(name: str, width: int = 760) -> None:
        reader.wait()
        desktop.screenshot(out / f"{name}.png", (width, 760))
        # A palette makes the files a third of the size, which matters in a repository that users clone.
        Image.open(out / f"{name}.png").convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, 3).save(
            out / f"{name}.png", optimize=True
        )

    slicer.app.layoutManager().setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutOneUpRedSliceView)
    desktop.views.draw(760, 760)
    desktop.load_volume(next((data / "cases" / CASE).glob("t1c.*")), CASE)
    reader, seeds = Reader(desktop), read_seeds(data / "seeds" / f"{CASE}.a.mrk.json")
    reader.view.logic.FitFOVToBackground(195)
    reader.seed("tumor", seeds.tumor_lps_mm[0])
    save("ensemble-first-click")

    for label, position in seeds.points()[1:-2]:
        reader.seed(label.partition("-")[0], position)
    reader.wait()
    reader.choose(reader.panel.review.overlay.box, "Confidence")
    save("ensemble-panel")

    desktop.click(reader.panel.review.sideBySideButton)
    desktop.views.draw(1080, 760)
    views.jump_to(seeds.tumor_lps_mm[0])
    save("ensemble-side-by-side", 1080)


if __name__ == "__main__":
    main()
