"""Volumes, lesions and overlap."""

import numpy as np
from scipy import ndimage

from GBMCommonLib.imaging.volume import Volume, bounding_box


def volume_ml(mask: Volume) -> float:
    """The number of non-zero voxels times the voxel volume: the only definition of volume in the product."""
    return int(np.count_nonzero(mask.array)) * mask.grid.voxel_volume_mm3 / 1000


def label_lesions(mask: np.ndarray) -> tuple[np.ndarray, int]:
    """Number the lesions from 1. Voxels that touch, even at a corner, are one lesion."""
    return ndimage.label(mask, np.ones((3, 3, 3), bool))


def lesion_volumes_ml(mask: Volume) -> list[float]:
    """The volume of each lesion, largest first."""
    box = bounding_box(mask.array)
    if box is None:
        return []
    voxels = np.bincount(label_lesions(mask.array[box])[0].ravel())[1:]
    return sorted((voxels * mask.grid.voxel_volume_mm3 / 1000).tolist(), reverse=True)


def dice(first: np.ndarray, second: np.ndarray) -> float:
    """The overlap of two masks on one grid, which equals their F1 measure. Two empty masks agree fully."""
    total = np.count_nonzero(first) + np.count_nonzero(second)
    return float(2 * np.count_nonzero(np.logical_and(first, second)) / total) if total else 1.0
