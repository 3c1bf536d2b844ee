"""Showing every scan to the networks at one sharpness.

A bright rim looks thicker once it is blurred, so without this a tumor would grow whenever its scan is resampled.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from GBMCommonLib.imaging.volume import Grid, Volume

THICKEST_SLICE_MM = 7.0
"""The networks are trained on slices up to this thickness."""

_THIN_SLICE_MM = 1.1
_SLICE_AMOUNT = 0.2
_PATCH_MM = 72
_STANDARD_SHARPNESS = 0.42
_MERE_NOISE = (0.65, 0.75)  # Real scans stay below this sharpness, beyond which it tells nothing about edges.
_BLURRING_AMOUNTS = (-0.1, -0.22)
_SHARPENING_AMOUNTS = (0.15, 0.35, 0.7)
_FEWEST_DIFFERENCES = 1000
_FRINGE_MM = 3


def sharpened(image: np.ndarray, amount: ArrayLike, inside: np.ndarray | None = None) -> np.ndarray:
    """The image with fine detail boosted by one amount, or by one for each axis; -0.25 is a strong blur.

    Nothing crosses the edge of `inside`, where the step to the blank would ring like enhancement.
    """
    result = image.astype(np.float32)
    for axis, gain in enumerate(np.broadcast_to(amount, 3).tolist()):
        if gain:
            lower, upper = _shifted(axis, 1)
            flow = result[upper] - result[lower]
            flow *= gain
            if inside is not None:
                flow *= inside[upper] & inside[lower]
            result[upper] += flow
            result[lower] -= flow
    return result


def with_crisp_slices(scan: Volume, inside: np.ndarray | None = None) -> Volume:
    """The scan sharpened across thick slices, against the blur of slicing and of interpolating to 1 mm."""
    spacing_mm = scan.grid.spacing_mm
    amounts = _SLICE_AMOUNT * (1 - spacing_mm**-2.0) * (spacing_mm > _THIN_SLICE_MM)
    return scan.with_array(sharpened(scan.array, amounts, inside)) if amounts.any() else scan


def slice_cue(slice_mm: float) -> float:
    """What tells a network how much of a rim's width is the blur of slicing: 0 up to 1 mm, and 1 at 5 mm."""
    return (min(max(slice_mm, 1), THICKEST_SLICE_MM) - 1) / 4


def central_patch(brain: Volume, grid: Grid) -> Grid:
    """The cube of a 1 mm grid in which sharpness is judged, around the middle of a brain mask on any grid."""
    middle = grid.to_index(brain.grid.to_world(np.argwhere(brain.array).mean(axis=0)))
    return grid.regridded(np.rint(middle - _PATCH_MM / 2), 1, (_PATCH_MM,) * 3)


def amount_to_standard(patch: np.ndarray, inside: np.ndarray) -> float:
    """The amount for `sharpened` that gives a `central_patch` the training cases' typical sharpness, within limits."""
    # Resampling a stripped scan blends the blank into the brain's edge, and that step would pass for fine detail.
    deep = ndimage.minimum_filter(inside, 2 * _FRINGE_MM + 1)
    tried = {0.0: sharpness(patch, deep)}
    if not tried[0.0]:
        return 0.0
    too_sharp = tried[0.0] > _STANDARD_SHARPNESS
    for amount in _BLURRING_AMOUNTS if too_sharp else _SHARPENING_AMOUNTS:
        tried[amount] = sharpness(sharpened(patch, amount, inside), deep)
        if (tried[amount] > _STANDARD_SHARPNESS) != too_sharp:
            break
    amounts = sorted(tried)
    needed = np.interp(_STANDARD_SHARPNESS, np.maximum.accumulate([tried[key] for key in amounts]), amounts)
    return float(needed * np.interp(tried[0.0], _MERE_NOISE, (1, 0)))


def sharpness(patch: np.ndarray, inside: np.ndarray) -> float:
    """Differences over 1 mm against those over 4 mm: 0.25 for a smooth ramp, 1 for noise, 0 if it cannot be told."""
    offsets = np.ix_(*(np.linspace(-1, 1, size, dtype=np.float32) for size in patch.shape))
    # A ball holds the same anatomy however the head is turned.
    counted = inside & (offsets[0] ** 2 + offsets[1] ** 2 + offsets[2] ** 2 < 1)
    near, far = (sum(_mean_square_step(patch, counted, axis, mm) for axis in range(3)) for mm in (1, 4))
    return float(np.sqrt(near / far)) if far else 0.0


def _mean_square_step(image: np.ndarray, counted: np.ndarray, axis: int, distance: int) -> float:
    lower, upper = _shifted(axis, distance)
    pairs = counted[upper] & counted[lower]
    steps = ((image[upper] - image[lower]) * pairs).ravel()
    return float(steps @ steps) / max(int(np.count_nonzero(pairs)), _FEWEST_DIFFERENCES)


def _shifted(axis: int, distance: int) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
    before = (slice(None),) * axis
    return (*before, slice(None, -distance)), (*before, slice(distance, None))
