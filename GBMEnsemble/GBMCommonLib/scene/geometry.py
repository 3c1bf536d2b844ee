"""Between the scene, which is RAS and counts (i, j, k), and a `Grid`, which is LPS and counts (k, j, i).

Whatever leaves the scene is in world space: parent transforms have been applied.
"""

from typing import Any

import numpy as np
import slicer
import vtk
from numpy.typing import ArrayLike
from vtk.util import numpy_support

from GBMCommonLib.imaging.volume import Box, Grid

Node = Any
"""An MRML node; VTK's wrappers carry no types."""

_SWAP_RAS_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
_REVERSE_AXES = [2, 1, 0, 3]


def swap_ras_lps(points_mm: ArrayLike) -> np.ndarray:
    """RAS points as LPS, or the reverse."""
    return np.asarray(points_mm, dtype=float) * _SWAP_RAS_LPS.diagonal()[:3]


def swap_ras_lps_matrix(matrix: np.ndarray) -> np.ndarray:
    """A 4 x 4 transform of RAS space as one of LPS space, or the reverse."""
    return _SWAP_RAS_LPS @ matrix @ _SWAP_RAS_LPS


def transforms_stamp(node: Node) -> tuple[Any, ...]:
    """Something quick to get that differs whenever the transforms above a node might.

    `GetTransformToWorldMTime` alone is the latest time in the chain, which an older transform joins or leaves unseen.
    """
    parent = node.GetParentTransformNode()
    return (parent, parent.GetTransformToWorldMTime(), *transforms_stamp(parent)) if parent else ()


def linear_parent(node: Node) -> Node | None:
    """The node's parent transform, if it and all above it are linear."""
    parent = node.GetParentTransformNode()
    return parent if parent and parent.IsTransformToWorldLinear() else None


def is_warped(node: Node) -> bool:
    return bool(node.GetParentTransformNode()) and not linear_parent(node)


def share_parent(node: Node, scan_node: Node) -> None:
    """Make an empty result node move with its scan. Results of a warped scan stay in world space."""
    parent = linear_parent(scan_node)
    node.SetAndObserveTransformNodeID(parent.GetID() if parent else None)


def grid_from_matrix(ijk_to_ras: vtk.vtkMatrix4x4, extent: tuple[int, ...], parent: Node | None) -> Grid:
    """The world grid of a VTK image under a linear parent transform, or under none."""
    affine = _SWAP_RAS_LPS @ _to_world(parent) @ slicer.util.arrayFromVTKMatrix(ijk_to_ras)
    first, last = np.array(extent[4::-2]), np.array(extent[5::-2])
    shape = tuple(last - first + 1)
    return Grid(shape, affine[:, _REVERSE_AXES]).regridded(first, 1, shape)


def matrix_from_grid(grid: Grid, parent: Node | None) -> vtk.vtkMatrix4x4:
    """The IJK-to-RAS matrix that puts an image on a world grid from under a linear parent transform."""
    return slicer.util.vtkMatrixFromArray(
        np.linalg.solve(_to_world(parent), _SWAP_RAS_LPS @ grid.affine[:, _REVERSE_AXES])
    )


def extent_of(box: Box) -> list[int]:
    """VTK's name for a block of voxels."""
    return [end for side in box[::-1] for end in (side.start, side.stop - 1)]


def whole_extent(grid: Grid) -> list[int]:
    return extent_of(tuple(slice(0, size) for size in grid.shape))


def array_of(image: vtk.vtkImageData) -> np.ndarray:
    """A view of the image's voxels, which is valid only until the image changes."""
    return numpy_support.vtk_to_numpy(image.GetPointData().GetScalars()).reshape(image.GetDimensions()[::-1])


def _to_world(parent: Node | None) -> np.ndarray:
    return slicer.util.arrayFromTransformMatrix(parent, toWorld=True) if parent else np.eye(4)
