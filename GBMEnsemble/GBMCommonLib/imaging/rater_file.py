"""Any rater's file as `Compartment` values."""

from pathlib import Path

import numpy as np

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.conventions import CONVENTIONS, to_native
from GBMCommonLib.imaging.dicom import is_dicom
from GBMCommonLib.imaging.files import only_volume, open_image
from GBMCommonLib.imaging.geometry import check_head_spacing
from GBMCommonLib.imaging.segmentation_file import is_segmentation, read_segmentation
from GBMCommonLib.imaging.segments import RaterLabels
from GBMCommonLib.imaging.volume import Volume, bounding_box

# NIfTI's intensity scaling returns a stored 2 as 1.9999 or, from 8 bits, as 2.008.
_ROUNDING_TOLERANCE = 0.02


def read_rater_file(path: Path, convention: str | None = None) -> RaterLabels:
    """The labels of a .seg.nrrd, a DICOM SEG or a plain label file, on the file's own grid.

    Only a plain label file needs the convention; the others name their segments.
    """
    path = Path(path)
    if path.is_file() and is_dicom(path):
        from GBMCommonLib.imaging.dicom.seg_reading import read_dicom_seg

        return read_dicom_seg(path)
    image = open_image(path)
    if is_segmentation(image):
        return read_segmentation(image, path)
    check_head_spacing(image.grid, str(path))
    return plain_labels(only_volume(image, path), convention, str(path))


def plain_labels(volume: Volume, convention: str | None, name: str) -> RaterLabels:
    """The labels of a label map of any pixel type, from a file or a node. NaN marks no label."""
    block = volume.cropped(bounding_box(volume.array != 0) or (slice(0, 1),) * 3)
    labels = to_native(block.with_array(_whole_numbers(block.array, name)), convention, name)
    return RaterLabels(labels.uncropped(volume.grid), frozenset(CONVENTIONS[str(convention)].values()))


def _whole_numbers(array: np.ndarray, name: str) -> np.ndarray:
    if array.dtype.kind != "f":
        return array
    labeled = (array != 0) & ~np.isnan(array)
    values = array[labeled]
    if not np.allclose(values, np.rint(values), rtol=0, atol=_ROUNDING_TOLERANCE):
        raise InputError(
            f"{name} holds fractions, as a scan, a probability map or smoothly resampled labels do; "
            "give a label map of whole numbers, resampled by nearest neighbor."
        )
    whole = np.zeros_like(array)
    whole[labeled] = np.rint(values)
    return whole
