"""The record, beside imported scans, of the DICOM study that they came from."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.dicom.origin import Origin

SOURCE_FILE = "dicom-source.json"
SOURCE_FORMAT = 2


@dataclass(frozen=True)
class Source:
    patient_check: str
    """`Identity.check_code`."""
    id_check: str
    """`Identity.id_check_code`, by which a file whose name was blanked is still known to be another patient's."""
    study_uid: str
    series: Mapping[str, Mapping[str, object]]
    """By sequence, which is also the name of the scan's file."""
    study_time: str = ""
    """`Study.time`. Format 1 has neither this nor the origin."""
    t1c_origin: Origin | None = None


def write_source(source: Source, folder: Path) -> None:
    stored = {"format_version": SOURCE_FORMAT, **asdict(source)}
    (folder / SOURCE_FILE).write_text(json.dumps(stored, indent=2) + "\n", encoding="utf-8")


def read_source(path: Path) -> Source:
    try:
        stored = json.loads(path.read_bytes())
        if stored["format_version"] > SOURCE_FORMAT:
            raise InputError(f"{path} was written by a later GBMVolumetry; update GBMVolumetry.")
        origin = stored.get("t1c_origin")
        return Source(
            stored["patient_check"],
            stored.get("id_check", ""),
            stored["study_uid"],
            dict(stored["series"]),
            stored.get("study_time", ""),
            origin and Origin.from_stored(origin),
        )
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{path} is damaged; delete it and the scans beside it, and import the study again."
        ) from error


def source_of(scan: Path) -> Source | None:
    """The record of the import that wrote a scan's file."""
    record = scan.with_name(SOURCE_FILE)
    source = read_source(record) if record.is_file() else None
    return source if source and scan.name.partition(".")[0] in source.series else None
