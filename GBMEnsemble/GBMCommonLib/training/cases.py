"""A folder of labeled cases."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.conventions import to_native
from GBMCommonLib.imaging.files import read_scan, read_volume
from GBMCommonLib.imaging.resampling import resample
from GBMCommonLib.imaging.volume import Volume

T = TypeVar("T")

_SUFFIXES = (".nii.gz", ".nii", ".nrrd", ".mha")
_CONVENTION_BY_ENHANCING_LABEL = {"3": "brats2023", "4": "brats2021"}


@dataclass(frozen=True)
class Case:
    """A folder that holds `t1c`, `seg` and perhaps `t1`, `t2` and `flair` images, all aligned."""

    folder: Path
    convention: str | None

    @property
    def name(self) -> str:
        return self.folder.name

    def scan(self, sequence: str = "t1c") -> Volume:
        return read_scan(self._file(sequence))

    def labels(self, scan: Volume) -> Volume:
        """The reference labels, as `Compartment` values on the scan's grid."""
        path = self._file("seg")
        labels = to_native(read_volume(path), self.convention, str(path))
        return labels if labels.grid.matches(scan.grid) else resample(labels, scan.grid, nearest=True)

    def _file(self, stem: str) -> Path:
        for suffix in _SUFFIXES:
            if (self.folder / (stem + suffix)).is_file():
                return self.folder / (stem + suffix)
        raise InputError(f"{self.folder} has no {stem}.nii.gz; add it or leave the case out.")


def find_cases(folder: Path, convention: str | None, table: Path | None = None, split: str | None = None) -> list[Case]:
    """Every subfolder, or those that a table lists.

    The table has a `case` column. Its optional `split` column is matched against `split`, and its optional `labels`
    (a convention) or `enhancing_label` (3 or 4, as in BraTS) column overrides `convention`.
    """
    if table is None and split is not None:
        raise InputError(f"The split '{split}' means nothing without a table of cases; give one with --table.")
    if table is None:
        cases = [Case(path, convention) for path in sorted(folder.iterdir()) if _is_case_folder(path)]
    else:
        with table.open(encoding="utf-8-sig", errors="replace", newline="") as lines:
            rows = list(csv.DictReader(lines, restval=""))
        if not rows or "case" not in rows[0]:
            raise InputError(f"{table} has no 'case' column; list one case folder on each row under that heading.")
        cases = [
            Case(folder / row["case"], _convention_of(row) or convention)
            for row in rows
            if row["case"] and split in (None, row.get("split"))
        ]
    if not cases:
        raise InputError(f"{folder} has no cases to use; give a folder of case folders, each with t1c and seg images.")
    return cases


def _is_case_folder(path: Path) -> bool:
    return path.is_dir() and not path.name.startswith((".", "__MACOSX"))


def _convention_of(row: dict[str, str]) -> str | None:
    return row.get("labels") or _CONVENTION_BY_ENHANCING_LABEL.get(row.get("enhancing_label", ""))


def split_off_fold(items: Sequence[T]) -> tuple[list[T], list[T]]:
    """The items to fit to, and those to hold out: every fourth, or the last of fewer than four."""
    held_out = range(min(3, len(items) - 1), len(items), 4)
    return [item for number, item in enumerate(items) if number not in held_out], [items[at] for at in held_out]
