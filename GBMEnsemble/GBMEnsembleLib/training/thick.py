"""Lessons for the seeded network and its restorer of thick slices."""

from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np
import torch

from GBMCommonLib.imaging.sharpness import amount_to_standard, sharpened
from GBMCommonLib.training.lesions import with_echo
from GBMCommonLib.training.restorer import Lesson, folded, made_harder
from GBMCommonLib.training.storage import Storage
from GBMEnsembleLib.segmentation.network_inputs import GUIDANCE_CHANNELS, network_inputs, scaled_twice, seed_level
from GBMEnsembleLib.training.samples import CORE, IMAGE, Sampler, stored, window_shape

_PAINTED_SHARE = 0.2
_ECHO_SHARE = 0.35
_COARSE_SHARE = 0.1
_PIXELS_MM = (1.2, 3)
_SHARPENING_SHARE = 0.55  # A window around a tumor loses more sharpness to slicing than the middle of the brain does.


@dataclass(frozen=True)
class Lessons:
    sampler: Sampler

    def __call__(self, rng: np.random.Generator, slicing: Storage) -> list[Lesson]:
        shape = window_shape(rng)
        # Two at a time: on a CPU, torch takes longer over one window than over two.
        return [self._lesson(rng, shape, slicing) for _ in range(2)]

    def _lesson(self, rng: np.random.Generator, shape: tuple[int, ...], slicing: Storage) -> Lesson:
        scene, marks, interpolated = self.sampler.scene(rng, shape, _PAINTED_SHARE)
        inside = scene[-1] < 0.01
        if rng.random() < _ECHO_SHARE:
            scene[IMAGE] = with_echo(rng, scene[IMAGE], scene[CORE])
        scene[IMAGE] = made_harder(rng, scene[IMAGE], scene[CORE], inside, marks.ends.axis)
        storage = Storage.draw(rng, 0, interpolated)
        pixel_mm = min(rng.uniform(*_PIXELS_MM), slicing.slice_mm) if rng.random() < _COARSE_SHARE else 1
        sliced = replace(storage.sliced_like(rng, slicing), sharpening=storage.sharpening, pixel_mm=pixel_mm)
        thin = stored(deepcopy(rng), scene, marks, storage)[0]  # The same draws give both the same contrast.
        thick, thick_marks = stored(rng, scene, marks, sliced)
        # Preparation sharpens a scan by what the slicing took, which is nothing if it was blurred already.
        lost = amount_to_standard(thick, inside) - amount_to_standard(thin, inside)
        thick = sharpened(thick, _SHARPENING_SHARE * lost + rng.normal(0, 0.03), inside)

        def thick_inputs(image: torch.Tensor) -> torch.Tensor:
            array = image.numpy(force=True)
            guidance = network_inputs(array, thick_marks, sliced.slice_mm)[-GUIDANCE_CHANNELS:]
            return torch.cat([*scaled_twice(folded(image), seed_level(array, marks)), image.new_tensor(guidance)])

        return Lesson(thin, network_inputs(thin, marks, 1), thick, thick_inputs, sliced.slices(shape))
