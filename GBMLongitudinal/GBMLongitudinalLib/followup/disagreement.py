"""Where raters see the tumor move in opposite directions (Meier 2016)."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, pairwise
from math import fsum

from GBMLongitudinalLib.followup.cells import name_order
from GBMLongitudinalLib.followup.study import COMPARTMENTS, Patient, Study
from GBMLongitudinalLib.followup.trends import absolute_curve, log_ratio, measured

Change = tuple[float, float]
"""A rater's volumes in mL at the start and the end of a transition."""


@dataclass(frozen=True)
class Transition:
    """Two consecutive visits among those that both raters measured."""

    compartment: str
    rater_a: str
    rater_b: str
    start: str
    end: str
    change_a: Change
    change_b: Change

    @property
    def disagrees(self) -> bool:
        """Whether the slopes have opposite signs. A slope of zero disagrees with nothing."""
        return _direction(self.change_a) * _direction(self.change_b) < 0

    @property
    def size(self) -> float:
        """The distance between the two raters in the disagreement plot, if they disagree."""
        return abs(log_ratio(*self.change_a) - log_ratio(*self.change_b)) if self.disagrees else 0.0


@dataclass(frozen=True)
class PairDisagreement:
    """A row of disagreement.csv, and an entry of both disagreement matrices."""

    compartment: str
    rater_a: str
    rater_b: str
    transitions: int
    disagreements: int
    total: float


@dataclass(frozen=True)
class Dissent:
    """How often at least two other raters all agreed on a direction, and this one saw the opposite."""

    compartment: str
    rater: str
    transitions: int
    alone: int


def _direction(change: Change) -> int:
    return (change[1] > change[0]) - (change[1] < change[0])


def transitions(patient: Patient, compartment: str) -> Iterator[Transition]:
    """Every transition of every pair of raters."""
    curves = {rater: absolute_curve(patient, rater, compartment) for rater in patient.raters}
    for rater_a, rater_b in combinations(patient.raters, 2):
        visits = zip(patient.visits, curves[rater_a], curves[rater_b], strict=True)
        shared = [(visit.label, a_ml, b_ml) for visit, a_ml, b_ml in visits if a_ml is not None and b_ml is not None]
        for (start, a_start, b_start), (end, a_end, b_end) in pairwise(shared):
            yield Transition(compartment, rater_a, rater_b, start, end, (a_start, a_end), (b_start, b_end))


def rater_pairs(study: Study) -> list[tuple[str, str]]:
    """The pairs of raters who share a patient."""
    pairs = {pair for raters in {patient.raters for patient in study.patients} for pair in combinations(raters, 2)}
    return sorted(pairs, key=lambda pair: (name_order(pair[0]), name_order(pair[1])))


def pair_disagreements(study: Study) -> list[PairDisagreement]:
    """One row for each compartment and pair, summed over patients (Figures 6 and 7)."""
    rows = []
    for compartment in COMPARTMENTS:
        counts: dict[tuple[str, str], int] = defaultdict(int)
        sizes = defaultdict(list)
        for patient in study.patients:
            for transition in transitions(patient, compartment):
                pair = transition.rater_a, transition.rater_b
                counts[pair] += 1
                if transition.disagrees:
                    sizes[pair].append(transition.size)
        for pair in rater_pairs(study):
            rows.append(PairDisagreement(compartment, *pair, counts[pair], len(sizes[pair]), fsum(sizes[pair])))
    return rows


def dissents(study: Study) -> list[Dissent]:
    """One row for each compartment and each rater who can be set against two others."""
    rows = []
    for compartment in COMPARTMENTS:
        outcomes = defaultdict(list)
        for patient in study.patients:
            for rater, alone in _against_the_rest(patient, compartment):
                outcomes[rater].append(alone)
        raters = [rater for rater in study.raters if rater in outcomes]
        rows += [Dissent(compartment, rater, len(outcomes[rater]), sum(outcomes[rater])) for rater in raters]
    return rows


def _against_the_rest(patient: Patient, compartment: str) -> Iterator[tuple[str, bool]]:
    curves = {rater: absolute_curve(patient, rater, compartment) for rater in patient.raters}
    attendance = [sum(volume is not None for volume in volumes) for volumes in zip(*curves.values(), strict=True)]
    for rater, curve in curves.items():
        shared = [(index, volume_ml) for index, volume_ml in measured(curve) if attendance[index] >= 3]
        for (start, start_ml), (end, end_ml) in pairwise(shared):
            changes = [(other[start], other[end]) for name, other in curves.items() if name != rater]
            others = [_direction((first, last)) for first, last in changes if first is not None and last is not None]
            if len(others) >= 2:
                yield rater, all(_direction((start_ml, end_ml)) * other < 0 for other in others)
