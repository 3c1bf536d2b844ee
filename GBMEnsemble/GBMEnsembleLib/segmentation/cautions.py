"""Signs that an outline may be wrong, which its confidence map does not show."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from GBMCommonLib.imaging.measures import label_lesions, volume_ml
from GBMCommonLib.imaging.thick_slices import slice_cautions
from GBMCommonLib.imaging.volume import Volume
from GBMEnsembleLib.segmentation.marks import Marks
from GBMEnsembleLib.segmentation.methods import Method
from GBMEnsembleLib.segmentation.region import Region

_LARGEST_TUMOR_ML = 250
_AT_BRAIN_LIMIT_ML = 0.3

# A round lesion that ends within a slice is under three slices wide there, or else far narrower than at its widest.
_BLUNT_WIDTH_SLICES = 4
_BLUNT_WIDTH_MM = 10
_BLUNT_SHARE_OF_WIDEST = 0.5


def run_cautions(recognized: np.ndarray, outlined: np.ndarray, block: Region, method: Method) -> Iterator[str]:
    """Both masks lie on the block, before and after the seeds and the cleaning had their say."""
    scan = block.scan
    if method.led_by_network:
        yield from slice_cautions(scan.scan.grid)
    if scan.skull_remains:
        yield "The brain could not be separated from the skull around these seeds; check that no scalp is outlined."
    if not recognized[block.marks.voxels(block.marks.tumor)].any():
        yield "No enhancing tumor was recognized at any tumor seed; check that they lie in the enhancement."
    if method.led_by_network and scan.skull_removed:
        deep = ndimage.binary_erosion(scan.inside(scan.scan.grid.box_of(block.grid)), border_value=1)
        if volume_ml(Volume(outlined & ~deep, block.grid)) > _AT_BRAIN_LIMIT_ML:
            yield "The outline is cut off at the skull; if the tumor goes on beyond it, add a tumor seed out there."


def mask_cautions(mask: Volume, marks: Marks, *, boxed_in: bool) -> Iterator[str]:
    """The mask lies on a block of the marks' grid, which is the scan's. `boxed_in`: the block may have cut it off."""
    if volume_ml(mask) > _LARGEST_TUMOR_ML:
        yield "The outline is too large for an enhancing tumor; check that no tumor seed lies in healthy brain."
    touched = np.array([[mask.array.take(end, axis).any() for end in (0, -1)] for axis in range(3)])
    sides = zip(marks.grid.box_of(mask.grid), marks.grid.shape, strict=True)
    at_scan_edge = np.array([[side.start == 0, side.stop == size] for side, size in sides])
    if (touched & at_scan_edge).any():
        yield "The outline reaches the edge of the scan, so the volume may be too small; use a scan of the whole tumor."
    touched[marks.ends.axis] &= np.isinf(marks.ends.limits)
    if boxed_in and (touched & ~at_scan_edge).any():
        yield "The outline reaches the edge of the volume of interest, so it leaks or is cut off; add seeds there."
    if _ends_bluntly(mask.array, marks.on(mask.grid)):
        view = ("axial", "coronal", "sagittal")[marks.grid.anatomical_axes.index(marks.ends.axis)]
        yield f"The outline is still wide on a marked {view} end slice; move the mark if the tumor goes on beyond it."


def _ends_bluntly(outlined: np.ndarray, marks: Marks) -> bool:
    """Whether an end slice cuts through the body of a lesion."""
    ends, slice_mm = marks.ends, marks.grid.spacing_mm[marks.ends.axis]
    width_mm = max(_BLUNT_WIDTH_SLICES * slice_mm, _BLUNT_WIDTH_MM)
    least_voxels = np.pi / 4 * width_mm**2 * slice_mm / marks.grid.voxel_volume_mm3
    height = ends.height(np.nonzero(outlined))
    for marked in ends.marked_heights[np.isfinite(ends.limits)]:
        slices = np.rint(np.abs(height - marked)).astype(int)
        if np.count_nonzero(slices == 0) > least_voxels:
            lesions, count = label_lesions(outlined)
            areas = np.zeros((slices.max() + 1, count + 1), int)
            np.add.at(areas, (slices, lesions[outlined]), 1)
            if (areas[0] > np.maximum(_BLUNT_SHARE_OF_WIDEST * areas.max(axis=0), least_voxels)).any():
                return True
    return False
