"""How a prepared window would look had its scan been sliced or resampled differently."""

from dataclasses import dataclass, replace

import numpy as np

from GBMCommonLib.imaging.resampling import rescale
from GBMCommonLib.imaging.sharpness import THICKEST_SLICE_MM, sharpened, with_crisp_slices
from GBMCommonLib.imaging.thick_slices import THICK_SLICE_MM, Slices
from GBMCommonLib.imaging.volume import Grid, Volume

THICK_SLICE_SHARES = (0.04, 0.55)
"""How often a window, and how often its twin, is shown in thick slices."""

_INTERPOLATION_BLUR = 0.12  # The amount of sharpening that preparation adds after a linear interpolation.
_USUAL_AXIS_SHARES = (0.7, 0.15, 0.15)
_SAMPLED_SHARE = 0.7
_SLICING_BLUR = 0.22  # The most that preparation adds to its sharpening because the slices are thick.
_GAPPED_SHARE = 0.25
_WIDEST_GAP = 0.35


@dataclass(frozen=True)
class Storage:
    """Slices across `axis`, and the sharpening that preparation would then choose. The labels stay as they are."""

    slice_mm: float
    axis: int
    sharpening: float
    phase: float = 0
    """How far before the window the first slice's middle lies, in slices."""
    gap: float = 0
    """The weight of a slice's middle plane against its mean, which stands for gaps between the slices."""
    pixel_mm: float = 1
    """The width of a voxel along the other two axes."""

    @classmethod
    def draw(cls, rng: np.random.Generator, thick_share: float, interpolations: int, usual_axis: int = 0) -> "Storage":
        amount = _INTERPOLATION_BLUR * interpolations + rng.uniform(-0.08, 0.06)
        if rng.random() >= thick_share:
            return cls(1.0, usual_axis, amount)
        axis = (usual_axis + int(rng.choice(3, p=_USUAL_AXIS_SHARES))) % 3
        return cls(
            rng.triangular(1.1, 5, THICKEST_SLICE_MM), axis, amount + rng.uniform(0, _SLICING_BLUR), rng.random()
        )

    @classmethod
    def draw_thick(cls, rng: np.random.Generator) -> "Storage":
        """Slices of a thickness that is restored."""
        return replace(cls.draw(rng, 1, 0), slice_mm=rng.triangular(THICK_SLICE_MM - 0.5, 5, THICKEST_SLICE_MM))

    def sliced_like(self, rng: np.random.Generator, thick: "Storage") -> "Storage":
        """This thin storage cut into slices of the other's thickness and axis."""
        gap = rng.uniform(0, _WIDEST_GAP) * (rng.random() < _GAPPED_SHARE)
        return Storage(thick.slice_mm, thick.axis, self.sharpening + rng.uniform(0, _SLICING_BLUR), rng.random(), gap)

    def slices(self, shape: tuple[int, ...]) -> Slices:
        return Slices.over(Grid.axial(shape), _slice_grid(shape, self.axis, self.slice_mm, self.phase))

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
            gap = 1 if born_thick and rng.random() < _SAMPLED_SHARE else self.gap
            image = thick_slices(image, self.axis, self.slice_mm / voxel_mm, self.phase, gap=gap, crisp=not born_thick)
        if self.pixel_mm > voxel_mm:
            for axis in {0, 1, 2} - {self.axis}:
                image = thick_slices(image, axis, self.pixel_mm / voxel_mm, rng.random())
        return sharpened(image, self.sharpening, inside)


def thick_slices(
    image: np.ndarray, axis: int, voxels: float, phase: float, *, gap: float = 0, crisp: bool = True
) -> np.ndarray:
    """The image cut into slices so many voxels thick, as in `Storage`, and interpolated back."""
    fine, grid = Grid.axial(image.shape), _slice_grid(image.shape, axis, voxels, phase)
    means = rescale(Volume(image, fine), grid).array
    middles = image.take(np.rint(voxels * (np.arange(grid.shape[axis]) - phase)).astype(int), axis, mode="clip")
    thick = Volume(means + gap * (middles - means), grid)
    return rescale(with_crisp_slices(thick) if crisp else thick, fine).array


def _slice_grid(shape: tuple[int, ...], axis: int, voxels: float, phase: float) -> Grid:
    across = np.arange(3) == axis
    sides = np.where(across, int(shape[axis] / voxels) + 3, shape)
    return Grid.axial(shape).regridded(-phase * voxels * across, np.where(across, voxels, 1), tuple(sides))
