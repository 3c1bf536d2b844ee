"""What the `first` and `last` marks mean: across which axis they limit the tumor, and where."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from GBMCommonLib.imaging.volume import Grid
from GBMEnsembleLib.segmentation.seeds import Seeds

_SAME_PLANE_DECIMALS = 2
_TILT_DECIMALS = 6


@dataclass(frozen=True)
class EndSlices:
    """The tumor lies where a grid's `height` is between `limits`: the end slices' outer faces.

    The height is the index along `axis`, plus `tilt` times the other two where the user's slices are not the grid's.
    """

    axis: int = 0
    limits: tuple[float, float] = (-np.inf, np.inf)
    tilt: tuple[float, ...] = (0.0, 0.0, 0.0)

    @classmethod
    def of(cls, seeds: Seeds, grid: Grid) -> "EndSlices":
        axis = _slice_axis(seeds, grid)
        planes = cls(axis, tilt=_tilt(seeds, grid, axis))
        tumor, marked = (planes.height(grid.to_index(at).T) for at in (seeds.tumor_lps_mm, seeds.ends_lps_mm))
        if not any(planes.tilt):
            tumor, marked = np.rint(tumor), np.rint(marked)
        low, high = planes.limits
        if len(marked) == 2:
            low, high = marked.min(), marked.max()
        elif len(marked) == 1 and abs(marked[0] - np.median(tumor)) > 0.25:  # A lone mark limits its own side.
            low, high = (marked[0], high) if marked[0] < np.median(tumor) else (low, marked[0])
        low, high = float(low - planes.half_slice), float(high + planes.half_slice)
        # A tumor seed beyond a mark overrules it.
        return cls(axis, (low if low < tumor.min() else -np.inf, high if high > tumor.max() else np.inf), planes.tilt)

    @property
    def both_marked(self) -> bool:
        return bool(np.isfinite(self.limits).all())

    @property
    def half_slice(self) -> float:
        """How far from a plane the center of a voxel that it passes through can be."""
        return (1 + float(np.abs(self.tilt).sum())) / 2

    @property
    def marked_heights(self) -> np.ndarray:
        return np.add(self.limits, (self.half_slice, -self.half_slice))

    def height(self, indices: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        """`indices` holds an array for each axis. They may be an open grid."""
        return sum((slope * at for slope, at in zip(self.tilt, indices, strict=True) if slope), indices[self.axis])

    def reach(self, first: ArrayLike, last: ArrayLike) -> tuple[float, float]:
        """The outermost indices along the axis at which the limits cross the block between two corners."""
        rises = np.array(list(product(*np.transpose([first, last])))) @ self.tilt
        return self.limits[0] - rises.max(), self.limits[1] - rises.min()

    def mask(self, shape: tuple[int, ...]) -> np.ndarray:
        """What lies between the limits, as a mask that broadcasts to the shape."""
        height = self.height(np.indices(shape, sparse=True))
        return (height >= self.limits[0]) & (height <= self.limits[1])

    def moved(self, old: Grid, new: Grid) -> "EndSlices":
        """The same planes on a grid whose `axis` still runs across them, in either direction."""
        steps = np.linalg.solve(old.affine[:3, :3], new.affine[:3, :3])
        normal, shift = self.height(steps), self.height(old.to_index(new.affine[:3, 3]))
        low, high = sorted(float((limit - shift) / normal[self.axis]) for limit in self.limits)
        return EndSlices(self.axis, (low, high), _as_tilt(normal, self.axis))


def _slice_axis(seeds: Seeds, grid: Grid) -> int:
    """The axis on which most seeds share a slice; else the only one on which the marks differ; else the axial."""
    clicks = _clicks_lps_mm(seeds)
    voxels, ends = grid.nearest_voxels(clicks), grid.nearest_voxels(seeds.ends_lps_mm)
    apart = np.ptp(ends, axis=0) > 0 if len(ends) else np.zeros(3, bool)

    def evidence(axis: int) -> tuple[int, bool, bool]:
        on_one_slice = max(_most_alike(voxels[:, axis]), _most_alike(clicks[:, _patient_axis(grid, axis)]))
        # Two marks on the only slice of a thin tumor also lie apart, but on both of the other axes.
        only_apart = apart[axis] and apart.sum() == 1 and ends[:, axis].min() < voxels[0, axis] < ends[:, axis].max()
        # Two clicks share a row by chance too often to count as a plane.
        return on_one_slice * (on_one_slice > 2), bool(only_apart), axis == grid.anatomical_axes[0]

    return max(range(3), key=evidence)


def _tilt(seeds: Seeds, grid: Grid, axis: int) -> tuple[float, ...]:
    """Left to itself, Slicer shows an oblique scan in the patient's planes. Seeds that share one were placed so."""
    clicks, across = _clicks_lps_mm(seeds), _patient_axis(grid, axis)
    in_patient_plane = _most_alike(clicks[:, across]) > _most_alike(grid.to_index(clicks)[:, axis])
    return _as_tilt(grid.affine[across, :3] if in_patient_plane else np.eye(3)[axis], axis)


def _as_tilt(normal: np.ndarray, axis: int) -> tuple[float, ...]:
    return tuple(np.round(normal / normal[axis] - np.eye(3)[axis], _TILT_DECIMALS).tolist())


def _clicks_lps_mm(seeds: Seeds) -> np.ndarray:
    return np.concatenate([seeds.tumor_lps_mm, seeds.background_lps_mm])


def _patient_axis(grid: Grid, axis: int) -> int:
    """The LPS coordinate along which an array axis most nearly runs."""
    return 2 - grid.anatomical_axes.index(axis)


def _most_alike(coordinates: np.ndarray) -> int:
    return int(np.unique(np.round(coordinates, _SAME_PLANE_DECIMALS), return_counts=True)[1].max())
