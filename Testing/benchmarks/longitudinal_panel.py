"""How long GBMLongitudinal holds up Slicer: python Testing/benchmarks/longitudinal_panel.py DATA

DATA holds lumiere/ and cases/. It runs in the test host, whose slice views are drawn without a GPU.
Each time is given by the clock and, in parentheses, as the CPU time of Slicer's own process.
"""

import argparse
import ctypes
import gc
import resource
import sys
import tempfile
import time
from itertools import pairwise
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


def measure_opening(clinician, name, button, *answers):
    marks = [(time.perf_counter(), time.thread_time())]

    def is_open():
        marks.append((time.perf_counter(), time.thread_time()))
        return clinician.panel.isSettled

    clinician.desktop.answers.extend(answers)
    show(f"{name}: open", [timed(lambda: (button.click(), clinician.desktop.wait_until(is_open)))])
    assert not clinician.panel.tasks.error, clinician.panel.tasks.error
    turns = [(later[0] - earlier[0], later[1] - earlier[1]) for earlier, later in pairwise(marks)]
    show(f"{name}: the window's longest pause while opening", turns)


def measure_console(desktop, folder, case):
    """As a script does it, with no panel. The first call of each kind includes its imports and its model."""
    from GBMLongitudinal import GBMLongitudinalLogic

    logic = GBMLongitudinalLogic()
    for which in ("first", "second"):
        show(f"Console: loadPatient of Patient-002, {which} call", [timed(logic.loadPatient, folder, "deepbratumia")])
    with tempfile.TemporaryDirectory() as out:
        show("Console: writeReport", [timed(logic.writeReport, out)])
    logic.closePatient()
    files = {path.name.partition(".")[0]: path for path in case.iterdir()}
    nodes = {key: desktop.load_volume(files[key], key) for key in ("t1c", "t1", "t2", "flair") if key in files}
    for which in ("first", "second"):
        name = f"Console: segmentVisit of {case.name} ({', '.join(nodes)}), {which} call"
        show(name, [timed(lambda: logic.segmentVisit(**nodes))])
    show("Console: loadVolumes of that visit", [timed(logic.loadVolumes, {"pre": nodes})])


def measure_patient(clinician, name, button, *answers):
    import numpy as np

    from longitudinal_module.clinician import paint

    desktop, panel = clinician.desktop, clinician.panel
    view = desktop.views["Red"]
    measure_opening(clinician, name, button, *answers)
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
    from GBMLongitudinalLib.module import opening

    contents = opening.read_folder(folder, Settings("deepbratumia"))
    for number in range(1, count + 1):
        clinician.panel.logic.openContents(contents)
        clinician.wait()
        clinician.desktop.views["Red"].picture()
        gc.collect()
        if number in (2, count // 2, count):
            print(f"After {number} patients: {slicer.mrmlScene.GetNumberOfNodes()} nodes, {resident_mb():.0f} MB")


def measure_panel(desktop, folder, patients):
    from longitudinal_module.clinician import Clinician

    clinician = Clinician(desktop)
    clinician.choose(clinician.panel.patient.labels, "deepbratumia")
    measure_patient(clinician, "Patient-002", clinician.panel.patient.folderButton, folder)
    clinician.click(clinician.panel.patient.folderButton, folder)
    name = "Patient-002 in place of another, with the worker running"
    measure_opening(clinician, name, clinician.panel.patient.folderButton, folder)
    measure_patient(clinician, "Demo", clinician.panel.patient.demoButton)
    if patients:
        measure_memory(clinician, folder, patients)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--patients", type=int, default=30, help="to open in a row; measuring memory needs Linux")
    parser.add_argument("--console", action="store_true", help="time the console's calls instead of the panel")
    arguments = parser.parse_args()
    folder = arguments.data / "lumiere/Patient-002"
    desktop = host.start()
    desktop.register(CHECKOUT / "GBMEnsemble/GBMEnsemble.py")
    print("| Step | Seconds |\n|---|---|")
    show("Registering the module", [timed(desktop.register, CHECKOUT / "GBMLongitudinal/GBMLongitudinal.py")])
    if arguments.console:
        measure_console(desktop, folder, min((arguments.data / "cases").iterdir()))
    else:
        measure_panel(desktop, folder, arguments.patients)
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()
