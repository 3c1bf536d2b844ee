"""GBMEnsemble through its panel and the console, in the test host, whose idle loop keeps the GIL as Slicer's does."""

import resource
import time
from pathlib import Path

import numpy as np

import host

CHECKOUT = Path(__file__).parents[2]
FIRST, FINAL = "One more seed to the redrawn first outline", "One more seed to the redrawn ensemble"


def measure(data):
    # Whatever is imported before this would make registering look faster.
    desktop = host.start()
    for module in sorted(CHECKOUT.glob("GBM*/GBM*.py")):
        print(f"Registering {module.stem}: {seconds_of(desktop.register, module):.3f} s (target 0.05)")
    print(f"Opening the panel for the first time: {seconds_of(desktop.open_module, 'GBMEnsemble'):.2f} s\n")

    from benchmarks.goals import SPEED, Goal, show, validation_cases

    cases = [measure_case(desktop, case, data) for case in validation_cases(data)]
    steps = {step: [case[step] for case in cases] for step in cases[0]}
    show(("Seconds", "Median", "Mean", "Worst"), [(k, np.median(v), np.mean(v), max(v)) for k, v in steps.items()])
    desktop.open_module("GBMEnsemble").tasks.close()
    time.sleep(1)
    print(f"The worker's peak: {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6:.2f} GB\n")
    return [Goal(SPEED, f"{step}, mean s", "0.3", "", np.mean(steps[step])) for step in (FIRST, FINAL)]


def measure_case(desktop, case, data):
    from ensemble_module.reader import Reader
    from GBMCommonLib.scene.geometry import swap_ras_lps
    from GBMEnsembleLib.segmentation.seeds import read_seeds

    seeds = read_seeds(data / "seeds" / f"{case.name}.a.mrk.json")
    desktop.close_scene()
    desktop.load_volume(case.folder / "t1c.nii.gz")
    reader = Reader(desktop)
    desktop.click(reader.panel.seeds.toolButtons["tumor"])
    reader.view.scroll_to(swap_ras_lps(seeds.tumor_lps_mm[0]))
    aimed = time.monotonic() + 2  # The user aims the first click, and the worker starts meanwhile.
    desktop.wait_until(lambda: time.monotonic() > aimed)
    first, second, *others = seeds.points()
    runs = [click(reader, points) for points in ([first], others, [second])]
    slider_s = seconds_of(lambda: (reader.panel.result.threshold.setValue(35), desktop.settle()))
    return {
        "First click to the first outline": runs[0][0],
        "First click to the ensemble": runs[0][1],
        FIRST: runs[2][0],
        FINAL: runs[2][1],
        "Longest block of the event loop (target 0.1)": max(run[2] for run in runs),
        "One step of the threshold slider": slider_s,
        "segment in the console": seconds_of(reader.panel.logic.segment, reader.case.scanNode, reader.case.seedsNode),
    }


def click(reader, points):
    """Seconds from adding seeds to the first outline and to the final one, each drawn, and the loop's longest turn."""
    from GBMCommonLib.scene.geometry import swap_ras_lps

    desktop, started = reader.desktop, time.perf_counter()
    for label, point in points:
        reader.case.seedsNode.AddControlPointWorld(swap_ras_lps(point), label)
    turns_s = [desktop.wait_until(lambda: reader.panel.tasks.busy)]
    turns_s.append(desktop.wait_until(lambda: reader.case.segment.exists and not reader.case.value("Result")))
    reader.view.picture()
    first_s = time.perf_counter() - started
    turns_s.append(reader.wait())
    assert reader.case.outline, reader.status
    reader.view.picture()
    return first_s, time.perf_counter() - started, max(turns_s)


def seconds_of(action, *arguments):
    started = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - started
