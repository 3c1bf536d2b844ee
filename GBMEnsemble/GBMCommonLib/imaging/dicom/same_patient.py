"""A guard for inputs that the user has put together by hand."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import combinations, product
from pathlib import Path
from typing import TYPE_CHECKING

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.dicom import is_dicom
from GBMCommonLib.imaging.dicom.source_file import SOURCE_FILE, Source, source_of

if TYPE_CHECKING:
    from GBMCommonLib.imaging.dicom.identity import Identity


def check_same_patient(paths: Iterable[Path]) -> None:
    """Refuse DICOM files and imported scans of different people. Other files name nobody, and pass."""
    identities: dict[Identity, Path] = {}
    sources: dict[str, tuple[Source, Path]] = {}
    for path in filter(Path.exists, map(Path, paths)):
        if not is_dicom(path):
            if source := source_of(path):
                sources.setdefault(source.patient_check, (source, path))
        elif identity := _identity(path):
            identities.setdefault(identity, path)
    for (one, first), (other, second) in combinations(identities.items(), 2):
        if one.contradicts(other):
            raise _mixed(first, second)
    for (_, first), (_, second) in combinations(sources.values(), 2):
        raise _mixed(first, second, f", or delete {second.with_name(SOURCE_FILE)} if they are one")
    for (source, first), (identity, second) in product(sources.values(), identities.items()):
        if source.id_check and identity.id_check_code not in ("", source.id_check):
            raise _mixed(first, second, f", or delete {first.with_name(SOURCE_FILE)} if they are one")


def _mixed(first: Path, second: Path, other_remedy: str = "") -> InputError:
    return InputError(
        f"{first} and {second} belong to different patients (ID, name or birth date differ); "
        f"give the scans of one patient{other_remedy}."
    )


def _identity(path: Path) -> "Identity | None":
    """One file speaks for a folder: reading the scan refuses a folder of several patients, and reports damage."""
    from GBMCommonLib.imaging.dicom.catalog import list_files
    from GBMCommonLib.imaging.dicom.headers import identity_of
    from GBMCommonLib.imaging.dicom.identity import quiet_libraries
    from GBMCommonLib.imaging.dicom.tags import Tags, read_header

    for file in list_files(path) if path.is_dir() else [path]:
        with suppress(Exception), quiet_libraries():
            if file.is_file() and is_dicom(file) and "Rows" in (tags := Tags(read_header(file))):
                return identity_of(tags)
    return None
