"""The user's seeds as voxel positions on one grid, and the volume of interest that they imply."""

from dataclasses import dataclass

import numpy as np

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.volume import Box, Grid, clipped_box
from GBMEnsembleLib.segmentation.end_slices import NO_LIMITS, end_slices
from GBMEnsembleLib.segmentation.seeds import Seeds

_IN_PLANE_MARGIN_MM = 25.0  # Huo's.


@dataclass(frozen=True, eq=False)
class Marks:
    """Continuous indices on `grid`. The tumor lies between `limits` along `axis`: the end slices' outer faces."""

    grid: Grid
    tumor: np.ndarray
    background: np.ndarray
    axis: int = 0
    limits: tuple[float, float] = NO_LIMITS
    name: str = ""
    """What messages call the seeds."""

    @classmethod
    def of(cls, seeds: Seeds, grid: Grid) -> "Marks":
        """The seeds on a scan's own grid, which must hold them."""
        for label, position in seeds.points():
            if not grid.contains(position):
                raise InputError(
                    f"{seeds.name} has its point '{label}' outside the scan; use seeds that were placed on this scan."
                )
        tumor, background = grid.to_index(seeds.tumor_lps_mm), grid.to_index(seeds.background_lps_mm)
        if set(map(tuple, np.rint(tumor))) & set(map(tuple, np.rint(background))):
            raise InputError(f"{seeds.name} has a tumor and a background seed in one voxel; delete one of them.")
        return cls(grid, tumor, background, *end_slices(seeds, grid), seeds.name)

    def seeds(self) -> Seeds:
        """The marks as a user would have placed them."""
        ends = np.repeat(self.tumor[:1], 2, axis=0)
        ends[:, self.axis] = np.add(self.limits, (0.5, -0.5))
        to_world = self.grid.to_world
        return Seeds(to_world(self.tumor), to_world(self.background), to_world(ends[np.isfinite(self.limits)]))

    @property
    def has_end_slices(self) -> bool:
        return bool(np.isfinite(self.limits).all())

    def on(self, grid: Grid) -> "Marks":
        """The same marks on another grid along the same axes."""
        shift = self.grid.to_index(grid.affine[:3, 3])[self.axis]
        ratio = self.grid.spacing_mm[self.axis] / grid.spacing_mm[self.axis]
        tumor, background = (grid.to_index(self.grid.to_world(points)) for points in (self.tumor, self.background))
        low, high = ((limit - shift) * ratio for limit in self.limits)
        return Marks(grid, tumor, background, self.axis, (low, high), self.name)

    def voxels(self, points: np.ndarray) -> tuple[np.ndarray, ...]:
        """An array index for those of `points` (`tumor` or `background`) that lie on the grid."""
        near = np.all((points > -1) & (points < self.grid.shape), axis=1)
        return tuple(np.clip(np.rint(points[near]), 0, np.array(self.grid.shape) - 1).astype(int).T)

    def between_end_slices(self) -> np.ndarray:
        """A mask that broadcasts to the grid."""
        positions = np.arange(self.grid.shape[self.axis])
        inside = (positions >= self.limits[0]) & (positions <= self.limits[1])
        return np.expand_dims(inside, tuple(axis for axis in range(3) if axis != self.axis))

    def volume_of_interest(self) -> Box:
        """The seeds' box, widened by 25 mm in plane and up to the end slices (or else by 25 mm too)."""
        points = np.concatenate([self.tumor, self.background])
        margin = _IN_PLANE_MARGIN_MM / self.grid.spacing_mm
        first, last = points.min(axis=0) - margin, points.max(axis=0) + margin
        low, high = self.limits
        if np.isfinite(low):
            first[self.axis] = min(low + 0.5, self.tumor[:, self.axis].min())
        if np.isfinite(high):
            last[self.axis] = max(high - 0.5, self.tumor[:, self.axis].max())
        return clipped_box(first, last, self.grid.shape)
