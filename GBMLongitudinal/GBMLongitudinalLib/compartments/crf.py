"""The conditional random field that makes the forest's labels agree with their neighbors."""

from enum import IntEnum

import numpy as np
from scipy import sparse


class Tissue(IntEnum):
    """The forest's classes. The tumor's have the values of `Compartment`."""

    FLUID = 0
    NECROSIS = 1
    EDEMA = 2
    NON_ENHANCING = 3
    ENHANCING = 4
    GRAY_MATTER = 5
    WHITE_MATTER = 6


HEALTHY = [Tissue.FLUID, Tissue.GRAY_MATTER, Tissue.WHITE_MATTER]

_STEPS_VOXELS = (1, 3)
_STRENGTH = 0.5
_ITERATIONS = 10


def regularize(chances: np.ndarray, voxels: np.ndarray, images: np.ndarray) -> np.ndarray:
    """Mean-field marginals for the (voxels, classes) chances at (k, j, i) `voxels`. All other voxels are healthy.

    The energy is each voxel's negative log chance, plus a penalty on each pair of unlike neighbors that falls with the
    difference between their values in `images`.
    """
    weights, to_healthy = _neighbor_weights(voxels, images)
    penalties = _STRENGTH * _pair_penalties()
    own = np.log(chances + 1e-3) - to_healthy[:, None] * penalties[Tissue.WHITE_MATTER]
    marginals = chances
    for _ in range(_ITERATIONS):
        # The energies are bounded, so the exponential is safe; a product sums short rows faster than `sum` does.
        odds = np.exp(own - weights @ marginals @ penalties)
        # Half steps keep neighbors from swapping labels back and forth.
        marginals = (marginals + odds / (odds @ np.ones((len(Tissue), 1), np.float32))) / 2
    return marginals


def _pair_penalties() -> np.ndarray:
    """Healthy tissues mix freely. Necrosis seldom touches them, and thin enhancement must survive its neighbors."""
    penalties = np.ones((len(Tissue), len(Tissue)), np.float32)
    penalties[np.ix_(HEALTHY, HEALTHY)] = 0
    penalties[Tissue.NECROSIS, HEALTHY] = 1.5
    penalties[Tissue.NECROSIS, Tissue.NON_ENHANCING] = 0.2
    penalties[Tissue.NECROSIS, Tissue.ENHANCING] = penalties[Tissue.NON_ENHANCING, Tissue.ENHANCING] = 0.4
    penalties[HEALTHY, Tissue.NECROSIS] = 1.5
    penalties = np.minimum(penalties, penalties.T)
    np.fill_diagonal(penalties, 0)
    return penalties


def _neighbor_weights(voxels: np.ndarray, images: np.ndarray) -> tuple[sparse.csr_array, np.ndarray]:
    """The weights between the voxels, and each one's summed weight to neighbors that are not among them."""
    shape, values = images.shape[1:], images.reshape(len(images), -1)
    places = np.ravel_multi_index(voxels.T, shape)
    numbers = np.full(values.shape[1], -1, np.int32)
    numbers[places] = np.arange(len(places))
    strides = (shape[1] * shape[2], shape[2], 1)
    offsets = [sign * step * stride for step in _STEPS_VOXELS for stride in strides for sign in (-1, 1)]
    own = values[:, places]
    squares = np.stack([((values.take(places + offset, 1, mode="clip") - own) ** 2).sum(0) for offset in offsets], 1)
    weights = np.exp(-squares / (2 * squares.mean() + 1e-6))
    others = numbers.take(places[:, None] + offsets, mode="clip")
    among = others >= 0
    matrix = sparse.csr_array((weights[among], (np.nonzero(among)[0], others[among])), shape=(len(places),) * 2)
    return matrix, (weights * ~among).sum(axis=1)
