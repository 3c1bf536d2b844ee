"""The axes along which the seeded network looks: those of the planes in which the user placed the seeds.

The same seeds thus give it the same window, however obliquely the scan is stored.
"""

from dataclasses import replace

import numpy as np

from GBMCommonLib.imaging.model import Model
from GBMCommonLib.imaging.resampling import resample_sharply
from GBMCommonLib.imaging.thick_slices import is_thick, restored
from GBMCommonLib.imaging.volume import Grid, Volume
from GBMEnsembleLib.segmentation.marks import Marks
from GBMEnsembleLib.segmentation.prepared import PreparedScan

_SLIGHT_TILT = 0.05  # About three degrees, which matter less than resampling would.
_SURELY_NOT = -10


def framed(marks: Marks, scan: PreparedScan) -> Marks:
    """The marks on a 1 mm grid over the whole scan, on which the end slices are level, or nearly so."""
    level, slice_mm = _leveled(marks, scan), marks.grid.spacing_mm[marks.ends.axis]
    if not is_thick(slice_mm) or not len(marks.end_clicks):
        return level
    # The network takes a faint tumor to reach its limits, but a tumor seldom fills a thick end slice.
    heights, margin = level.ends.height(np.concatenate([level.end_clicks, level.tumor]).T), end_margin_mm(slice_mm)
    low, high = np.where(
        np.isfinite(level.ends.limits), (heights.min() - margin, heights.max() + margin), level.ends.limits
    )
    return replace(level, ends=replace(level.ends, limits=(float(low), float(high))))


def end_margin_mm(slice_mm: float) -> float:
    """How far beyond its mark on a thick slice the network is told that the tumor ends: halfway to the slice's face."""
    return (1 + slice_mm) / 4


def _leveled(marks: Marks, scan: PreparedScan) -> Marks:
    straight = marks.on(scan.working_grid)
    if np.linalg.norm(straight.ends.tilt) < _SLIGHT_TILT:
        return straight
    # A seed is put at a voxel's center, as it mostly is on a straight scan; which one must not depend on their order.
    anchor = min(marks.grid.to_world(marks.tumor).round(3).tolist())
    level = Grid.axial((1, 1, 1), origin_lps_mm=anchor).covering(marks.grid)
    # The limits were widened to take in the oblique voxels that each plane passes through.
    low, high = marks.ends.marked_heights + np.array([-0.5, 0.5])
    return replace(marks, ends=replace(marks.ends, limits=(low, high))).on(level)


def image_in(window: Grid, scan: PreparedScan, restorer: Model | None = None) -> np.ndarray:
    """The standardized scan in a window of the `framed` grid. `restorer` is for thick slices."""
    parallel = window.is_parallel_to(scan.working_grid)
    block = window if parallel else scan.working_grid.covering(window)
    image = Volume(scan.standardized(block), block)
    if restorer:
        image = restored(image, scan.scan.grid, restorer)
    return (image if parallel else resample_sharply(image, window)).array


def along_scan(logits: Volume, scan: PreparedScan) -> Volume:
    """The network's answer for such a window, on a block of the working grid's lattice."""
    if logits.grid.is_parallel_to(scan.working_grid):
        return logits
    return resample_sharply(logits, scan.working_grid.covering(logits.grid), outside=_SURELY_NOT)
