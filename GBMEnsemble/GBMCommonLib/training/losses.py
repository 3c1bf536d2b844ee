"""What the tumor networks minimize."""

from collections.abc import Sequence

import torch
from torch.nn import functional

from GBMCommonLib.imaging.subvoxels import SUBVOXELS

_SMOOTHING_VOXELS = 50
_FEWEST_VOXELS = 20
_VOLUME_WEIGHT = 0.3
_DISAGREEMENT_WEIGHT = 1.0
_CELL_VOXELS = 4
_SLIGHT_VOXELS = 400


def twin_loss(logits: torch.Tensor, targets: torch.Tensor, weights: Sequence[float]) -> torch.Tensor:
    """The `region_loss` of a window and its `Twin`, and a price on the volume by which they disagree."""
    truth, places = targets[:, :-3], targets[1:, -3:].movedim(1, -1)
    found, true = (
        tensor.movedim(1, -1).unflatten(-1, (-1, SUBVOXELS)).sum(-1).movedim(-1, 1)
        for tensor in (logits.sigmoid(), truth)
    )
    # Comparing errors, not answers, leaves out what interpolation alone does to a thin rim.
    errors, in_both = found - true, (places.abs() < 0.95).all(-1)
    gaps = (functional.grid_sample(errors[:1], places, align_corners=False) - errors[1:]) * in_both
    # Thick slices cannot tell where within a few voxels the tumor lies, but can tell how much of it there is.
    cells = functional.avg_pool3d(gaps, _CELL_VOXELS, divisor_override=1)[0].flatten(1)
    size = found.sum((0, 2, 3, 4)) + _SLIGHT_VOXELS
    disagreement = (logits.new_tensor(weights) * (cells.abs().sum(1) + 2 * cells.sum(1).abs()) / size).mean()
    return region_loss(logits, truth, weights) + _DISAGREEMENT_WEIGHT * disagreement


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
