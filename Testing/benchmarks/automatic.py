"""Automatic segmentation: its accuracy, its confidence, and the time of each stage."""

import json
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks import reliability
from benchmarks.commands import run_command
from benchmarks.goals import ACCURACY, SPEED, Goal, show, validation_cases
from GBMCommonLib.imaging.files import read_volume
from GBMCommonLib.imaging.measures import dice, volume_ml
from GBMCommonLib.imaging.sequences import SEQUENCES
from GBMLongitudinalLib.training.calibration import mislabeled
from GBMLongitudinalLib.training.evaluation import REGIONS, run_setups, scores_of, select, summarize

DICE_TARGETS = (
    ("Network", "network", np.mean, ("0.83", "0.87", "0.91")),
    ("Network on the T1c alone", "network-t1c", np.mean, ("0.70", "0.72")),
    ("Forest, median", "forest", np.median, ("0.74", "0.78", "0.87")),
)


def measure(data):
    cases = validation_cases(data)
    return [*accuracy(cases), *whole_commands(cases[0].folder, data / "raw" / "TCGA-FG-6692")]


def accuracy(cases):
    scores, maps = [], defaultdict(reliability.Reliability)
    for run in run_setups(cases):
        scores += scores_of(run)
        maps[run.setup].add(run.result.confidence.array, ~mislabeled(run.result.labels.array, run.reference.array))
    print(summarize(scores), end="\n\n")
    show((*reliability.HEADING, "Mean gap"), [(*tally.row(setup), tally.error) for setup, tally in maps.items()])
    for title, setup, average, targets in DICE_TARGETS:
        for region, target in zip(REGIONS, targets, strict=False):
            measured = average([score.dice for score in select(scores, setup, region)])
            yield Goal(ACCURACY, f"{title}: {region.replace('_', ' ')}", target, "", measured)


def whole_commands(stripped, raw):
    rows = []
    for method, folder in ((method, folder) for method in ("network", "forest") for folder in (stripped, raw)):
        with tempfile.TemporaryDirectory() as out:
            scans = [f"--{key}={folder / key}.nii.gz" for key in SEQUENCES]
            seconds, peak_gb = run_command("GBMLongitudinalLib", "segment", *scans, "--method", method, "--out", out)
            summary = json.loads(Path(out, "summary.json").read_text())
            title = f"{method}, {'raw' if folder == raw else 'stripped'}"
            show((title, "Seconds"), summary["stage_seconds"].items())
            rows.append((title, summary["seconds"], seconds, peak_gb))
            if (method, folder) == ("network", raw):
                yield from raw_checks(raw, Path(out), summary)
                yield Goal(SPEED, "A raw visit, whole process, s", "15", "BraTumIA reports 300", seconds)
    show(("gbm-longitudinal segment", "Its seconds", "Whole command", "Peak GB (target 2)"), rows)


def raw_checks(raw, out, summary):
    overlap = dice(read_volume(out / "brain-mask.nii.gz").array, read_volume(raw / "brainmask_t1c.nii.gz").array)
    programs_ml = np.median([volume_ml(read_volume(path)) for path in (raw / "sri24_space").glob("seg_*")])
    ratio = summary["volumes_ml"]["whole_tumor"] / programs_ml
    yield Goal(ACCURACY, "Raw visit: brain mask, Dice", "0.93", "HD-BET's mask", overlap)
    yield Goal(ACCURACY, "Raw visit: whole tumor ratio", "0.8 to 1.25", f"Five programs, {programs_ml:.0f} mL", ratio)
