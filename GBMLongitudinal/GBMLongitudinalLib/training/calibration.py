"""Measuring how far the network's volumes stray, on cases that it has not been fitted to."""

from collections.abc import Iterable

from GBMCommonLib.imaging.model import Model
from GBMLongitudinalLib.compartments.chances import MEASURES, measure_ml
from GBMLongitudinalLib.compartments.methods import SEQUENCES
from GBMLongitudinalLib.compartments.network import network_chances
from GBMLongitudinalLib.compartments.ranges import calibrated_factor, error_scale_ml, group_of
from GBMLongitudinalLib.compartments.stages import Stages
from GBMLongitudinalLib.training.examples import Example

_SUBSETS = (tuple(SEQUENCES), ("t1c", "flair"), ("t1c", "t1", "t2"), ("t1c",))


def range_factors(model: Model, held_out: Iterable[Example]) -> dict[str, dict[str, float]]:
    """For each group of sequences, a factor for each measure but the cavity, which no labeled case has."""
    errors: dict[str, dict[str, list[float]]] = {}
    for example in held_out:
        true_ml = measure_ml(example.labels)
        for sequences in _SUBSETS:
            chances = network_chances(example.visit_with(sequences), model, Stages())
            found_ml, doubtful_ml = measure_ml(chances.labels()), chances.doubtful_ml()
            group = errors.setdefault(group_of(sequences), {name: [] for name in MEASURES if name != "cavity"})
            for name, scaled in group.items():
                scaled.append(abs(found_ml[name] - true_ml[name]) / error_scale_ml(found_ml[name], doubtful_ml[name]))
    return {
        key: {name: round(calibrated_factor(scaled), 2) for name, scaled in group.items()}
        for key, group in errors.items()
    }
