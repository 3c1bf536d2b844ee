"""The part of the work that the seeds do not change."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from threading import RLock
from typing import Any, TypeVar

import numpy as np
from scipy import ndimage

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.brain import extract_brain, is_stripped
from GBMCommonLib.imaging.resampling import resample, rescale
from GBMCommonLib.imaging.shading import Interior
from GBMCommonLib.imaging.sharpness import amount_to_standard, central_patch, sharpened, with_crisp_slices
from GBMCommonLib.imaging.tissue import Levels, interior, padding_value, sparse_sample
from GBMCommonLib.imaging.volume import Box, Grid, Volume, clipped_box, occupied_box
from GBMEnsembleLib.segmentation.network_inputs import OUTSIDE_BRAIN

T = TypeVar("T")

# Room for a tumor that bulges past the brain mask. Only the network gets it: it has learned to ignore the skull.
_BRAIN_MARGIN_MM = 4.0
# Either puts most enhancement inside the range that the network is shown.
_SPREADS_PER_UNIT, _BLURRED_SPREADS_PER_UNIT = 1.3, 2.55
_MERE_NOISE = (0.4, 0.65)  # Blurring leaves less of the scale only where the tissue is uniform, as in a phantom.


class PreparedScan:
    """A contrast T1 with its brain, intensity levels and sharpness, each found once and only if needed.

    Its grids run along the scan's own axes, reordered so that axial slices come first.
    """

    def __init__(self, volume: Volume, *, remove_skull: bool = True) -> None:
        self.original = volume
        self.scan = volume.reoriented()
        self.working_grid = self.scan.grid.with_spacing(1.0)
        self.slice_mm = float(volume.grid.spacing_mm.max())
        self._remove_skull = remove_skull
        self._kept: dict[str, tuple[object, Any]] = {}
        self._lock = RLock()

    def warm_up(self) -> None:
        """Do now what the first outline would have to wait for."""
        self.standardized(self.working_grid.cropped((slice(0, 1),) * 3))

    def recall(self, name: str, inputs: object, compute: Callable[[], T]) -> T:
        """The last result of that name if it came from equal inputs, or else a new one."""
        with self._lock:
            if name not in self._kept or self._kept[name][0] != inputs:
                self._kept[name] = inputs, compute()
            return self._kept[name][1]

    @cached_property
    def with_skull(self) -> "PreparedScan":
        """The same scan with nothing cut away, for a tumor that the brain mask missed."""
        return PreparedScan(self.original, remove_skull=False)

    @cached_property
    def skull_remains(self) -> bool:
        return self._brain is None and not self._stripped

    @property
    def skull_removed(self) -> bool:
        return self._brain is not None

    @property
    def standardized_black(self) -> float:
        """Where no signal lies on the scale of `standardized`."""
        return (self.black - self._levels.median) / self._levels.spread

    def box_over(self, grid: Grid) -> Box:
        """The scan's voxels that a grid along the same axes covers, with a border for interpolation."""
        first, last = self.scan.grid.to_index(grid.to_world([(-1, -1, -1), grid.shape]))
        return clipped_box(first - 0.5, last + 0.5, self.scan.grid.shape)

    def inside(self, box: Box, *, with_margin: bool = True) -> np.ndarray:
        """Which voxels of a block of the scan are brain, or near enough to it to be tumor."""
        block = self.scan.cropped(box)
        inside = block.array != (np.nan if self._padding is None else self._padding)
        if self._brain is None:
            return inside
        return inside & (rescale(self._near_brain if with_margin else self._brain, block.grid).array >= 0.5)

    def holds(self, voxels: np.ndarray) -> bool:
        """Whether removing the skull has spared all of these positions on the scan's grid."""
        if self._brain is None:
            return True
        near = self._near_brain.grid.to_index(self.scan.grid.to_world(voxels))
        return bool(ndimage.map_coordinates(self._near_brain.array, near.T, order=0, mode="nearest").all())

    def standardized(self, grid: Grid) -> np.ndarray:
        """The brain as the network sees it."""
        image, inside = self._interpolated(grid)
        return sharpened(image, self._sharpening, inside)

    def _interpolated(self, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
        """Standardized values, and which of them come from the brain alone."""
        box = self.box_over(grid)
        block, inside = self.scan.cropped(box), self.inside(box)
        values = self._levels.standardized(with_crisp_slices(block, inside).array)
        image = rescale(block.with_array(np.where(inside, values, np.float32(OUTSIDE_BRAIN))), grid).array
        return image, rescale(block.with_array(inside), grid).array > 0.99

    @cached_property
    def _sharpening(self) -> float:
        patch = central_patch(self.sample.with_array(self.sample_brain), self.working_grid)
        return amount_to_standard(*self._interpolated(patch))

    @cached_property
    def sample(self) -> Volume:
        return sparse_sample(self.scan)

    @cached_property
    def _stripped(self) -> bool:
        return is_stripped(self.scan)

    @cached_property
    def _padding(self) -> float | None:
        return padding_value(self.sample.array)

    @cached_property
    def _brain(self) -> Volume | None:
        """The brain on a 2 mm grid, or None where there is no skull to remove or no brain was found."""
        if self._stripped or not self._remove_skull:
            return None
        try:
            brain = rescale(extract_brain(self.scan), self.scan.grid.with_spacing(2.0))
        except InputError:
            # The seeds say where the tumor is, so a partial head can still be measured; the outline says so.
            return None
        return brain.with_array(brain.array >= 0.5)

    @cached_property
    def _near_brain(self) -> Volume:
        assert self._brain is not None
        return self._brain.with_array(ndimage.distance_transform_edt(~self._brain.array, 2.0) <= _BRAIN_MARGIN_MM)

    @cached_property
    def sample_brain(self) -> np.ndarray:
        """Which voxels of the sample set the intensity levels."""
        values = self.sample.array
        if self._brain is not None:
            return resample(self._brain, self.sample.grid, nearest=True).array
        tissue = values != (np.nan if self._padding is None else self._padding)
        if not tissue.any():
            raise InputError("The scan is almost blank or only a few voxels wide; choose the whole contrast T1.")
        if not self._stripped:
            air, bright = np.percentile(values[tissue], (1, 98))
            tissue &= values >= air + 0.12 * (bright - air)
        return tissue

    @cached_property
    def _levels(self) -> Levels:
        deep = interior(self.sample_brain)
        levels = Interior(self.sample.with_array(deep).cropped(occupied_box(deep, 1))).levels(self.scan)
        blurred = _BLURRED_SPREADS_PER_UNIT * levels.spread
        plain = _SPREADS_PER_UNIT * Levels.of(self.sample.array[deep]).spread
        return replace(levels, spread=float(np.interp(blurred / plain, _MERE_NOISE, (plain, blurred))))

    @cached_property
    def black(self) -> float:
        """The value of no signal. Z-scoring moves it, and ratios of intensities need it back."""
        levels = Levels.of(self.sample.array[self.sample_brain])
        if self._padding is not None and self._padding <= levels.dark:
            return self._padding
        return 0.0 if levels.dark >= 0 and levels.median > 0 else levels.dark - 0.3 * levels.spread
