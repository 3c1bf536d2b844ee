"""The seeded methods beside Slicer's GrowCut filter, on the validation cases with both readers' seeds.

python Testing/benchmarks/ensemble.py DATA

DATA holds cases/, cases.csv and seeds/.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import slicer
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkImageData

from GBMCommonLib.imaging.measures import dice
from GBMCommonLib.training.cases import find_cases
from GBMCommonLib.training.scores import markdown_table
from GBMEnsembleLib.segmentation.marks import Marks
from GBMEnsembleLib.segmentation.methods import METHODS
from GBMEnsembleLib.segmentation.pipeline import segment
from GBMEnsembleLib.segmentation.prepared import PreparedScan
from GBMEnsembleLib.segmentation.seeds import Seeds, read_seeds

PEER, ONE_CLICK = "Slicer's GrowCut", "one click"
PEAK_MEMORY = (
    "import pathlib, re, sys; from GBMEnsembleLib.cli import main; main(sys.argv[1:]);"
    r"print(re.search(r'VmHWM:\s*(\d+)', pathlib.Path('/proc/self/status').read_text())[1])"
)


def as_vtk(array, spacing_mm):
    image = vtkImageData()
    image.SetDimensions(array.shape[::-1])
    image.SetSpacing(spacing_mm[::-1])
    image.GetPointData().SetScalars(numpy_to_vtk(array.ravel(), deep=True))
    return image


def slicer_growcut(scan, seeds):
    """The filter's mask within Huo's volume of interest, and the time of the filter alone."""
    marks = Marks.of(seeds, scan.grid)
    block = scan.cropped(marks.volume_of_interest())
    marks, painted = marks.on(block.grid), np.zeros(block.grid.shape, np.int16)
    painted[marks.voxels(marks.tumor)], painted[marks.voxels(marks.background)] = 1, 2
    grow_cut = slicer.vtkImageGrowCutSegment()
    grow_cut.SetIntensityVolume(as_vtk(block.array, block.grid.spacing_mm))
    grow_cut.SetSeedLabelVolume(as_vtk(painted, block.grid.spacing_mm))
    started = time.perf_counter()
    grow_cut.Update()
    seconds = time.perf_counter() - started
    grown = vtk_to_numpy(grow_cut.GetOutput().GetPointData().GetScalars()).reshape(painted.shape)
    return block.with_array(grown == 1).uncropped(scan.grid).array, seconds


def ours(scan, seeds, method):
    outline = segment(PreparedScan(scan), seeds, method)
    return outline.labels.array != 0, outline.seconds


def measure(cases, seed_folder, methods):
    accuracy, agreement, seconds, against_peer = defaultdict(list), defaultdict(list), defaultdict(list), []
    for case in cases:
        scan = case.scan()
        truth = case.labels(scan).array == 4
        readers = [read_seeds(seed_folder / f"{case.name}.{reader}.mrk.json") for reader in "ab"]
        runs = {PEER: [slicer_growcut(scan, seeds) for seeds in readers]}
        runs |= {method: [ours(scan, seeds, method) for seeds in readers] for method in methods}
        runs[ONE_CLICK] = [ours(scan, Seeds(seeds.tumor_lps_mm[:1]), "ensemble") for seeds in readers]
        for name, ((a, time_a), (b, time_b)) in runs.items():
            accuracy[name] += [dice(a, truth), dice(b, truth)]
            agreement[name].append(dice(a, b))
            seconds[name] += [time_a, time_b]
        against_peer += [dice(own[0], peer[0]) for own, peer in zip(runs.get("growcut", ()), runs[PEER], strict=False)]
    return accuracy, agreement, seconds, against_peer


def whole_command(case, seed_folder):
    """Seconds and peak gigabytes (on Linux) of the command in a process of its own."""
    with tempfile.TemporaryDirectory() as out:
        arguments = ["segment", case.folder / "t1c.nii.gz", "--seeds", seed_folder / f"{case.name}.a.mrk.json"]
        started = time.perf_counter()
        printed = subprocess.check_output([sys.executable, "-c", PEAK_MEMORY, *arguments, "--out", out])
        return time.perf_counter() - started, int(printed.split()[-1]) / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--quick", action="store_true", help="leave out the paper's methods")
    arguments = parser.parse_args()
    data, methods = arguments.data, ("ensemble", "network") if arguments.quick else METHODS
    cases = find_cases(data / "cases", None, data / "cases.csv", "validation")
    accuracy, agreement, seconds, against_peer = measure(cases, data / "seeds", methods)
    mean, agreed = ({name: np.mean(values) for name, values in table.items()} for table in (accuracy, agreement))
    ratio = {name: sum(values) / sum(seconds[PEER]) for name, values in seconds.items()}
    slowest_s, peak_gb = whole_command(cases[np.argmax(seconds["ensemble"]) // 2], data / "seeds")

    heading = ("Method", "Mean Dice", "Median Dice", "a against b", "Mean seconds", "Time ratio")
    rows = [(n, mean[n], np.median(accuracy[n]), agreed[n], np.mean(seconds[n]), ratio[n]) for n in accuracy]
    print(markdown_table(heading, rows), end="\n\n")
    targets = [
        ("Default, mean Dice", "0.82; goal 0.87", mean[PEER], mean["ensemble"]),
        ("Default, error over the peer's", "goal 0.5", 1.0, (1 - mean["ensemble"]) / (1 - mean[PEER])),
        ("Default, reader a against b", "0.90; goal 0.95", agreed[PEER], agreed["ensemble"]),
        ("Default from one click, mean Dice", "goal 0.82", "", mean[ONE_CLICK]),
        ("cma, mean Dice", "0.63", "", mean.get("cma", "not run")),
        ("growcut against Slicer's, median Dice", "0.90", "", np.median(against_peer) if against_peer else "not run"),
        ("Default, time ratio", "10; goal 3", 1.0, ratio["ensemble"]),
        ("First outline (network), time ratio", "goal 0.5", 1.0, ratio["network"]),
        ("Whole command on the slowest case, seconds", "", "", slowest_s),
        ("Its peak memory, GB", "1.5", "", peak_gb),
    ]
    print(markdown_table(("Measure", "Target", PEER, "Measured"), targets))


if __name__ == "__main__":
    main()
