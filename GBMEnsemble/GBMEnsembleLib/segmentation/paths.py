"""The strongest path from the seeds to every voxel, which both GrowCut and fuzzy connectedness ask for."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import as_strided

Affinity = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""The strength, from 0 to 1, of the links between voxels with these intensities."""

_MAX_KEPT_LINKS = 60_000_000


def strongest_paths(
    image: np.ndarray, seeds: np.ndarray, affinity: Affinity, *, extend: np.ufunc, diagonals: bool, tolerance: float
) -> np.ndarray:
    """For each mask in `seeds`, the strength of the best path from it to each voxel.

    `extend` gives a path's strength after one more link, and `diagonals` chooses 26 neighbors over 6. Whole slices are
    swept along each axis until no strength rises by more than `tolerance`. At zero that is as exact as Dijkstra's
    algorithm and, unlike scipy's, does not hold the interpreter's lock for longer than one slice.
    """
    keep_links = image.size * (54 if diagonals else 6) <= _MAX_KEPT_LINKS
    sweeps = [_Sweep(np.moveaxis(image, axis, 0), affinity, int(diagonals), keep_links) for axis in range(3)]
    strength = seeds.astype(np.float32)
    while True:
        before = strength.copy()
        for axis, sweep in enumerate(sweeps):
            sweep.relax(np.moveaxis(strength, axis + 1, 0), extend)
        if (strength - before).max() <= tolerance:
            return strength


class _Sweep:
    """There and back along the first axis. Slices are padded and flattened, so a neighbor is a constant offset away."""

    def __init__(self, image: np.ndarray, affinity: Affinity, reach: int, keep_links: bool) -> None:
        self._reach, self._row = reach, image.shape[2] + 2 * reach
        centers, neighbors = self._views(self._padded(image.astype(np.float32)))
        real = self._views(self._padded(np.ones((1, *image.shape[1:]), np.float32)))[0][0]

        def links(source: int, target: int) -> np.ndarray:
            return affinity(neighbors[source], centers[target]) * real

        self._links = cache(links) if keep_links else links
        forward = [(index, index + 1) for index in range(len(image) - 1)]
        self._steps = forward + [step[::-1] for step in reversed(forward)]

    def relax(self, strength: np.ndarray, extend: np.ufunc) -> None:
        """Raise `strength`, shaped (slices, seed masks, rows, columns), in place."""
        padded = self._padded(strength)
        centers, neighbors = self._views(padded)
        for source, target in self._steps:
            offers = extend(neighbors[source], self._links(source, target))
            np.maximum(centers[target], np.maximum.reduce(offers, axis=(1, 2)), out=centers[target])
        strength[:] = self._unpadded(padded)

    def _padded(self, array: np.ndarray) -> np.ndarray:
        padded = np.zeros((*array.shape[:-2], array.shape[-2] + 2 * self._reach, self._row), np.float32)
        self._unpadded(padded)[:] = array
        return padded

    def _unpadded(self, padded: np.ndarray) -> np.ndarray:
        return padded[..., self._reach : padded.shape[-2] - self._reach, self._reach : self._row - self._reach]

    def _views(self, padded: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each slice as a line of voxels, and that line at each in-plane offset, on two more axes."""
        flat = padded.reshape(*padded.shape[:-2], -1)
        skip, side = self._reach * (self._row + 1), 2 * self._reach + 1
        centers = flat[..., skip : flat.shape[-1] - skip]
        shape = (*flat.shape[:-1], side, side, centers.shape[-1])
        return centers, as_strided(flat, shape, (*padded.strides, padded.itemsize), writeable=False)
