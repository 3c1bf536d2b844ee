"""The limits on an image's size, and the voxel sizes that can be believed."""

import math
from collections.abc import Sequence

import numpy as np

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.volume import Grid

MAX_VOXELS = 300_000_000
# A segmentation holds up to one layer for each compartment.
MAX_VOXELS_IN_ALL_LAYERS = 5 * MAX_VOXELS
# Sizes outside this range come from a header in the wrong unit: 1 mm written in centimeters is 0.1.
HEAD_SPACING_MM = (0.15, 20.0)
# Segment Editor can oversample a scan's grid several times.
SEGMENT_SPACING_MM = (0.02, 20.0)
# The volume of a cell with unit edges; 0.5 is a tilt of 60 degrees, twice what a gantry can do.
_FLATTEST_CELL = 0.5


def check_size(shape: Sequence[int], name: str, layers: int = 1) -> None:
    """Refuse an image that is too large, before any of its voxels is read."""
    voxels = math.prod(map(int, shape))
    if voxels > MAX_VOXELS:
        size = " x ".join(map(str, reversed(shape)))
        raise InputError(
            f"{name} has {size} voxels, more than the limit of {MAX_VOXELS // 10**6} million; "
            "crop it to the head or resample it."
        )
    if voxels * layers > MAX_VOXELS_IN_ALL_LAYERS:
        raise InputError(f"{name} holds {layers} volumes, too many voxels to read; save the ones you need separately.")


def checked_grid(shape: Sequence[int], affine: np.ndarray, name: str) -> Grid:
    """The grid that a header describes, unless its voxels have no size or its axes no direction."""
    lengths = np.linalg.norm(affine[:3, :3], axis=0)
    if not (np.isfinite(affine).all() and lengths.all()):
        raise no_spacing(name)
    if abs(np.linalg.det(affine[:3, :3] / lengths)) < _FLATTEST_CELL:
        raise InputError(f"{name} has axes that do not span three dimensions; export it again from its source.")
    _check_lengths(lengths, name, SEGMENT_SPACING_MM)
    return Grid(tuple(shape), affine)


def check_head_spacing(grid: Grid, name: str) -> None:
    """Refuse a voxel size that no MR scan of a head has."""
    _check_lengths(grid.spacing_mm, name, HEAD_SPACING_MM)


def no_spacing(name: str) -> InputError:
    return InputError(f"{name} gives no valid voxel spacing, so volumes are unknown; export it again from its source.")


def no_orientation(name: str) -> InputError:
    return InputError(
        f"{name} does not say how it lies in the patient (no orientation in its header); export it again from its "
        "source, or check its spacing and orientation in Slicer and save it from there."
    )


def _check_lengths(spacing_mm: np.ndarray, name: str, limits_mm: tuple[float, float]) -> None:
    if spacing_mm.min() < limits_mm[0] or spacing_mm.max() > limits_mm[1]:
        size = " x ".join(f"{length:.3g}" for length in spacing_mm[::-1])
        raise InputError(
            f"{name} has a voxel spacing of {size} mm, which no head MRI has; "
            "correct the spacing or unit in its header."
        )
