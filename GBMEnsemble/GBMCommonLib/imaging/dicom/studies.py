"""A PACS export as patients and their studies."""

import datetime
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from string import ascii_lowercase

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.dicom.catalog import Series, find_series, list_files
from GBMCommonLib.imaging.dicom.identity import Identity, short_hash
from GBMCommonLib.progress import Progress, silent


@dataclass(frozen=True, eq=False)
class Study:
    """One visit. `patient` is fit to be shown and to name a folder; `series` are keyed by their numbers."""

    patient: str
    identity: Identity
    uid: str
    date: datetime.date | None
    series: dict[str, Series]

    @property
    def time(self) -> str:
        """Of the day, as six digits; empty if it is unknown."""
        return next(iter(self.series.values())).instance.study_time


def find_studies(folder: Path, progress: Progress = silent) -> list[Study]:
    """Every study under a folder, by patient and then by time.

    Two studies are one patient's only if ID, name and birth date all agree. A study that gives neither ID nor name
    stands alone.
    """
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder; give the unpacked folder of a DICOM export.")
    groups: dict[tuple, list[Series]] = defaultdict(list)
    for series in find_series(folder, list_files(folder), progress):
        instance = series.instance
        patient = (
            instance.identity.key
            if any(instance.identity.key[:2])
            else ("", instance.study_uid, instance.identity.birth_date)
        )
        groups[patient, instance.study_uid, instance.date].append(series)
    labels = _patient_labels({key[0]: group[0].instance.identity for key, group in groups.items()})
    studies = (
        Study(labels[patient], group[0].instance.identity, uid, date, _numbered(group))
        for (patient, uid, date), group in groups.items()
    )
    return sorted(studies, key=lambda study: (study.patient, study.date or datetime.date.max, study.time))


def _patient_labels(identities: dict[tuple, Identity]) -> dict[tuple, str]:
    """The patient ID, unless it gives away the name or birth date, is missing, or belongs to several people."""
    plain = {
        key: re.sub(r"[^\w.-]+", "_", key[0]).strip("._") if identity.scrubbed(key[0]) == key[0] else ""
        for key, identity in identities.items()
    }
    # Folder names that differ only in case are one folder on Windows and macOS.
    uses = Counter(label.casefold() for label in plain.values())
    return {
        key: label if label and uses[label.casefold()] == 1 else f"{label or 'patient'}-{short_hash(*key)}"
        for key, label in plain.items()
    }


def _numbered(found: list[Series]) -> dict[str, Series]:
    """Series by number, with a letter where echoes or several series share one."""
    by_number = defaultdict(list)
    for series in found:
        by_number[series.acquisition.number or 0].append(series)
    return {
        f"{number}{_letters(place) if len(group) > 1 else ''}": series
        for number, group in by_number.items()
        for place, series in enumerate(group)
    }


def _letters(place: int) -> str:
    repeats, letter = divmod(place, len(ascii_lowercase))
    return ascii_lowercase[letter] * (repeats + 1)
