"""How a visit is shown to the network, in training and in use."""

from typing import Any

import numpy as np

from GBMCommonLib.imaging.sequences import SEQUENCES
from GBMCommonLib.imaging.sharpness import slice_cue
from GBMCommonLib.imaging.subvoxels import SUBVOXELS, fold
from GBMLongitudinalLib.compartments.visit import Visit

OUTPUTS = ("whole_tumor", "core", "enhancing", "cavity")
WINDOW_MULTIPLE = 16

# The first two images, T1c and FLAIR, draw the 1 mm edges. After all four come their coverage and two numbers.
IMAGE_ORDER = [list(SEQUENCES).index(name) for name in ("t1c", "flair", "t1", "t2")]
EDGE_IMAGES = 2
EXTRA_CHANNELS = SUBVOXELS * (len(SEQUENCES) - EDGE_IMAGES) + len(SEQUENCES) + 2


def scaled_images(visit: Visit) -> tuple[np.ndarray, np.ndarray]:
    """All four sequences, zero where they are absent, and where each is present."""
    shape = (len(SEQUENCES), *visit.brain.grid.shape)
    images, present = np.zeros(shape, np.float32), np.zeros(shape, bool)
    for number, name in enumerate(SEQUENCES):
        if channel := visit.channels.get(name):
            images[number], present[number] = channel.scaled(), channel.covered
    return images, present


def halved(images: np.ndarray) -> np.ndarray:
    """The mean of each block of eight voxels, for (channels, d, h, w) images with even sides."""
    sums = np.add(images[:, ::2], images[:, 1::2], dtype=np.float32)
    sums = sums[:, :, ::2] + sums[:, :, 1::2]
    return (sums[..., ::2] + sums[..., 1::2]) / 8


def compressed(images: Any) -> Any:
    """Vessels and fluid lie many spreads from the median; this keeps them in order without letting them dominate.

    It takes an array, or in training a tensor.
    """
    return images / (1 + abs(images) / 2) ** 0.5


def network_input(images: np.ndarray, present: np.ndarray, t1c_slice_mm: float, *, coarse: bool) -> np.ndarray:
    """One window's channels, from `compressed` images. `coarse` tells the network that the voxels are 2 mm wide."""
    shares = halved(present)
    numbers = (np.full_like(shares[:1], value) for value in (coarse, slice_cue(t1c_slice_mm)))
    return np.concatenate([*(fold(images[number, None]) for number in IMAGE_ORDER), shares, *numbers])
