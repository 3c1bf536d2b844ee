"""Keeping the enhancing volume from growing with the T1c's blur.

Enhancement is far brighter than its surroundings, so thick slices or resampling push its apparent edge outward.
"""

import numpy as np

from GBMLongitudinalLib.compartments.visit import Channel

# From training cases: their typical sharpness, and the slope that undoes reslicing and resampling them.
_TYPICAL_SHARPNESS = 1.35
_LOGITS_PER_SHARPNESS = 2.2
_LIMITS = (-0.8, 0.8)


def blur_penalty(t1c: Channel) -> float:
    """What to take from the logit of enhancement."""
    return float(np.clip(_LOGITS_PER_SHARPNESS * (_TYPICAL_SHARPNESS - sharpness(t1c)), *_LIMITS))


def sharpness(channel: Channel) -> float:
    """Second differences over first differences in the middle of the brain, where no surface is in the way."""
    middle = channel.values[tuple(slice(size // 4, -(size // 4)) for size in channel.values.shape)]
    bends = np.array([np.abs(np.diff(middle, 2, axis)).mean() for axis in range(3)])
    slopes = np.array([np.abs(np.gradient(middle, axis=axis)).mean() for axis in range(3)])
    return float(np.mean(bends / (slopes + 1e-9)))
