"""Digests of everything that a result depends on, so that a stored one is trusted only while they hold."""

import hashlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import GBMCommonLib
import GBMLongitudinalLib
from GBMCommonLib.imaging.dicom.source_file import SOURCE_FILE
from GBMLongitudinalLib.compartments.methods import model_versions
from GBMLongitudinalLib.followup.criteria import Criteria
from GBMLongitudinalLib.followup.folder import PatientFiles, VisitFiles
from GBMLongitudinalLib.followup.loading import Settings, will_segment

_HEADERS_WITHOUT_VOXELS = (".nhdr", ".mhd")


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode("utf-8", "backslashreplace")).hexdigest()[:32]


def content_digest(path: Path) -> str:
    """Of a file or a DICOM folder. Contents are read, since copying a file in place may keep its time and size."""
    if path.is_dir():
        return _digest([(entry.name, content_digest(entry)) for entry in sorted(path.iterdir())])
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def code_digest() -> str:
    """Of the code that measures and reports, wherever it is installed."""
    common, own = Path(GBMCommonLib.__path__[0]), Path(GBMLongitudinalLib.__path__[0])
    folders = (common / "imaging", *(own / name for name in ("compartments", "followup", "report", "cohort")))
    files = (path for folder in folders for path in folder.rglob("*") if path.suffix in (".py", ".html", ".css"))
    return _digest(GBMCommonLib.__version__, sorted(content_digest(path) for path in files if path.name[0] != "."))


def visit_digest(files: VisitFiles, settings: Settings) -> str:
    paths = [*files.scans.values(), *files.raters.values()]
    if any(path.suffix.lower() in _HEADERS_WITHOUT_VOXELS for path in paths):
        paths = [files.folder]
    contents = sorted((path.name, content_digest(path)) for path in paths)
    conventions = sorted((rater, settings.convention(rater)) for rater in files.raters)
    models = model_versions(str(settings.method), settings.models) if will_segment(files, settings) else None
    ours = (files.folder / "summary.json").exists()
    return _digest(code_digest(), files.timepoint, contents, files.ignored, conventions, ours, models)


def patient_digest(files: PatientFiles, visit_digests: Iterable[str], criteria: Criteria, identified: bool) -> str:
    records = [content_digest(path) for visit in files.visits if (path := visit.folder / SOURCE_FILE).is_file()]
    return _digest(files.name, list(visit_digests), files.events, files.notes, criteria, records, identified)
