"""The user's seeds as voxel positions on one grid, and the volume of interest that they imply."""

from dataclasses import dataclass, field

import numpy as np

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.volume import Box, Grid, clipped_box
from GBMEnsembleLib.segmentation.end_slices import EndSlices
from GBMEnsembleLib.segmentation.seeds import Seeds

_IN_PLANE_MARGIN_MM = 25.0  # Huo's.


@dataclass(frozen=True, eq=False)
class Marks:
    """Continuous indices on `grid`."""

    grid: Grid
    tumor: np.ndarray
    background: np.ndarray
    ends: EndSlices = field(default_factory=EndSlices)
    name: str = ""
    """What messages call the seeds."""
    end_clicks: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))
    """Where exactly the end slices were marked."""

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
        return cls(grid, tumor, background, EndSlices.of(seeds, grid), seeds.name, grid.to_index(seeds.ends_lps_mm))

    def seeds(self) -> Seeds:
        """The marks as a user would have placed them."""
        ends = np.repeat(self.tumor[:1], 2, axis=0)
        ends[:, self.ends.axis] += self.ends.marked_heights - self.ends.height(self.tumor[0])
        to_world = self.grid.to_world
        return Seeds(to_world(self.tumor), to_world(self.background), to_world(ends[np.isfinite(self.ends.limits)]))

    def on(self, grid: Grid) -> "Marks":
        """The same marks on another grid, whose axes are in the same order."""
        points = (self.tumor, self.background, self.end_clicks)
        tumor, background, end_clicks = (grid.to_index(self.grid.to_world(each)) for each in points)
        return Marks(grid, tumor, background, self.ends.moved(self.grid, grid), self.name, end_clicks)

    def voxels(self, points: np.ndarray) -> tuple[np.ndarray, ...]:
        """An array index for those of `points` (`tumor` or `background`) that lie on the grid."""
        near = np.all((points > -1) & (points < self.grid.shape), axis=1)
        return tuple(np.clip(np.rint(points[near]), 0, np.array(self.grid.shape) - 1).astype(int).T)

    def between_end_slices(self) -> np.ndarray:
        """A mask that broadcasts to the grid."""
        return self.ends.mask(self.grid.shape)

    def volume_of_interest(self) -> Box:
        """The seeds' box, widened by 25 mm in plane and up to the end slices (or else by 25 mm too)."""
        points = np.concatenate([self.tumor, self.background])
        margin = _IN_PLANE_MARGIN_MM / self.grid.spacing_mm
        first, last = points.min(axis=0) - margin, points.max(axis=0) + margin
        axis, (low, high) = self.ends.axis, self.ends.reach(first, last)
        if np.isfinite(low):
            first[axis] = min(low + 0.5, self.tumor[:, axis].min())
        if np.isfinite(high):
            last[axis] = max(high - 0.5, self.tumor[:, axis].max())
        return clipped_box(first, last, self.grid.shape)
