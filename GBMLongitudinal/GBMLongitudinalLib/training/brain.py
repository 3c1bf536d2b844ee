"""Fitting the network that extracts the brain."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from GBMCommonLib.progress import Progress, silent
from GBMCommonLib.training.fitting import Fitting
from GBMCommonLib.training.unet import UNet
from GBMLongitudinalLib.training.examples import Example
from GBMLongitudinalLib.training.skulls import Brain, draw_heads
from GBMLongitudinalLib.training.surgery import operated

_WIDTHS = (16, 24, 32, 48)
_OPERATED_EVERY = 4


def train_brain_network(examples: Sequence[Example], path: Path, steps: int, progress: Progress = silent) -> None:
    brains = []
    for number, example in enumerate(examples):
        progress(0, f"Fitting the atlas's head around brain {number + 1}")
        head = example.head()
        brains.append(Brain.of(head if number % _OPERATED_EVERY else operated(head, np.random.default_rng(number))))
    torch.manual_seed(0)
    network = UNet(images=1, extra_channels=0, classes=1, widths=_WIDTHS)
    checkpoint = path.with_suffix(".checkpoint")
    fitting = Fitting(network, functional.binary_cross_entropy_with_logits, steps=steps, checkpoint=checkpoint)
    fitting.run(partial(draw_heads, brains), progress=progress)
    fitting.export(path)
    checkpoint.unlink()
