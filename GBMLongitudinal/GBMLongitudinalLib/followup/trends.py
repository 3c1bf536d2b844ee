"""Trend curves, and how fast the tumor grows."""

from dataclasses import dataclass
from itertools import pairwise
from math import log, log10

from GBMLongitudinalLib.followup.study import SMALL_VOLUME_ML, Patient

Curve = list[float | None]
"""One value for each of a patient's visits; None where there is none."""


def absolute_curve(patient: Patient, rater: str, compartment: str) -> Curve:
    """Volumes in mL (Meier's Figure 3)."""
    return [visit.volume_ml(rater, compartment) for visit in patient.visits]


def relative_curve(patient: Patient, rater: str, compartment: str) -> Curve:
    """Volumes over the rater's first (Figure 4). If that is zero, there is no curve."""
    volumes_ml = absolute_curve(patient, rater, compartment)
    first_ml = next((each for each in volumes_ml if each is not None), None)
    return [None if each is None or not first_ml else each / first_ml for each in volumes_ml]


def log_ratio(earlier_ml: float, later_ml: float) -> float:
    """log10 of the change, with both volumes raised to Meier's small volume so that a resection stays finite."""
    return log10(max(later_ml, SMALL_VOLUME_ML) / max(earlier_ml, SMALL_VOLUME_ML))


def log_ratio_curve(patient: Patient, rater: str, compartment: str) -> Curve:
    """`log_ratio` from the rater's previous measurement: the disagreement plot (Figure 5)."""
    curve: Curve = [None] * len(patient.visits)
    for (_, earlier_ml), (index, later_ml) in pairwise(measured(absolute_curve(patient, rater, compartment))):
        curve[index] = log_ratio(earlier_ml, later_ml)
    return curve


def diameters_curve(patient: Patient, rater: str) -> Curve:
    """Sums of products of diameters in mm²."""
    return [visit.measurements[rater].spd_mm2 if rater in visit.measurements else None for visit in patient.visits]


def measured(curve: Curve) -> list[tuple[int, float]]:
    """The visits that have a value, with it."""
    return [(index, value) for index, value in enumerate(curve) if value is not None]


@dataclass(frozen=True)
class Growth:
    """The enhancing tumor's change between two of a rater's visits."""

    rater: str
    start: str
    end: str
    days: float
    ml_per_day: float
    doubling_days: float | None
    """For exponential change; negative for a halving time. None if a volume is too small or nothing changed."""


def growth_rates(patient: Patient) -> list[Growth]:
    """For each rater, every interval of known length that holds no operation, in order of their ends."""
    rates = []
    for rater in patient.raters:
        for (first, start_ml), (last, end_ml) in pairwise(measured(absolute_curve(patient, rater, "cet"))):
            start, end = patient.visits[first], patient.visits[last]
            days = patient.timeline.days_between(start.timepoint, end.timepoint)
            if not days or any(index in patient.timeline.surgeries for index in range(first + 1, last + 1)):
                continue
            exponential = min(start_ml, end_ml) >= SMALL_VOLUME_ML and start_ml != end_ml
            doubling_days = days * log(2) / log(end_ml / start_ml) if exponential else None
            rates.append(Growth(rater, start.label, end.label, days, (end_ml - start_ml) / days, doubling_days))
    places = {visit.label: index for index, visit in enumerate(patient.visits)}
    return sorted(rates, key=lambda rate: places[rate.end])
