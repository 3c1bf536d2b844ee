"""Voxels that hold NaN or infinity.

Programs write NaN for the background, for what lay outside the field of view, and for the odd voxel that failed.
"""

from itertools import product

import numpy as np
from scipy import ndimage

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.volume import bounding_box

# More than half of the 26, as around a lone voxel or a single lost slice.
_ENOUGH_NEIGHBORS = 14


def fill_missing(array: np.ndarray, spacing_mm: np.ndarray, name: str) -> None:
    """In place, give scattered voxels their neighbors' mean and the rest the background. Refuse holes in tissue."""
    known = np.isfinite(array)
    if known.all():
        return
    if not known.any():
        raise InputError(f"{name} holds only NaN or infinite values; export it again from its source.")
    background = _background(array, known)
    scattered = ~known & (_known_neighbors(known) >= _ENOUGH_NEIGHBORS)
    array[~known] = background
    array[scattered] = _neighbor_means(array, known, np.argwhere(scattered), spacing_mm)
    known |= scattered
    tissue = known & (array > array.mean(dtype=float))
    if not known.all() and (_has_lost_slices(known, tissue) or _has_hole(known, tissue)):
        raise InputError(
            f"{name} has a block of NaN or infinite voxels inside the head, which could hide tumor; "
            "export it again from its source."
        )


def _background(array: np.ndarray, known: np.ndarray) -> float:
    # In a z-scored scan zero is ordinary tissue, unless the rest of its background is already zero.
    zero_is_background = np.count_nonzero(array == 0) > 0.05 * np.count_nonzero(known)
    return 0.0 if zero_is_background else float(array.min(where=known, initial=0))


def _known_neighbors(known: np.ndarray) -> np.ndarray:
    counts = np.pad(known.view(np.uint8), 1)
    counts = counts[:-2] + counts[1:-1] + counts[2:]
    counts = counts[:, :-2] + counts[:, 1:-1] + counts[:, 2:]
    return counts[..., :-2] + counts[..., 1:-1] + counts[..., 2:]


def _neighbor_means(array: np.ndarray, known: np.ndarray, voxels: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """Near neighbors count far more than distant ones, which keeps a thin rim bright."""
    total, weights = np.zeros((2, len(voxels)))
    for step in filter(any, product((-1, 0, 1), repeat=3)):
        neighbors = tuple(np.clip(voxels + step, 0, np.array(array.shape) - 1).T)
        weight = known[neighbors] / np.linalg.norm(spacing_mm * step) ** 6
        total += weight * array[neighbors]
        weights += weight
    return total / weights


def _has_lost_slices(known: np.ndarray, tissue: np.ndarray) -> bool:
    for others in ((1, 2), (0, 2), (0, 1)):
        with_tissue, lost = np.flatnonzero(tissue.any(axis=others)), np.flatnonzero(~known.any(axis=others))
        if with_tissue.size and ((with_tissue[0] < lost) & (lost < with_tissue[-1])).any():
            return True
    return False


def _has_hole(known: np.ndarray, tissue: np.ndarray) -> bool:
    """Whether missing voxels are enclosed by tissue. Those in a sinus, which dark voxels surround, are only air."""
    box = bounding_box(tissue)
    if box is None:
        return False
    regions = ndimage.label(np.pad(~known[box], 1, constant_values=True))[0]
    enclosed = ((regions != 0) & (regions != regions[0, 0, 0]))[1:-1, 1:-1, 1:-1]
    near = bounding_box(enclosed, 1)
    if near is None or np.count_nonzero(enclosed) < 27:
        return False
    rim = ndimage.binary_dilation(enclosed[near]) & ~enclosed[near]
    return bool(tissue[box][near][rim].mean() > 0.9)
