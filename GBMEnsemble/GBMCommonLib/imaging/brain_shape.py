"""Tidying masks of the brain."""

import numpy as np
from scipy import ndimage

from GBMCommonLib.imaging.volume import Volume, bounding_box


def filled(mask: np.ndarray) -> np.ndarray:
    """The mask without its enclosed holes. One labeling is many times faster than scipy's repeated dilation."""
    solid, box = mask.copy(), bounding_box(mask)
    if box is not None:
        background = ndimage.label(np.pad(~mask[box], 1, constant_values=True))[0]
        solid[box] = background[1:-1, 1:-1, 1:-1] != background[0, 0, 0]
    return solid


def largest_piece(mask: np.ndarray) -> np.ndarray:
    pieces, count = ndimage.label(mask)
    return pieces == 1 + np.bincount(pieces.ravel())[1:].argmax() if count else mask


def depth_mm(mask: Volume) -> np.ndarray:
    """The distance to the mask's surface: positive inside, negative outside."""
    inside, outside = (ndimage.distance_transform_edt(side, mask.grid.spacing_mm) for side in (mask.array, ~mask.array))
    half_voxel_mm = mask.grid.spacing_mm.min() / 2
    return np.where(mask.array, inside - half_voxel_mm, half_voxel_mm - outside).astype(np.float32)
