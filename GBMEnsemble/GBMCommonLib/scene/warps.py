"""Images under a non-linear transform, resampled into world space."""

import numpy as np
import vtk

from GBMCommonLib.imaging.volume import Grid
from GBMCommonLib.scene.geometry import Node, array_of, matrix_from_grid, swap_ras_lps, whole_extent

_SAMPLES_PER_AXIS = 5
_BULGE_SHARE = 0.1
"""Of a block's size: how far a warp may carry its sides beyond the places that were sampled."""


def fitted_grid(unwarped: Grid, warp: Node) -> Grid:
    """The grid that fits the warped voxels best, grown to hold them all, so that little detail is lost."""
    indices, warped = _samples(unwarped, warp)
    affine = np.eye(4)
    affine[:3] = np.linalg.lstsq(np.column_stack([indices, np.ones(len(indices))]), warped, rcond=None)[0].T
    return _holding(Grid(unwarped.shape, affine), warped, 0)


def reached_grid(unwarped: Grid, warp: Node) -> Grid:
    """The grid's own voxels, continued to wherever the warp takes them."""
    return _holding(unwarped, _samples(unwarped, warp)[1], 2 + int(_BULGE_SHARE * max(unwarped.shape)))


def warped_voxels(
    image: vtk.vtkImageData, ijk_to_ras: vtk.vtkMatrix4x4, warp: Node, grid: Grid, *, nearest: bool
) -> np.ndarray:
    """The image on a world grid. Its own origin and spacing must be 0 and 1."""
    from_world, ras_to_ijk = vtk.vtkGeneralTransform(), vtk.vtkMatrix4x4()
    warp.GetTransformFromWorld(from_world)
    vtk.vtkMatrix4x4.Invert(ijk_to_ras, ras_to_ijk)
    to_source = vtk.vtkGeneralTransform()
    to_source.PostMultiply()
    for step in (matrix_from_grid(grid, None), from_world, ras_to_ijk):
        to_source.Concatenate(step)
    reslice = vtk.vtkImageReslice()
    reslice.SetInputData(image)
    reslice.SetResliceTransform(to_source)
    reslice.SetOutputOrigin(0, 0, 0)
    reslice.SetOutputSpacing(1, 1, 1)
    reslice.SetOutputExtent(whole_extent(grid))
    if not nearest:
        reslice.SetInterpolationModeToLinear()
    reslice.Update()
    return array_of(reslice.GetOutput()).copy()


def _samples(unwarped: Grid, warp: Node) -> tuple[np.ndarray, np.ndarray]:
    """Indices spread over the grid, and the LPS points to which the warp takes them."""
    to_world = vtk.vtkGeneralTransform()
    warp.GetTransformToWorld(to_world)
    sides = [np.linspace(0, max(size - 1, 1), _SAMPLES_PER_AXIS) for size in unwarped.shape]
    indices = np.stack(np.meshgrid(*sides), axis=-1).reshape(-1, 3)
    return indices, swap_ras_lps([to_world.TransformPoint(point) for point in swap_ras_lps(unwarped.to_world(indices))])


def _holding(like: Grid, points_lps_mm: np.ndarray, margin_voxels: int) -> Grid:
    reached = like.nearest_voxels(points_lps_mm)
    return like.regridded(
        reached.min(axis=0) - margin_voxels, 1, tuple(np.ptp(reached, axis=0) + 1 + 2 * margin_voxels)
    )
