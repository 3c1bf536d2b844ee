"""Random changes that make a few training heads stand for many scanners and patients."""

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch.nn import functional

from GBMCommonLib.imaging.resampling import rescale
from GBMCommonLib.imaging.volume import Grid, Volume


def random_turn(rng: np.random.Generator, max_degrees: float) -> np.ndarray:
    """A 3 x 3 matrix that turns about a random axis."""
    axis = rng.normal(size=3)
    return Rotation.from_rotvec(axis / np.linalg.norm(axis) * rng.uniform(0, max_degrees), degrees=True).as_matrix()


def random_pose(rng: np.random.Generator, *, max_degrees: float, scales: tuple[float, float]) -> np.ndarray:
    """A `random_turn` that also stretches. A scale above 1 makes the anatomy look smaller."""
    return random_turn(rng, max_degrees) * np.exp(rng.uniform(*np.log(scales)) + rng.uniform(-0.1, 0.1, 3))


def random_warp(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Smooth shifts of a few voxels, (d, h, w, 3), that give a window's anatomy another shape."""
    return np.stack([smooth_field(rng, shape, 20) for _ in range(3)], axis=-1) * rng.uniform(1, 3)


def cut_window(
    stack: np.ndarray, center: np.ndarray, pose: np.ndarray, shape: tuple[int, ...], warp: np.ndarray | None = None
) -> np.ndarray:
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
    if warp is not None:
        positions += torch.from_numpy(warp) @ steps
    images = torch.from_numpy(stack)[None]
    return functional.grid_sample(images, positions[None], padding_mode="border", align_corners=True)[0].numpy()


def smooth_field(rng: np.random.Generator, shape: tuple[int, ...], wavelength_voxels: float) -> np.ndarray:
    """Random values of about unit size that change over the given distance."""
    fine = Grid.axial(shape)
    counts = tuple(int(size / wavelength_voxels) + 3 for size in shape)
    knots = fine.regridded(-rng.random(3) * wavelength_voxels, wavelength_voxels, counts)
    return rescale(Volume(rng.standard_normal(knots.shape, np.float32), knots), fine).array
