"""Lessons for the network that restores a T1c in thick slices for the automatic one."""

from collections.abc import Sequence
from copy import deepcopy

import numpy as np
import torch

from GBMCommonLib.imaging.sequences import SEQUENCES
from GBMCommonLib.imaging.subvoxels import SUBVOXELS
from GBMCommonLib.training.restorer import Lesson, folded, made_harder
from GBMCommonLib.training.rims import with_painted_rim
from GBMCommonLib.training.storage import Storage
from GBMLongitudinalLib.compartments.network_inputs import OUTPUTS, compressed, network_input
from GBMLongitudinalLib.compartments.visit import BORN_THICK
from GBMLongitudinalLib.training.heads import BRAIN, IMAGES, TARGETS, Head
from GBMLongitudinalLib.training.samples import Sampler

_WINDOW = (64, 64, 64)
_PLACES = {"enhancing": 0.7, "core": 0.3}
_PAINTED_SHARE = 0.1
_ALL_THICK_SHARE = 0.75


class Lessons:
    def __init__(self, heads: Sequence[Head]) -> None:
        self._sampler = Sampler(heads, _WINDOW)

    def __call__(self, rng: np.random.Generator, slicing: Storage) -> list[Lesson]:
        return [self._lesson(rng, slicing) for _ in range(2)]

    def _lesson(self, rng: np.random.Generator, slicing: Storage) -> Lesson:
        window, given, turned = self._scene(rng)
        present = given[:, None, None, None] & (window[BRAIN] > 0.5)
        storage = Storage.draw(rng, 0, turned)
        sliced = storage.sliced_like(rng, slicing)
        others = sliced if rng.random() < _ALL_THICK_SHARE else storage
        thin, thick = np.zeros((2, *window[IMAGES].shape), np.float32)
        for number, name in enumerate(SEQUENCES):
            if given[number]:
                image, inside, born_thick = window[number], present[number], name in BORN_THICK
                # The same draws give both the same contrast.
                thin[number] = storage.shown(deepcopy(rng), image, inside) * inside
                thick[number] = (others if number else sliced).shown(rng, image, inside, born_thick=born_thick) * inside
        rest = network_input(compressed(thick), present, sliced.slice_mm, coarse=False)[SUBVOXELS:]

        def thick_inputs(image: torch.Tensor) -> torch.Tensor:
            return torch.cat([folded(compressed(image * image.new_tensor(present[0]))), image.new_tensor(rest)])

        thin_inputs = network_input(compressed(thin), present, 1, coarse=False)
        return Lesson(thin[0], thin_inputs, thick[0], thick_inputs, sliced.slices(_WINDOW))

    def _scene(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, bool]:
        window, given, turned = self._sampler.scene(rng, _WINDOW, _PLACES)
        core = window[TARGETS][OUTPUTS.index("core")]
        if rng.random() < _PAINTED_SHARE:
            window[0] = with_painted_rim(rng, window[0], core)[0]
        window[0] = made_harder(rng, window[0], core, window[BRAIN] > 0.5)
        return window, given, turned
