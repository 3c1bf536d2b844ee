"""Drawing the network's training windows."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import torch
from scipy import ndimage

from GBMCommonLib.imaging.sequences import SEQUENCES
from GBMCommonLib.imaging.volume import Box, clipped_box
from GBMCommonLib.training.augmentation import cut_window, random_pose, random_warp, smooth_field
from GBMCommonLib.training.lesions import faded, halo, pasting_share
from GBMCommonLib.training.storage import THICK_SLICE_SHARES, Storage
from GBMCommonLib.training.twins import Twin
from GBMLongitudinalLib.compartments.network_inputs import compressed, network_input
from GBMLongitudinalLib.compartments.visit import BORN_THICK
from GBMLongitudinalLib.training.heads import BRAIN, IMAGES, TARGETS, Head, targets_of
from GBMLongitudinalLib.training.surgery import operated

_COARSE_SHARE = 0.27
_OPERATED_SHARE = 0.12
_TUMOR_FREE_SHARE = 0.12
_SINUS_SHARE = 0.2
_SATELLITE_SHARE = 0.1
_FADED_SHARE = 0.4
_UNENHANCED_SHARE = 0.08
_WARPED_SHARE = 0.4
_FRINGED_SHARE = 0.25
_FINE_PLACES = {"enhancing": 0.4, "core": 0.15, "whole": 0.3, "bright": 0.12, "brain": 0.03}
_COARSE_PLACES = {"whole": 0.5, "brain": 0.5}


class Sampler:
    """Draws a window and its twin from real heads, and from operated and tumor-free ones made of them."""

    def __init__(self, heads: Sequence[Head], window: tuple[int, ...]) -> None:
        self._heads, self._window = heads, window
        self._operated = _Pool(heads, operated)
        self._tumor_free = _Pool(heads, lambda head, _rng: head.without_tumor())

    def __call__(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        shape, coarse = tuple(rng.permutation(self._window).tolist()), rng.random() < _COARSE_SHARE
        window, given, turned = self.scene(rng, shape, _COARSE_PLACES if coarse else _FINE_PLACES, coarse=coarse)
        twin = Twin.draw(rng, shape, (not coarse, not coarse, True))
        other = twin.cut(window)
        if twin.interpolated and rng.random() < _FRINGED_SHARE:
            _add_fringe(rng, other)
        inputs = [
            _shown(rng, window, given, turned, THICK_SLICE_SHARES[0], coarse=coarse),
            _shown(rng, other, given, turned + twin.interpolated, THICK_SLICE_SHARES[1], coarse=coarse),
        ]
        return np.stack(inputs), twin.targets(window[TARGETS], other[TARGETS])

    def scene(
        self, rng: np.random.Generator, shape: tuple[int, ...], places: Mapping[str, float], *, coarse: bool = False
    ) -> tuple[np.ndarray, np.ndarray, bool]:
        """A head's stack on one of its places, which sequences are given, and whether it was interpolated."""
        kind = rng.random()
        if kind < _OPERATED_SHARE:
            head = self._operated.draw(rng)
        elif coarse and kind < _OPERATED_SHARE + _TUMOR_FREE_SHARE:
            head = self._tumor_free.draw(rng)
        else:
            head = self._heads[int(rng.integers(len(self._heads)))]
        turned = rng.random() < (0.7 if coarse else 0.55)
        scales = ((0.85, 1.25) if coarse else (0.8, 1.6)) if turned else None
        window = _window(rng, head, shape, places, scales, coarse=coarse)
        if rng.random() < _SATELLITE_SHARE:
            _add_satellite(rng, window, self._heads[int(rng.integers(len(self._heads)))], coarse=coarse)
        if rng.random() < _UNENHANCED_SHARE:
            _remove_enhancement(rng, window)
        else:
            _fade(rng, window)
        voxel_mm = 2.0 if coarse else 1.0
        if rng.random() < _SINUS_SHARE:
            _add_sinuses(rng, window, voxel_mm)
        # Without the T1, blood cannot be told from enhancement, and teaching that it can would cost real enhancement.
        given = _given_sequences(rng, needs_t1=kind < _OPERATED_SHARE and rng.random() < 0.7)
        window = np.ascontiguousarray(window)
        for number in np.flatnonzero(given):
            window[number] = _rescanned(rng, window[number], voxel_mm, is_reference=number == 0)
        return window, given, turned


def _shown(
    rng: np.random.Generator,
    window: np.ndarray,
    given: np.ndarray,
    interpolations: int,
    thick_share: float,
    *,
    coarse: bool,
) -> np.ndarray:
    """The network's input for the given sequences of a window, had they been stored in some other way."""
    present = given[:, None, None, None] & (window[BRAIN] > 0.5)
    images = np.zeros_like(window[IMAGES])
    # Mostly all sequences have the same slices and sharpness, as when a whole visit is coarse.
    storages = [Storage.draw(rng, thick_share, interpolations) for _ in range(1 if rng.random() < 0.6 else len(given))]
    for number, name in enumerate(SEQUENCES):
        if given[number]:
            images[number] = storages[number % len(storages)].shown(
                rng, window[number], present[number], voxel_mm=1 + coarse, born_thick=name in BORN_THICK
            )
            if number and rng.random() < 0.03:
                present[number, : rng.integers(window.shape[1] // 2)] = False
    return network_input(compressed(images * present), present, storages[0].slice_mm, coarse=coarse)


class _Pool:
    """A few altered heads, renewed as they are used: altering one costs far more than cutting a window from it."""

    _SIZE = 8
    _RENEWAL_CHANCE = 0.06

    def __init__(self, heads: Sequence[Head], alter: Callable[[Head, np.random.Generator], Head]) -> None:
        self._heads, self._alter = heads, alter
        self._altered: dict[int, Head] = {}

    def draw(self, rng: np.random.Generator) -> Head:
        slot = int(rng.integers(self._SIZE))
        if slot not in self._altered or rng.random() < self._RENEWAL_CHANCE:
            self._altered[slot] = self._alter(self._heads[int(rng.integers(len(self._heads)))], rng)
        return self._altered[slot]


def _window(
    rng: np.random.Generator,
    head: Head,
    shape: tuple[int, ...],
    chances: Mapping[str, float],
    scales: tuple[float, float] | None,
    *,
    coarse: bool,
) -> np.ndarray:
    """The head's stack in a flipped window on one of its places; given `scales`, turned and stretched as well."""
    places = head.places.get(rng.choice(list(chances), p=list(chances.values())), head.places["brain"])
    sides = np.array(head.coarse.shape[1:] if coarse else head.labels.shape)
    center = places[rng.integers(len(places))] / (1 + coarse) + rng.uniform(-0.15, 0.15, 3) * shape
    half = np.minimum(shape, sides) / 2
    center = np.clip(center, 0.8 * half, sides - 0.8 * half)
    if scales:
        pose = random_pose(rng, max_degrees=35 if coarse else 60, scales=scales)
        warp = random_warp(rng, shape) / (1 + coarse) if rng.random() < _WARPED_SHARE else None
        reach = np.abs(pose) @ shape / 2
        box = clipped_box(center - reach, center + reach, tuple(sides))
        window = cut_window(_stack(head, box, coarse), center - [side.start for side in box], pose, shape, warp)
    else:
        first = np.rint(center - np.array(shape) / 2).astype(int)
        box = clipped_box(first, first + shape - 1, tuple(sides))
        padding = [(side.start - at, at + size - side.stop) for side, at, size in zip(box, first, shape, strict=True)]
        window = np.pad(_stack(head, box, coarse), [(0, 0), *padding])
    # The coarse pass sees enough of the head to use its anatomy, so only left and right are swapped there.
    return np.flip(window, tuple(axis for axis in ((3,) if coarse else (1, 2, 3)) if rng.random() < 0.5))


def _stack(head: Head, box: Box, coarse: bool) -> np.ndarray:
    block = (slice(None), *box)
    if coarse:
        return torch.from_numpy(head.coarse[block]).float().numpy()
    images = torch.from_numpy(head.images[block]).float().numpy()  # torch widens half floats far faster than numpy.
    return np.concatenate([images, head.brain[box][None], targets_of(head.labels[box])], dtype=np.float32)


def _add_satellite(rng: np.random.Generator, window: np.ndarray, donor: Head, *, coarse: bool) -> None:
    """Paste another head's tumor, shrunk, into the brain beside the window's own."""
    # The 2 mm stack, shown as if it were at 1 mm, is half the size already.
    other = _window(rng, donor, window.shape[1:], {"core": 1}, (1.2, 2.2) if coarse else (0.8, 1.6), coarse=True)
    share = pasting_share(other[TARGETS][0], window[TARGETS].max(axis=0)) * other[BRAIN] * window[BRAIN]
    window += share * (other - window)


def _remove_enhancement(rng: np.random.Generator, window: np.ndarray) -> None:
    """Put the T1 in the T1c's place, mostly in the tumor alone, as after a complete response.

    Every labeled tumor enhances, so the network would otherwise draw a rim around any core.
    """
    (t1c, t1), (_, core, enhancing, _) = window[:2], window[TARGETS]
    share = halo(core) if rng.random() < 0.75 else 1
    t1c += share * (t1 + rng.uniform(0, 0.3) * (rng.random(t1.shape, np.float32) - 0.5) - t1c)
    enhancing[:] = 0


def _fade(rng: np.random.Generator, window: np.ndarray) -> None:
    """Now and then make the enhancement fainter on the T1c, and the edema on the T2 and the FLAIR."""
    whole, core = window[TARGETS][:2]
    for sequences, region in ((slice(0, 1), core), (slice(2, 4), whole)):
        if rng.random() < _FADED_SHARE:
            window[sequences] = faded(rng, window[sequences], region)


def _add_fringe(rng: np.random.Generator, window: np.ndarray) -> None:
    """Blend black into the brain's edge and count all of the blend as brain, as resampling a stripped scan does."""
    blank = 1 - window[BRAIN]
    for image in window[IMAGES]:
        image -= rng.uniform(1.5, 6) * blank
    window[BRAIN] = blank < 0.97


def _add_sinuses(rng: np.random.Generator, window: np.ndarray, voxel_mm: float) -> None:
    """Bright veins along the brain's surface, of which a looser mask keeps more than the training cases' masks do."""
    shape, healthy = window.shape[1:], 1 - window[TARGETS].max(axis=0)
    nearness = 1 - ndimage.uniform_filter(window[BRAIN], round(rng.uniform(8, 20) / voxel_mm))
    course = np.abs(smooth_field(rng, shape, 45 / voxel_mm)) / rng.uniform(0.08, 0.25)
    share = healthy * np.clip(8 * nearness - 0.7 - course, 0, 1)
    brightness = rng.uniform(1.5, 7) * (1 + 0.3 * smooth_field(rng, shape, 5 / voxel_mm))
    for image, value in zip(window[IMAGES], (brightness, *rng.uniform(-1.5, 0.5, 3).tolist()), strict=True):
        image += share * (value - image)


def _given_sequences(rng: np.random.Generator, *, needs_t1: bool) -> np.ndarray:
    kind = rng.random()
    given = np.full(4, kind < 0.6) if kind < 0.82 else rng.random(4) < 0.55
    given[0] = True
    given[1] |= needs_t1
    return given


def _rescanned(rng: np.random.Generator, image: np.ndarray, voxel_mm: float, *, is_reference: bool) -> np.ndarray:
    """The image as another scanner might show it: contrast, shading, noise and alignment."""
    gain, bright_gain = np.exp(rng.normal(0, (0.17, 0.22))).tolist()
    image = gain * (image + (bright_gain - 1) * np.maximum(image - rng.uniform(0, 0.7), 0)) + rng.normal(0, 0.08)
    if rng.random() < 0.3:
        image += rng.uniform(0.05, 0.25) * smooth_field(rng, image.shape, 50 / voxel_mm)
    if rng.random() < 0.15:
        image += rng.uniform(0, 0.8) / voxel_mm * (rng.random(image.shape, np.float32) - 0.5)
    if not is_reference and rng.random() < 0.15 / voxel_mm:
        image = np.roll(image, np.rint(rng.normal(0, 0.9, 3)).astype(int), (0, 1, 2))
    return image
