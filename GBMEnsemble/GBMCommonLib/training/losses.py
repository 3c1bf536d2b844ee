"""What the tumor networks minimize."""

from collections.abc import Sequence

import torch
from torch.nn import functional

from GBMCommonLib.imaging.subvoxels import SUBVOXELS

SLIGHT_VOXELS = 400
"""Added to a volume by which an error is divided, so that specks do not dominate."""

_SMOOTHING_VOXELS = 50
_FEWEST_VOXELS = 20
_VOLUME_WEIGHT = 0.3
_CELL_VOXELS = 4


def twin_loss(logits: torch.Tensor, targets: torch.Tensor, weights: Sequence[float], price: float = 1) -> torch.Tensor:
    """The `region_loss` of a window and its `Twin`, and a `price` on the volume by which they disagree."""
    truth, places = targets[:, :-3], targets[1:, -3:].movedim(1, -1)
    found, true = (
        tensor.movedim(1, -1).unflatten(-1, (-1, SUBVOXELS)).sum(-1).movedim(-1, 1)
        for tensor in (logits.sigmoid(), truth)
    )
    # Comparing errors, not answers, leaves out what interpolation alone does to a thin rim.
    errors, in_both = found - true, (places.abs() < 0.95).all(-1)
    gaps = (functional.grid_sample(errors[:1], places, align_corners=False) - errors[1:]) * in_both
    size = found.sum((0, 2, 3, 4)) + SLIGHT_VOXELS
    return region_loss(logits, truth, weights) + price * (logits.new_tensor(weights) * disagreement(gaps) / size).mean()


def disagreement(gaps: torch.Tensor) -> torch.Tensor:
    """For each window and class, by how much voxelwise gaps change the volume, in cells and in all."""
    # Thick slices cannot tell where within a few voxels the tumor lies, but can tell how much of it there is.
    cells = functional.avg_pool3d(gaps, _CELL_VOXELS, divisor_override=1).flatten(2)
    return cells.abs().sum(2) + 2 * cells.sum(2).abs()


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
