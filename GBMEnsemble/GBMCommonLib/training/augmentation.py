"""Random changes that make a few training heads stand for many scanners and patients."""

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch.nn import functional

from GBMCommonLib.imaging.resampling import rescale
from GBMCommonLib.imaging.sharpness import THICKEST_SLICE_MM, sharpened, with_crisp_slices
from GBMCommonLib.imaging.volume import Grid, Volume

_INTERPOLATION_BLUR = 1 / 12  # The amount of sharpening that offsets linear interpolation.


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
    knots = fine.regridded(
        -rng.random(3) * wavelength_voxels, wavelength_voxels, _knot_counts(shape, wavelength_voxels)
    )
    return rescale(Volume(rng.standard_normal(knots.shape, np.float32), knots), fine).array


def thick_slices(rng: np.random.Generator, image: np.ndarray, axis: int, thickness_voxels: float) -> np.ndarray:
    """The image as it looks once averaged into thick slices and interpolated back."""
    fine, along = Grid.axial(image.shape), np.arange(3) == axis
    shape = np.where(along, _knot_counts(image.shape, thickness_voxels), image.shape)
    thick = fine.regridded(-rng.random() * thickness_voxels * along, np.where(along, thickness_voxels, 1), tuple(shape))
    return rescale(with_crisp_slices(rescale(Volume(image, fine), thick)), fine).array


def random_slice_mm(rng: np.random.Generator, thick_share: float) -> float:
    return rng.triangular(1.1, 5, THICKEST_SLICE_MM) if rng.random() < thick_share else 1.0


def with_other_sharpness(
    rng: np.random.Generator, image: np.ndarray, inside: np.ndarray, slice_voxels: float, interpolations: int
) -> np.ndarray:
    """A window of a prepared scan as it might come out of preparation, had it been scanned or stored differently.

    Its labels stay as they are, so that blur does not teach a larger volume.
    """
    amount = _INTERPOLATION_BLUR * interpolations + rng.uniform(-0.06, 0.06)
    if slice_voxels > 1:
        image = thick_slices(rng, image, int(rng.choice(3, p=[0.7, 0.15, 0.15])), slice_voxels)
        amount += rng.uniform(0, 0.18)
    return sharpened(image, amount, inside)


def _knot_counts(shape: tuple[int, ...], step: float) -> tuple[int, ...]:
    return tuple(int(size / step) + 3 for size in shape)
