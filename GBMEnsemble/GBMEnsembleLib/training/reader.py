"""A simulated reader, tidy or not, who marks a known tumor."""

import numpy as np
from scipy import ndimage

from GBMCommonLib.imaging.volume import Volume
from GBMEnsembleLib.segmentation.end_slices import EndSlices
from GBMEnsembleLib.segmentation.marks import Marks


def protocol_marks(rng: np.random.Generator, tumor: Volume) -> Marks:
    """Huo's protocol on a mask with axial slices first: exact end slices, and 3 to 5 seeds of each kind."""
    occupied = np.flatnonzero(tumor.array.any(axis=(1, 2)))
    at = _nearest(occupied, (occupied[0] + occupied[-1]) / 2)
    seeds = _tumor_points(rng, tumor, at, int(rng.integers(3, 6)), tidy=True)
    background = _background_points(rng, tumor, at, int(rng.integers(3, 6)), (3, 10))
    return Marks(tumor.grid, seeds, background, EndSlices(0, (occupied[0] - 0.5, occupied[-1] + 0.5)))


def untidy_marks(rng: np.random.Generator, tumor: Volume, image: np.ndarray) -> Marks:
    """From one click to many, with or without background seeds, end slices and corrections on other slices."""
    occupied = np.flatnonzero(tumor.array.any(axis=(1, 2)))
    first, last = occupied[0], occupied[-1]
    at = _nearest(occupied, (first + last) / 2 + rng.normal() * (last - first) * rng.choice([0, 0.15]))
    one_click = rng.random() < 0.25
    seeds = _tumor_points(rng, tumor, at, 1 if one_click else int(rng.integers(2, 7)), tidy=rng.random() < 0.65)
    background_count = int(rng.integers(1, 7)) * (rng.random() < (0.15 if one_click else 0.8))
    background = _background_points(rng, tumor, at, background_count, (2, rng.choice([10, 20])))
    if rng.random() < 0.3:
        seeds = np.concatenate([seeds, _corrections(rng, tumor.array, -image, choice_of=5)])
        background = np.concatenate([background, _corrections(rng, ~tumor.array, image, choice_of=400)])

    limits = EndSlices().limits
    if rng.random() < (0.25 if one_click else 0.75):
        slack = rng.uniform(-2, 5, 2) * (rng.random() < 0.4)
        # A tumor that leaves the window ends somewhere beyond it.
        slack += rng.uniform(0, 15, 2) * [first == 0, last == len(image) - 1]
        limits = (min(first - slack[0], seeds[:, 0].min()) - 0.5, max(last + slack[1], seeds[:, 0].max()) + 0.5)
    seeds, background = (points + rng.uniform(-0.4, 0.4, points.shape) for points in (seeds, background))
    return Marks(tumor.grid, seeds, background, EndSlices(0, limits))


def _nearest(values: np.ndarray, wanted: float) -> int:
    return int(values[np.abs(values - wanted).argmin()])


def _tumor_points(rng: np.random.Generator, tumor: Volume, at: int, count: int, *, tidy: bool) -> np.ndarray:
    """A tidy reader keeps away from the edge and spreads the clicks out."""
    depth_mm = ndimage.distance_transform_edt(tumor.array[at], tumor.grid.spacing_mm[1:])
    candidates = np.argwhere(depth_mm >= min(rng.uniform(1.2, 2.5), depth_mm.max()) if tidy else depth_mm > 0)
    chosen = rng.choice(candidates, 1)
    for _ in range(count - 1):
        options = rng.choice(candidates, 20 if tidy else 1)
        gaps = np.linalg.norm(options[:, None] - chosen, axis=2).min(axis=1)
        chosen = np.concatenate([chosen, options[[gaps.argmax()]]])
    return np.insert(chosen, 0, at, axis=1).astype(float)


def _background_points(
    rng: np.random.Generator, tumor: Volume, at: int, count: int, reach_mm: tuple[float, float]
) -> np.ndarray:
    """One click in the necrosis if there is room, and the rest around the tumor."""
    distance_mm = ndimage.distance_transform_edt(~tumor.array[at], tumor.grid.spacing_mm[1:])
    enclosed = ndimage.binary_fill_holes(tumor.array[at])
    necrosis = np.argwhere(enclosed & (distance_mm >= 2))
    around = np.argwhere(~enclosed & (distance_mm >= reach_mm[0]) & (distance_mm <= reach_mm[1]))
    inside_count = min(count, len(necrosis), 1)
    chosen = [rng.permutation(necrosis)[:inside_count], rng.permutation(around)[: count - inside_count]]
    return np.insert(np.concatenate(chosen), 0, at, axis=1).astype(float)


def _corrections(rng: np.random.Generator, region: np.ndarray, difficulty: np.ndarray, choice_of: int) -> np.ndarray:
    """Up to three clicks where an outline tends to be wrong: on dim tumor, or on bright things beside it."""
    options = rng.choice(np.flatnonzero(region), (rng.integers(0, 4), choice_of))
    hardest = options[np.arange(len(options)), difficulty.ravel()[options].argmax(axis=1)]
    return np.column_stack(np.unravel_index(hardest, region.shape)).astype(float)
