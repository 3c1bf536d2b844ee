"""The user's seeds as voxel positions on one grid, and the volume of interest that they imply."""

from dataclasses import dataclass

import numpy as np

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.volume import Box, Grid, clipped_box
from GBMEnsembleLib.segmentation.seeds import Seeds

NO_LIMITS = (-np.inf, np.inf)

_IN_PLANE_MARGIN_MM = 25.0  # Huo's.


@dataclass(frozen=True, eq=False)
class Marks:
    """Continuous indices on `grid`. The tumor lies between `limits` along `axis`: the end slices' outer faces."""

    grid: Grid
    tumor: np.ndarray
    background: np.ndarray
    axis: int = 0
    limits: tuple[float, float] = NO_LIMITS

    @classmethod
    def of(cls, seeds: Seeds, grid: Grid) -> "Marks":
        """The seeds on a scan's own grid, which must hold them."""
        for label, position in seeds.points():
            if not grid.contains(position):
                raise InputError(
                    f"{seeds.name} has its point '{label}' outside the scan; use seeds that were placed on this scan."
                )
        tumor, background, ends = map(grid.to_index, (seeds.tumor_lps_mm, seeds.background_lps_mm, seeds.ends_lps_mm))
        if set(map(tuple, np.rint(tumor))) & set(map(tuple, np.rint(background))):
            raise InputError(f"{seeds.name} has a tumor and a background seed in one voxel; delete one of them.")
        axis = _slice_axis(np.rint([*tumor, *background]), np.rint(ends), grid.anatomical_axes[0])
        return cls(grid, tumor, background, axis, _limits(np.rint(tumor[:, axis]), np.rint(ends[:, axis])))

    def seeds(self) -> Seeds:
        """The marks as a user would have placed them."""
        ends = np.repeat(self.tumor[:1], 2, axis=0)
        ends[:, self.axis] = np.add(self.limits, (0.5, -0.5))
        return Seeds(*map(self.grid.to_world, (self.tumor, self.background, ends[np.isfinite(self.limits)])))

    @property
    def has_end_slices(self) -> bool:
        return bool(np.isfinite(self.limits).all())

    def on(self, grid: Grid) -> "Marks":
        """The same marks on another grid along the same axes."""
        shift = self.grid.to_index(grid.affine[:3, 3])[self.axis]
        ratio = self.grid.spacing_mm[self.axis] / grid.spacing_mm[self.axis]
        tumor, background = (grid.to_index(self.grid.to_world(points)) for points in (self.tumor, self.background))
        low, high = ((limit - shift) * ratio for limit in self.limits)
        return Marks(grid, tumor, background, self.axis, (low, high))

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


def _slice_axis(seeds: np.ndarray, ends: np.ndarray, axial: int) -> int:
    """The axis across the user's slices: the one on which most seeds share a slice and the end marks do not."""

    def evidence(axis: int) -> tuple[int, bool, bool]:
        on_one_slice = np.unique(seeds[:, axis], return_counts=True)[1].max()
        # Two clicks share a row by chance too often to count as a plane.
        return on_one_slice * (on_one_slice > 2), len(set(ends[:, axis])) == 2, axis == axial

    return max(range(3), key=evidence)


def _limits(tumor: np.ndarray, ends: np.ndarray) -> tuple[float, float]:
    """The outer faces of the end slices. A tumor seed beyond one overrules it, and a lone mark limits its own side."""
    low, high = NO_LIMITS
    if len(ends) == 2:
        low, high = sorted(ends)
    elif len(ends) == 1 and ends[0] != np.median(tumor):
        low, high = (ends[0], high) if ends[0] < np.median(tumor) else (low, ends[0])
    return float(low - 0.5 if low <= tumor.min() else -np.inf), float(high + 0.5 if high >= tumor.max() else np.inf)
