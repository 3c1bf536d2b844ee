"""An array and its place in the patient, as one value."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from GBMCommonLib.errors import InputError

Box = tuple[slice, ...]
"""A block of voxels: one slice with a start and a stop for each array axis."""


@dataclass(frozen=True, eq=False)
class Grid:
    """Where voxels lie.

    `affine` takes an array index, in the array's own order (k, j, i), to LPS millimeters. Everything that is given
    per axis follows that order. The axes may be oblique or sheared.
    """

    shape: tuple[int, ...]
    affine: np.ndarray

    def __post_init__(self) -> None:
        object.__setattr__(self, "shape", tuple(int(size) for size in self.shape))
        object.__setattr__(self, "affine", np.array(self.affine, dtype=float))
        if len(self.shape) != 3 or min(self.shape) < 1 or self.affine.shape != (4, 4):
            raise ValueError(f"a grid needs three positive sizes and a 4 x 4 affine, not shape {self.shape}")
        if not np.isfinite(self.affine).all() or self.voxel_volume_mm3 < 1e-12:
            raise InputError("The image's voxels have no valid size or orientation; export it again from its source.")

    @classmethod
    def axial(cls, shape: tuple[int, ...], spacing_mm: ArrayLike = 1.0, origin_lps_mm: ArrayLike = 0.0) -> "Grid":
        """A grid whose array axes run to superior, posterior and left."""
        affine = np.eye(4)
        affine[:3, :3] = np.eye(3)[::-1] * np.asarray(spacing_mm)
        affine[:3, 3] = origin_lps_mm
        return cls(shape, affine)

    @property
    def spacing_mm(self) -> np.ndarray:
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    @property
    def voxel_volume_mm3(self) -> float:
        return abs(float(np.linalg.det(self.affine[:3, :3])))

    @property
    def anatomical_axes(self) -> tuple[int, ...]:
        """The array axes across which slices are most nearly axial, coronal and sagittal."""
        closeness = np.abs(self.affine[2::-1, :3] / self.spacing_mm)
        orders = ((0, 1, 2), (0, 2, 1), (1, 0, 2), (1, 2, 0), (2, 0, 1), (2, 1, 0))
        return max(orders, key=lambda order: closeness[(0, 1, 2), order].sum())

    @property
    def corners_lps_mm(self) -> np.ndarray:
        """The centers of the eight corner voxels."""
        return self.to_world(list(product(*((0, size - 1) for size in self.shape))))

    def to_world(self, indices: ArrayLike) -> np.ndarray:
        return np.asarray(indices, dtype=float) @ self.affine[:3, :3].T + self.affine[:3, 3]

    def to_index(self, points_lps_mm: ArrayLike) -> np.ndarray:
        """Continuous indices; voxel centers are whole numbers."""
        return (np.asarray(points_lps_mm, dtype=float) - self.affine[:3, 3]) @ np.linalg.inv(self.affine[:3, :3]).T

    def nearest_voxels(self, points_lps_mm: ArrayLike) -> np.ndarray:
        """Whole indices, which may lie outside the grid."""
        return np.rint(self.to_index(points_lps_mm)).astype(int)

    def contains(self, points_lps_mm: ArrayLike) -> np.ndarray:
        voxels = self.nearest_voxels(points_lps_mm)
        return np.all((voxels >= 0) & (voxels < self.shape), axis=-1)

    def matches(self, other: "Grid", tolerance_mm: float = 0.05) -> bool:
        """Whether each voxel lies within the tolerance of the other grid's voxel of the same index."""
        return self.shape == other.shape and np.allclose(self.corners_lps_mm, other.corners_lps_mm, 0, tolerance_mm)

    def is_parallel_to(self, other: "Grid") -> bool:
        """Whether each axis runs the same way as the other grid's, at any spacing."""
        ours, theirs = (grid.affine[:3, :3] / grid.spacing_mm for grid in (self, other))
        return np.allclose(ours, theirs, atol=1e-6)

    def cropped(self, box: Box) -> "Grid":
        return self.regridded([side.start for side in box], 1, tuple(side.stop - side.start for side in box))

    def regridded(self, start: ArrayLike, step: ArrayLike, shape: tuple[int, ...]) -> "Grid":
        """A grid along the same axes whose voxel n lies at this grid's continuous index `start + step * n`."""
        affine = self.affine.copy()
        affine[:3, 3] = self.to_world(start)
        affine[:3, :3] *= step
        return Grid(shape, affine)

    def with_spacing(self, spacing_mm: ArrayLike) -> "Grid":
        """A grid along the same axes, centered on the same field of view."""
        step, size = np.asarray(spacing_mm) / self.spacing_mm, np.array(self.shape)
        shape = np.maximum(np.ceil(size / step - 1e-3), 1)
        return self.regridded((size - 1 - step * (shape - 1)) / 2, step, tuple(shape))

    def covering(self, other: "Grid") -> "Grid":
        """The block of this grid's lattice, not limited to its shape, that holds another grid."""
        corners = self.to_index(other.corners_lps_mm)
        first, last = np.floor(corners.min(axis=0)), np.ceil(corners.max(axis=0))
        return self.regridded(first, 1, tuple(last - first + 1))

    def box_over(self, other: "Grid", margin_voxels: float = 0) -> Box:
        """The voxels of this grid that lie around another grid. Unlike `covering`, it stays inside the shape."""
        corners = self.to_index(other.corners_lps_mm)
        return clipped_box(corners.min(axis=0) - margin_voxels, corners.max(axis=0) + margin_voxels, self.shape)

    def reoriented(self) -> "Grid":
        """The grid of `Volume.reoriented`."""
        return Volume(np.broadcast_to(0, self.shape), self).reoriented().grid

    def box_of(self, part: "Grid") -> Box:
        """The block that a cropped copy of this grid occupies."""
        start = self.nearest_voxels(part.affine[:3, 3])
        return tuple(slice(int(first), int(first) + size) for first, size in zip(start, part.shape, strict=True))


@dataclass(frozen=True, eq=False)
class Volume:
    """A scan, a mask, a label map or a confidence map. Nothing writes to the array after construction."""

    array: np.ndarray
    grid: Grid

    def __post_init__(self) -> None:
        if self.array.shape != self.grid.shape:
            raise ValueError(f"the array's shape {self.array.shape} must be the grid's {self.grid.shape}")

    def with_array(self, array: np.ndarray) -> "Volume":
        return Volume(array, self.grid)

    def cropped(self, box: Box) -> "Volume":
        return Volume(self.array[box], self.grid.cropped(box))

    def uncropped(self, grid: Grid) -> "Volume":
        """This block on the grid that it was cropped from, with zeros around it."""
        array = np.zeros(grid.shape, self.array.dtype)
        array[grid.box_of(self.grid)] = self.array
        return Volume(array, grid)

    def reoriented(self, like: Grid | None = None) -> "Volume":
        """The same voxels, with axes ordered and flipped as in `like`, or else as in `Grid.axial`; not a copy."""
        like = like or Grid.axial((1, 1, 1))
        order = np.array(self.grid.anatomical_axes)[np.argsort(like.anatomical_axes)]
        array, affine = self.array.transpose(order), self.grid.affine[:, [*order, 3]]
        flipped = np.sum(affine[:3, :3] * like.affine[:3, :3], axis=0) < 0
        grid = Grid(array.shape, affine).regridded(flipped * (np.array(array.shape) - 1), 1 - 2 * flipped, array.shape)
        return Volume(np.flip(array, tuple(np.flatnonzero(flipped))), grid)


def bounding_box(mask: np.ndarray, margin_voxels: ArrayLike = 0) -> Box | None:
    """The block around a mask's non-zero voxels, kept inside the array; None if there are none."""
    plane = np.asarray(mask.any(axis=0))
    if not plane.any():
        return None
    occupied = [np.flatnonzero(line) for line in (mask.any(axis=(1, 2)), plane.any(axis=1), plane.any(axis=0))]
    margin = np.ceil(margin_voxels)
    return clipped_box([at[0] for at in occupied] - margin, [at[-1] for at in occupied] + margin, mask.shape)


def occupied_box(mask: np.ndarray, margin_voxels: ArrayLike = 0) -> Box:
    """The `bounding_box`, or the first voxel if the mask is empty."""
    return bounding_box(mask, margin_voxels) or (slice(0, 1),) * 3


def clipped_box(first: ArrayLike, last: ArrayLike, shape: tuple[int, ...]) -> Box:
    """The block from the voxel nearest `first` to the voxel nearest `last`, kept inside `shape`."""
    low, high = (np.clip(np.rint(corner), 0, np.array(shape) - 1).astype(int) for corner in (first, last))
    return tuple(slice(int(start), int(end) + 1) for start, end in zip(low, high, strict=True))
