"""The part of the work that the seeds do not change."""

from functools import cached_property

import numpy as np
from scipy import ndimage

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.bias import log_bias_field
from GBMCommonLib.imaging.brain import extract_brain, is_stripped
from GBMCommonLib.imaging.resampling import resample, rescale
from GBMCommonLib.imaging.tissue import Levels, padding_value, sparse_sample
from GBMCommonLib.imaging.volume import Box, Grid, Volume, clipped_box
from GBMEnsembleLib.segmentation.network_inputs import OUTSIDE_BRAIN

WHITE_MATTER_LEVEL = 110.0  # FreeSurfer's, which Huo used.

# Room for a tumor that bulges past the brain mask. Only the network gets it: it has learned to ignore the skull.
_BRAIN_MARGIN_MM = 4.0

_THICK_SLICE_MM = 2.5
_SLICE_SHARPENING = (-0.35, 1.7, -0.35)  # Chosen on training cases averaged into slices of 3 to 6.5 mm.


class PreparedScan:
    """A contrast T1 with its brain, intensity levels and bias field, each found once and only if needed.

    Its grids run along the scan's own axes, reordered so that axial slices come first.
    """

    def __init__(self, volume: Volume, *, remove_skull: bool = True) -> None:
        self.original = volume
        self.scan = volume.reoriented()
        self.working_grid = self.scan.grid.with_spacing(1.0)
        self._remove_skull = remove_skull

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
        return (self._black - self._levels.median) / self._levels.spread

    def _box_over(self, grid: Grid) -> Box:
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
        box = self._box_over(grid)
        block, inside = self.scan.cropped(box), self.inside(box)
        values = self._levels.standardized(_with_crisp_slices(block, inside))
        return rescale(block.with_array(np.where(inside, values, np.float32(OUTSIDE_BRAIN))), grid).array

    def normalized(self, grid: Grid, *, correct_bias: bool) -> Volume:
        """The brain as the paper's methods see it: black is 0 and white matter is 110."""
        box = self._box_over(grid)
        block = self.scan.cropped(box)
        brain = np.maximum(block.array - self._black, 0) * self.inside(box, with_margin=False)
        image = rescale(block.with_array(brain), grid).array
        if correct_bias:
            image = image * np.exp(-rescale(self._log_bias, grid).array)
        return Volume(image * np.float32(WHITE_MATTER_LEVEL / _white_matter_peak(self._signal(correct_bias))), grid)

    def contrast(self, *, correct_bias: bool) -> float:
        """The distance from the brain's median to its 90th percentile, on the scale of `normalized`."""
        signal = self._signal(correct_bias)
        spread = float(np.ptp(np.percentile(signal, (50, 90))))
        return max(spread * WHITE_MATTER_LEVEL / _white_matter_peak(signal), 1.0)

    def _signal(self, correct_bias: bool) -> np.ndarray:
        """A sample of the brain's values above black."""
        sample = self._sample.array - self._black
        if correct_bias:
            sample = sample * np.exp(-rescale(self._log_bias, self._sample.grid).array)
        return sample[self._sample_brain]

    @cached_property
    def _sample(self) -> Volume:
        return sparse_sample(self.scan)

    @cached_property
    def _stripped(self) -> bool:
        return is_stripped(self.scan)

    @cached_property
    def _padding(self) -> float | None:
        return padding_value(self._sample.array)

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
    def _sample_brain(self) -> np.ndarray:
        """Which voxels of the sample set the intensity levels."""
        values = self._sample.array
        if self._brain is not None:
            return resample(self._brain, self._sample.grid, nearest=True).array
        tissue = values != (np.nan if self._padding is None else self._padding)
        if not tissue.any():
            raise InputError("The scan is almost blank or only a few voxels wide; choose the whole contrast T1.")
        if not self._stripped:
            air, bright = np.percentile(values[tissue], (1, 98))
            tissue &= values >= air + 0.12 * (bright - air)
        return tissue

    @cached_property
    def _levels(self) -> Levels:
        return Levels.of(self._sample.array[self._sample_brain])

    @cached_property
    def _black(self) -> float:
        """The value of no signal. Z-scoring moves it, and ratios of intensities need it back."""
        dark, median = self._levels.dark, self._levels.median
        if self._padding is not None and self._padding <= dark:
            return self._padding
        return 0.0 if dark >= 0 and median > 0 else dark - 0.3 * self._levels.spread

    @cached_property
    def _log_bias(self) -> Volume:
        coarse = rescale(self.scan, self._sample.grid)
        return log_bias_field(coarse.with_array(coarse.array - self._black), coarse.with_array(self._sample_brain))


def _with_crisp_slices(scan: Volume, inside: np.ndarray) -> np.ndarray:
    """Offset the blur of interpolating between thick slices, which makes the network enlarge thin rims."""
    axis = int(scan.grid.spacing_mm.argmax())
    if scan.grid.spacing_mm[axis] < _THICK_SLICE_MM:
        return scan.array
    # Beside the blank around the brain, the overshoot would look like enhancement.
    interior = ndimage.minimum_filter1d(inside, len(_SLICE_SHARPENING), axis)
    return np.where(interior, ndimage.correlate1d(scan.array, _SLICE_SHARPENING, axis, np.float32), scan.array)


def _white_matter_peak(values: np.ndarray) -> float:
    """The most common value above the darker third, where gray matter and fluid lie."""
    counts, edges = np.histogram(values, 64, tuple(np.percentile(values, (35, 97))))
    peak = ndimage.gaussian_filter1d(counts.astype(float), 4).argmax()
    return max(float(edges[peak : peak + 2].mean()), 1e-30)
