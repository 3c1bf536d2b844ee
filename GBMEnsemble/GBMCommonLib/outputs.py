"""Writing results whole or not at all."""

import errno
import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from GBMCommonLib import __version__
from GBMCommonLib.errors import InputError

SUMMARY_FORMAT = 1
UNEDITED_FIELD = "GBMVolumetry_FormatVersion"
"""In the header of each .seg.nrrd that we write. Slicer drops it when a rater saves the file."""

_SUMMARY = "summary.json"
_SCRATCH_PREFIX = ".partial-"
_ABANDONED_AFTER_S = 24 * 3600
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def staged_folder(folder: Path, *, inputs: Iterable[Path] = (), replaces: Iterable[str] = ()) -> Iterator[Path]:
    """Yield a scratch folder whose files move into `folder` once the block has succeeded.

    After any failure, Ctrl-C included, `folder` is as it was. None of `inputs` is ever overwritten, nor a segmentation
    that a rater has saved. `replaces` names the files that an earlier run may have left and that would mislead beside
    the new ones; they are removed.
    """
    folder = Path(folder)
    check_output_folder(folder)
    created = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        remove_scratch(folder, _ABANDONED_AFTER_S)
        with tempfile.TemporaryDirectory(dir=folder, prefix=_SCRATCH_PREFIX, ignore_cleanup_errors=True) as scratch:
            new, old = Path(scratch, "new"), Path(scratch, "old")
            new.mkdir()
            yield new
            # The summary arrives last and leaves first, so even after a kill it stands only beside a whole set.
            written = sorted((path.relative_to(new) for path in new.rglob("*") if path.is_file()), key=_is_summary)
            displaced = [name for name in {*written, *map(Path, replaces)} if os.path.lexists(folder / name)]
            _check_replaceable([folder / name for name in displaced], inputs)
            for name in written:
                _flush(new / name)
            leaving = [(folder / name, old / name) for name in sorted(displaced, key=_is_summary, reverse=True)]
            move_all(leaving + [(new / name, folder / name) for name in written])
    except OSError as error:
        if error.errno in _NO_ROOM:
            raise InputError(
                f"There is no space left for the results in {folder}; free some or choose another disk."
            ) from error
        if _SCRATCH_PREFIX in f"{error.filename}{error.filename2}":
            raise InputError(
                f"The results cannot be written to {folder} ({error.strerror}); "
                "close any program that has them open, or choose another folder."
            ) from error
        raise
    finally:
        # This fails, as it should, once the folder holds results.
        with suppress(OSError):
            for path in created:
                path.rmdir()


def check_output_folder(folder: Path) -> None:
    """Refuse a folder that cannot take results. Commands call this before long work."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, so results cannot go in it; give a folder.")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"The results cannot be written to {folder} (it is read-only); choose another folder.")


def write_summary(folder: Path, measures: Mapping[str, Any], models: Mapping[str, str]) -> None:
    """Write summary.json: the measures and settings, then the versions of code and models."""
    summary = {"format_version": SUMMARY_FORMAT, **measures, "versions": {"GBMVolumetry": __version__, **models}}
    (folder / _SUMMARY).write_text(json.dumps(summary, indent=2, allow_nan=False) + "\n", encoding="utf-8")


def _is_summary(name: Path) -> bool:
    return name.name == _SUMMARY


def _check_replaceable(targets: list[Path], inputs: Iterable[Path]) -> None:
    # Files are compared by identity, because links and case-blind disks give one file several names.
    protected = {_identity(path) for path in map(Path, inputs) if path.exists()}
    for target in targets:
        if target.is_dir():
            raise InputError(f"The folder {target} has the name of a result file; move it or choose another folder.")
        if target.exists() and _identity(target) in protected:
            raise InputError(f"The results would overwrite the input {target}; choose another folder.")
        if is_edited_segmentation(target):
            raise InputError(
                f"The results would overwrite {target}, which a rater has saved; rename it or choose another folder."
            )


def _identity(path: Path) -> object:
    status = path.stat()
    # Some network drives number every file zero.
    return (status.st_dev, status.st_ino) if status.st_ino else path.resolve()


def is_edited_segmentation(path: Path) -> bool:
    """Whether it is a segmentation that a rater has saved, as opposed to one that we wrote."""
    if not (path.name.endswith(".seg.nrrd") and path.is_file()):
        return False
    with path.open("rb") as file:
        header = file.read(1 << 16)
    return b"Segment0_" in header and UNEDITED_FIELD.encode() not in header


def _flush(path: Path) -> None:
    """A network drive may report that it is full only now."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def move_all(moves: list[tuple[Path, Path]]) -> None:
    """Make every move or none."""
    begun = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            begun.append((source, target))
            source.replace(target)
    except BaseException:
        for source, target in reversed(begun):
            if os.path.lexists(target):
                target.replace(source)
        raise


def remove_scratch(folder: Path, older_than_s: float | None = None) -> None:
    """Clear what a killed run left. A recent scratch folder may belong to a run that is still going."""
    for scratch in folder.glob(f"{_SCRATCH_PREFIX}*"):
        with suppress(OSError):
            if older_than_s is None or time.time() - scratch.stat().st_mtime > older_than_s:
                shutil.rmtree(scratch)
