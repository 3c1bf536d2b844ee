"""The 42 features of the support vector machine (Huo 2013, section 2.A.3)."""

from functools import cache

import numpy as np
from scipy import ndimage

from GBMCommonLib.imaging.resampling import filter_axes

SCALES_MM = (1, 2, 4)
FEATURES = 14 * len(SCALES_MM)
CONTEXT_MM = 3 * max(SCALES_MM)

_FIRST_ORDERS = ((1, 0, 0), (0, 1, 0), (0, 0, 1))
_SECOND_ORDERS = ((2, 0, 0), (0, 2, 0), (0, 0, 2), (1, 1, 0), (1, 0, 1), (0, 1, 1))


def voxel_features(image: np.ndarray, wanted: tuple[np.ndarray, ...]) -> np.ndarray:
    """One row for each voxel of a 1 mm image whose index along each axis is in `wanted`.

    At each scale: intensity, gradient magnitude, three first and six second derivatives, and the Hessian's eigenvalues.
    """
    features = np.empty((len(SCALES_MM), 14, *map(len, wanted)), np.float32)
    for at_scale, sigma in zip(features, SCALES_MM, strict=True):
        filtered: dict[tuple[int, ...], np.ndarray] = {(): image}
        for axis, rows in enumerate(wanted):
            filtered = {
                (*orders, order): filter_axes(array, _along(axis, _gaussian(image.shape[axis], sigma, order)[rows]))
                for orders, array in filtered.items()
                for order in range(3 - sum(orders))
            }
        at_scale[0] = filtered[0, 0, 0]
        at_scale[2:11] = [filtered[orders] for orders in _FIRST_ORDERS + _SECOND_ORDERS]
        at_scale[1] = np.sqrt(np.square(at_scale[2:5]).sum(axis=0))
        at_scale[11:] = _eigenvalues(*at_scale[5:11])
    return features.reshape(FEATURES, -1).T


def _along(axis: int, matrix: np.ndarray) -> list[np.ndarray | None]:
    return [matrix if other == axis else None for other in range(3)]


@cache
def _gaussian(size: int, sigma: int, order: int) -> np.ndarray:
    return ndimage.gaussian_filter1d(np.eye(size, dtype=np.float32), sigma, axis=0, order=order, mode="nearest")


def _eigenvalues(
    zz: np.ndarray, yy: np.ndarray, xx: np.ndarray, zy: np.ndarray, zx: np.ndarray, yx: np.ndarray
) -> list[np.ndarray]:
    """Those of a symmetric matrix, in rising order, by the trigonometric solution of its cubic."""
    mean = (zz + yy + xx) / 3
    zz, yy, xx = zz - mean, yy - mean, xx - mean
    radius = np.sqrt((zz * zz + yy * yy + xx * xx + 2 * (zy * zy + zx * zx + yx * yx)) / 6)
    determinant = zz * (yy * xx - yx * yx) - zy * (zy * xx - yx * zx) + zx * (zy * yx - yy * zx)
    angle = np.arccos(np.clip(determinant / np.maximum(2 * radius * radius * radius, 1e-30), -1, 1)) / 3
    return [mean + 2 * radius * np.cos(angle + turn * 2 * np.pi / 3) for turn in (1, 2, 0)]
