"""Teaching a copy of the seeded network to give, from thick slices, the volume that the original gives from thin ones.

It learns from the original's answers, not from labels, so the experts' differing habits do not pull it either way.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional

from GBMCommonLib.imaging.model import Model
from GBMCommonLib.imaging.subvoxels import SUBVOXELS
from GBMCommonLib.training.losses import disagreement
from GBMCommonLib.training.storage import Storage
from GBMEnsembleLib.training.samples import Sampler, shown

_PAINTED_SHARE = 0.2
_EDGE_LOGITS = (0.0, -1.0)  # Where the network alone draws the edge, and about where the ensemble does.
_STEEPNESS = 2.5
_SLIGHT_VOXELS = 400
_SURPRISE_WEIGHT = 0.3


@dataclass(frozen=True)
class Lessons:
    """Draws a window in two kinds of thick slices, and the teacher's logits for it in thin ones."""

    sampler: Sampler
    teacher: Model

    def __call__(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        scene, marks, interpolated = self.sampler.scene(rng, _PAINTED_SHARE)
        # Two at a time: on a CPU, torch takes longer over one window than over two.
        thin, *thick = (
            shown(rng, scene, marks, Storage.draw(rng, thick_share, interpolated, marks.ends.axis))
            for thick_share in (0, 1, 1)
        )
        return np.stack(thick), self.teacher(thin[None]).repeat(len(thick), axis=0)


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
