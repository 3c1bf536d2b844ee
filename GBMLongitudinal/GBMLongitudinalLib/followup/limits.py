"""The largest studies that are read. Each limit is well above what a trial brings."""

from pathlib import Path

from GBMCommonLib.errors import InputError

MAX_VISITS = 1000
"""Of one patient."""
MAX_RATERS = 50
"""Of one patient. Pairs of raters grow with the square of their number."""
MAX_TABLE_ROWS = 500_000
MAX_TABLE_MB = 100


def check_visit_count(count: int, patient: str) -> None:
    if count > MAX_VISITS:
        raise InputError(
            f"{patient} has {count:,} visits, more than the limit of {MAX_VISITS:,}; "
            "check that several patients have not been put under one name."
        )


def check_rater_count(count: int, patient: str) -> None:
    if count > MAX_RATERS:
        raise InputError(
            f"{patient} has {count:,} raters, more than the limit of {MAX_RATERS}; "
            "check that each rater has the same name at every visit."
        )


def table_too_large(path: Path, limit: str) -> InputError:
    return InputError(f"{path} is past the limit of {limit} for a table; split it by patient.")
