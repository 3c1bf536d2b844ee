"""What a member of the ensemble is given."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from GBMCommonLib.imaging.volume import Grid, Volume, clipped_box
from GBMEnsembleLib.segmentation.marks import Marks
from GBMEnsembleLib.segmentation.normalization import normalized
from GBMEnsembleLib.segmentation.prepared import PreparedScan

_ROUGH_PATH_TOLERANCE = 0.05


@dataclass(frozen=True, eq=False)
class Region:
    """A volume of interest: the grid of `marks`, on which a member is to answer."""

    scan: PreparedScan
    marks: Marks
    models: Path
    rough: bool = False
    """For members that only assist the network: the sides are known to be background, and speed counts most."""

    @property
    def grid(self) -> Grid:
        return self.marks.grid

    @property
    def path_tolerance(self) -> float:
        return _ROUGH_PATH_TOLERANCE * self.rough

    def on(self, grid: Grid, margin_mm: float = 0.0) -> "Region":
        """The voxels of a grid along the same axes that the widened region overlaps by more than a rounding error."""
        reach = 0.499 + margin_mm / self.grid.spacing_mm
        first, last = grid.to_index(self.grid.to_world([-reach, np.array(self.grid.shape) - 1 + reach]))
        return replace(self, marks=self.marks.on(grid.cropped(clipped_box(first, last, grid.shape))))

    @cached_property
    def image(self) -> np.ndarray:
        return normalized(self.scan, self.grid, correct_bias=not self.rough)

    @cached_property
    def tumor_seeds(self) -> np.ndarray:
        seeds = np.zeros(self.grid.shape, bool)
        seeds[self.marks.voxels(self.marks.tumor)] = True
        return seeds

    @cached_property
    def background_seeds(self) -> np.ndarray:
        """The user's; the region's sides stand in if there are none, or GrowCut would fill the whole region."""
        seeds = np.zeros(self.grid.shape, bool)
        seeds[self.marks.voxels(self.marks.background)] = True
        if self.rough or not seeds.any():
            for axis in {0, 1, 2} - {self.marks.ends.axis}:
                np.moveaxis(seeds, axis, 0)[[0, -1]] = True
        return seeds & ~self.tumor_seeds


Member = Callable[[Region], Volume]
"""Gives the confidence, from 0 to 1, that each voxel of the region is enhancing tumor."""
