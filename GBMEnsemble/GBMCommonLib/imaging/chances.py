"""Carrying a map of chances to a scan's own voxels without changing what it outlines."""

import numpy as np
from scipy import ndimage

from GBMCommonLib.imaging.measures import label_lesions
from GBMCommonLib.imaging.resampling import rescale
from GBMCommonLib.imaging.volume import Volume


def rescale_chances(chances: Volume, allowed: Volume) -> Volume:
    """`rescale` onto the grid of a mask, with zeros outside it, keeping each lesion's volume above one half.

    Averaging alone would lose a rim that is thinner than half a slice, and fill a gap that is.
    """
    moved, shares = (
        rescale(chances.with_array(array), allowed.grid).array * allowed.array
        for array in (chances.array, chances.array > 0.5)
    )
    if not np.array_equal(shares, moved > 0.5):
        lesions = label_lesions(shares > 0)[0]
        for number, box in enumerate(ndimage.find_objects(lesions), 1):
            lesion = lesions[box] == number
            values = moved[box][lesion].clip(0, 1)
            level = _level(values, float(shares[box][lesion].sum()))
            moved[box][lesion] = values * (1 - level) / (values * (1 - level) + (1 - values) * level)
    return allowed.with_array(moved)


def _level(values: np.ndarray, count: float) -> float:
    """A threshold that about so many values exceed. It is one half if that will do, and never splits equal values."""
    distinct, repeats = np.unique(values, return_counts=True)
    best = np.abs(len(values) - np.cumsum(np.append(0, repeats)) - count).argmin()
    low, high = np.concatenate([[0], distinct, [1]])[best : best + 2]
    return 0.5 if low <= 0.5 < high else float(np.clip((low + high) / 2, 1e-4, 1 - 1e-4))
