"""Any rater's file as `Compartment` values."""

from pathlib import Path

from GBMCommonLib.imaging.conventions import CONVENTIONS, to_native
from GBMCommonLib.imaging.dicom import is_dicom
from GBMCommonLib.imaging.files import only_volume, open_image
from GBMCommonLib.imaging.geometry import check_head_spacing
from GBMCommonLib.imaging.segmentation_file import is_segmentation, read_segmentation
from GBMCommonLib.imaging.segments import RaterLabels
from GBMCommonLib.imaging.volume import occupied_box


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
    stored = only_volume(image, path)
    block = stored.cropped(occupied_box(stored.array != 0))
    labels = to_native(block, convention, str(path)).uncropped(stored.grid)
    return RaterLabels(labels, frozenset(CONVENTIONS[str(convention)].values()))
