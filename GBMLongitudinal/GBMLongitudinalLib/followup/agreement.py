"""How closely raters' volumes and outlines agree, pooled over patients."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from statistics import median

import numpy as np
from scipy.special import betainc

from GBMLongitudinalLib.followup.disagreement import rater_pairs, transitions
from GBMLongitudinalLib.followup.study import COMPARTMENTS, Study


@dataclass(frozen=True)
class Summary:
    """The values of one pair at one of Meier's time points."""

    median: float | None
    range: float | None
    """The largest less the smallest."""
    count: int
    left_out: int


GroupTable = dict[tuple[str, str, str], dict[str, Summary]]
"""By compartment and both raters, then by time point."""


@dataclass(frozen=True)
class Correlation:
    """Pearson's r with its two-sided p, and the least-squares line of the first rater on the second."""

    r: float
    p: float
    slope: float
    intercept_ml: float


@dataclass(frozen=True)
class Limits:
    """Bland and Altman's mean difference (first rater less second) and 95 % limits of agreement."""

    bias_ml: float
    low_ml: float
    high_ml: float


@dataclass(frozen=True, eq=False)
class PairAgreement:
    """Two raters' paired volumes and paired changes, each with a row per visit or transition and two columns."""

    compartment: str
    rater_a: str
    rater_b: str
    volumes_ml: np.ndarray
    changes_ml: np.ndarray


def visits_by_group(study: Study) -> dict[str, list[int]]:
    """For each of Meier's time points that occurs, in order, every patient's number of visits (Table 1)."""
    counts: dict[tuple[float, str], list[int]] = defaultdict(lambda: [0] * len(study.patients))
    for number, patient in enumerate(study.patients):
        for index in range(len(patient.visits)):
            counts[patient.timeline.group(index)][number] += 1
    return {name: counts[key, name] for key, name in sorted(counts)}


def dice_table(study: Study) -> GroupTable:
    """Dice by time point, leaving out volumes under 90 mm³ (Table 2). Only label images give one."""
    return _summarized(
        study,
        (
            ((overlap.compartment, overlap.rater_a, overlap.rater_b), patient.timeline.group(index)[1], overlap.dice)
            for patient in study.patients
            for index, visit in enumerate(patient.visits)
            for overlap in visit.overlaps
        ),
    )


def ratio_table(study: Study) -> GroupTable:
    """The first rater's volume over the second's by time point, leaving out zero denominators (Table 3)."""
    ratios = ((key, group, a_ml / b_ml if b_ml else None) for key, group, a_ml, b_ml in _paired_volumes(study))
    return _summarized(study, ratios)


def pair_agreements(study: Study) -> list[PairAgreement]:
    """What Figure 2 plots, for each compartment and each pair that shares a visit."""
    volumes, changes = defaultdict(list), defaultdict(list)
    for key, _, a_ml, b_ml in _paired_volumes(study):
        volumes[key].append((a_ml, b_ml))
    for compartment in COMPARTMENTS:
        for patient in study.patients:
            for each in transitions(patient, compartment):
                both = each.change_a[1] - each.change_a[0], each.change_b[1] - each.change_b[0]
                changes[compartment, each.rater_a, each.rater_b].append(both)
    keys = [key for key in _row_keys(study) if key in volumes]
    return [PairAgreement(*key, np.array(volumes[key]), np.reshape(changes[key], (-1, 2))) for key in keys]


def correlation(pairs: np.ndarray) -> Correlation | None:
    """None with fewer than three pairs, or if a rater never varies."""
    if len(pairs) < 3 or np.ptp(pairs, axis=0).min() < 1e-9:
        return None
    covariance, means = np.cov(pairs.T), pairs.mean(axis=0)
    r = float(np.clip(covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1]), -1, 1))
    slope = float(covariance[0, 1] / covariance[1, 1])
    # The t test, by way of the incomplete beta function: scipy.stats takes a second to import.
    p = float(betainc((len(pairs) - 2) / 2, 0.5, 1 - r**2))
    return Correlation(r, p, slope, float(means[0] - slope * means[1]))


def limits_of_agreement(pairs: np.ndarray) -> Limits | None:
    if len(pairs) < 2:
        return None
    differences_ml = pairs[:, 0] - pairs[:, 1]
    bias_ml, spread_ml = float(differences_ml.mean()), 1.96 * float(differences_ml.std(ddof=1))
    return Limits(bias_ml, bias_ml - spread_ml, bias_ml + spread_ml)


def intraclass_correlation(ratings: np.ndarray) -> float | None:
    """ICC(2,1), absolute agreement of single ratings, from a row per visit and a column per rater."""
    visits, raters = ratings.shape
    if visits < 2 or raters < 2:
        return None
    by_visit, by_rater = ratings.mean(axis=1), ratings.mean(axis=0)
    between_visits, between_raters = raters * by_visit.var(ddof=1), visits * by_rater.var(ddof=1)
    error = ((ratings - by_visit[:, None] - by_rater + ratings.mean()) ** 2).sum() / ((visits - 1) * (raters - 1))
    total = between_visits + (raters - 1) * error + raters * (between_raters - error) / visits
    return float((between_visits - error) / total) if total > 1e-12 else None


def complete_ratings(study: Study, compartment: str) -> np.ndarray:
    """The volumes at the visits that all the study's raters measured."""
    visits = (visit for patient in study.patients for visit in patient.visits)
    full = (visit for visit in visits if len(visit.measurements) == len(study.raters))
    rows = ([visit.volume_ml(rater, compartment) for rater in study.raters] for visit in full)
    return np.array([row for row in rows if None not in row], float).reshape(-1, max(len(study.raters), 1))


def _row_keys(study: Study) -> list[tuple[str, str, str]]:
    pairs = rater_pairs(study)
    return [(compartment, *pair) for compartment in COMPARTMENTS for pair in pairs]


def _paired_volumes(study: Study) -> Iterable[tuple[tuple[str, str, str], str, float, float]]:
    for patient in study.patients:
        for index, visit in enumerate(patient.visits):
            group = patient.timeline.group(index)[1]
            for compartment in COMPARTMENTS:
                volumes = ((rater, visit.volume_ml(rater, compartment)) for rater in patient.raters)
                present = [(rater, volume_ml) for rater, volume_ml in volumes if volume_ml is not None]
                for (rater_a, a_ml), (rater_b, b_ml) in combinations(present, 2):
                    yield (compartment, rater_a, rater_b), group, a_ml, b_ml


def _summarized(study: Study, values: Iterable[tuple[tuple[str, str, str], str, float | None]]) -> GroupTable:
    cells: dict[tuple[str, str, str], dict[str, list[float | None]]] = defaultdict(lambda: defaultdict(list))
    for key, group, value in values:
        cells[key][group].append(value)
    keys = [key for key in _row_keys(study) if key in cells]
    return {key: {group: _summary(each) for group, each in cells[key].items()} for key in keys}


def _summary(values: list[float | None]) -> Summary:
    kept = [value for value in values if value is not None]
    if not kept:
        return Summary(None, None, 0, len(values))
    return Summary(median(kept), max(kept) - min(kept), len(kept), len(values) - len(kept))
