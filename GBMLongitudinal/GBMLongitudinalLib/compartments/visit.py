"""A visit's sequences on one 1 mm grid around the brain, free of shading: what both methods start from."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from GBMCommonLib.imaging.bias import correct_bias
from GBMCommonLib.imaging.resampling import rescale
from GBMCommonLib.imaging.sharpness import amount_to_standard, central_patch, sharpened
from GBMCommonLib.imaging.standardization import find_landmarks
from GBMCommonLib.imaging.tissue import Levels, interior, sparse_sample
from GBMCommonLib.imaging.volume import Box, Grid, Volume, bounding_box, clipped_box

BORN_THICK = ("t2", "flair")
"""Most training cases acquired these in thick slices, and the experts drew edema on them as plainly interpolated.

Sharpening them across slices would therefore make the outline smaller than the experts'.
"""

_MARGIN_MM = 2
_SIDE_MULTIPLE = 4
_TAIL_PERCENT = 20  # Edema fills up to about this much of the interior.
_SAMPLE_MM = 3
_SAMPLE = (slice(None, None, _SAMPLE_MM),) * 3
_SPREADS_PER_UNIT = 1.25


@dataclass(frozen=True)
class Channel:
    """One sequence: its values, the part of the brain that it shows, its Nyul landmarks, and its interior's levels."""

    values: np.ndarray
    covered: np.ndarray
    landmarks: np.ndarray
    levels: Levels

    def scaled(self, part: Box = ()) -> np.ndarray:
        """Scaled linearly by the levels. A large tumor moves the outer landmarks, and with them Nyul's mapping."""
        return self.levels.standardized(self.values[part]) * self.covered[part]


@dataclass(frozen=True)
class Visit:
    """`channels` holds the sequences that were given, on the grid of `brain`."""

    brain: Volume
    channels: Mapping[str, Channel]
    t1c_slice_mm: float


def working_brain(brain_mask: Volume) -> Volume:
    """The mask on the working grid: 1 mm voxels along the scan's own axes, turned to superior, posterior and left."""
    brain_mask = brain_mask.reoriented()
    box = bounding_box(brain_mask.array)
    if box is None:
        raise ValueError("the brain mask is empty")
    # The scan places the voxels, so that a slightly wider mask does not shift them all by a half.
    lattice, tight = brain_mask.grid.with_spacing(1.0), brain_mask.grid.cropped(box)
    first, last = lattice.to_index(tight.to_world([np.full(3, -0.499), np.array(tight.shape) - 0.501]))
    fine = lattice.cropped(clipped_box(first, last, lattice.shape))
    shape = -(-(np.array(fine.shape) + 2 * _MARGIN_MM) // _SIDE_MULTIPLE) * _SIDE_MULTIPLE
    inside = rescale(brain_mask, fine).array > 0.5
    return Volume(inside, fine).uncropped(_padded(fine, shape))


def corrected_visit(
    brain: Volume, images: Mapping[str, np.ndarray], covered: Mapping[str, np.ndarray], t1c_slice_mm: float
) -> Visit:
    """Even out the sharpness and the shading of images that already lie on the working grid."""
    with ThreadPoolExecutor() as pool:
        channels = pool.map(lambda name: _corrected(brain.with_array(images[name]), covered[name]), images)
        return Visit(brain, dict(zip(images, channels, strict=True)), t1c_slice_mm)


def _padded(grid: Grid, shape: np.ndarray) -> Grid:
    return grid.regridded(-((shape - grid.shape) // 2), 1, tuple(shape))


def _at_standard_sharpness(image: Volume, covered: np.ndarray) -> Volume:
    brain = image.with_array(covered)
    patch = central_patch(sparse_sample(brain), image.grid)
    amount = amount_to_standard(rescale(image, patch).array, rescale(brain, patch).array > 0)
    return image.with_array(sharpened(image.array, amount, covered))


def _corrected(image: Volume, covered: np.ndarray) -> Channel:
    image = _at_standard_sharpness(image, covered)
    # N4 needs a zero of signal. Taking it from the brain's own values makes a z-scored scan read like its original.
    shown = covered[_SAMPLE]
    deep = interior(shown)
    levels = Levels.of(image.array[_SAMPLE][deep])
    zero = np.float32(levels.dark - levels.spread)
    # Whatever lies around the brain, skull or padding, would leak into the edge of N4's coarse grid.
    inside = np.where(covered, image.array, np.float32(levels.median))
    positive = image.with_array((inside - zero) / np.float32(levels.spread))
    even = correct_bias(positive, image.with_array(covered))
    return Channel(even.array, covered, find_landmarks(even.array[_SAMPLE][shown]), _smooth_levels(even, deep))


def _smooth_levels(image: Volume, deep: np.ndarray) -> Levels:
    """Levels without the noise and fine detail, whose share of the spread changes with every resampling."""
    means = rescale(image, image.grid.regridded((0, 0, 0), _SAMPLE_MM, deep.shape)).array
    levels = Levels.of(ndimage.gaussian_filter(means, 0.5)[deep], _TAIL_PERCENT)
    return replace(levels, spread=_SPREADS_PER_UNIT * levels.spread)
