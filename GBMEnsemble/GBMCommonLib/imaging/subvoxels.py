"""Trading resolution for channels, so that a network sees 1 mm detail at the cost of a 2 mm grid."""

import numpy as np

SUBVOXELS = 8


def fold(images: np.ndarray) -> np.ndarray:
    """(n, 2d, 2h, 2w) to (8n, d, h, w): each image becomes eight consecutive channels."""
    count, depth, height, width = images.shape
    blocks = images.reshape(count, depth // 2, 2, height // 2, 2, width // 2, 2).transpose(0, 2, 4, 6, 1, 3, 5)
    return blocks.reshape(SUBVOXELS * count, depth // 2, height // 2, width // 2)


def unfold(channels: np.ndarray) -> np.ndarray:
    """The inverse of `fold`."""
    _, depth, height, width = channels.shape
    blocks = channels.reshape(-1, 2, 2, 2, depth, height, width).transpose(0, 4, 1, 5, 2, 6, 3)
    return blocks.reshape(-1, 2 * depth, 2 * height, 2 * width)
