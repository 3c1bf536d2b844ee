"""Synthetic scans after surgery, made from scans before it, since no labeled ones are at hand."""

import numpy as np
from scipy import ndimage

from GBMCommonLib.imaging.compartments import CORE, Compartment
from GBMCommonLib.imaging.resampling import rescale
from GBMCommonLib.imaging.sharpness import sharpened
from GBMCommonLib.imaging.volume import Grid, Volume, bounding_box, occupied_box
from GBMCommonLib.training.augmentation import smooth_field
from GBMLongitudinalLib.training.heads import BRAIN, IMAGES, Head

_T1C, _T1, _T2, _FLAIR = range(4)
_REACH_MM = 24


def operated(head: Head, rng: np.random.Generator) -> Head:
    """The head with its core resected, wholly or in part, leaving a cavity that may hold blood, air and a thin rim."""
    core = np.isin(head.labels, CORE)
    box = bounding_box(core, _REACH_MM)
    if box is None:
        return head
    images, labels = head.images.astype(np.float32), head.labels.copy()
    block, block_labels, brain = images[(slice(None), *box)], labels[box], head.brain[box]
    depth_mm = _cavity_depth_mm(rng, core[box], brain)
    if rng.random() < 0.6:
        _heal(block, block_labels, core[box])
    else:
        depth_mm = np.minimum(depth_mm, _beyond_plane_mm(rng, core[box]))
    _paint(block, _fluid(rng, head, depth_mm.shape), depth_mm)
    block_labels[(depth_mm > 0) & brain] = Compartment.CAVITY
    if rng.random() < 0.6:
        _add_rim(rng, block, block_labels, depth_mm)
    if rng.random() < 0.55:
        _add_blood(rng, block, block_labels, depth_mm)
    if rng.random() < 0.2:
        air_mm = np.minimum(depth_mm, 6 * smooth_field(rng, depth_mm.shape, 15) - 4)
        _paint(block, np.full((4, 1, 1, 1), rng.uniform(-3, -1.5), np.float32), air_mm)
    return Head.of(images * head.brain, head.brain, labels * head.brain)


def _cavity_depth_mm(rng: np.random.Generator, core: np.ndarray, brain: np.ndarray) -> np.ndarray:
    """Positive inside the cavity: the core's smoothed shape, mostly with a corridor to the nearest surface."""
    fine = Grid.axial(core.shape)
    coarse = fine.with_spacing(2.0)
    removed = ndimage.gaussian_filter(rescale(Volume(core, fine), coarse).array, 1.5)
    removed = removed > min(0.3, removed.max() / 2)
    center = np.argwhere(removed).mean(axis=0)
    outside = np.argwhere(rescale(Volume(brain, fine), coarse).array < 0.5)
    distance_mm = 2 * (ndimage.distance_transform_edt(removed) - ndimage.distance_transform_edt(~removed))
    if len(outside) and rng.random() < 0.85:
        corridor = np.ones(coarse.shape, bool)
        opening = outside[np.linalg.norm(outside - center, axis=1).argmin()]
        corridor[tuple(np.rint(np.linspace(center, opening, 60)).astype(int).T)] = False
        distance_mm = np.maximum(distance_mm, rng.uniform(4, 12) - 2 * ndimage.distance_transform_edt(corridor))
    depth_mm = rescale(Volume(ndimage.gaussian_filter(distance_mm, 1), coarse), fine).array
    return depth_mm + rng.uniform(-2, 2) + rng.uniform(0.5, 2) * smooth_field(rng, core.shape, 10)


def _heal(images: np.ndarray, labels: np.ndarray, core: np.ndarray) -> None:
    """Give the core the look and label of the nearest tissue around it, so that no enhancement is left."""
    gone = ndimage.binary_dilation(core, iterations=2)
    box = occupied_box(gone, 2)
    nearest = ndimage.distance_transform_edt(gone[box], return_distances=False, return_indices=True)
    for array in (*images, labels):
        array[box] = array[box][tuple(nearest)]


def _beyond_plane_mm(rng: np.random.Generator, core: np.ndarray) -> np.ndarray:
    """The distance from a random plane that has a remnant of the core on its negative side."""
    normal = rng.normal(size=3)
    height = np.tensordot((normal / np.linalg.norm(normal)).astype(np.float32), np.indices(core.shape, np.float32), 1)
    return height - float(np.quantile(height[core], rng.uniform(0.05, 0.5)))


def _fluid(rng: np.random.Generator, head: Head, shape: tuple[int, ...]) -> np.ndarray:
    """The head's own cerebrospinal fluid, with some protein, which brightens it on T1 and FLAIR."""
    values = head.coarse[IMAGES][:, head.coarse[BRAIN] > 0.99][:, ::7].astype(np.float32)
    wetness = values[_T2] - values[_T1] - values[_FLAIR]
    levels = np.median(values[:, wetness >= np.quantile(wetness, 0.98)], axis=1)
    levels[[_T1C, _T1]] *= rng.uniform(0.5, 1.1)
    levels[_FLAIR] += rng.random() ** 2 * (2.5 - levels[_FLAIR])
    debris = rng.uniform(0, 0.35) * smooth_field(rng, shape, rng.uniform(3, 10))
    noise = [sharpened(rng.standard_normal(shape, np.float32), -0.2) * rng.uniform(0.1, 0.5) for _ in levels]
    return levels[:, None, None, None] + np.stack(noise) + debris * np.array([1, 1, -1, 1], "f4")[:, None, None, None]


def _add_rim(rng: np.random.Generator, images: np.ndarray, labels: np.ndarray, depth_mm: np.ndarray) -> None:
    """Thin, broken enhancement along the cavity's wall: bright on the T1c alone."""
    half_width_mm = rng.uniform(0.3, 1.3) + 0.8 * smooth_field(rng, depth_mm.shape, 12)
    rim_mm = np.minimum(half_width_mm - np.abs(depth_mm + 0.5), 4 * half_width_mm - 2)
    brightness = rng.uniform(1.2, 4) * (1 + 0.25 * smooth_field(rng, depth_mm.shape, 4))
    _paint(images[:1], brightness[None], rim_mm)
    labels[rim_mm > 0] = Compartment.ENHANCING


def _add_blood(rng: np.random.Generator, images: np.ndarray, labels: np.ndarray, depth_mm: np.ndarray) -> None:
    """Clots in the cavity or a lining of its wall: bright before contrast as well as after it. It counts as cavity."""
    field = smooth_field(rng, depth_mm.shape, rng.uniform(8, 20))
    lining = rng.random() < 0.5
    extent_mm = rng.uniform(0.5, 3) + 2 * field - depth_mm if lining else 6 * (field + rng.uniform(-0.5, 1))
    blood_mm = np.minimum(extent_mm, depth_mm + 1.5)
    brightness = rng.uniform(1, 3.5) * (1 + 0.25 * smooth_field(rng, depth_mm.shape, 4))
    gains = np.array([1, rng.uniform(0.8, 1.3), rng.uniform(-0.7, 1), rng.uniform(-0.4, 1)], np.float32)
    _paint(images, gains[:, None, None, None] * brightness, blood_mm)
    labels[blood_mm > 0] = Compartment.CAVITY


def _paint(images: np.ndarray, values: np.ndarray, depth_mm: np.ndarray) -> None:
    """Blend `values` in where the depth is positive, with an edge as soft as a scan's."""
    images += np.clip(0.5 + depth_mm / 1.5, 0, 1) * (values - images)
