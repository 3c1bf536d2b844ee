"""What the tumor networks minimize."""

from collections.abc import Sequence

import torch
from torch.nn import functional

from GBMCommonLib.imaging.subvoxels import SUBVOXELS

_SMOOTHING_VOXELS = 50
_FEWEST_VOXELS = 20
_VOLUME_WEIGHT = 0.3


def region_loss(logits: torch.Tensor, targets: torch.Tensor, weights: Sequence[float]) -> torch.Tensor:
    """Cross-entropy keeps the confidence honest; each window's Dice makes small regions count as much as large ones.

    `weights` has one number for each class.
    """
    logits, targets = (tensor.permute(0, 2, 3, 4, 1).flatten(1, 3) for tensor in (logits, targets))
    chances = logits.sigmoid()
    entropy = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none") / logits.shape[1]
    shared, found, true, surprise = (
        tensor.sum(1).unflatten(1, (-1, SUBVOXELS)).sum(2) for tensor in (chances * targets, chances, targets, entropy)
    )
    size = found + true + _SMOOTHING_VOXELS
    # Dice alone rewards outlining too much wherever the edge is blurred.
    overlap_error = 1 - (2 * shared + _SMOOTHING_VOXELS) / size + _VOLUME_WEIGHT * (found - true).abs() / size
    return (logits.new_tensor(weights) * (overlap_error * (true > _FEWEST_VOXELS) + 3 * surprise / SUBVOXELS)).mean()
