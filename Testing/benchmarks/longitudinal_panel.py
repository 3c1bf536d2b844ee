"""How long GBMLongitudinal's panel holds up Slicer: python Testing/benchmarks/longitudinal_panel.py DATA

DATA is the folder of test scans, with lumiere/. It runs in the test host, whose slice views are drawn without a GPU.
Each time is given by the clock and, in parentheses, as the CPU time of Slicer's own process.
"""

import argparse
import ctypes
import gc
import resource
import sys
import time
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
sys.path[0] = str(CHECKOUT / "Testing")

import host  # noqa: E402

OVERLAYS = ("This rater's outline", "All raters' outlines", "Where the raters differ", "Growth and shrinkage")


def timed(action, *arguments):
    start = time.perf_counter(), time.process_time()
    action(*arguments)
    return time.perf_counter() - start[0], time.process_time() - start[1]


def show(name, times):
    clock_s, cpu_s = map(max, zip(*times, strict=True))
    print(f"| {name} | {clock_s:.2f} ({cpu_s:.2f}) |", flush=True)


def resident_mb():
    """Without the freed pages that the C library keeps for reuse."""
    ctypes.CDLL(None).malloc_trim(0)
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 2**20


def measure_patient(clinician, name, button, *answers):
    import numpy as np

    from longitudinal_module.clinician import paint

    desktop, panel = clinician.desktop, clinician.panel
    view = desktop.views["Red"]
    longest_turns = []
    show(f"{name}: open", [timed(lambda: longest_turns.append(clinician.click(button, *answers)))])
    print(f"| {name}: the window's longest pause while opening | {longest_turns[0]:.2f} |")
    view.picture()
    cells = list(clinician.cells)
    for overlay in OVERLAYS:
        clinician.choose(panel.visit.overlay, overlay)
        picks = cells[:: len(cells) // 6]
        times = [timed(lambda cell=cell: (clinician.pick(*cell), view.picture())) for cell in picks]
        show(f"{name}: slowest change of visit, drawn, showing {overlay.lower()}", times)
    clinician.choose(panel.visit.overlay, OVERLAYS[0])
    label, rater = picks[-1]
    scan = view.logic.GetBackgroundLayer().GetVolumeNode()
    paint(panel.logic.update().segmentationNodes[label][rater], scan, np.s_[40:44, 90:96, 90:96])
    show(f"{name}: from a brush stroke to the new curves", [timed(clinician.wait)])
    clinician.click(panel.patient.closeButton, True)


def measure_memory(clinician, folder, count):
    import slicer

    from GBMLongitudinalLib.followup.loading import Settings
    from GBMLongitudinalLib.module import jobs

    contents = jobs.read_folder(folder, Settings("deepbratumia"))
    for number in range(1, count + 1):
        clinician.panel.logic.openContents(contents)
        clinician.wait()
        clinician.desktop.views["Red"].picture()
        gc.collect()
        if number in (2, count // 2, count):
            print(f"After {number} patients: {slicer.mrmlScene.GetNumberOfNodes()} nodes, {resident_mb():.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--patients", type=int, default=30, help="to open in a row; measuring memory needs Linux")
    arguments = parser.parse_args()
    folder = arguments.data / "lumiere/Patient-002"
    desktop = host.start()
    desktop.register(CHECKOUT / "GBMEnsemble/GBMEnsemble.py")
    print("| Step | Seconds |\n|---|---|")
    show("Registering the module", [timed(desktop.register, CHECKOUT / "GBMLongitudinal/GBMLongitudinal.py")])
    from longitudinal_module.clinician import Clinician

    clinician = Clinician(desktop)
    clinician.choose(clinician.panel.patient.labels, "deepbratumia")
    measure_patient(clinician, "Patient-002", clinician.panel.patient.folderButton, folder)
    measure_patient(clinician, "Demo", clinician.panel.patient.demoButton)
    if arguments.patients:
        measure_memory(clinician, folder, arguments.patients)
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()
