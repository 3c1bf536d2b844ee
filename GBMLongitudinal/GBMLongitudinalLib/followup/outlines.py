"""Raters' labels in memory, kept small, and brought onto one grid."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from GBMCommonLib.imaging.compartments import NCE_T2, Compartment
from GBMCommonLib.imaging.resampling import resample
from GBMCommonLib.imaging.volume import Grid, Volume, occupied_box
from GBMLongitudinalLib.followup.cells import name_order

LABELS = {"cet": (Compartment.ENHANCING,), "nce_t2": NCE_T2}


@dataclass(frozen=True, eq=False)
class RaterOutline:
    """One rater's labels at one visit. Make it with `RaterOutline.of`."""

    block: Volume
    """`Compartment` values, cropped to the labels, on a grid whose first axis crosses the axial slices."""
    grid: Grid
    """The grid that they came on."""
    compartments: frozenset[Compartment]
    """What the rater outlined, even if it came out empty. The others are missing, not zero."""
    automatic: bool

    @classmethod
    def of(
        cls, labels: Volume, compartments: Collection[Compartment] = tuple(Compartment), *, automatic: bool = False
    ) -> "RaterOutline":
        block = labels.cropped(occupied_box(labels.array)).reoriented()
        copied = block.with_array(np.array(block.array, np.uint8, order="C"))
        return cls(copied, labels.grid, frozenset(compartments), automatic)

    @property
    def labels(self) -> Volume:
        """The labels on the grid that they came on."""
        return self.block.reoriented(self.grid).uncropped(self.grid)

    @property
    def is_empty(self) -> bool:
        return not self.block.array.any()

    def covers(self, compartment: str) -> bool:
        return not self.compartments.isdisjoint(LABELS[compartment])


def mask_of(labels: np.ndarray, compartment: str) -> np.ndarray:
    """The voxels of `cet` or `nce_t2`."""
    return np.logical_or.reduce([labels == np.uint8(value) for value in LABELS[compartment]])


def covering_grid(like: Grid, points_lps_mm: Iterable[np.ndarray]) -> Grid:
    """The block of `like`'s voxels, continued beyond its edges, that holds all the points with a voxel to spare."""
    indices = like.to_index(np.vstack(list(points_lps_mm)))
    low, high = np.rint(indices.min(axis=0)) - 1, np.rint(indices.max(axis=0)) + 1
    return like.regridded(low, 1, tuple(high - low + 1))


def outer_corners_lps_mm(grid: Grid) -> np.ndarray:
    """The corners of the space that the voxels fill."""
    return grid.regridded(np.full(3, -0.5), np.array(grid.shape), (2, 2, 2)).corners_lps_mm


def on_one_grid(outlines: Mapping[str, RaterOutline]) -> dict[str, Volume]:
    """The raters' labels on the finest of their grids, cropped to what any of them labeled."""
    drawn = {rater: outline for rater, outline in outlines.items() if not outline.is_empty} or dict(outlines)
    finest = min(drawn, key=lambda rater: (round(drawn[rater].block.grid.voxel_volume_mm3, 6), name_order(rater)))
    grid = covering_grid(drawn[finest].block.grid, (outer_corners_lps_mm(each.block.grid) for each in drawn.values()))
    return {rater: labels_on(grid, outline.block) for rater, outline in outlines.items()}


def labels_on(grid: Grid, block: Volume) -> Volume:
    """Raters mostly share their voxels, and then a copy does what resampling would, many times faster."""
    if grid.contains(block.grid.corners_lps_mm).all() and grid.cropped(grid.box_of(block.grid)).matches(block.grid):
        return block.uncropped(grid)
    return resample(block, grid, nearest=True)
