"""Fuzzy connectedness (Huo 2013, section 2.A.1)."""

from dataclasses import dataclass

import numpy as np

from GBMCommonLib.imaging.volume import Volume
from GBMEnsembleLib.segmentation.paths import strongest_paths
from GBMEnsembleLib.segmentation.region import Region

_TINY = 1e-6


@dataclass(frozen=True)
class Affinity:
    """The paper's h1 times h2, with its names for the parameters."""

    m1: float
    s1: float
    a1: float
    a2: float

    @classmethod
    def around(cls, image: np.ndarray, seeds: np.ndarray) -> "Affinity":
        """Estimate from the adjacent pairs within the 3 x 3 x 3 voxels around each seed."""
        near = np.zeros_like(seeds)
        for voxel in np.argwhere(seeds):
            near[tuple(slice(max(at - 1, 0), at + 2) for at in voxel)] = True
        pairs = []
        for axis in range(3):
            values, chosen = np.moveaxis(image, axis, 0), np.moveaxis(near, axis, 0)
            both = chosen[:-1] & chosen[1:]
            pairs.append([values[:-1][both], values[1:][both]])
        first, second = np.concatenate(pairs, axis=1)
        sums, differences = first + second, _relative_difference(first, second)
        a1, a2 = float(sums.mean() - 2 * sums.std()), float(sums.mean() + 2 * sums.std())
        # A uniform neighborhood gives no spread; keep both ramps finite.
        return cls(float(differences.mean()), max(2 * float(differences.std()), 1e-3), min(a1, a2 - 1e-3), a2)

    def __call__(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        # The paper prints no square, without which h1 would exceed 1.
        h1 = np.exp(-0.5 * np.minimum(((_relative_difference(first, second) - self.m1) / self.s1) ** 2, 100))
        h2 = np.clip((first + second - self.a1) / (self.a2 - self.a1), 0, 1)
        return h1 * h2


def confidence(region: Region) -> Volume:
    seeds = region.tumor_seeds
    strength = connectedness(region.image, seeds, Affinity.around(region.image, seeds), region.path_tolerance)
    return Volume((strength - strength.min()) / (np.ptp(strength) or 1), region.grid)


def connectedness(image: np.ndarray, seeds: np.ndarray, affinity: Affinity, tolerance: float = 0.0) -> np.ndarray:
    """For each voxel, the weakest link on its best path to a seed."""
    return strongest_paths(image, seeds[None], affinity, extend=np.minimum, diagonals=False, tolerance=tolerance)[0]


def _relative_difference(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.abs(first - second) / np.maximum(first + second, _TINY)
