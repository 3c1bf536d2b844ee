"""What the `first` and `last` marks mean: across which axis they limit the tumor, and where."""

import numpy as np

from GBMCommonLib.imaging.volume import Grid
from GBMEnsembleLib.segmentation.seeds import Seeds

NO_LIMITS = (-np.inf, np.inf)

_SAME_PLANE_DECIMALS = 2


def end_slices(seeds: Seeds, grid: Grid) -> tuple[int, tuple[float, float]]:
    """The array axis across the user's slices, and the continuous indices of the end slices' outer faces."""
    axis = _slice_axis(seeds, grid)
    tumor = np.rint(grid.to_index(seeds.tumor_lps_mm)[:, axis])
    crossed = np.rint(grid.to_index(_end_planes_lps_mm(seeds, grid, axis))[..., axis])
    low, high = NO_LIMITS
    if len(crossed) == 2:
        low, high = crossed.min(), crossed.max()
    elif len(crossed) == 1 and np.median(crossed) != np.median(tumor):  # A lone mark limits its own side.
        low, high = (crossed.min(), high) if np.median(crossed) < np.median(tumor) else (low, crossed.max())
    # A tumor seed beyond a mark overrules it.
    low, high = low if low <= tumor.min() else -np.inf, high if high >= tumor.max() else np.inf
    return axis, (float(low - 0.5), float(high + 0.5))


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


def _end_planes_lps_mm(seeds: Seeds, grid: Grid, axis: int) -> np.ndarray:
    """For each mark, points of its plane that the end slices must hold.

    Left to itself, Slicer shows an oblique scan in the patient's planes, each of which crosses many of the scan's
    slices. If the seeds were placed in such a plane, a mark stands for its plane above every tumor seed.
    """
    clicks, across, marks = _clicks_lps_mm(seeds), _patient_axis(grid, axis), seeds.ends_lps_mm[:, None]
    if _most_alike(clicks[:, across]) <= _most_alike(grid.to_index(clicks)[:, axis]):
        return marks
    return np.concatenate([marks, np.where(np.arange(3) == across, marks, seeds.tumor_lps_mm)], axis=1)


def _clicks_lps_mm(seeds: Seeds) -> np.ndarray:
    return np.concatenate([seeds.tumor_lps_mm, seeds.background_lps_mm])


def _patient_axis(grid: Grid, axis: int) -> int:
    """The LPS coordinate along which an array axis most nearly runs."""
    return 2 - grid.anatomical_axes.index(axis)


def _most_alike(coordinates: np.ndarray) -> int:
    return int(np.unique(np.round(coordinates, _SAME_PLANE_DECIMALS), return_counts=True)[1].max())
