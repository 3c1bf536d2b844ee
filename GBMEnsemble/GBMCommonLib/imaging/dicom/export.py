"""Results as DICOM objects, for a scan that came as DICOM."""

import importlib.util
import io
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.compartments import Compartment
from GBMCommonLib.imaging.dicom import is_dicom
from GBMCommonLib.imaging.measures import volume_ml
from GBMCommonLib.imaging.volume import Volume

DICOM_FILES = ("segmentation.dcm", "measurements.dcm")
_UTF_8 = "ISO_IR 192"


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
    """If the scan was read from DICOM, write the labels as a SEG and their volumes as a TID 1500 report.

    Both belong to the scan's study and carry its patient ID; the name and birth date stay empty unless `identified`.
    """
    if scan_path is None or not is_dicom(Path(scan_path)):
        return
    if importlib.util.find_spec("highdicom") is None:
        raise InputError("Writing DICOM results needs highdicom; use Slicer 5.12 or later, or install highdicom.")
    from GBMCommonLib.imaging.dicom.identity import quiet_libraries
    from GBMCommonLib.imaging.dicom.reading import only_series
    from GBMCommonLib.imaging.dicom.report_writing import build_report
    from GBMCommonLib.imaging.dicom.seg_writing import PRODUCT, Algorithm, build_seg, study_context

    stack = only_series(Path(scan_path)).stack
    labels, compartments = labels.reoriented(like=stack.grid), tuple(compartments)
    if not labels.grid.matches(stack.grid):
        raise InputError(f"{scan_path} is not the scan that was segmented, or has changed since; segment it again.")
    array = labels.array.astype(np.uint8, copy=False)
    volumes_ml = [volume_ml(labels.with_array(array == compartment)) for compartment in compartments]
    with quiet_libraries():
        context = study_context(stack, identified)
        seg = build_seg(stack, context, array, compartments, Algorithm(f"{PRODUCT} {algorithm}"[:64], automatic))
        for dataset, name in zip((seg, build_report(stack, context, seg, volumes_ml)), DICOM_FILES, strict=True):
            dataset.SpecificCharacterSet = _UTF_8
            # pydicom wraps a failed write in a new error without its number, so the file is written from memory.
            buffer = io.BytesIO()
            dataset.save_as(buffer)
            (folder / name).write_bytes(buffer.getbuffer())
