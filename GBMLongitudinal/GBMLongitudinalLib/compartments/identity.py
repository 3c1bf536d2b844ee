"""Whether each scan is the sequence that it is given as. A mix-up would give plausible outlines and wrong volumes."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy import ndimage

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.model import load_model
from GBMCommonLib.imaging.sequences import SEQUENCES
from GBMCommonLib.imaging.standardization import PERCENTILES
from GBMCommonLib.imaging.tissue import sparse_sample
from GBMCommonLib.imaging.volume import Volume
from GBMLongitudinalLib.compartments.methods import model_file
from GBMLongitudinalLib.compartments.network import rough_tumor
from GBMLongitudinalLib.compartments.visit import Channel, Visit

_STEP_MM = 3
_SAMPLE = (slice(None, None, _STEP_MM),) * 3
_HALVED = (slice(None, None, 2),) * 3

# On the scale of `t1_likeness`, most T1c scans score 1 to 5, most FLAIR scans -3 to 0, and most T2 scans under -3.
UNLIKE_T1 = 1.2
_PLAINLY_NOT_T1 = -1.0
_PLAINLY_MORE_LIKE_T1 = 2.0
_LONGER_TAIL = 1.6  # A T1c reaches 1.4 where ventricles fill half of the brain.
_BRIGHT = 0.7
_VAST_VOXELS = 19_000  # 150 mL

_PLAIN_GAIN = 1.3
_PLAIN_LOSS = 0.6
_LEAST_TUMOR_VOXELS = 125


def check_distinct(scans: Mapping[str, Volume], names: Mapping[str, str]) -> None:
    """The T1c given again as the T1 would hide all enhancement."""
    seen: dict[bytes, str] = {}
    for key in SEQUENCES:
        first = seen.setdefault(sparse_sample(scans[key]).array.tobytes(), key) if key in scans else key
        if first != key:
            raise InputError(f"{names[key]} is the same scan as the {SEQUENCES[first]}; give the right one or omit it.")


def check_t1c(visit: Visit, names: Mapping[str, str]) -> None:
    """Refuse a T1c that is a T2 or a FLAIR, or that has changed places with the T1.

    Each suspicion needs a second sign, since large ventricles or a cyst can mislead any one.
    """
    likeness = t1_likeness(visit, "t1c")
    others = [key for key in ("flair", "t2") if key in visit.channels and likeness < UNLIKE_T1]
    rivals = [key for key in others if t1_likeness(visit, key) > likeness + _PLAINLY_MORE_LIKE_T1]
    is_t2 = likeness < _PLAINLY_NOT_T1 and _has_bright_fluid(visit.channels["t1c"])
    suspects = rivals + ["t1c"] * (likeness < _PLAINLY_NOT_T1)
    if is_t2 or any(_is_implausible(visit, _rough_tumor(visit, true_t1c=key)) for key in suspects):
        raise InputError(f"{names['t1c']} does not look T1-weighted; give the T1 after contrast in its place.")
    if "t1" in visit.channels and _has_changed_places(visit):
        raise InputError(f"{names['t1']} shows enhancement that the T1c lacks; swap the two, or omit the T1.")


def t1_likeness(visit: Visit, sequence: str) -> float:
    """How much deeper (in mm) and smoother the brighter tissue is than the darker, as white matter is on a T1."""
    channel = visit.channels[sequence]
    depth_mm = ndimage.distance_transform_edt(np.pad(channel.covered[_SAMPLE], 1), _STEP_MM)[1:-1, 1:-1, 1:-1]
    inside = depth_mm > _STEP_MM
    places = np.ravel_multi_index(_STEP_MM * np.array(np.nonzero(inside)), channel.values.shape)
    steps = np.cumprod((1, *channel.values.shape[:0:-1]))
    slopes = np.sum([(channel.values.take(places + at) - channel.values.take(places - at)) ** 2 for at in steps], 0)
    brightness, score = _ranks(channel.values.take(places)), np.minimum(depth_mm[inside], 20) - 20 * _ranks(slopes)
    return float(score[abs(brightness - 0.7) < 0.15].mean() - score[abs(brightness - 0.35) < 0.15].mean())


def _has_bright_fluid(channel: Channel) -> bool:
    """Fluid gives the brain's values a long tail: a bright one on a T2, and a dark one on a T1."""
    low, middle, high = (channel.landmarks[PERCENTILES.index(rank)] for rank in (10, 50, 90))
    return bool(high - middle > _LONGER_TAIL * (middle - low))


def _is_implausible(visit: Visit, tumor: np.ndarray) -> bool:
    """Whether most of the whole tumor is bright on the T1c, though edema and necrosis are dark on a T1.

    Left alone with a FLAIR, the network instead takes the darker white matter for a vast edema.
    """
    if len(visit.channels) == 1 and np.count_nonzero(tumor) > _VAST_VOXELS:
        return True
    return bool(tumor.any() and np.median(visit.channels["t1c"].scaled(_HALVED)[tumor]) > _BRIGHT)


def _has_changed_places(visit: Visit) -> bool:
    """Whether the T1 outshines the T1c both in the tumor, as blood might, and in the vessels around it."""
    channels = visit.channels
    inside = ndimage.binary_erosion(channels["t1"].covered[_HALVED])
    uptake = (channels["t1c"].scaled(_HALVED) - channels["t1"].scaled(_HALVED)) * inside
    if _gain_over_loss(uptake[inside]) > _PLAIN_GAIN:
        return False
    tumor = _rough_tumor(visit, true_t1c="t1") & inside
    if np.count_nonzero(tumor) < _LEAST_TUMOR_VOXELS:
        return False
    return _gain_over_loss(uptake[tumor]) < _PLAIN_LOSS and _gain_over_loss(uptake[inside & ~tumor]) < 1


def _gain_over_loss(uptake: np.ndarray) -> float:
    lost, gained = np.percentile(uptake, (0.5, 99.5))
    return float(gained / max(-lost, 1e-6))


def _rough_tumor(visit: Visit, *, true_t1c: str) -> np.ndarray:
    """The whole tumor at 2 mm, once the T1c has changed places with the named sequence."""
    channels = {**visit.channels, "t1c": visit.channels[true_t1c], true_t1c: visit.channels["t1c"]}
    return rough_tumor(replace(visit, channels=channels), load_model(model_file("network")))


def _ranks(values: np.ndarray) -> np.ndarray:
    """From 0 to 1. Ties are broken at random, or a scan of few gray levels would be ranked by position."""
    ranks = np.empty(len(values))
    ranks[np.lexsort((np.random.default_rng(0).random(len(values)), values))] = np.linspace(0, 1, len(values))
    return ranks
