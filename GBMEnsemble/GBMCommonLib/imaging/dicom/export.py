"""Results as DICOM objects, for a scan that is DICOM or was imported from it."""

import importlib.util
import io
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.compartments import Compartment
from GBMCommonLib.imaging.dicom import DICOM_FILES, is_dicom
from GBMCommonLib.imaging.dicom.origin import Origin
from GBMCommonLib.imaging.dicom.source_file import source_of
from GBMCommonLib.imaging.files import read_grid
from GBMCommonLib.imaging.measures import volume_ml
from GBMCommonLib.imaging.volume import Grid, Volume

_UTF_8 = "ISO_IR 192"


def can_write_dicom() -> bool:
    """Slicer has highdicom from 5.12 on."""
    return importlib.util.find_spec("highdicom") is not None


def write_dicom_results(
    folder: Path,
    scan_path: Path | None,
    labels: Volume,
    compartments: Iterable[Compartment],
    algorithm: str,
    *,
    automatic: bool,
    identified: bool = False,
) -> None:
    """`write_dicom_objects`, if the scan has an `Origin`. The labels must lie on the scan's grid."""
    origin = find_origin(Path(scan_path), identified) if scan_path else None
    if origin is None:
        return
    labels = labels.reoriented(like=origin.grid)
    if not labels.grid.matches(origin.grid):
        raise InputError(f"{scan_path} is not the scan that was segmented, or has changed since; segment it again.")
    write_dicom_objects(folder, origin, labels, compartments, algorithm, automatic=automatic)


def find_origin(scan_path: Path, identified: bool = False) -> Origin | None:
    """Of a DICOM series or an imported T1c, unless it has no images to refer to."""
    origin = _series_origin(scan_path, identified) if is_dicom(scan_path) else _imported_origin(scan_path, identified)
    return origin if origin and origin.names_its_images else None


def origin_on(grid: Grid, scan_path: Path) -> Origin | None:
    """Of a scan that was loaded some time ago, if its file can still be read and it has not moved off its images."""
    try:
        origin = find_origin(scan_path) if can_write_dicom() and scan_path.exists() else None
    except InputError:
        return None
    return origin if origin and origin.grid.reoriented().matches(grid.reoriented()) else None


def write_dicom_objects(
    folder: Path,
    origin: Origin,
    labels: Volume,
    compartments: Iterable[Compartment],
    algorithm: str,
    *,
    automatic: bool,
) -> None:
    """Write labels on the origin's grid as a SEG, and their volumes as a TID 1500 report, both in the scan's study."""
    from GBMCommonLib.imaging.dicom.identity import quiet_libraries
    from GBMCommonLib.imaging.dicom.report_writing import build_report
    from GBMCommonLib.imaging.dicom.seg_writing import PRODUCT, Algorithm, build_seg, study_context

    array, compartments = labels.array.astype(np.uint8, copy=False), tuple(compartments)
    volumes_ml = [volume_ml(labels.with_array(array == compartment.value)) for compartment in compartments]
    with quiet_libraries():
        context = study_context(origin)
        seg = build_seg(origin, context, array, compartments, Algorithm(f"{PRODUCT} {algorithm}"[:64], automatic))
        for dataset, name in zip((seg, build_report(origin, context, seg, volumes_ml)), DICOM_FILES, strict=True):
            dataset.SpecificCharacterSet = _UTF_8
            # pydicom wraps a failed write in a new error without its number, so the file is written from memory.
            buffer = io.BytesIO()
            dataset.save_as(buffer)
            (folder / name).write_bytes(buffer.getbuffer())


def _series_origin(path: Path, identified: bool) -> Origin:
    from GBMCommonLib.imaging.dicom.reading import only_series
    from GBMCommonLib.imaging.dicom.series_origin import origin_of

    if not can_write_dicom():
        raise InputError("Writing DICOM results needs highdicom; use Slicer 5.12 or later, or install highdicom.")
    return origin_of(only_series(path).stack, identified)


def _imported_origin(path: Path, identified: bool) -> Origin | None:
    source = source_of(path) if path.name.startswith("t1c.") and can_write_dicom() else None
    origin = source.t1c_origin if source else None
    # A scan that was registered or resampled since no longer lies on the series' images.
    if origin is None or not read_grid(path).matches(origin.grid):
        return None
    if identified and origin.identifying is None:
        raise InputError(f"{path} was imported without the patient's name; import it again with --dicom-identified.")
    return origin if identified else replace(origin, identifying=None)
