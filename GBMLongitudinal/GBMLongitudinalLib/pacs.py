"""Turning the studies of a DICOM export into patient folders."""

import datetime
from collections.abc import Iterator, Mapping
from pathlib import Path

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.dicom.series_origin import origin_of
from GBMCommonLib.imaging.dicom.source_file import SOURCE_FILE, Source, read_source, write_source
from GBMCommonLib.imaging.dicom.studies import Study
from GBMCommonLib.imaging.files import IMAGE_SUFFIXES, write_volume
from GBMCommonLib.imaging.sequences import SEQUENCES
from GBMCommonLib.imaging.volume import Volume
from GBMCommonLib.outputs import move_all, staged_folder

_SCAN_FILES = [sequence + suffix for sequence in SEQUENCES for suffix in IMAGE_SUFFIXES]
_MOST_VISITS_A_DAY = 99


def import_study(
    study: Study, chosen: Mapping[str, str], out: Path, date: datetime.date, *, identified: bool = False
) -> Path:
    """Write the chosen series as OUT/PATIENT/DATE/t1c.nii.gz and so on, and return the visit's folder.

    Importing a study again replaces its scans. Nothing else in a patient's folder is touched.
    The record beside them names the patient only if `identified`.
    """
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
    origin = origin_of(stacks["t1c"], identified) if "t1c" in stacks else None
    source = Source(study.identity.check_code, study.identity.id_check_code, study.uid, series, study.time, origin)
    with staged_folder(folder, replaces=_SCAN_FILES) as scratch:
        for sequence, stack in stacks.items():
            write_volume(Volume(stack.read(), stack.grid), scratch, sequence)
        write_source(source, scratch)
    return folder


def put_day_in_order(patient_folder: Path, date: datetime.date) -> dict[Path, Path]:
    """Number a day's imported visits by their times, and return the new place of each folder that moved."""
    folders = [folder for folder in _folders_of_day(patient_folder, date) if (folder / SOURCE_FILE).is_file()]
    times = {folder: read_source(folder / SOURCE_FILE).study_time for folder in folders}
    if not all(times.values()):
        return {}
    in_order = sorted(folders, key=times.__getitem__)
    moves = {folder: place for folder, place in zip(in_order, folders, strict=True) if folder != place}
    # On the way each is a visit of that day too, so that even a kill loses none.
    spares = (folder for folder in _folders_of_day(patient_folder, date) if not folder.exists())
    stops = dict(zip(moves, spares, strict=False))
    move_all([*stops.items(), *((stops[folder], place) for folder, place in moves.items())])
    return moves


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
    return (
        patient_folder / (f"{date}-{number}" if number > 1 else str(date))
        for number in range(1, _MOST_VISITS_A_DAY + 1)
    )
