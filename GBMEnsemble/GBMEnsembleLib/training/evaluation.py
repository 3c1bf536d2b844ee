"""Huo's evaluation, on any labeled cases."""

import csv
import glob
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import stats

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.measures import dice, lesion_volumes_ml
from GBMCommonLib.outputs import staged_folder
from GBMCommonLib.progress import Progress
from GBMCommonLib.training.cases import Case
from GBMCommonLib.training.scores import markdown_table, score_table
from GBMEnsembleLib.segmentation.methods import METHODS, PAPER_MEMBERS
from GBMEnsembleLib.segmentation.pipeline import segment
from GBMEnsembleLib.segmentation.seeds import Seeds, read_seeds
from GBMEnsembleLib.training.labeled import LabeledScan
from GBMEnsembleLib.training.plots import plot_boxes, plot_cases
from GBMEnsembleLib.training.reader import protocol_marks

BEST_SINGLE = "best single"

_SMALLEST_FOCUS_ML = 0.1


@dataclass(frozen=True)
class CaseScores:
    """F1 by method, averaged over the case's readers so that each patient counts once in the tests."""

    case: str
    multifocal: bool
    f1: dict[str, float]

    @property
    def best_single_method(self) -> str:
        return max(PAPER_MEMBERS, key=self.f1.__getitem__)


def readers_of(case: Case, labeled: LabeledScan, folder: Path | None) -> list[Seeds]:
    """The case's point lists in `folder` (CASE.mrk.json or CASE.READER.mrk.json), or else one simulated reader."""
    if folder is None:
        return [protocol_marks(labeled.rng, labeled.tumor).seeds()]
    paths = sorted(folder.glob(glob.escape(case.name) + ".*mrk.json"))
    if not paths:
        raise InputError(f"{folder} has no seeds for {case.name}; add {case.name}.mrk.json or leave the case out.")
    return [read_seeds(path) for path in paths]


def score_cases(cases: Sequence[Case], seeds: Path | None, models: Path, progress: Progress) -> list[CaseScores]:
    scores = []
    for number, case in enumerate(cases):
        progress(number / len(cases), case.name)
        labeled = LabeledScan.of(case)
        readers, f1 = readers_of(case, labeled, seeds), {}
        for method in METHODS:
            labels = (segment(labeled.scan, reader, method, models=models).labels for reader in readers)
            f1[method] = float(np.mean([dice(found.reoriented().array, labeled.tumor.array) for found in labels]))
        foci = sum(volume >= _SMALLEST_FOCUS_ML for volume in lesion_volumes_ml(labeled.tumor))
        scores.append(CaseScores(case.name, foci > 1, f1))
    progress(1, "Done")
    return scores


def write_evaluation(scores: Sequence[CaseScores], folder: Path) -> str:
    """Write the scores, the paper's tables and its plots, and return the tables."""
    everyone, multifocal = _by_method(scores), [case for case in scores if case.multifocal]
    wins = [case.best_single_method for case in scores]
    sections = {
        "F1 by method": score_table("method", everyone),
        "Paired t-tests (p)": markdown_table(
            ("", *everyone),
            [(name, *(_p_value(f1, other) for other in everyone.values())) for name, f1 in everyone.items()],
        ),
        "Best single method": markdown_table(("method", "cases"), [(name, wins.count(name)) for name in PAPER_MEMBERS]),
        "Multifocal tumors": score_table("method", _by_method(multifocal)) if multifocal else "None among these cases.",
    }
    tables = "\n".join(f"## {title}\n\n{table}\n" for title, table in sections.items())
    with staged_folder(folder, replaces=["f1-multifocal.png"]) as scratch:
        (scratch / "evaluation.md").write_text(tables, encoding="utf-8")
        with (scratch / "scores.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(
                [("case", "multifocal", "best_single_method", *METHODS)]
                + [(case.case, case.multifocal, case.best_single_method, *case.f1.values()) for case in scores]
            )
        plot_boxes(everyone, scratch / "f1-boxes.png")
        for name, group in (("f1-cases.png", scores), ("f1-multifocal.png", multifocal)):
            if group:
                plot_cases({case.case: case.f1 for case in group}, scratch / name)
    return tables


def _by_method(scores: Sequence[CaseScores]) -> dict[str, list[float]]:
    columns = {method: [case.f1[method] for case in scores] for method in METHODS}
    return {**columns, BEST_SINGLE: [case.f1[case.best_single_method] for case in scores]}


def _p_value(first: list[float], second: list[float]) -> str:
    """Blank where the test is undefined: one case, or differences that do not vary."""
    return f"{stats.ttest_rel(first, second).pvalue:.2g}" if np.ptp(np.subtract(first, second)) > 0 else ""
