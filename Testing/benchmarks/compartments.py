"""Automatic segmentation beside its targets: accuracy, the time of each stage, and peak memory (on Linux).

python Testing/benchmarks/compartments.py DATA [--skip-accuracy]

DATA holds cases/, cases.csv and raw/.
"""

import argparse
import json
import runpy
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from GBMCommonLib.imaging.files import read_volume
from GBMCommonLib.imaging.measures import dice, volume_ml
from GBMCommonLib.training.cases import find_cases
from GBMCommonLib.training.scores import markdown_table
from GBMLongitudinalLib.compartments.methods import SEQUENCES
from GBMLongitudinalLib.compartments.pipeline import segment_visit
from GBMLongitudinalLib.training.evaluation import REGIONS, score_cases, select, summarize

DICE_TARGETS = (
    ("forest", np.median, (0.74, 0.78, 0.87)),
    ("network", np.mean, (0.78, 0.82, 0.88)),
    ("network-t1c", np.mean, (0.70, 0.72)),
)
BRATUMIA_SECONDS = 300  # As reported, on other hardware.
PEAK_MEMORY = (
    "import pathlib, re, sys; from GBMLongitudinalLib.cli import main; assert not main(sys.argv[1:]);"
    r"print(re.search(r'VmHWM:\s*(\d+)', pathlib.Path('/proc/self/status').read_text())[1])"
)


def print_accuracy(cases):
    scores = score_cases(cases)
    rows = []
    for setup, average, targets in DICE_TARGETS:
        for region, target in zip(REGIONS, targets, strict=False):
            measured = float(average([score.dice for score in select(scores, setup, region)]))
            rows.append((f"{setup}, {average.__name__}", region, target, measured))
    print(markdown_table(("Dice", "Region", "Target", "Measured"), rows), summarize(scores), sep="\n\n", end="\n\n")


def print_same_head(cases):
    """How far the network's volumes move when the same head is stored in other ways."""
    changes = runpy.run_path(str(Path(__file__).parents[1] / "compartments" / "changes.py"))["SAME_HEAD"]
    measures, errors = ("enhancing", "nce_t2", "whole_tumor"), {name: [] for name in changes}
    for case in cases:
        scans = {key: case.scan(key) for key in SEQUENCES}
        before = segment_visit(scans).volumes_ml
        for name, (_, changed) in changes.items():
            after = segment_visit({key: changed(scan) for key, scan in scans.items()}).volumes_ml
            errors[name].append([abs(after[measure] / before[measure] - 1) for measure in measures])
    rows = []
    for name, (limit, _) in changes.items():
        cells = (f"{np.median(e):.1%}, {e.max():.1%}, {(e <= limit).sum()}" for e in np.transpose(errors[name]))
        rows.append((name, f"{limit:.0%}", *cells))
    print(markdown_table((f"Median, worst, how many of {len(cases)} within", "Limit", *measures), rows), end="\n\n")


def run_segment(folder, method, out):
    """The summary, wall-clock seconds and peak gigabytes of the command in a process of its own."""
    scans = [word for key in SEQUENCES for word in (f"--{key}", folder / f"{key}.nii.gz")]
    started = time.perf_counter()
    printed = subprocess.check_output(
        [sys.executable, "-c", PEAK_MEMORY, "segment", *scans, "--method", method, "--out", out]
    )
    seconds = time.perf_counter() - started
    return json.loads((out / "summary.json").read_text()), seconds, int(printed.split()[-1]) / 1e6


def print_raw_checks(raw, out, summary):
    overlap = dice(read_volume(out / "brain-mask.nii.gz").array, read_volume(raw / "brainmask_t1c.nii.gz").array)
    programs_ml = np.median([volume_ml(read_volume(path)) for path in (raw / "sri24_space").glob("seg_*")])
    rows = [
        ("Brain mask, Dice", "0.93", overlap),
        (
            "Whole tumor over the five programs' median",
            "0.8 to 1.25",
            summary["volumes_ml"]["whole_tumor"] / programs_ml,
        ),
    ]
    print(markdown_table((raw.name, "Target", "Measured"), rows), end="\n\n")


def print_speed(stripped, raw):
    runs = (("network", stripped, 5), ("network", raw, 30), ("forest", stripped, 60), ("forest", raw, 60))
    rows = []
    for method, folder, target_s in runs:
        with tempfile.TemporaryDirectory() as out:
            summary, seconds, peak_gb = run_segment(folder, method, Path(out))
            title = f"{method}, {'raw' if folder == raw else 'stripped'}"
            print(markdown_table((title, "Seconds"), summary["stage_seconds"].items()), end="\n\n")
            if (method, folder) == ("network", raw):
                print_raw_checks(raw, Path(out), summary)
        rows.append((title, target_s, summary["seconds"], seconds, seconds / BRATUMIA_SECONDS, peak_gb))
    heading = ("Visit", "Target (s)", "Seconds", "Whole command", "Over BraTumIA's", "Peak GB (target 2)")
    print(markdown_table(heading, rows))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--skip-accuracy", action="store_true", help="only time one stripped and one raw visit")
    arguments = parser.parse_args()
    cases = find_cases(arguments.data / "cases", None, arguments.data / "cases.csv", "validation")
    if not arguments.skip_accuracy:
        print_accuracy(cases)
        print_same_head(cases[::2])
    print_speed(cases[0].folder, arguments.data / "raw" / "TCGA-FG-6692")


if __name__ == "__main__":
    main()
