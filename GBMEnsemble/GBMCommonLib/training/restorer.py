"""The network behind `imaging.thick_slices`, and how it is taught.

A restored window is to get the volume that a trained tumor network gives the same window in thin slices. A lesson has
no label, so the experts' differing habits do not pull it either way.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from GBMCommonLib.imaging.model import load_model
from GBMCommonLib.imaging.subvoxels import SUBVOXELS
from GBMCommonLib.imaging.thick_slices import PARTS, RESTORER_FILE, TEACHER_KEY, Slices
from GBMCommonLib.progress import Progress
from GBMCommonLib.training.fitting import Fitting
from GBMCommonLib.training.lesions import hazy
from GBMCommonLib.training.losses import SLIGHT_VOXELS, disagreement
from GBMCommonLib.training.storage import Storage
from GBMCommonLib.training.unet import Pointwise, Trunk, UNet

_HAZY_SHARE = 0.4
_BLURRED_SHARE = 0.2
_CHANNELS = 4
_WIDTHS = (32, 48)
_PACE = 0.4
_STEEPNESS = 2.5
_SURPRISE_WEIGHT = 0.3
_LIKENESS_WEIGHT = 0.1
_TETHER_WEIGHT = 0.35


class Restorer(Trunk):
    """Maps `Slices.inputs` to what each layer of each slice lacks. It works on cells of 2 x 2 pixels."""

    def __init__(self) -> None:
        super().__init__(4 * _CHANNELS, _WIDTHS, (1, 2, 2))
        self.channels = _CHANNELS
        self.offsets = Pointwise(_WIDTHS[0], 4 * PARTS)
        for weight in self.offsets.parameters():
            nn.init.zeros_(weight)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        batch, _, count, height, width = inputs.shape
        cells = (count, height // 2, width // 2)
        pixels = inputs.reshape(batch, _CHANNELS, count, height // 2, 2, width // 2, 2).permute(0, 2, 3, 5, 1, 4, 6)
        detail = self.offsets(self.features(pixels.reshape(batch, *cells, 4 * _CHANNELS).permute(0, 4, 1, 2, 3)))
        layers = detail.reshape(batch, PARTS, 2, 2, *cells).permute(0, 4, 1, 5, 2, 6, 3)
        return layers.reshape(batch, count * PARTS, height, width)

    def export_for(self, network: Path) -> None:
        """Write it beside the file of the tumor network that it was made for."""
        self.export(network.with_name(RESTORER_FILE), {TEACHER_KEY: load_model(network).version})


@dataclass(frozen=True, eq=False)
class Lesson:
    """A standardized window in thin and in thick slices, and how each becomes the teacher's input."""

    thin: np.ndarray
    thin_inputs: np.ndarray
    thick: np.ndarray
    thick_inputs: Callable[[torch.Tensor], torch.Tensor]
    slices: Slices

    def restored(self, detail: torch.Tensor) -> torch.Tensor:
        spread = torch.tensordot(detail.new_tensor(self.slices.spreading), detail, 1)
        return detail.new_tensor(self.thick) + spread.movedim(0, self.slices.axis)


DrawLessons = Callable[[np.random.Generator, Storage], Sequence[Lesson]]
"""Makes windows of one shape, in slices of the given thickness and axis."""


@dataclass(frozen=True)
class Teacher:
    """A tumor network, the weight of each of its classes, and the logits at which outlines are drawn."""

    network: UNet
    weights: Sequence[float]
    edges: Sequence[float] = (0.0,)

    def loss(self, details: torch.Tensor, lessons: Sequence[Lesson], pupil: UNet | None = None) -> torch.Tensor:
        """How far the restored windows' outlines are from the thin ones', and a little how far the images are.

        A `pupil` draws both outlines itself, so it can also close the gap by ceasing to rely on what thick slices lose.
        Its thin outlines are then tethered to the teacher's, or it could agree with itself by outlining nothing.
        """
        self.network.to(details.device, memory_format=torch.channels_last_3d).requires_grad_(False)
        tensor = details.new_tensor
        images = [lesson.restored(detail) for lesson, detail in zip(lessons, details, strict=True)]
        inputs = [lesson.thick_inputs(image) for lesson, image in zip(lessons, images, strict=True)]
        thin_inputs = [tensor(lesson.thin_inputs) for lesson in lessons]
        logits, wanted = (self._logits(pupil or self.network, each) for each in (inputs, thin_inputs))
        gaps = outline_gaps(logits, wanted, self.edges)
        if pupil:
            gaps = gaps + _TETHER_WEIGHT * outline_gaps(wanted, self._logits(self.network, thin_inputs), self.edges)
        thin, thick = (tensor(np.stack(each)) for each in zip(*((one.thin, one.thick) for one in lessons), strict=True))
        unlikeness = _difference(torch.stack(images), thin) / _difference(thick, thin)
        return gaps.mean(0) @ tensor(self.weights) + _LIKENESS_WEIGHT * unlikeness

    def _logits(self, network: UNet, inputs: list[torch.Tensor]) -> torch.Tensor:
        logits = network(torch.stack([each.movedim(0, -1) for each in inputs]).movedim(-1, 1))
        return logits[:, : SUBVOXELS * len(self.weights)]


def lesson_batch(draw: DrawLessons, rng: np.random.Generator) -> tuple[np.ndarray, Sequence[Lesson]]:
    """A restorer's inputs, and the lessons that they come from."""
    lessons = draw(rng, Storage.draw_thick(rng))
    return np.stack([lesson.slices.inputs(lesson.thick) for lesson in lessons]), lessons


def fit_restorer(draw: DrawLessons, teacher: Teacher, network: Path, *, steps: int, progress: Progress) -> None:
    """Give the teacher the weights in the file `network`, and write its restorer beside that."""
    teacher.network.load(network)
    version = load_model(network).version
    checkpoint = network.with_name(f"restorer-{version}.checkpoint")
    torch.manual_seed(0)
    fitting = Fitting(Restorer(), teacher.loss, steps=steps, checkpoint=checkpoint, pace=_PACE)
    fitting.run(partial(lesson_batch, draw), progress=lambda share, text: progress(share, f"Thick slices: {text}"))
    fitting.export(network.with_name(RESTORER_FILE), {TEACHER_KEY: version})
    checkpoint.unlink()


def made_harder(
    rng: np.random.Generator, image: np.ndarray, core: np.ndarray, inside: np.ndarray, axis: int = 0
) -> np.ndarray:
    """The image, now and then hazy, or acquired in thick slices across `axis` and stored in thin ones."""
    if rng.random() < _HAZY_SHARE:
        image = hazy(rng, image, core)
    return Storage.draw(rng, 1, 0, axis).shown(rng, image, inside) if rng.random() < _BLURRED_SHARE else image


def outline_gaps(logits: torch.Tensor, wanted: torch.Tensor, edges: Sequence[float]) -> torch.Tensor:
    """For each window and class of folded logits, how far the outlines' volumes differ, and the confidence."""
    logits, wanted = (tensor.movedim(1, -1).unflatten(-1, (-1, SUBVOXELS)).contiguous() for tensor in (logits, wanted))
    chances = wanted.detach().sigmoid()
    surprise = functional.binary_cross_entropy_with_logits(logits, chances, reduction="none").sum((1, 2, 3, 5))
    gaps = []
    for edge in edges:
        found, true = ((_STEEPNESS * (tensor - edge)).sigmoid().sum(-1).movedim(-1, 1) for tensor in (logits, wanted))
        # Where both outlines can move, a fixed size would reward dropping all that is faint from both.
        size = (found + true if wanted.requires_grad else found.detach() + true).sum((2, 3, 4)) + SLIGHT_VOXELS
        gaps.append(disagreement(found - true) / size + _SURPRISE_WEIGHT * surprise / size.detach())
    return torch.stack(gaps).mean(0)


def folded(image: torch.Tensor) -> torch.Tensor:
    """`subvoxels.fold` of one image, through which gradients pass."""
    depth, height, width = (side // 2 for side in image.shape)
    return image.reshape(depth, 2, height, 2, width, 2).permute(1, 3, 5, 0, 2, 4).flatten(0, 2)


def _difference(image: torch.Tensor, thin: torch.Tensor) -> torch.Tensor:
    """Squared, with most weight where the thin image is bright, and without letting vessels dominate."""
    return ((image - thin).square() * ((thin.clamp(0, 2) + 0.3) / (1 + thin.abs()))).sum() + 1
