"""How long the panel holds up Slicer: python Testing/benchmarks/panel.py DATA

DATA is the folder of test scans, with cases/ and seeds/. It runs in the test host, whose idle loop keeps the GIL as
Slicer's does. Drawing the views is not included.
"""

import argparse
import sys
import time
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
sys.path[0] = str(CHECKOUT / "Testing")

import host  # noqa: E402


def timed_ms(action):
    start = time.perf_counter()
    action()
    return 1000 * (time.perf_counter() - start)


def run(desktop, reader, kind, point):
    """Seconds from a click to the first outline and to the final one, and the event loop's longest turn in ms."""
    from GBMCommonLib.scene.geometry import swap_ras_lps

    reader.case.seedsNode.AddControlPointWorld(swap_ras_lps(point), kind)
    start = time.perf_counter()
    longest_s = desktop.wait_until(lambda: reader.panel.tasks.busy)
    longest_s = max(
        longest_s, desktop.wait_until(lambda: reader.case.segment.exists and not reader.case.value("Result"))
    )
    first_s = time.perf_counter() - start
    longest_s = max(longest_s, reader.wait())
    assert reader.case.outline, reader.status
    return first_s, time.perf_counter() - start, 1000 * longest_s


def measure_case(desktop, scan, seeds):
    from ensemble_module.reader import Reader

    desktop.close_scene()
    desktop.load_volume(scan)
    reader = Reader(desktop)
    desktop.click(reader.panel.seeds.toolButtons["tumor"])
    aimed = time.monotonic() + 3  # The user aims the first click, and the worker starts meanwhile.
    desktop.wait_until(lambda: time.monotonic() > aimed)
    first = run(desktop, reader, "tumor", seeds.tumor_lps_mm[0])
    correction = run(desktop, reader, "background", seeds.background_lps_mm[0])
    slider_ms = timed_ms(lambda: (reader.panel.result.threshold.setValue(35), desktop.settle()))
    reader.choose(reader.panel.options.method.box, "Confidence map averaging (Huo 2013)")
    longest_ms = max(first[2], correction[2], 1000 * reader.wait())
    return f"{first[0]:.2f} | {first[1]:.2f} | {correction[1]:.2f} | {longest_ms:.0f} | {slider_ms:.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    desktop = host.start()
    for module in sorted(CHECKOUT.glob("GBM*/GBM*.py")):
        print(f"Registering {module.stem}: {timed_ms(lambda path=module: desktop.register(path)):.0f} ms (target: 50)")

    from GBMEnsembleLib.segmentation.seeds import read_seeds

    print(f"Opening the panel for the first time: {timed_ms(lambda: desktop.open_module('GBMEnsemble')):.0f} ms\n")
    print(
        "| Case | First outline, s | Ensemble, s | Correction, s | Longest block, ms (target: 100) | Slider step, ms |"
    )
    print("|---|---|---|---|---|---|")
    for seeds in sorted(data.glob("seeds/*.a.mrk.json")):
        case = seeds.name.removesuffix(".a.mrk.json")
        for scan in (data / "cases" / case).glob("t1c.*"):
            print(f"| {case} | {measure_case(desktop, scan, read_seeds(seeds))} |", flush=True)
    if sys.platform == "linux":
        import resource

        desktop.open_module("GBMEnsemble").tasks.close()
        time.sleep(1)
        host_kb, worker_kb = (
            resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
        )
        print(f"\nPeak memory: {host_kb / 1024:.0f} MB in the host, {worker_kb / 1024:.0f} MB in the worker")


if __name__ == "__main__":
    main()
