"""Dividing the core that does not enhance into necrosis and non-enhancing tumor.

The training labels give both one value, so this rule stands in for an expert, and its results are model-labelled.
"""

import numpy as np
from scipy import ndimage

_LEAST_WALLS = 4


def necrotic_chance(enhancing: np.ndarray, t1c: np.ndarray, t1c_landmarks: np.ndarray) -> np.ndarray:
    """Above 0.5 where enhancement walls a voxel in on most sides, or where the T1c is nearly as dark as fluid.

    `enhancing` is a mask and `t1c` holds the values on the same 1 mm block.
    """
    walls = np.zeros(enhancing.shape, np.uint8)
    for axis in range(3):
        walls += np.logical_or.accumulate(enhancing, axis)
        walls += np.flip(np.logical_or.accumulate(np.flip(enhancing, axis), axis), axis)
    fluid_like = t1c < t1c_landmarks[:2].mean()
    return ndimage.uniform_filter(((walls >= _LEAST_WALLS) | fluid_like).astype(np.float32), 5)
