"""A visit's sequences on one 1 mm grid around the brain, free of shading: what both methods start from."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from GBMCommonLib.imaging.bias import log_bias_field, without_field
from GBMCommonLib.imaging.resampling import rescale
from GBMCommonLib.imaging.shading import Interior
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
_SAMPLE = (slice(None, None, 3),) * 3
_SPREADS_PER_UNIT = 1.22
_N4_ITERATIONS = (20,)  # Finer levels than the first take up part of a large edema.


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
    t1c_grid: Grid
    """The T1c's own, with its axes in the order of the brain's."""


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
    brain: Volume, images: Mapping[str, np.ndarray], covered: Mapping[str, np.ndarray], t1c_grid: Grid
) -> Visit:
    """Even out the sharpness and the shading of images that already lie on the working grid."""
    with ThreadPoolExecutor() as pool:
        channels = pool.map(lambda name: _corrected(brain.with_array(images[name]), covered[name]), images)
        return Visit(brain, dict(zip(images, channels, strict=True)), t1c_grid)


def after_n4(channel: Channel, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """A channel's values and landmarks without N4's field too.

    The network does without it: the field is small, and changes by half its size when the scan is resampled.
    """
    image = Volume(channel.values, grid)
    values = without_field(image, log_bias_field(image, image.with_array(channel.covered), _N4_ITERATIONS)).array
    return values, find_landmarks(values[_SAMPLE][channel.covered[_SAMPLE]])


def _padded(grid: Grid, shape: np.ndarray) -> Grid:
    return grid.regridded(-((shape - grid.shape) // 2), 1, tuple(shape))


def _at_standard_sharpness(image: Volume, covered: np.ndarray) -> Volume:
    brain = image.with_array(covered)
    patch = central_patch(sparse_sample(brain), image.grid)
    amount = amount_to_standard(rescale(image, patch).array, rescale(brain, patch).array > 0)
    return image.with_array(sharpened(image.array, amount, covered))


def _corrected(image: Volume, covered: np.ndarray) -> Channel:
    image, inner = _at_standard_sharpness(image, covered), Interior(image.with_array(covered))
    # Shading needs a zero of signal. Taken from the brain's own values, it makes a z-scored scan read the same.
    shown = covered[_SAMPLE]
    rough = Levels.of(image.array[_SAMPLE][interior(shown)])
    zero = np.float32(rough.dark - rough.spread)
    # Whatever lies around the brain, skull or padding, would leak into the edge of a coarser grid.
    inside = np.where(covered, image.array, np.float32(rough.median))
    positive = image.with_array((inside - zero) / np.float32(rough.spread))
    even = without_field(positive, inner.log_trend(positive))
    levels = inner.levels(even)
    levels = replace(levels, spread=_SPREADS_PER_UNIT * levels.spread)
    return Channel(even.array, covered, find_landmarks(even.array[_SAMPLE][shown]), levels)
