"""Measuring how far a method strays, on cases that it has not been fitted to. The results become model metadata."""

import json
from collections.abc import Iterable, Sequence

import numpy as np
from scipy.special import logit

from GBMCommonLib.imaging.model import Model
from GBMCommonLib.imaging.sequences import SEQUENCES
from GBMCommonLib.training.logistic import fit_logistic
from GBMLongitudinalLib.compartments.chances import MEASURES, Chances, measure_ml, region_of
from GBMLongitudinalLib.compartments.confidence import SLOPES_KEY
from GBMLongitudinalLib.compartments.forest import forest_chances
from GBMLongitudinalLib.compartments.network import network_chances
from GBMLongitudinalLib.compartments.ranges import FACTORS_KEY, calibrated_factor, error_scale_ml, group_of
from GBMLongitudinalLib.compartments.stages import Stages
from GBMLongitudinalLib.training.examples import Example

_SUBSETS = (tuple(SEQUENCES), ("t1c", "flair"), ("t1c", "t1", "t2"), ("t1c",))
_LEAST_DOUBT = 0.005
_VOXELS_PER_CASE = 20_000

Verdicts = tuple[np.ndarray, np.ndarray]
"""The stated doubt at some voxels, and whether each one's label was wrong."""


def calibrate_network(model: Model, held_out: Iterable[Example]) -> dict[str, str]:
    """For each group of sequences, the confidence map's slope, and a range factor for each measure but the cavity."""
    errors: dict[str, dict[str, list[float]]] = {}
    verdicts: dict[str, list[Verdicts]] = {}
    for example in held_out:
        true_ml = measure_ml(example.labels)
        for sequences in _SUBSETS:
            chances = network_chances(example.visit_with(sequences), model, Stages())
            verdicts.setdefault(group_of(sequences), []).append(_verdicts(chances, example))
            found_ml, doubtful_ml = measure_ml(chances.labels()), chances.doubtful_ml()
            group = errors.setdefault(group_of(sequences), {name: [] for name in MEASURES if name != "cavity"})
            for name, scaled in group.items():
                scaled.append(abs(found_ml[name] - true_ml[name]) / error_scale_ml(found_ml[name], doubtful_ml[name]))
    factors = {
        key: {name: round(calibrated_factor(scaled), 2) for name, scaled in group.items()}
        for key, group in errors.items()
    }
    slopes = {key: _slope(group) for key, group in verdicts.items()}
    return {FACTORS_KEY: json.dumps(factors), SLOPES_KEY: json.dumps(slopes)}


def calibrate_forest(model: Model, held_out: Iterable[Example]) -> dict[str, str]:
    slope = _slope([_verdicts(forest_chances(example.visit, model, Stages()), example) for example in held_out])
    return {SLOPES_KEY: json.dumps({group_of(SEQUENCES): slope})}


def mislabeled(found: np.ndarray, true: np.ndarray) -> np.ndarray:
    """Where any of the decisions that the experts also made went the other way."""
    regions = ("whole_tumor", "core", "enhancing", "cavity")
    return np.logical_or.reduce([region_of(found, name) != region_of(true, name) for name in regions])


def _verdicts(chances: Chances, example: Example) -> Verdicts:
    doubt = chances.doubt().array
    wrong = mislabeled(chances.labels().array, example.labels.array[example.labels.grid.box_of(chances.grid)])
    chosen = np.random.default_rng(0).permutation(np.flatnonzero(doubt > _LEAST_DOUBT))[:_VOXELS_PER_CASE]
    return doubt.ravel()[chosen], wrong.ravel()[chosen]


def _slope(verdicts: Sequence[Verdicts]) -> float:
    """The factor on the log-odds of doubt that makes the mistakes likeliest."""
    doubt, wrong = (np.concatenate(parts) for parts in zip(*verdicts, strict=True))
    (slope,) = fit_logistic(logit(doubt.astype(float))[:, None], wrong, np.ones(1), [(0.2, 2)])
    return round(float(slope), 2)
