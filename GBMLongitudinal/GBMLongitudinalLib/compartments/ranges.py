"""A range around each volume that should hold an expert's volume nine times in ten."""

import json
import math
from collections.abc import Collection, Mapping, Sequence

COVERAGE = 0.9
FACTORS_KEY = "range_factors"

# Experts also differ where the network has no doubt.
_SHARE_OF_VOLUME = 0.03
_FLOOR_ML = 0.05


def group_of(sequences: Collection[str]) -> str:
    """Errors are much larger without the FLAIR, so each of these groups has its own factors."""
    return "with_flair" if "flair" in sequences else "without_flair"


def error_scale_ml(volume_ml: float, doubtful_ml: float) -> float:
    """The unit in which one volume's error is measured: large where the network hesitates."""
    return doubtful_ml + _SHARE_OF_VOLUME * volume_ml + _FLOOR_ML


def calibrated_factor(scaled_errors: Sequence[float]) -> float:
    """The split conformal bound on absolute errors, in units of `error_scale_ml`, from cases that were not fitted."""
    rank = min(math.ceil((len(scaled_errors) + 1) * COVERAGE), len(scaled_errors))
    return sorted(scaled_errors)[rank - 1]


def volume_ranges_ml(
    volumes_ml: Mapping[str, float],
    doubtful_ml: Mapping[str, float],
    sequences: Collection[str],
    model_metadata: Mapping[str, str],
) -> dict[str, tuple[float, float]]:
    """A range for each measure that the model was calibrated for."""
    ranges, factors = {}, json.loads(model_metadata.get(FACTORS_KEY, "{}"))
    for name, factor in factors.get(group_of(sequences), {}).items():
        # Few cases calibrate each group, and a missing sequence must not narrow a range by chance.
        least = factors.get("with_flair", {}).get(name, 0)
        reach_ml = max(factor, least) * error_scale_ml(volumes_ml[name], doubtful_ml[name])
        ranges[name] = (max(volumes_ml[name] - reach_ml, 0.0), volumes_ml[name] + reach_ml)
    return ranges
