"""A table of volumes as a study."""

import re
from collections import defaultdict
from pathlib import Path

from GBMCommonLib.errors import InputError
from GBMLongitudinalLib.followup.cells import is_blank, parse_number, squeezed, usual_spellings
from GBMLongitudinalLib.followup.criteria import MEASURABLE_MM
from GBMLongitudinalLib.followup.limits import check_visit_count
from GBMLongitudinalLib.followup.programs import looks_automatic
from GBMLongitudinalLib.followup.spreadsheet import Columns, Row, read_rows
from GBMLongitudinalLib.followup.study import Measurement, Patient, Study, Visit
from GBMLongitudinalLib.followup.table_keys import KEY_SYNONYMS, row_timepoint
from GBMLongitudinalLib.followup.timepoints import day_comes_first, parse_timepoint

REQUIRED_COLUMNS = ("patient", "timepoint", "rater", "cet_ml", "nce_t2_ml")
OPTIONAL_COLUMNS = (
    "necrosis_ml",
    "cavity_ml",
    "spd_mm2",
    "measurable",
    "measurable_3d",
    "new_lesions",
    "new_measurable_since",
    "automatic",
)
_COLUMNS = Columns(
    REQUIRED_COLUMNS,
    (*OPTIONAL_COLUMNS, "longest_mm", "perpendicular_mm"),
    {**KEY_SYNONYMS, "reader": "rater", "observer": "rater", "cetcm3": "cet_ml", "ncet2cm3": "nce_t2_ml"},
)
_LARGEST = {"ml": 2500, "mm": 300, "mm2": 100_000, "lesions": 1000}
"""Past what a head holds, by the end of a column's name. It catches cubic millimeters given as milliliters."""
_UNITS = {"ml": r"ml|cc|cm3|cm³", "mm": "mm", "mm2": "mm2|mm²", "lesions": "lesions?"}
_ANSWERS = {**dict.fromkeys(("yes", "y", "true", "1"), True), **dict.fromkeys(("no", "n", "false", "0"), False)}


def read_volume_table(path: Path) -> Study:
    """Read a CSV file or a workbook with one row for each patient, time point and rater."""
    rows = [row for row in read_rows(path, _COLUMNS) if not _is_units_or_total(row)]
    if not rows:
        raise InputError(f"{path} has a header but no rows; add a row for each visit and rater.")
    patients, raters = (usual_spellings(row.required(column) for row in rows) for column in ("patient", "rater"))
    day_first = day_comes_first({row["timepoint"] for row in rows})
    rows_by_patient = defaultdict(list)
    for row in rows:
        rows_by_patient[patients[row["patient"]]].append(row)
    return Study(tuple(Patient(name, _visits(name, each, raters, day_first)) for name, each in rows_by_patient.items()))


def _is_units_or_total(row: Row) -> bool:
    if row["rater"]:
        return False
    units = not row["patient"] and not any(map(str.isdigit, row["cet_ml"].replace("cm3", "") + row["timepoint"]))
    return units or squeezed(row["patient"] + row["timepoint"]) in ("total", "sum", "mean", "average", "median")


def _visits(patient: str, rows: list[Row], raters: dict[str, str], day_first: bool | None) -> tuple[Visit, ...]:
    spellings = defaultdict(list)
    rows_by_visit: dict[tuple, dict[str, Row]] = defaultdict(dict)
    for row in rows:
        timepoint, rater = row_timepoint(row, day_first), raters[row["rater"]]
        if first := rows_by_visit[timepoint.key].get(rater):
            raise InputError(
                f"There is a duplicate in {row.where}: {first.place} already has {patient} at {timepoint.label} "
                f"by {rater}; delete one of the two rows."
            )
        rows_by_visit[timepoint.key][rater] = row
        spellings[timepoint.key].append(timepoint)
    check_visit_count(len(rows_by_visit), patient)
    usual = {key: min(each, key=lambda one: (-each.count(one), one.label)) for key, each in spellings.items()}
    labels = {key: timepoint.label for key, timepoint in usual.items()}
    return tuple(
        Visit(usual[key], {rater: _measurement(row, labels, day_first) for rater, row in by_rater.items()})
        for key, by_rater in rows_by_visit.items()
    )


def _measurement(row: Row, labels: dict[tuple, str], day_first: bool | None) -> Measurement:
    spd_mm2, measurable = _amount(row, "spd_mm2"), _answer(row, "measurable")
    longest_mm, perpendicular_mm = _amount(row, "longest_mm"), _amount(row, "perpendicular_mm")
    if longest_mm is not None and perpendicular_mm is not None:
        spd_mm2 = round(longest_mm * perpendicular_mm, 2) if spd_mm2 is None else spd_mm2
        measurable = min(longest_mm, perpendicular_mm) >= MEASURABLE_MM if measurable is None else measurable
    since = row["new_measurable_since"]
    if not is_blank(since):
        since = labels.get(parse_timepoint(since, row.where, day_first).key, "")
    new_lesions, automatic = _amount(row, "new_lesions"), _answer(row, "automatic")
    return Measurement(
        cet_ml=_amount(row, "cet_ml"),
        nce_t2_ml=_amount(row, "nce_t2_ml"),
        necrosis_ml=_amount(row, "necrosis_ml"),
        cavity_ml=_amount(row, "cavity_ml"),
        spd_mm2=spd_mm2,
        measurable=measurable,
        measurable_3d=_answer(row, "measurable_3d"),
        new_lesions=None if new_lesions is None else round(new_lesions),
        new_measurable_since="" if is_blank(since) else since,
        automatic=looks_automatic(row["rater"]) if automatic is None else automatic,
    )


def _amount(row: Row, column: str) -> float | None:
    text, unit = row[column], column.rpartition("_")[2]
    if not text or is_blank(text):
        return None
    value = parse_number(text)
    if value is None:
        value = parse_number(re.sub(rf"(?i)\s*({_UNITS[unit]})$", "", text))
    if value is None:
        problem = "is not a number; write it like 12.5, or leave the cell empty if it was not measured"
    elif value < 0:
        problem = "is negative; correct it, or leave the cell empty if it was not measured"
    elif value > _LARGEST[unit]:
        problem = f"is more than a head holds; check that it is in {unit.replace('ml', 'mL, not mm³')}"
    elif unit == "mm2" and re.fullmatch(r"[1-9]\d?[.,]\d{3}", text):
        # A volume needs no such care: as thousands, it would be more than a tumor can be.
        problem = "could be thousands or decimals; write it without a thousands separator and with fewer decimals"
    else:
        return value
    raise InputError(f"The {column} '{text}' in {row.where} {problem}.")


def _answer(row: Row, column: str) -> bool | None:
    text = row[column]
    if not text or is_blank(text):
        return None
    if squeezed(text) not in _ANSWERS:
        raise InputError(f"The {column} '{text}' in {row.where} is not understood; write yes or no.")
    return _ANSWERS[squeezed(text)]
