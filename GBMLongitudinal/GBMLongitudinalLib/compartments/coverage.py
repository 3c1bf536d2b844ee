"""Whether a sequence shows enough of the brain."""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.brain_shape import filled
from GBMCommonLib.imaging.resampling import resample
from GBMCommonLib.imaging.tissue import padding_value, sparse_sample
from GBMCommonLib.imaging.volume import Volume, bounding_box

_LEAST_EXTENT_MM = 90
_LEAST_SHARE = 0.85


def shown_region(scan: Volume) -> Volume:
    """Where the scan holds data and not padding, on a sparse grid."""
    sample = sparse_sample(scan)
    padding = padding_value(sample.array)
    shown = np.ones(sample.grid.shape, bool) if padding is None else sample.array != padding
    return sample.with_array(shown)


def check_extent(region: Volume, name: str) -> None:
    """Refuse a slab, from the extent of its data or its brain alone."""
    box = bounding_box(region.array) or (slice(0, 0),) * 3
    extent_mm = (region.grid.spacing_mm * [side.stop - side.start for side in box]).min()
    if extent_mm < _LEAST_EXTENT_MM:
        raise InputError(
            f"{name} covers only part of the head ({extent_mm:.0f} mm across); give a scan of the whole brain."
        )


def covered_part(brain: Volume, shown: Volume, transform: sitk.Transform, name: str) -> np.ndarray:
    """The part of the brain that a registered scan shows, or an `InputError` if that is too little."""
    solid = shown.with_array(filled(ndimage.binary_dilation(shown.array, np.ones((3, 3, 3), bool))))
    covered = brain.array & resample(solid, brain.grid, nearest=True, transform=transform).array
    share = np.count_nonzero(covered) / np.count_nonzero(brain.array)
    if share < _LEAST_SHARE:
        raise InputError(f"{name} covers only part of the brain ({share:.0%}); give a scan of the whole brain.")
    return covered
