"""Scoring the methods on labeled cases, through the same call that users make."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import NamedTuple

import numpy as np

from GBMCommonLib.imaging.measures import dice, volume_ml
from GBMCommonLib.imaging.resampling import resample
from GBMCommonLib.imaging.sequences import SEQUENCES
from GBMCommonLib.imaging.volume import Volume
from GBMCommonLib.outputs import staged_folder
from GBMCommonLib.progress import Progress, silent
from GBMCommonLib.training.cases import Case
from GBMCommonLib.training.scores import markdown_table, score_table
from GBMLongitudinalLib.compartments.chances import MEASURES, region_of
from GBMLongitudinalLib.compartments.methods import MODELS
from GBMLongitudinalLib.compartments.pipeline import segment_visit
from GBMLongitudinalLib.compartments.preparation import prepare
from GBMLongitudinalLib.compartments.ranges import COVERAGE
from GBMLongitudinalLib.compartments.result import Segmentation
from GBMLongitudinalLib.training.examples import with_divided_core
from GBMLongitudinalLib.training.setups import SETUPS

REGIONS = ("enhancing", "core", "whole_tumor")


@dataclass(frozen=True)
class Score:
    """One measure of one case under one of `SETUPS`. The range is None where the method gives none."""

    case: str
    setup: str
    measure: str
    dice: float
    found_ml: float
    reference_ml: float
    low_ml: float | None
    high_ml: float | None
    seconds: float


class Run(NamedTuple):
    """One case under one of `SETUPS`, with its reference labels on the T1c's grid."""

    case: str
    setup: str
    result: Segmentation
    reference: Volume


def run_setups(
    cases: Sequence[Case], setups: Sequence[str] = tuple(SETUPS), models: Path = MODELS, progress: Progress = silent
) -> Iterator[Run]:
    needed = [key for key in SEQUENCES if any(key in SETUPS[setup][1] for setup in setups)]
    for number, case in enumerate(cases):
        progress(number / len(cases), case.name)
        scans = {key: case.scan(key) for key in needed}
        reference = _reference(case, scans["t1c"])
        for setup in setups:
            method, sequences = SETUPS[setup]
            given, sources = {key: scans[key] for key in sequences}, dict.fromkeys(sequences, case.name)
            yield Run(case.name, setup, segment_visit(given, method, models=models, sources=sources), reference)


def select(scores: Sequence[Score], setup: str, measure: str) -> list[Score]:
    return [score for score in scores if (score.setup, score.measure) == (setup, measure)]


def summarize(scores: Sequence[Score]) -> str:
    """Markdown tables of Dice, and of how often the volume ranges hold the reference."""
    setups = list(dict.fromkeys(score.setup for score in scores))
    overlaps = {
        f"{setup}: {region}": [score.dice for score in select(scores, setup, region)]
        for setup in setups
        for region in REGIONS
    }
    rows = []
    for setup in setups:
        for measure in MEASURES:
            chosen = select(scores, setup, measure)
            ranges = [(s.low_ml, s.reference_ml, s.high_ml) for s in chosen if s.low_ml is not None and s.high_ml]
            if ranges:
                held = sum(low <= reference <= high for low, reference, high in ranges)
                width_ml = float(np.median([high - low for low, _, high in ranges]))
                rows.append((f"{setup}: {measure}", f"{held} of {len(ranges)}", f"{width_ml:.1f}"))
    coverage = markdown_table((f"{COVERAGE:.0%} range", "holds the reference", "median width (mL)"), rows)
    return "\n\n".join([score_table("Dice", overlaps), *[coverage] * bool(rows)])


def write_evaluation(scores: Sequence[Score], folder: Path) -> str:
    """Write scores.csv and evaluation.md, and return the latter."""
    summary = summarize(scores)
    with staged_folder(folder) as scratch:
        (scratch / "evaluation.md").write_text(summary + "\n", encoding="utf-8")
        with (scratch / "scores.csv").open("w", encoding="utf-8", newline="") as lines:
            table = csv.DictWriter(lines, [field.name for field in fields(Score)])
            table.writeheader()
            table.writerows(map(asdict, scores))
    return summary


def _reference(case: Case, t1c: Volume) -> Volume:
    """The case's labels on the T1c's grid, with the core divided as it is in training."""
    labels, visit = case.labels(t1c), prepare({"t1c": t1c}, sources={"t1c": case.name}).visit
    divided = with_divided_core(resample(labels, visit.brain.grid, nearest=True), visit)
    solid = region_of(resample(divided, t1c.grid, nearest=True).array, "non_enhancing")
    return labels.with_array(
        np.where(solid & region_of(labels.array, "necrosis"), MEASURES["non_enhancing"][0], labels.array)
    )


def scores_of(run: Run) -> Iterator[Score]:
    case, setup, result, reference = run
    for measure in MEASURES:
        found, true = (region_of(labels.array, measure) for labels in (result.labels, reference))
        low_ml, high_ml = result.ranges_ml.get(measure, (None, None))
        volumes_ml = result.volumes_ml[measure], volume_ml(reference.with_array(true))
        yield Score(case, setup, measure, dice(found, true), *volumes_ml, low_ml, high_ml, result.seconds)
