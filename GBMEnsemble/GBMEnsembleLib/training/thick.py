"""Teaching a copy of the seeded network to give, from thick slices, the volume that the original gives from thin ones.

It learns from the original's answers, not from labels, so the experts' differing habits do not pull it either way.
"""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch.nn import functional

from GBMCommonLib.imaging.model import Model
from GBMCommonLib.imaging.sharpness import THICKEST_SLICE_MM
from GBMCommonLib.imaging.subvoxels import SUBVOXELS
from GBMCommonLib.training.lesions import hazy
from GBMCommonLib.training.losses import disagreement
from GBMCommonLib.training.storage import Storage
from GBMEnsembleLib.segmentation.methods import THICK_SLICE_MM
from GBMEnsembleLib.training.samples import CORE, IMAGE, Sampler, shown, window_shape

_PAINTED_SHARE = 0.2
_HAZY_SHARE = 0.4
_BLURRED_SHARE = 0.2
_EDGE_LOGITS = (0.0, -1.0)  # Where the network alone draws the edge, and about where the ensemble does.
_STEEPNESS = 2.5
_SLIGHT_VOXELS = 400
_SURPRISE_WEIGHT = 0.3


@dataclass(frozen=True)
class Lessons:
    """Draws two windows in thick slices, and the teacher's logits for them in thin ones."""

    sampler: Sampler
    teacher: Model

    def __call__(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        shape = window_shape(rng)
        # Two at a time: on a CPU, torch takes longer over one window than over two.
        inputs, wanted = zip(*(self._lesson(rng, shape) for _ in range(2)), strict=True)
        return np.stack(inputs), np.stack(wanted)

    def _lesson(self, rng: np.random.Generator, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
        scene, marks, interpolated = self.sampler.scene(rng, shape, _PAINTED_SHARE)
        if rng.random() < _HAZY_SHARE:
            scene[IMAGE] = hazy(rng, scene[IMAGE], scene[CORE])
        if rng.random() < _BLURRED_SHARE:  # Acquired in thick slices, and stored in thin ones.
            scene[IMAGE] = Storage.draw(rng, 1, 0, marks.ends.axis).shown(rng, scene[IMAGE], scene[-1] < 0.01)
        thin, thick = (Storage.draw(rng, thick_share, interpolated, marks.ends.axis) for thick_share in (0, 1))
        thick = replace(thick, slice_mm=rng.triangular(THICK_SLICE_MM - 0.5, 5, THICKEST_SLICE_MM))
        return shown(rng, scene, marks, thick), self.teacher(shown(rng, scene, marks, thin)[None])[0]


def lesson_loss(logits: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    """How far the outlines' volumes differ, and how far the confidence does. Only the enhancing tumor counts."""
    logits, wanted = logits[:, :SUBVOXELS], wanted[:, :SUBVOXELS]
    found, true = (
        torch.stack([(_STEEPNESS * (tensor - edge)).sigmoid().sum(1) for edge in _EDGE_LOGITS], dim=1)
        for tensor in (logits, wanted)
    )
    size = (found.detach() + true).sum((2, 3, 4)) + _SLIGHT_VOXELS
    surprise = functional.binary_cross_entropy_with_logits(logits, wanted.sigmoid(), reduction="none")
    return ((disagreement(found - true) + _SURPRISE_WEIGHT * surprise.sum((1, 2, 3, 4))[:, None]) / size).mean()
