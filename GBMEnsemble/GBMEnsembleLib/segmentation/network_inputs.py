"""What the seeded network is shown, in training and in use."""

from typing import Any

import numpy as np
from scipy import ndimage

from GBMCommonLib.imaging.sharpness import slice_cue
from GBMCommonLib.imaging.subvoxels import fold
from GBMEnsembleLib.segmentation.marks import Marks

IMAGES = 2
GUIDANCE_CHANNELS = 9
WINDOW_MULTIPLE = 16
OUTSIDE_BRAIN = -3.0
"""The standardized intensity given to everything outside the brain."""

_CROSS = np.concatenate([np.zeros((1, 3)), np.eye(3), -np.eye(3)]) * 0.7


def network_inputs(image: np.ndarray, marks: Marks, slice_mm: float) -> np.ndarray:
    """The folded channels for a standardized 1 mm window: the image scaled in two ways, then maps of the marks."""
    level, folded = seed_level(image, marks), fold(image[None])
    axes = np.ix_(*(np.arange(0.5, size, 2, dtype=np.float32) for size in image.shape))
    to_tumor, to_background = (_squared_distances(axes, points) for points in (marks.tumor, marks.background))
    guidance = [
        *(np.exp(np.maximum(squared / (-2 * mm**2), -20)) for mm in (2.5, 8) for squared in (to_tumor, to_background)),
        np.exp(np.sqrt(to_tumor) / -30),
        *(_end_slice_maps(axes, marks) if marks.ends.both_marked else (0, 0)),
        min(level, 4) / 2,
        slice_cue(slice_mm),
    ]
    channels = np.empty((IMAGES * len(folded) + GUIDANCE_CHANNELS, *folded.shape[1:]), np.float32)
    channels[: len(folded)], channels[len(folded) : 2 * len(folded)] = scaled_twice(folded, level)
    for channel, values in zip(channels[2 * len(folded) :], guidance, strict=True):
        channel[:] = values
    return channels


def seed_level(image: np.ndarray, marks: Marks) -> float:
    samples = (marks.tumor[:, None] + _CROSS).reshape(-1, 3)
    at_seeds = ndimage.map_coordinates(image, samples.T, order=1, mode="nearest").reshape(len(marks.tumor), -1)
    return max(float(np.median(at_seeds.mean(axis=1))), 0.25)


def scaled_twice(image: Any, level: float) -> tuple[Any, Any]:
    """An array, or in training a tensor, on the brain's scale and on that of the seeds."""
    return image.clip(-2, 4), (image / level).clip(-2, 3)


def _squared_distances(axes: tuple[np.ndarray, ...], points: np.ndarray) -> np.ndarray:
    nearest = np.full([axis.size for axis in axes], 1e6, np.float32)
    for point in points.tolist():
        np.minimum(nearest, sum((axis - at) ** 2 for axis, at in zip(axes, point, strict=True)), out=nearest)
    return nearest


def _end_slice_maps(axes: tuple[np.ndarray, ...], marks: Marks) -> tuple[np.ndarray, np.ndarray]:
    """The depth between the end slices, and the ellipsoid that they span with the tumor seeds."""
    ends, (low, high) = marks.ends, marks.ends.limits
    center = (marks.tumor.min(axis=0) + marks.tumor.max(axis=0)) / 2
    radii = np.maximum(np.ptp(marks.tumor, axis=0) / 2 + 5, 0.4 * (high - low))
    center[ends.axis], radii[ends.axis] = (low + high) / 2, (high - low) / 2 + 1
    height = ends.height(axes)
    leveled = [height if number == ends.axis else axis for number, axis in enumerate(axes)]
    squared = sum(((axis - at) / radius) ** 2 for axis, at, radius in zip(leveled, center, radii, strict=True))
    return np.clip(np.minimum(height - low, high - height) / 6, -1, 1), np.maximum(1.6 - np.sqrt(squared), 0)
