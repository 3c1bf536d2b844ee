"""Random changes that make a few training heads stand for many scanners and patients."""

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch.nn import functional

from GBMCommonLib.imaging.resampling import filter_axes, rescale
from GBMCommonLib.imaging.volume import Grid, Volume


def random_pose(rng: np.random.Generator, *, max_degrees: float, scales: tuple[float, float]) -> np.ndarray:
    """A 3 x 3 matrix that turns about a random axis and stretches. A scale above 1 makes the anatomy look smaller."""
    axis = rng.normal(size=3)
    turn = Rotation.from_rotvec(axis / np.linalg.norm(axis) * rng.uniform(0, max_degrees), degrees=True)
    return turn.as_matrix() * np.exp(rng.uniform(*np.log(scales)) + rng.uniform(-0.1, 0.1, 3))


def cut_window(stack: np.ndarray, center: np.ndarray, pose: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Interpolate (channels, d, h, w) float32 images at `center + pose @ offset`, for each offset in a window.

    The edge of the stack is repeated beyond it.
    """
    to_unit = 2 / (np.array(stack.shape[1:]) - 1)
    # torch wants positions from -1 to 1, with the last axis first.
    steps = torch.tensor((pose * to_unit[:, None])[::-1].T.copy(), dtype=torch.float32)
    middle = torch.tensor((center * to_unit - 1)[::-1].copy(), dtype=torch.float32)
    first, second, third = (
        (torch.arange(size) - (size - 1) / 2)[:, None] * step for size, step in zip(shape, steps, strict=True)
    )
    positions = (middle + first)[:, None, None] + (second[:, None] + third)
    images = torch.from_numpy(stack)[None]
    return functional.grid_sample(images, positions[None], padding_mode="border", align_corners=True)[0].numpy()


def smooth_field(rng: np.random.Generator, shape: tuple[int, ...], wavelength_voxels: float) -> np.ndarray:
    """Random values of about unit size that change over the given distance."""
    fine = Grid.axial(shape)
    knots = fine.regridded(
        -rng.random(3) * wavelength_voxels, wavelength_voxels, _knot_counts(shape, wavelength_voxels)
    )
    return rescale(Volume(rng.standard_normal(knots.shape, np.float32), knots), fine).array


def thick_slices(rng: np.random.Generator, image: np.ndarray, axis: int, thickness_voxels: float) -> np.ndarray:
    """The image as it looks once averaged into thick slices and interpolated back."""
    fine, along = Grid.axial(image.shape), np.arange(3) == axis
    shape = np.where(along, _knot_counts(image.shape, thickness_voxels), image.shape)
    thick = fine.regridded(-rng.random() * thickness_voxels * along, np.where(along, thickness_voxels, 1), tuple(shape))
    return rescale(rescale(Volume(image, fine), thick), fine).array


def sharpened(image: np.ndarray, amount: float) -> np.ndarray:
    """The image with finer detail boosted, or blurred if `amount` is negative; -0.25 is a strong blur."""
    matrices = []
    for size in image.shape:
        neighbors = np.eye(size, k=1, dtype=np.float32) + np.eye(size, k=-1, dtype=np.float32)
        matrices.append(np.diag(1 + np.float32(amount) * neighbors.sum(axis=1)) - np.float32(amount) * neighbors)
    return filter_axes(image, matrices)


def _knot_counts(shape: tuple[int, ...], step: float) -> tuple[int, ...]:
    return tuple(int(size / step) + 3 for size in shape)
