"""How a prepared window would look had its scan been sliced or resampled differently."""

from dataclasses import dataclass

import numpy as np

from GBMCommonLib.imaging.resampling import rescale
from GBMCommonLib.imaging.sharpness import THICKEST_SLICE_MM, sharpened, with_crisp_slices
from GBMCommonLib.imaging.volume import Grid, Volume

THICK_SLICE_SHARES = (0.04, 0.55)
"""How often a window, and how often its twin, is shown in thick slices."""

_INTERPOLATION_BLUR = 0.12  # The amount of sharpening that preparation adds after a linear interpolation.
_USUAL_AXIS_SHARES = (0.7, 0.15, 0.15)
_SAMPLED_SHARE = 0.7


@dataclass(frozen=True)
class Storage:
    """Slices across `axis`, and the sharpening that preparation would then choose. The labels stay as they are."""

    slice_mm: float
    axis: int
    sharpening: float

    @classmethod
    def draw(cls, rng: np.random.Generator, thick_share: float, interpolations: int, usual_axis: int = 0) -> "Storage":
        amount = _INTERPOLATION_BLUR * interpolations + rng.uniform(-0.08, 0.06)
        if rng.random() >= thick_share:
            return cls(1.0, usual_axis, amount)
        axis = (usual_axis + int(rng.choice(3, p=_USUAL_AXIS_SHARES))) % 3
        return cls(rng.triangular(1.1, 5, THICKEST_SLICE_MM), axis, amount + rng.uniform(0, 0.22))

    def shown(
        self,
        rng: np.random.Generator,
        image: np.ndarray,
        inside: np.ndarray,
        *,
        voxel_mm: float = 1.0,
        born_thick: bool = False,
    ) -> np.ndarray:
        """`born_thick` is for sequences that most cases acquired in thick slices, whose blur is there already."""
        gain = np.exp(rng.normal(0, 0.03))
        image = np.where(inside, image * float(gain) + rng.normal(0, 0.015), image)
        if self.slice_mm > voxel_mm:
            sampled = born_thick and rng.random() < _SAMPLED_SHARE
            image = thick_slices(rng, image, self.axis, self.slice_mm / voxel_mm, sampled=sampled, crisp=not born_thick)
        return sharpened(image, self.sharpening, inside)


def thick_slices(
    rng: np.random.Generator, image: np.ndarray, axis: int, voxels: float, *, sampled: bool = False, crisp: bool = True
) -> np.ndarray:
    """The image cut into slices so many voxels thick, and interpolated back.

    Each slice is the mean of what it covers, or if `sampled` its middle plane.
    """
    fine, along = Grid.axial(image.shape), np.arange(3) == axis
    middles = voxels * (np.arange(int(image.shape[axis] / voxels) + 3) - rng.random())
    shape = tuple(np.where(along, len(middles), image.shape))
    grid = fine.regridded(middles[0] * along, np.where(along, voxels, 1), shape)
    if sampled:
        thick = Volume(image.take(np.rint(middles).astype(int), axis, mode="clip"), grid)
    else:
        thick = rescale(Volume(image, fine), grid)
    return rescale(with_crisp_slices(thick) if crisp else thick, fine).array
