"""Synthetic heads for the brain network: real stripped brains, tumors included, inside skulls that are drawn at random.

Brightness is relative to the brain's. Lengths are in mm, on a 2 mm grid.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy import ndimage

from GBMCommonLib.imaging.atlas import align_atlas, atlas_depth_mm, atlas_head
from GBMCommonLib.imaging.brain_network import brain_input
from GBMCommonLib.imaging.brain_shape import depth_mm, filled
from GBMCommonLib.imaging.sharpness import sharpened
from GBMCommonLib.imaging.subvoxels import fold
from GBMCommonLib.imaging.volume import Grid, Volume
from GBMCommonLib.training.augmentation import cut_window, random_pose, smooth_field
from GBMCommonLib.training.storage import thick_slices
from GBMLongitudinalLib.training.heads import BRAIN, Head

_WINDOW = (48, 64, 64)
_BATCH = 2
_PADDING_VOXELS = ((36, 14), (22, 14), (14, 14))


@dataclass(frozen=True)
class Brain:
    """`stack` holds the T1c, the T1, the distance from the brain, the atlas's head around it, and where the face is."""

    stack: np.ndarray
    center: np.ndarray

    @classmethod
    def of(cls, head: Head) -> "Brain":
        share = np.pad(head.coarse[BRAIN].astype(np.float32), _PADDING_VOXELS)
        images = np.pad(head.coarse[:2].astype(np.float32), ((0, 0), *_PADDING_VOXELS)) / np.maximum(share, 0.3)
        mask = Volume(filled(ndimage.gaussian_filter(share, 1) > 0.5), Grid.axial(share.shape, 2.0))
        distance = ndimage.gaussian_filter(-depth_mm(mask), 0.8)
        stack = np.stack([*images, distance, *_atlas_around(mask, distance)])
        return cls(stack.astype(np.float16), np.array(ndimage.center_of_mass(mask.array)))


def draw_heads(brains: Sequence[Brain], rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A batch of inputs and targets."""
    shape = tuple(rng.permutation(_WINDOW).tolist())
    images, masks = zip(
        *(_draw_head(brains[int(rng.integers(len(brains)))], rng, shape) for _ in range(_BATCH)), strict=True
    )
    return np.stack([brain_input(image) for image in images]), np.stack([fold(mask[None]) for mask in masks])


def _atlas_around(mask: Volume, distance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The atlas's head, bent so that its brain's surface lies on this one (-1 where it ends), and the face and neck."""
    atlas, to_atlas = atlas_head(), np.linalg.inv(align_atlas(mask)) @ mask.grid.affine
    voxels = np.indices(mask.grid.shape, np.float32)

    def mapped(matrix: np.ndarray) -> np.ndarray:
        return (np.tensordot(matrix[:3, :3], voxels, 1) + matrix[:3, 3, None, None, None]).astype(np.float32)

    left, back, up = mapped(to_atlas)
    indices = mapped(np.linalg.inv(atlas.grid.affine) @ to_atlas)
    atlas_distance = -ndimage.map_coordinates(atlas_depth_mm().array, indices, order=1, mode="nearest")
    slopes = np.gradient(ndimage.uniform_filter(atlas_distance, 5), 2.0)
    steps = np.clip(ndimage.uniform_filter(distance - atlas_distance, 3), -8, 8) / 2 * np.array(slopes)
    head = ndimage.map_coordinates(atlas.array, indices + steps, order=1, cval=-1)
    level = np.median(atlas.array[atlas_depth_mm().array > 0])
    column_mm = 78 * (1 - np.hypot(left / 78, (back - 3) / 100))
    return head / level, np.clip(np.minimum(column_mm, -8 - 0.15 * back - up), -20, 20)


def _draw_head(brain: Brain, rng: np.random.Generator, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    center = brain.center + rng.uniform((-38, -36, -26), (24, 32, 26))
    pose = random_pose(rng, max_degrees=35, scales=(0.9, 1.15)) * (1, 1, rng.choice((-1, 1)))
    stack = torch.from_numpy(brain.stack[[int(rng.random() < 0.3), 2, 3, 4]]).float().numpy()
    texture, distance, atlas, face_mm = cut_window(stack, center, pose, shape)
    image = _vault(rng, distance)
    below = _edge(face_mm + rng.uniform(-8, 5)) * _edge(distance - rng.uniform(1, 5) - 2 * smooth_field(rng, shape, 6))
    image += below * (_soft_tissue(rng, texture) - image)
    if rng.random() < 0.5:
        where = (atlas >= 0) * (_edge(face_mm / 3 + 2) if rng.random() < 0.6 else 1)
        image += where * (_recolored(rng, atlas) - image)
    tissue = np.maximum(1 + rng.uniform(0.08, 0.6) * texture / np.sqrt(1 + np.abs(texture) / 6), 0.05)
    if rng.random() < 0.08:
        tissue = np.where(np.abs(texture) < 1.2, 1, tissue)
    mask = _edge(-distance)
    image = _scanned(rng, image + mask * (tissue - image))
    for axis, end in ((0, 1), (0, -1), (1, 1), (1, -1)):
        if rng.random() < (0.1 if axis else 0.3):  # The field of view ends.
            beyond = (slice(None),) * axis + (slice(None, None, end),)
            cut = (slice(None),) * axis + (slice(int(rng.integers(shape[axis] // 3))),)
            image[beyond][cut] = mask[beyond][cut] = 0
    return image, mask


def _vault(rng: np.random.Generator, distance: np.ndarray) -> np.ndarray:
    """Layers of varying thickness and brightness around the brain, then air."""
    layers = (  # The least and greatest thickness, then brightness.
        (-1.5, 4, 0.1, 0.8),  # Fluid
        (-2, 2, 0.7, 2.2),  # Dura and veins
        (0.3, 3, 0, 0.4),  # Inner table
        (-1, 6, 0.1, 2.6),  # Marrow
        (0.5, 3, 0, 0.4),  # Outer table
        (-4, 7, 0.4, 1.2),  # Muscle
        (2, 7, 0.4, 3.5),  # Fat
        (0.5, 2, 0.4, 1.3),  # Skin
    )
    fields = [smooth_field(rng, distance.shape, wavelength) for wavelength in (5, 10, 14, 20)]
    image, beyond_mm = np.zeros_like(distance), distance.copy()
    outside = np.ones_like(distance)
    for thinnest, thickest, darkest, brightest in layers:
        first, second = rng.integers(len(fields), size=2)
        beyond_mm -= np.maximum(rng.uniform(thinnest, thickest) + rng.normal(0, thickest / 3) * fields[first], 0)
        farther = _edge(beyond_mm)
        image += (outside - farther) * rng.uniform(darkest, brightest) * (1 + rng.uniform(-0.35, 0.35) * fields[second])
        outside = farther
    return image


def _soft_tissue(rng: np.random.Generator, texture: np.ndarray) -> np.ndarray:
    """Muscle, fat, bone and air in blobs. The muscle borrows the brain's texture, so texture alone cannot decide."""
    shape = texture.shape
    borrowed = np.clip(np.roll(texture[::-1], rng.integers(30, size=3), (0, 1, 2)), -2, 2)
    image = rng.uniform(0.45, 1.15) * (1 + rng.uniform(0, 0.3) * borrowed)
    sheets = np.abs(smooth_field(rng, shape, rng.uniform(4, 10))) < rng.uniform(0, 0.2)
    fat = sheets | (smooth_field(rng, shape, rng.uniform(3, 9)) > rng.uniform(0.2, 1.2))
    air = smooth_field(rng, shape, rng.uniform(3, 10)) > rng.uniform(0.3, 1.2)
    return sharpened(np.where(air, 0.1, np.where(fat, rng.uniform(0.6, 3), image)), -0.12)


def _recolored(rng: np.random.Generator, atlas: np.ndarray) -> np.ndarray:
    """The atlas's bone, muscle and fat at other brightnesses."""
    muscle = rng.uniform(0.45, 1.2)
    levels = (0, muscle * rng.uniform(0.15, 0.7), muscle, rng.uniform(0.6, 3.5))
    return np.interp(atlas, (0, 0.3, 0.75, 1.7), levels).astype(np.float32)


def _scanned(rng: np.random.Generator, image: np.ndarray) -> np.ndarray:
    image = image * np.exp(rng.normal(0, 0.15) + rng.uniform(0, 0.25) * smooth_field(rng, image.shape, 40))
    if rng.random() < 0.5:
        image = thick_slices(image, int(rng.choice((0, 0, 0, 1, 2))), rng.uniform(1.5, 3.7), rng.random())
    noise = rng.uniform(0, 0.2) * (rng.random(image.shape, np.float32) - 0.5)
    return np.clip(image + noise + rng.uniform(0, 0.08), 0, rng.uniform(1.2, 4.5))


def _edge(depth_mm: np.ndarray) -> np.ndarray:
    """The share of a 2 mm voxel that lies on the positive side."""
    return np.clip(0.5 + depth_mm / 2, 0, 1)
