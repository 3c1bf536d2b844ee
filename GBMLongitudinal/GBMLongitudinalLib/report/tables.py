"""The CSV files of a report."""

import csv
from collections.abc import Iterable, Sequence
from dataclasses import astuple, fields
from pathlib import Path

from GBMLongitudinalLib.followup.cells import as_text
from GBMLongitudinalLib.followup.disagreement import PairDisagreement
from GBMLongitudinalLib.followup.volume_table import OPTIONAL_COLUMNS, REQUIRED_COLUMNS
from GBMLongitudinalLib.report.findings import Findings

_LESION_COLUMNS = ("identity", "volume_ml", "longest_mm", "perpendicular_mm", "measurable", "new")


def write_tables(folder: Path, findings: Findings) -> None:
    """Write volumes.csv, disagreement.csv, response.csv, review.csv and, if labels were measured, lesions.csv."""
    study = findings.study
    measured = [
        ((patient.name, visit.label, rater), visit.measurements[rater])
        for patient in study.patients
        for visit in patient.visits
        for rater in patient.raters
        if rater in visit.measurements
    ]
    columns = (*REQUIRED_COLUMNS, *OPTIONAL_COLUMNS)
    volumes = ((*key, *(getattr(measurement, name) for name in columns[3:])) for key, measurement in measured)
    write_csv(folder / "volumes.csv", columns, volumes)

    pairs = ((*astuple(row)[:-1], round(row.total, 6)) for row in findings.disagreements)
    write_csv(folder / "disagreement.csv", [field.name for field in fields(PairDisagreement)], pairs)

    categories = (
        (patient.name, each.timepoint, each.rater, each.category, each.status, " ".join(each.reasons))
        for patient in study.patients
        for each in findings.responses[patient.name]
    )
    write_csv(folder / "response.csv", (*columns[:3], "category", "status", "reasons"), categories)

    doubts = ((patient, doubt.timepoint, doubt.reason) for patient, doubt in findings.doubts)
    write_csv(folder / "review.csv", (*columns[:2], "reason"), doubts)

    if any(measurement.lesions for _, measurement in measured):
        lesions = (
            (*key, *(getattr(lesion, name) for name in _LESION_COLUMNS))
            for key, measurement in measured
            for lesion in measurement.lesions
        )
        write_csv(folder / "lesions.csv", (*columns[:3], "lesion", *_LESION_COLUMNS[1:]), lesions)


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows([_cell(value) for value in row] for row in rows)


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return as_text(value) if isinstance(value, str) else value
