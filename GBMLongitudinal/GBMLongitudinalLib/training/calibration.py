"""Measuring how far the network's volumes stray, on cases that it has not been fitted to."""

from collections.abc import Sequence

from GBMCommonLib.imaging.model import Model
from GBMLongitudinalLib.compartments.chances import MEASURES, measure_ml
from GBMLongitudinalLib.compartments.methods import SEQUENCES
from GBMLongitudinalLib.compartments.network import network_chances
from GBMLongitudinalLib.compartments.ranges import calibrated_factor, error_scale_ml
from GBMLongitudinalLib.compartments.stages import Stages
from GBMLongitudinalLib.training.examples import Example

_SUBSETS = (tuple(SEQUENCES), ("t1c", "flair"), ("t1c",))


def range_factors(model: Model, held_out: Sequence[Example]) -> dict[str, float]:
    """A factor for each measure but the cavity, which no labeled case has."""
    errors: dict[str, list[float]] = {name: [] for name in MEASURES if name != "cavity"}
    for example in held_out:
        true_ml = measure_ml(example.labels)
        for sequences in _SUBSETS:
            chances = network_chances(example.visit_with(sequences), model, Stages())
            found_ml, doubtful_ml = measure_ml(chances.labels()), chances.doubtful_ml()
            for name, scaled in errors.items():
                scaled.append(abs(found_ml[name] - true_ml[name]) / error_scale_ml(found_ml[name], doubtful_ml[name]))
    return {name: round(calibrated_factor(scaled), 2) for name, scaled in errors.items()}
