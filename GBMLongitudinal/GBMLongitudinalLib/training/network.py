"""Fitting the network."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch

from GBMCommonLib.imaging.model import load_model
from GBMCommonLib.progress import Progress, silent
from GBMCommonLib.training.cases import split_off_fold
from GBMCommonLib.training.fitting import Fitting
from GBMCommonLib.training.losses import twin_loss
from GBMCommonLib.training.restorer import Teacher, fit_restorer
from GBMCommonLib.training.unet import UNet
from GBMLongitudinalLib.compartments.network_inputs import EDGE_IMAGES, EXTRA_CHANNELS, OUTPUTS
from GBMLongitudinalLib.training.calibration import calibrate_network
from GBMLongitudinalLib.training.examples import Example
from GBMLongitudinalLib.training.heads import Head
from GBMLongitudinalLib.training.samples import Sampler
from GBMLongitudinalLib.training.thick import Lessons

_WIDTHS = (16, 32, 64, 96)
_CLASS_WEIGHTS = (1.2, 1.0, 1.2, 0.5)
_DISAGREEMENT_PRICE = 2
_RESTORER_CLASS_WEIGHTS = (0.15, 0.25, 0.6)  # The T1c has most say in the enhancing tumor.


def train_network(examples: Sequence[Example], path: Path, steps: int, progress: Progress = silent) -> None:
    """Fit without a quarter of the cases, calibrate on those, then go on with all of them. Its restorer follows."""
    checkpoint, early = path.with_suffix(".checkpoint"), path.with_suffix(".early")
    loss = partial(twin_loss, weights=_CLASS_WEIGHTS, price=_DISAGREEMENT_PRICE)
    fitting = Fitting(new_network(), loss, steps=steps, checkpoint=checkpoint)
    heads = [example.head() for example in examples]
    if not (fitting.step and early.exists()):
        fitting.run(Sampler(split_off_fold(heads)[0], (64, 64, 64)), until=steps // 2, progress=progress)
        fitting.export(early)
    fitting.run(Sampler(heads, (64, 64, 80)), progress=progress)
    progress(0.99, "Calibrating the volume ranges and the confidence")
    fitting.export(path, calibrate_network(load_model(early), split_off_fold(examples)[1]))
    train_thick_network(heads, path, steps, progress)
    checkpoint.unlink()
    early.unlink()


def train_thick_network(heads: Sequence[Head], network: Path, steps: int, progress: Progress = silent) -> None:
    """Teach a network to restore thick slices for the one in the file `network`, in half as many steps as that had."""
    teacher = Teacher(new_network(), _RESTORER_CLASS_WEIGHTS)
    fit_restorer(Lessons(heads), teacher, network, steps=max(steps // 2, 1), progress=progress)


def new_network() -> UNet:
    torch.manual_seed(0)
    network = UNet(images=EDGE_IMAGES, extra_channels=EXTRA_CHANNELS, classes=len(OUTPUTS), widths=_WIDTHS)
    torch.nn.init.constant_(network.offsets.bias, -3)  # Most voxels are healthy.
    return network
