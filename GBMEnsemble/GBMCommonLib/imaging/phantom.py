"""A synthetic head for demos and tests."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from GBMCommonLib.imaging.compartments import Compartment
from GBMCommonLib.imaging.resampling import rescale
from GBMCommonLib.imaging.volume import Grid, Volume

_FIELD_OF_VIEW_MM = (156, 208, 176)
_BRAIN_RADII_MM = (60, 85, 68)

_AIR, _FLUID, _GRAY, _WHITE, _BONE, _FAT = 0, 6, 7, 8, 9, 10
_SEQUENCES = ("t1c", "t1", "t2", "flair")
_BRIGHTNESS = {
    _AIR: (0, 0, 0, 0),
    Compartment.NECROSIS: (230, 250, 900, 560),
    Compartment.EDEMA: (390, 390, 760, 800),
    Compartment.ENHANCING: (860, 400, 620, 700),
    _FLUID: (140, 140, 1100, 110),
    _GRAY: (410, 390, 520, 500),
    _WHITE: (500, 500, 380, 400),
    _BONE: (70, 70, 70, 60),
    _FAT: (950, 950, 600, 600),
}


@dataclass(frozen=True)
class Tumor:
    """A lumpy ring of enhancement around necrosis. The brain's center is at the origin."""

    center_lps_mm: tuple[float, float, float] = (30.0, -18.0, 14.0)
    radius_mm: float = 19.0
    rim_mm: float = 6.0
    edema_mm: float = 9.0


def synthetic_head(
    tumors: Sequence[Tumor] = (Tumor(),),
    sequences: Sequence[str] = ("t1c",),
    spacing_mm: ArrayLike = 1.0,
    skull: bool = True,
    seed: int = 0,
) -> tuple[dict[str, Volume], Volume]:
    """Scans by sequence, and their true labels. The anatomy is always the same; `seed` changes the noise."""
    return Head(spacing_mm, skull).scanned(tumors, sequences, seed)


class Head:
    """The healthy anatomy, made once for any number of visits."""

    def __init__(self, spacing_mm: ArrayLike = 1.0, skull: bool = True) -> None:
        field = Grid.axial(_FIELD_OF_VIEW_MM, 1.0, -(np.array(_FIELD_OF_VIEW_MM[::-1]) - 1) / 2)
        self._grid, self._skull = field.with_spacing(spacing_mm), skull
        # Superior, posterior and left coordinates, shaped to broadcast.
        sides = zip(self._grid.affine[2::-1, 3], self._grid.spacing_mm, self._grid.shape, strict=True)
        self._axes = np.ix_(*((start + step * np.arange(size)).astype(np.float32) for start, step, size in sides))
        self._tissue, self._brain = _anatomy(self._axes, _waves(field, self._grid, 7), skull)
        self._lumps = 1 + 0.08 * _waves(field, self._grid, 13)

    def scanned(self, tumors: Sequence[Tumor], sequences: Sequence[str], seed: int) -> tuple[dict[str, Volume], Volume]:
        tissue, grid, rng, scans = self._with_tumors(tumors), self._grid, np.random.default_rng(seed), {}
        for sequence in sequences:
            column = _SEQUENCES.index(sequence)
            brightness = np.array([_BRIGHTNESS.get(kind, _BRIGHTNESS[_AIR])[column] for kind in range(_FAT + 1)], "f4")
            image = ndimage.gaussian_filter(brightness[tissue], 0.6 / grid.spacing_mm, truncate=2.5)
            image = np.abs(image + 16 * rng.standard_normal(grid.shape, np.float32))
            scans[sequence] = Volume(image if self._skull else image * self._brain, grid)
        return scans, Volume(tissue * (tissue < _FLUID), grid)

    def _with_tumors(self, tumors: Sequence[Tumor]) -> np.ndarray:
        tissue, brain, lumps = self._tissue.copy(), self._brain, self._lumps
        distances_mm = [_ellipsoid(self._axes, tumor.center_lps_mm[::-1], (1, 1, 1)) * lumps for tumor in tumors]
        for tumor, distance_mm in zip(tumors, distances_mm, strict=True):
            tissue[brain & (distance_mm < tumor.radius_mm + tumor.edema_mm) & (tissue != _FLUID)] = Compartment.EDEMA
        for tumor, distance_mm in zip(tumors, distances_mm, strict=True):
            tissue[brain & (distance_mm < tumor.radius_mm)] = Compartment.ENHANCING
            tissue[brain & (distance_mm * lumps < tumor.radius_mm - tumor.rim_mm)] = Compartment.NECROSIS
        return tissue


def _anatomy(axes: tuple[np.ndarray, ...], folds: np.ndarray, skull: bool) -> tuple[np.ndarray, np.ndarray]:
    """The kind of tissue in each voxel, and the brain's mask."""
    depth = _ellipsoid(axes, (0, 0, 0), _BRAIN_RADII_MM)
    brain = depth < 1
    tissue = np.zeros(depth.shape, np.uint8)
    if skull:
        tissue[depth < 1.2] = _FAT
        tissue[depth < 1.12] = _BONE
        tissue[depth < 1.03] = _FLUID
    tissue[brain] = _WHITE
    to_sulcus = np.minimum(np.abs(folds), np.abs(axes[2]) / 7)
    tissue[brain & ((depth > 0.95) | (to_sulcus < 2.2 * (depth - 0.62)))] = _GRAY
    tissue[brain & (to_sulcus < 0.6 * (depth - 0.72))] = _FLUID
    tissue[_ellipsoid((axes[0], axes[1], np.abs(axes[2])), (6, 4, 8), (10, 27, 5)) < 1] = _FLUID
    return tissue, brain


def _ellipsoid(axes: tuple[np.ndarray, ...], center: Sequence[float], radii: Sequence[float]) -> np.ndarray:
    """Distance from the center, in radii."""
    return np.sqrt(sum(((axis - at) / radius) ** 2 for axis, at, radius in zip(axes, center, radii, strict=True)))


def _waves(field: Grid, grid: Grid, wavelength_mm: int) -> np.ndarray:
    """A fixed smooth pattern of unit variance."""
    coarse = field.with_spacing(3.0)
    noise = np.random.default_rng(wavelength_mm).standard_normal(coarse.shape)
    pattern = ndimage.gaussian_filter(noise, wavelength_mm / 5)
    return rescale(Volume(pattern / pattern.std(), coarse), grid).array
