"""Fitting the network."""

import json
from collections.abc import Sequence
from pathlib import Path

import torch
from torch.nn import functional

from GBMCommonLib.imaging.model import load_model
from GBMCommonLib.imaging.subvoxels import SUBVOXELS
from GBMCommonLib.progress import Progress, silent
from GBMCommonLib.training.fitting import Fitting
from GBMCommonLib.training.unet import UNet
from GBMLongitudinalLib.compartments.network_inputs import EDGE_IMAGES, EXTRA_CHANNELS, OUTPUTS
from GBMLongitudinalLib.compartments.ranges import METADATA_KEY
from GBMLongitudinalLib.training.calibration import range_factors
from GBMLongitudinalLib.training.examples import Example
from GBMLongitudinalLib.training.samples import Sampler

_HELD_OUT_EVERY = 4
_WIDTHS = (16, 32, 64, 96)
_DICE_WEIGHTS = (1.0, 1.0, 1.0, 0.4)
_DICE_SMOOTHING_VOXELS = 100
_VOLUME_WEIGHT = 0.4


def train_network(examples: Sequence[Example], path: Path, steps: int, progress: Progress = silent) -> None:
    """Fit without a quarter of the cases, calibrate the volume ranges on those, then go on with all of them."""
    checkpoint, early = path.with_suffix(".checkpoint"), path.with_suffix(".early")
    fitting = Fitting(new_network(), region_loss, steps=steps, checkpoint=checkpoint)
    heads = [example.head() for example in examples]
    held_out = range(len(examples) - 1, -1, -_HELD_OUT_EVERY)
    if not (fitting.step and early.exists()):
        fitted = [head for number, head in enumerate(heads) if number not in held_out]
        fitting.run(Sampler(fitted, (64, 64, 64)), until=steps // 2, progress=progress)
        fitting.export(early)
    fitting.run(Sampler(heads, (64, 64, 80)), progress=progress)
    progress(0.99, "Calibrating the volume ranges")
    factors = range_factors(load_model(early), [examples[number] for number in held_out])
    fitting.export(path, {METADATA_KEY: json.dumps(factors)})
    checkpoint.unlink()
    early.unlink()


def new_network() -> UNet:
    torch.manual_seed(0)
    network = UNet(images=EDGE_IMAGES, extra_channels=EXTRA_CHANNELS, classes=len(OUTPUTS), widths=_WIDTHS)
    torch.nn.init.constant_(network.offsets.bias, -3)  # Most voxels are healthy.
    return network


def region_loss(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Cross-entropy, plus each window's Dice loss and volume error for the regions that it holds."""
    logits, targets = (tensor.permute(0, 2, 3, 4, 1).flatten(1, 3) for tensor in (logits, targets))
    chances = logits.sigmoid()
    shared, found, true = (
        tensor.sum(1).unflatten(1, (-1, SUBVOXELS)).sum(2) for tensor in (chances * targets, chances, targets)
    )
    dice = (2 * shared + _DICE_SMOOTHING_VOXELS) / (found + true + _DICE_SMOOTHING_VOXELS)
    weights = logits.new_tensor(_DICE_WEIGHTS) * (true > 20)
    # Dice alone rewards outlining too much wherever the edge is blurred.
    volume_error = (found - true).abs() / (found + true + _DICE_SMOOTHING_VOXELS)
    return (
        (1 - dice + _VOLUME_WEIGHT * volume_error) * weights
    ).mean() + 3 * functional.binary_cross_entropy_with_logits(logits, targets)
