"""Fitting the seeded networks."""

from collections.abc import Sequence
from pathlib import Path

import torch

from GBMCommonLib.progress import Progress
from GBMCommonLib.training.fitting import Fitting
from GBMCommonLib.training.losses import twin_loss
from GBMCommonLib.training.restorer import Teacher, fit_restorer
from GBMCommonLib.training.unet import UNet
from GBMEnsembleLib.segmentation.network_inputs import GUIDANCE_CHANNELS, IMAGES
from GBMEnsembleLib.training.samples import Sampler, Subject
from GBMEnsembleLib.training.thick import Lessons

_WIDTHS = (16, 32, 48, 64)
# Only the enhancing tumor is used. Learning the core as well teaches the network what a rim encloses.
_CLASS_WEIGHTS = (2.0, 0.5)
_HELD_OUT_SHARE_OF_STEPS = 0.5
_EDGE_LOGITS = (0.0, -1.0)  # Where the network alone draws the edge, and about where the ensemble does.


def fit_network(
    subjects: Sequence[Subject],
    held_out: Sequence[Subject],
    *,
    steps: int,
    fold_model: Path,
    final_model: Path,
    progress: Progress,
) -> None:
    """Train without the held-out cases, write `fold_model`, then go on with all cases and write `final_model`.

    One run thus gives both the out-of-fold predictions that the ensemble's weights need and the network to steady.
    """
    fitting = Fitting(_new_network(), label_loss, steps=steps, checkpoint=fold_model.with_suffix(".checkpoint"))
    if not fold_model.exists():
        fitting.run(Sampler(subjects), until=round(steps * _HELD_OUT_SHARE_OF_STEPS), progress=progress)
        fitting.export(fold_model)
    fitting.run(Sampler([*subjects, *held_out]), progress=progress)
    fitting.export(final_model)


def fit_thick_network(subjects: Sequence[Subject], network: Path, *, steps: int, progress: Progress) -> None:
    """Teach a network to restore thick slices for the one in the file `network`, which stays as it is."""
    fit_restorer(Lessons(Sampler(subjects)), new_teacher(), network, steps=steps, progress=progress)


def label_loss(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """The loss on a `Sampler`'s windows."""
    return twin_loss(logits, targets, _CLASS_WEIGHTS)


def new_teacher() -> Teacher:
    """A teacher whose weights are yet to be loaded."""
    return Teacher(_new_network(), (1.0,), _EDGE_LOGITS)


def _new_network() -> UNet:
    torch.manual_seed(0)
    network = UNet(images=IMAGES, extra_channels=GUIDANCE_CHANNELS, classes=len(_CLASS_WEIGHTS), widths=_WIDTHS)
    torch.nn.init.constant_(network.offsets.bias, -3.0)
    return network
