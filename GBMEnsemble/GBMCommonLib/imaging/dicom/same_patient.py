"""A guard for inputs that the user has put together by hand."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.dicom import is_dicom

if TYPE_CHECKING:
    from GBMCommonLib.imaging.dicom.identity import Identity


def check_same_patient(paths: Iterable[Path]) -> None:
    """Refuse DICOM scans and segmentations of different people. Other files name nobody, and pass."""
    seen: dict[Identity, Path] = {}
    for path in map(Path, paths):
        identity = _identity(path) if path.exists() and is_dicom(path) else None
        if identity is None:
            continue
        for other, other_path in seen.items():
            if identity.contradicts(other):
                raise InputError(
                    f"{other_path} and {path} belong to different patients (ID, name or birth date differ); "
                    "give the scans of one patient."
                )
        seen.setdefault(identity, path)


def _identity(path: Path) -> "Identity | None":
    """One file speaks for a folder: reading the scan refuses a folder of several patients, and reports damage."""
    from GBMCommonLib.imaging.dicom.catalog import list_files
    from GBMCommonLib.imaging.dicom.headers import identity_of, read_header
    from GBMCommonLib.imaging.dicom.identity import quiet_libraries

    for file in list_files(path) if path.is_dir() else [path]:
        with suppress(Exception), quiet_libraries():
            if file.is_file() and is_dicom(file) and "Rows" in (header := read_header(file)):
                return identity_of(header)
    return None
