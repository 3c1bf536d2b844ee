"""A visit's sequences on one 1 mm grid around the brain, free of shading: what both methods start from."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from GBMCommonLib.imaging.bias import correct_bias
from GBMCommonLib.imaging.resampling import rescale
from GBMCommonLib.imaging.sharpness import amount_to_standard, central_patch, sharpened
from GBMCommonLib.imaging.standardization import PERCENTILES, find_landmarks
from GBMCommonLib.imaging.tissue import Levels, sparse_sample
from GBMCommonLib.imaging.volume import Box, Grid, Volume, bounding_box

_MARGIN_MM = 2
_SIDE_MULTIPLE = 4
_SAMPLE = (slice(None, None, 3),) * 3


@dataclass(frozen=True)
class Channel:
    """One sequence: its values, the part of the brain that it shows, and its Nyul landmarks there."""

    values: np.ndarray
    covered: np.ndarray
    landmarks: np.ndarray

    def scaled(self, part: Box = ()) -> np.ndarray:
        """Scaled linearly by the middle landmarks. A large tumor moves the outer ones, and with them Nyul's mapping."""
        low, middle, high = (np.float32(self.landmarks[PERCENTILES.index(rank)]) for rank in (20, 50, 80))
        return (self.values[part] - middle) / (high - low) * self.covered[part]


@dataclass(frozen=True)
class Visit:
    """`channels` holds the sequences that were given, on the grid of `brain`."""

    brain: Volume
    channels: Mapping[str, Channel]


def working_brain(brain_mask: Volume) -> Volume:
    """The mask on the working grid: 1 mm voxels along the scan's own axes, turned to superior, posterior and left."""
    brain_mask = brain_mask.reoriented()
    box = bounding_box(brain_mask.array)
    if box is None:
        raise ValueError("the brain mask is empty")
    tight = brain_mask.cropped(box)
    fine = tight.grid.with_spacing(1.0)
    shape = -(-(np.array(fine.shape) + 2 * _MARGIN_MM) // _SIDE_MULTIPLE) * _SIDE_MULTIPLE
    inside = rescale(tight, fine).array > 0.5
    return Volume(inside, fine).uncropped(_padded(fine, shape))


def corrected_visit(brain: Volume, images: Mapping[str, np.ndarray], covered: Mapping[str, np.ndarray]) -> Visit:
    """Even out the sharpness and the shading of images that already lie on the working grid."""
    with ThreadPoolExecutor() as pool:
        channels = pool.map(lambda name: _corrected(brain.with_array(images[name]), covered[name]), images)
        return Visit(brain, dict(zip(images, channels, strict=True)))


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
    levels = Levels.of(image.array[_SAMPLE][covered[_SAMPLE]])
    zero = np.float32(levels.dark - 0.5 * levels.spread)
    # Whatever lies around the brain, skull or padding, would leak into the edge of N4's coarse grid.
    inside = np.where(covered, image.array, np.float32(levels.median))
    positive = image.with_array((inside - zero) / np.float32(levels.spread))
    values = correct_bias(positive, image.with_array(covered)).array
    return Channel(values, covered, find_landmarks(values[_SAMPLE][covered[_SAMPLE]]))
