"""Writing results whole or not at all."""

import json
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from GBMCommonLib import __version__
from GBMCommonLib.errors import InputError

SUMMARY_FORMAT = 1


@contextmanager
def staged_folder(folder: Path, *, inputs: Iterable[Path] = (), replaces: Iterable[str] = ()) -> Iterator[Path]:
    """Yield a scratch folder whose files move into `folder` once the block has succeeded.

    None of `inputs` is ever overwritten. `replaces` names the files that an earlier run may have left and that
    would mislead beside the new ones; they are removed.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".partial-") as scratch:
        yield Path(scratch)
        written = [path.relative_to(scratch) for path in Path(scratch).rglob("*") if path.is_file()]
        stale = {Path(name) for name in replaces} - set(written)
        protected = {path.resolve() for path in inputs}
        for name in [*written, *stale]:
            if (folder / name).resolve() in protected:
                raise InputError(f"The results would overwrite the input {folder / name}; choose another folder.")
        for name in stale:
            (folder / name).unlink(missing_ok=True)
        for name in written:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (Path(scratch) / name).replace(folder / name)


def write_summary(folder: Path, measures: Mapping[str, Any], models: Mapping[str, str]) -> None:
    """Write summary.json: the measures and settings, then the versions of code and models."""
    summary = {"format_version": SUMMARY_FORMAT, **measures, "versions": {"GBMVolumetry": __version__, **models}}
    (folder / "summary.json").write_text(json.dumps(summary, indent=2, allow_nan=False) + "\n", encoding="utf-8")
