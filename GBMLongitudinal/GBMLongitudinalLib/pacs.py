"""Turning the studies of a DICOM export into patient folders."""

import datetime
from collections.abc import Iterator, Mapping
from itertools import count
from pathlib import Path

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.dicom.proposal import SEQUENCE_TITLES
from GBMCommonLib.imaging.dicom.source_file import SOURCE_FILE, Source, read_source, write_source
from GBMCommonLib.imaging.dicom.studies import Study
from GBMCommonLib.imaging.files import IMAGE_SUFFIXES, write_volume
from GBMCommonLib.imaging.volume import Volume
from GBMCommonLib.outputs import staged_folder

_SCAN_FILES = [sequence + suffix for sequence in SEQUENCE_TITLES for suffix in IMAGE_SUFFIXES]


def import_study(study: Study, chosen: Mapping[str, str], out: Path, date: datetime.date | None = None) -> Path:
    """Write the chosen series as OUT/PATIENT/DATE/t1c.nii.gz and so on, and return the visit's folder.

    Importing a study again replaces its scans. Nothing else in a patient's folder is touched.
    """
    date = date or study.date
    if date is None:
        raise InputError(f"A study of {study.patient} has no date; give it one, as in --use date=2024-03-05.")
    stacks = {sequence: study.series[key].stack for sequence, key in chosen.items()}
    folder = _visit_folder(study, out / study.patient, date)
    series = {
        sequence: {
            "number": key,
            "uid": study.series[key].instance.series_uid,
            "description": study.series[key].description,
            "slices_interpolated": not stacks[sequence].is_even,
        }
        for sequence, key in chosen.items()
    }
    with staged_folder(folder, replaces=_SCAN_FILES) as scratch:
        for sequence, stack in stacks.items():
            write_volume(Volume(stack.read(), stack.grid), scratch, sequence)
        write_source(Source(study.identity.check_code, study.identity.id_check_code, study.uid, series), scratch)
    return folder


def _visit_folder(study: Study, patient_folder: Path, date: datetime.date) -> Path:
    sources = {path.parent: read_source(path) for path in patient_folder.glob(f"*/{SOURCE_FILE}")}
    if any(source.patient_check != study.identity.check_code for source in sources.values()):
        raise InputError(
            f"{patient_folder} holds a patient with the same ID but another name or birth date; "
            "import into another folder."
        )
    # A visit that the user has renamed, say to "pre", is still this study's.
    for folder, source in sources.items():
        if source.study_uid == study.uid and (folder.name.startswith(str(date)) or not folder.name[:4].isdigit()):
            return folder
    folder = next(folder for folder in _folders_of_day(patient_folder, date) if folder not in sources)
    if any((folder / name).exists() for name in _SCAN_FILES):
        raise InputError(
            f"{folder} already holds scans that were not imported; move them or import into another folder."
        )
    return folder


def _folders_of_day(patient_folder: Path, date: datetime.date) -> Iterator[Path]:
    return (patient_folder / (f"{date}-{number}" if number > 1 else str(date)) for number in count(1))
