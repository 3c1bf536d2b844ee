"""Telling a hematoma from enhancing tumor by the scan before contrast."""

import numpy as np

from GBMCommonLib.imaging.measures import label_lesions

_BRIGHT = 1.0  # In spreads above the median, which is well above white matter.
_SHARE_OF_T1C = 0.7
_MOSTLY = 0.5


def blood(enhancing: np.ndarray, whole: np.ndarray, t1c: np.ndarray, t1: np.ndarray) -> np.ndarray:
    """What is about as bright before contrast as after it, in lesions where most of the seeming enhancement is.

    The images are scaled. A lesser share is left to the network, since experts often count it as tumor.
    """
    bright = enhancing & (t1 > np.maximum(_BRIGHT, _SHARE_OF_T1C * t1c))
    lesions, count = label_lesions(whole)
    suspect, total = (np.bincount(lesions[mask], minlength=count + 1) for mask in (bright, enhancing))
    return bright & (suspect > _MOSTLY * total)[lesions]
