"""Moving a volume to another grid."""

from collections.abc import Sequence

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from GBMCommonLib.imaging.itk import itk_geometry, to_itk
from GBMCommonLib.imaging.volume import Grid, Volume

_FINER_STEP = 2 / 3


def resample(
    volume: Volume, grid: Grid, *, nearest: bool = False, transform: sitk.Transform | None = None, outside: float = 0
) -> Volume:
    """The volume on any grid, with the value `outside` where it has no data.

    `transform` takes points of `grid` to points of `volume`. With `nearest`, for masks and labels, the type is kept;
    otherwise values are interpolated linearly to float32.
    """
    image = sitk.Resample(
        to_itk(volume),
        grid.shape[::-1],
        transform or sitk.Transform(),
        sitk.sitkNearestNeighbor if nearest else sitk.sitkLinear,
        *itk_geometry(grid),
        outside,
        sitk.sitkUnknown if nearest else sitk.sitkFloat32,
    )
    array = sitk.GetArrayFromImage(image)
    return Volume(array.astype(volume.array.dtype, copy=False) if nearest else array, grid)


def resample_sharply(volume: Volume, grid: Grid, *, outside: float = 0) -> Volume:
    """`resample` with hardly any blur, for a grid with voxels of about the volume's size.

    Splines along each axis make a finer copy, which is then read linearly: several times faster than ITK's splines.
    """
    block = volume.cropped(volume.grid.box_over(grid, 3))
    fine = block.grid.with_spacing(_FINER_STEP * block.grid.spacing_mm)
    matrices = [_refinement(old, new) for old, new in zip(block.grid.shape, fine.shape, strict=True)]
    return resample(Volume(filter_axes(block.array.astype(np.float32), matrices), fine), grid, outside=outside)


def rescale(volume: Volume, grid: Grid) -> Volume:
    """The volume as float32 on a grid along the same axes, such as one from `Grid.regridded` or `Grid.with_spacing`.

    Finer voxels are interpolated, coarser ones are averaged, and the volume's edge is repeated beyond it. This is
    many times faster than `resample`, and reads only the voxels that it needs.
    """
    start, step = volume.grid.to_index(grid.affine[:3, 3]), grid.spacing_mm / volume.grid.spacing_mm
    if not np.allclose(volume.grid.affine[:3, :3] * step, grid.affine[:3, :3], atol=1e-4):
        raise ValueError("rescale needs a grid along the volume's own axes; use resample")
    sides = zip(start, step, grid.shape, volume.grid.shape, strict=True)
    box, weights = zip(*(_overlaps(*side) for side in sides), strict=True)
    return Volume(filter_axes(volume.array[box].astype(np.float32), weights), grid)


def filter_axes(array: np.ndarray, matrices: Sequence[np.ndarray | None]) -> np.ndarray:
    """Apply one (new size, old size) matrix along each axis, skipping None. BLAS outruns scipy's line filters."""
    first, second, third = matrices
    if first is not None:
        array = (first @ array.reshape(len(array), -1)).reshape(-1, *array.shape[1:])
    if second is not None:
        array = second @ array
    if third is not None:
        array = (array.reshape(-1, array.shape[2]) @ third.T).reshape(*array.shape[:2], -1)
    return array


def _refinement(old: int, new: int) -> np.ndarray:
    """Cubic splines at finer steps, sharpened by as much as reading them linearly will blur."""
    places = (old - 1) / 2 + _FINER_STEP * (np.arange(new) - (new - 1) / 2)
    splines = ndimage.map_coordinates(np.eye(old), np.meshgrid(places, np.arange(old), indexing="ij"), mode="mirror")
    return ndimage.convolve1d(splines, np.array([-1, 14, -1]) / 12, axis=0).astype(np.float32)


def _overlaps(start: float, step: float, count: int, size: int) -> tuple[slice, np.ndarray | None]:
    """The old voxels needed along one axis, and each one's share in each new voxel (None for a plain copy)."""
    if abs(step - 1) < 1e-6 and abs(start - round(start)) < 1e-4 and 0 <= round(start) <= size - count:
        return slice(round(start), round(start) + count), None
    # A window one old voxel wide gives linear interpolation; a wider one gives the mean over the new voxel.
    centers, reach = np.clip(start + step * np.arange(count), 0, size - 1)[:, None], max(step, 1) / 2
    needed = slice(max(int(centers.min() - reach), 0), min(int(centers.max() + reach) + 2, size))
    old = np.arange(needed.start, needed.stop)
    shares = np.maximum(np.minimum(old + 0.5, centers + reach) - np.maximum(old - 0.5, centers - reach), 0)
    return needed, (shares / shares.sum(axis=1, keepdims=True)).astype(np.float32)
