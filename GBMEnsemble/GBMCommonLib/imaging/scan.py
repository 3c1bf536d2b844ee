"""What makes a volume a usable scan, wherever it came from."""

import math

import numpy as np

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.geometry import check_head_spacing, check_size
from GBMCommonLib.imaging.volume import Grid, Volume

MIN_SLICES = 3
_LARGEST_LABEL = 7
# Beyond these, sums of squares overflow or vanish in float32.
_SAFE_PEAKS = (1e-6, 1e9)


def checked_scan(volume: Volume, name: str, *, copy: bool = True) -> Volume:
    """The volume as finite float32 values, or an `InputError` that calls it `name`. Without `copy`, it is used up."""
    check_scan_grid(volume.grid, name)
    if volume.array.dtype.kind == "c":
        raise InputError(f"{name} holds complex pixels; give the magnitude image.")
    array = _as_float32(volume, name, copy)
    lowest, highest = array.min(), array.max()
    if lowest == highest:
        raise InputError(f"{name} has the same value in every voxel; choose the MR scan itself.")
    if lowest >= 0 and highest <= _LARGEST_LABEL and highest.is_integer() and (array == np.rint(array)).all():
        raise InputError(
            f"{name} holds only the values 0 to {highest:g}, as a label map does; choose the MR scan itself."
        )
    return volume.with_array(array)


def check_scan_grid(grid: Grid, name: str) -> None:
    """Refuse a grid on which no tumor can be measured."""
    check_size(grid.shape, name)
    slices = min(grid.shape)
    if slices < MIN_SLICES:
        amount = "is a single slice" if slices == 1 else f"has only {slices} slices"
        raise InputError(f"{name} {amount}, too few to give a volume; give the whole 3D scan.")
    check_head_spacing(grid, name)


def _as_float32(volume: Volume, name: str, copy: bool) -> np.ndarray:
    array = volume.array.astype(np.float64 if volume.array.dtype == np.float64 else np.float32, copy=copy)
    if not math.isfinite(peak := _peak(array)):
        from GBMCommonLib.imaging.missing_voxels import fill_missing

        fill_missing(array, volume.grid.spacing_mm, name)
        peak = _peak(array)
    if peak and not _SAFE_PEAKS[0] <= peak <= _SAFE_PEAKS[1]:
        # MR intensities have no unit, and a power of two changes no digit.
        np.ldexp(array, 10 - math.frexp(peak)[1], out=array)
    return array.astype(np.float32, copy=False)


def _peak(array: np.ndarray) -> float:
    return float(np.maximum(-array.min(), array.max()))
