"""Whether a sequence shows enough of the brain."""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.brain import is_stripped
from GBMCommonLib.imaging.brain_shape import filled
from GBMCommonLib.imaging.registration import Alignment
from GBMCommonLib.imaging.resampling import resample
from GBMCommonLib.imaging.tissue import padding_value, sparse_sample
from GBMCommonLib.imaging.volume import Volume, occupied_box

_LEAST_EXTENT_MM = 90
_LEAST_SHARE = 0.85
_MOST_CUT_OFF = 0.6


def shown_region(scan: Volume) -> Volume:
    """Where the scan holds data and not padding, on a sparse grid."""
    sample = sparse_sample(scan)
    padding = padding_value(sample.array)
    shown = np.ones(sample.grid.shape, bool) if padding is None else sample.array != padding
    return sample.with_array(shown)


def check_extent(region: Volume, name: str) -> None:
    """Refuse a slab, from the extent of its data or its brain alone."""
    box = occupied_box(region.array)
    extent_mm = (region.grid.spacing_mm * [side.stop - side.start for side in box]).min()
    if extent_mm < _LEAST_EXTENT_MM:
        raise InputError(
            f"{name} covers only part of the head ({extent_mm:.0f} mm across); give a scan of the whole brain."
        )


def cut_off(brain: Volume) -> float:
    """The largest flat face of a 1 mm mask, as a share of its widest parallel section. A whole brain's is under 0.2."""
    sections = (brain.array.sum(axis=others) for others in ((1, 2), (0, 2), (0, 1)))
    # The outermost section may be a sliver left by interpolation.
    return float(max(areas[areas > 0][[1, -2]].max() / areas.max() for areas in sections))


def check_not_cut_off(brain: Volume, name: str) -> None:
    """A tumor beyond a slab would go unseen."""
    if cut_off(brain) > _MOST_CUT_OFF:
        raise InputError(
            f"{name} covers only part of the brain, which ends in a wide cut; give one of the whole brain."
        )


def covered_part(brain: Volume, shown: Volume, transform: sitk.Transform, name: str) -> np.ndarray:
    """The part of the brain that a registered scan shows, or an `InputError` if that is too little."""
    solid = shown.with_array(filled(ndimage.binary_dilation(shown.array, np.ones((3, 3, 3), bool))))
    covered = brain.array & resample(solid, brain.grid, nearest=True, transform=transform).array
    share = np.count_nonzero(covered) / np.count_nonzero(brain.array)
    if share < _LEAST_SHARE:
        raise InputError(f"{name} covers only part of the brain ({share:.0%}); give a scan of the whole brain.")
    return covered


def check_reference_covers(scan: Volume, shown: Volume, alignment: Alignment, t1c_shown: Volume, name: str) -> None:
    """A stripped sequence says how large the brain is, and so whether the T1c lacks part of it."""
    if is_stripped(scan):
        covered_part(shown, t1c_shown, alignment.transform.GetInverse(), name)
