"""Whether each scan is the sequence that it is given as. A mix-up would give plausible outlines and wrong volumes."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy import ndimage

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.model import load_model
from GBMCommonLib.imaging.sequences import SEQUENCES
from GBMCommonLib.imaging.tissue import sparse_sample
from GBMCommonLib.imaging.volume import Volume
from GBMLongitudinalLib.compartments.methods import model_file
from GBMLongitudinalLib.compartments.network import rough_enhancing_ml
from GBMLongitudinalLib.compartments.visit import Visit

_STEP_MM = 3
_SAMPLE = (slice(None, None, _STEP_MM),) * 3

# On the scale of `t1_likeness`, T1c scans score 0 to 6, FLAIR scans -5 to 3, and T2 scans under -3.
UNLIKE_T1 = 0.8
_PLAINLY_NOT_T1 = -2.5
_PLAINLY_MORE_LIKE_T1 = 2.0

_PLAIN_UPTAKE = 2.0
_SWAPPED_RATIO, _SWAPPED_ML = 3, 1.0


def check_distinct(scans: Mapping[str, Volume], names: Mapping[str, str]) -> None:
    """The T1c given again as the T1 would hide all enhancement."""
    seen: dict[bytes, str] = {}
    for key in SEQUENCES:
        first = seen.setdefault(sparse_sample(scans[key]).array.tobytes(), key) if key in scans else key
        if first != key:
            raise InputError(f"{names[key]} is the same scan as the {SEQUENCES[first]}; give the right one or omit it.")


def check_t1c(visit: Visit, names: Mapping[str, str]) -> None:
    """Refuse a T1c that is a T2 or a FLAIR, or that has changed places with the T1."""
    likeness = t1_likeness(visit, "t1c")
    rivals = [key for key in ("t2", "flair") if key in visit.channels and likeness < UNLIKE_T1]
    if likeness < _PLAINLY_NOT_T1 or any(t1_likeness(visit, key) > likeness + _PLAINLY_MORE_LIKE_T1 for key in rivals):
        raise InputError(f"{names['t1c']} does not look T1-weighted; give the T1 after contrast in its place.")
    if "t1" in visit.channels and _uptake(visit) < _PLAIN_UPTAKE:
        model, channels = load_model(model_file("network")), visit.channels
        swapped = replace(visit, channels={**channels, "t1c": channels["t1"], "t1": channels["t1c"]})
        swapped_ml = rough_enhancing_ml(swapped, model)
        if swapped_ml > _SWAPPED_ML and swapped_ml > _SWAPPED_RATIO * rough_enhancing_ml(visit, model):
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


def _uptake(visit: Visit) -> float:
    """The T1c's greatest excess over the T1, in units of the T1's over the T1c. Vessels alone mostly make it large."""
    t1c, t1 = visit.channels["t1c"], visit.channels["t1"]
    inside = ndimage.binary_erosion(t1.covered[_SAMPLE])
    lost, gained = np.percentile((t1c.scaled(_SAMPLE) - t1.scaled(_SAMPLE))[inside], (0.5, 99.5))
    return float(gained / max(-lost, 1e-6))


def _ranks(values: np.ndarray) -> np.ndarray:
    """From 0 to 1. Ties are broken at random, or a scan of few gray levels would be ranked by position."""
    ranks = np.empty(len(values))
    ranks[np.lexsort((np.random.default_rng(0).random(len(values)), values))] = np.linspace(0, 1, len(values))
    return ranks
