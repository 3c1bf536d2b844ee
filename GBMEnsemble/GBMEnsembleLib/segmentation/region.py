"""What a member of the ensemble is given."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from GBMCommonLib.imaging.volume import Grid, Volume
from GBMEnsembleLib.segmentation.marks import Marks
from GBMEnsembleLib.segmentation.prepared import PreparedScan


@dataclass(frozen=True, eq=False)
class Region:
    """A volume of interest: the grid of `marks`, on which a member is to answer."""

    scan: PreparedScan
    marks: Marks
    models: Path
    correct_bias: bool = True
    encloses_tumor: bool = False
    """Whether the region's sides are known to be background."""

    @property
    def grid(self) -> Grid:
        return self.marks.grid

    @cached_property
    def image(self) -> np.ndarray:
        return self.scan.normalized(self.grid, correct_bias=self.correct_bias).array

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
        if self.encloses_tumor or not seeds.any():
            for axis in {0, 1, 2} - {self.marks.axis}:
                np.moveaxis(seeds, axis, 0)[[0, -1]] = True
        return seeds & ~self.tumor_seeds


Member = Callable[[Region], Volume]
"""Gives the confidence, from 0 to 1, that each voxel of the region is enhancing tumor."""
