"""Tidying masks of the brain."""

import numpy as np
from scipy import ndimage

from GBMCommonLib.imaging.volume import Volume, bounding_box, occupied_box

_FACES = ndimage.generate_binary_structure(3, 1)
_BLENDED_SHARE = 0.3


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


def without_fringe(image: np.ndarray, padding: float) -> np.ndarray:
    """What is not padding, less the outer voxels that resampling has left more blank than tissue.

    They would widen the brain by most of a voxel, and let darker tissue into its intensity levels.
    """
    kept = image != padding
    box = occupied_box(kept)
    signal, inside = image[box], kept[box]
    surface = np.argwhere(inside & ~ndimage.minimum_filter(inside, footprint=_FACES, mode="constant"))
    around = [np.clip(surface + step, 0, np.array(inside.shape) - 1) for step in np.argwhere(_FACES) - 1]
    own, brightest = signal[tuple(surface.T)], np.max([signal[tuple(at.T)] for at in around], axis=0)
    # The cap keeps tissue beside a vessel or an enhancing rim.
    blended = own < (padding + np.minimum(brightest, np.median(brightest))) / 2
    # After z-scoring the padding may lie among the tissue's values, and then says nothing about blending.
    if np.mean(own > padding) > 0.9 and blended.mean() > _BLENDED_SHARE:
        inside[tuple(surface[blended].T)] = False
    return kept
