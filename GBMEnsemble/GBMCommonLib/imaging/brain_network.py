"""The small network that tells brain from skull, scalp and face."""

from pathlib import Path

import numpy as np

from GBMCommonLib.imaging.brain_shape import largest_piece
from GBMCommonLib.imaging.model import load_model
from GBMCommonLib.imaging.registration_search import COARSE_MM, foreground
from GBMCommonLib.imaging.subvoxels import fold, unfold
from GBMCommonLib.imaging.volume import Volume, clipped_box

BRAIN_MODEL = Path(__file__).parent / "brain.onnx"

_CROWN_MM = 110
_DEEP_MM = 40
_REACH_MM = 125
_WINDOW_MULTIPLE = 16
_BENEFIT_OF_DOUBT = 0.7  # Cutting off a tumor is worse than keeping some dura.


def brain_input(relative: np.ndarray) -> np.ndarray:
    """The network's channels for a 2 mm image in which air is 0 and the brain is about 1."""
    return fold(2 * np.sqrt(relative[None]) - 2)


def brain_logits(coarse: Volume) -> Volume:
    """Positive in the brain, on a block of a `coarse_copy`'s grid."""
    center = coarse.grid.to_index(_crown_lps_mm(coarse))
    block, deep = (
        coarse.cropped(clipped_box(center - reach / COARSE_MM, center + reach / COARSE_MM, coarse.grid.shape))
        for reach in (_REACH_MM, _DEEP_MM)
    )
    # The upper quartile is still brain where a tumor or the ventricles darken half of the middle of the head.
    relative = block.array / np.float32(0.9 * np.quantile(deep.array, 0.75) or 1.0)
    padded = np.pad(relative, [(0, -size % _WINDOW_MULTIPLE) for size in relative.shape])
    logits = unfold(load_model(BRAIN_MODEL)(brain_input(padded)[None])[0])[0]
    return block.with_array(logits[tuple(slice(size) for size in relative.shape)] + _BENEFIT_OF_DOUBT)


def _crown_lps_mm(coarse: Volume) -> np.ndarray:
    """The center of the head's upper part, which does not depend on how much of the neck was scanned."""
    points = coarse.grid.to_world(np.argwhere(largest_piece(foreground(coarse).array))[::5])
    return points[points[:, 2] > np.quantile(points[:, 2], 0.998) - _CROWN_MM].mean(axis=0)
