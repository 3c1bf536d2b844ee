"""The seeded network's last stage of training, in which it and its restorer learn to agree across slicings."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from pathlib import Path

import numpy as np
import torch
from torch import nn

from GBMCommonLib.imaging.model import load_model
from GBMCommonLib.progress import Progress
from GBMCommonLib.training.fitting import Fitting, as_tensor
from GBMCommonLib.training.restorer import Lesson, Restorer, Teacher, lesson_batch
from GBMEnsembleLib.training.network import label_loss, new_teacher
from GBMEnsembleLib.training.samples import Sampler, Subject
from GBMEnsembleLib.training.thick import Lessons

_PACE = 0.2
_LABEL_WEIGHT = 0.3  # The labels' gradient is about three times as long as the lessons'.

_Targets = tuple[Sequence[Lesson], tuple[np.ndarray, np.ndarray]]


class _Pair(nn.Module):
    """A restorer and the network that reads what it restores."""

    def __init__(self, teacher: Teacher) -> None:
        super().__init__()
        self._teacher = teacher
        self.restorer, self.network = Restorer(), deepcopy(teacher.network)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.restorer(inputs)

    def loss(self, details: torch.Tensor, targets: _Targets) -> torch.Tensor:
        lessons, labeled = targets
        inputs, truth = (as_tensor(array, details.device) for array in labeled)
        agreement = self._teacher.loss(details, lessons, pupil=self.network)
        return agreement + _LABEL_WEIGHT * label_loss(self.network(inputs), truth)

    def export(self, path: Path, metadata: Mapping[str, str] | None = None) -> None:
        self.network.export(path, metadata)
        self.restorer.export_for(path)


def steady_network(subjects: Sequence[Subject], first: Path, network: Path, *, steps: int, progress: Progress) -> None:
    """Go on training the network in the file `first`, and write it to `network` with its restorer beside it."""
    lessons, labeled = Lessons(Sampler(subjects)), Sampler(subjects, thin_only=True)

    def batch(rng: np.random.Generator) -> tuple[np.ndarray, _Targets]:
        inputs, drawn = lesson_batch(lessons, rng)
        return inputs, (drawn, labeled(rng))

    teacher = new_teacher()
    teacher.network.load(first)
    pair, checkpoint = _Pair(teacher), first.with_name(f"steadying-{load_model(first).version}.checkpoint")
    fitting = Fitting(pair, pair.loss, steps=steps, checkpoint=checkpoint, pace=_PACE)
    fitting.run(batch, progress=lambda share, message: progress(share, f"Thick slices: {message}"))
    fitting.export(network)
