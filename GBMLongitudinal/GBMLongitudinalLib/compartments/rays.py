"""Ray features: what lies in eight axial directions from each voxel of a 2 mm image."""

import numpy as np
from scipy import ndimage

_DIRECTIONS = [(0, down, across) for down in (-1, 0, 1) for across in (-1, 0, 1) if down or across]
_REACHES = (1, 2, 4, 8)
_EDGE_SLOPE = 9.0
_RANKS = [0, 1, 4, 7]


def edge_distances(image: np.ndarray) -> np.ndarray:
    """The steps to the nearest edge, up to 16: the shortest, second shortest, median and longest of the eight rays."""
    edges = sum(slope**2 for slope in np.gradient(ndimage.uniform_filter(image, (1, 3, 3)), axis=(1, 2)))
    rays = []
    for direction in _DIRECTIONS:
        steps = np.where(edges > _EDGE_SLOPE**2, np.uint8(0), np.uint8(2 * _REACHES[-1]))
        for reach in _REACHES:
            steps = np.minimum(steps, _ahead(steps, direction, reach) + np.uint8(reach))
        rays.append(steps)
    return _ranked(rays)


def ray_peaks(image: np.ndarray) -> np.ndarray:
    """The brightest value within 16 steps, ranked likewise. Inside a ring of enhancement, even the lowest is high."""
    rays = []
    for direction in _DIRECTIONS:
        peaks = image
        for reach in _REACHES:
            peaks = np.maximum(peaks, _ahead(peaks, direction, reach))
        rays.append(peaks)
    return _ranked(rays)


def _ahead(image: np.ndarray, direction: tuple[int, ...], reach: int) -> np.ndarray:
    """The value `reach` steps along the direction, with the image's edge repeated."""
    for axis, step in enumerate(direction):
        if step:
            image = image.take(np.arange(image.shape[axis]) + step * reach, axis, mode="clip")
    return image


def _ranked(rays: list[np.ndarray]) -> np.ndarray:
    """Ranking makes the features independent of which way the lesion faces."""
    return np.moveaxis(np.sort(np.stack(rays, axis=-1).astype(np.float32))[..., _RANKS], -1, 0)
