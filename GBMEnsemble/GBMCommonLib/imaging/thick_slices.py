"""Giving back to a scan in thick slices the detail that a tumor network relies on.

A slice spreads a thin rim over its whole thickness. A small network, trained for each tumor network, reads the slices
around it and says where in the slice the brightness belongs.
"""

from dataclasses import dataclass

import numpy as np

from GBMCommonLib.imaging.model import Model
from GBMCommonLib.imaging.resampling import rescale
from GBMCommonLib.imaging.sharpness import slice_cue
from GBMCommonLib.imaging.volume import Grid, Volume

THICK_SLICE_MM = 2.5
PARTS = 4
"""The restoring network answers for so many layers of each slice."""

_LEAST_ELONGATION = 1.5  # Voxels that are as coarse in plane have no finer detail to go by.
_SIDE_MULTIPLE = 4
_INTENSITIES = (-3, 8)


def has_thick_slices(scan: Grid) -> bool:
    _, in_plane_mm, slice_mm = np.sort(scan.spacing_mm).round(2)
    return bool(slice_mm > max(THICK_SLICE_MM, _LEAST_ELONGATION * in_plane_mm))


def restored(image: Volume, scan: Grid, model: Model) -> Volume:
    """A standardized 1 mm image, along the axes of the scan that it came from, with detail added across its slices."""
    slices = Slices.over(image.grid, scan)
    detail = np.tensordot(slices.spreading, model(slices.inputs(image.array)[None])[0], 1)
    return image.with_array(image.array + np.moveaxis(detail, 0, slices.axis)[tuple(map(slice, image.grid.shape))])


@dataclass(frozen=True, eq=False)
class Slices:
    """A scan's slices across `axis` of a 1 mm window, with one to spare at each end."""

    window: Grid
    grid: Grid
    axis: int

    @classmethod
    def over(cls, window: Grid, scan: Grid) -> "Slices":
        axis = int(scan.spacing_mm.argmax())
        across, slice_mm, sides = np.arange(3) == axis, scan.spacing_mm[axis], np.array(window.shape)
        first = window.to_index(scan.affine[:3, 3])[axis] % slice_mm - 2 * slice_mm
        shape = np.where(across, sides // slice_mm + 5, sides + -sides % _SIDE_MULTIPLE)
        return cls(window, window.regridded(first * across, np.where(across, slice_mm, 1), tuple(shape)), axis)

    def inputs(self, image: np.ndarray) -> np.ndarray:
        """Each slice, how its two neighbors differ from it, and the thickness: (4, slices, height, width)."""
        means = np.moveaxis(rescale(Volume(image, self.window), self.grid).array, self.axis, 0).clip(*_INTENSITIES)
        own, cue = means[1:-1], slice_cue(self.grid.spacing_mm[self.axis])
        return np.stack([own, means[:-2] - own, means[2:] - own, np.full_like(own, cue)])

    @property
    def spreading(self) -> np.ndarray:
        """The share of each layer of the network's answer in each of the window's planes."""
        count, slice_mm = PARTS * (self.grid.shape[self.axis] - 2), self.grid.spacing_mm[self.axis]
        layers = Grid.axial((count, 1, count), (slice_mm / PARTS, 1, 1))
        start = (self.grid.to_index(self.window.affine[:3, 3])[self.axis] - 0.5) * PARTS - 0.5
        planes = layers.regridded((start, 0, 0), (PARTS / slice_mm, 1, 1), (self.window.shape[self.axis], 1, count))
        return rescale(Volume(np.eye(count)[:, None], layers), planes).array[:, 0]
