from math import log10

import numpy as np
import pytest
from scipy import stats

from followup.builders import a_patient
from GBMLongitudinalLib.followup import agreement, trends
from GBMLongitudinalLib.followup.disagreement import dissents, pair_disagreements
from GBMLongitudinalLib.followup.study import Study

TIMEPOINTS = ("pre", "post", "month-1", "month-3", "month-6", "month-9", "month-12")
# Table 1 of Meier 2016: which of the 14 patients was scanned when.
TABLE_1 = (
    *("xx-x---", "x-xx---", "xxxx---", "xxxxx--", "xx-xxxx", "xx-xxxx", "xxxxx--"),
    *("xx-xx-x", "xx-xxxx", "x-xx---", "xxx----", "xxxx---", "xxxxx--", "xxxxxx-"),
)
# The paper prints no volumes. These directions for B, R1 and R2 give its counts; they need some flat slopes, since
# with none the disagreements of three raters fix how often each stands alone, at other numbers than those printed.
CET_STEPS = [(1, -1, 1)] * 3 + [(1, 1, -1), (1, -1, 0), (1, 0, -1)] + [(1, 1, 1)] * 44
NCE_STEPS = [(-1, 1, 1)] * 6 + [(1, -1, 1)] * 5 + [(1, 1, -1)] * 6 + [(0, 1, -1)] * 2 + [(-1, -1, -1)] * 31


@pytest.fixture(scope="module")
def meier():
    steps, patients = iter(zip(CET_STEPS, NCE_STEPS, strict=True)), []
    for number, row in enumerate(TABLE_1):
        volumes, visits = np.full((2, 3), 20.0), {}
        for label in (label for label, mark in zip(TIMEPOINTS, row, strict=True) if mark == "x"):
            volumes = volumes + next(steps) if visits else volumes
            visits[label] = dict(zip(("B", "R1", "R2"), map(tuple, volumes.T.tolist()), strict=True))
        patients.append(a_patient(visits, name=f"P{number}"))
    return Study(tuple(patients))


def test_the_papers_visits_give_its_column_totals_64_volumes_and_50_changes(meier):
    assert [sum(counts) for counts in agreement.visits_by_group(meier).values()] == [14, 12, 9, 13, 8, 4, 4]
    assert {(len(pair.volumes_ml), len(pair.changes_ml)) for pair in agreement.pair_agreements(meier)} == {(64, 50)}


def test_the_papers_counts_give_its_percentages(meier):
    percentages = [100 * row.disagreements / row.transitions for row in pair_disagreements(meier)]
    assert percentages == [8, 4, 8, 22, 24, 26]
    assert [100 * row.alone / row.transitions for row in dissents(meier) if row.rater == "B"] == [0, 12]


def only_pair(first, second):
    visits = {f"day-{day}": {"A": a, "B": b} for day, (a, b) in enumerate(zip(first, second, strict=True))}
    row = pair_disagreements(Study((a_patient(visits),)))[0]
    return row.transitions, row.disagreements, row.total


def test_the_size_of_a_disagreement_is_the_distance_between_the_log_ratios():
    assert only_pair([1, 10, 20], [10, 1, 50]) == (2, 1, pytest.approx(2))


def test_a_flat_slope_disagrees_with_nothing():
    assert only_pair([5, 5], [5, 9]) == (1, 0, 0)


def test_a_complete_resection_stays_finite():
    assert only_pair([9, 0], [9, 18]) == (1, 1, pytest.approx(2 + log10(2)))


def test_a_transition_passes_over_a_visit_that_one_rater_lacks():
    assert only_pair([5, 50, 10], [5, None, 2.5]) == (1, 1, pytest.approx(log10(4)))


def test_relative_curves_divide_by_the_raters_own_first_volume():
    patient = a_patient({"pre": {"A": 20, "C": 0}, "post": {"A": 5, "B": 4, "C": 1}, "month-3": {"B": 6}})
    curves = [trends.relative_curve(patient, rater, "cet") for rater in "ABC"]
    assert curves == [[1, 0.25, None], [None, 1, 1.5], [None, None, None]]
    assert trends.log_ratio_curve(patient, "A", "cet") == [None, pytest.approx(log10(0.25)), None]


def test_overestimation_is_a_median_that_counts_the_zero_denominators_it_leaves_out():
    pairs = [(2, 1), (9, 3), (10, 1), (4, 0)]
    study = Study(tuple(a_patient({"post": {"B": b, "R": r}}, name=f"P{b}") for b, r in pairs))
    assert agreement.ratio_table(study)["cet", "B", "R"]["post"] == agreement.Summary(3, 8, 3, 1)


def test_correlation_matches_scipy():
    pairs = np.random.default_rng(1).multivariate_normal([5, 7], [[2, 1], [1, 2]], 12)
    ours, theirs = agreement.correlation(pairs), stats.linregress(pairs[:, 1], pairs[:, 0])
    expected = theirs.rvalue, theirs.pvalue, theirs.slope, theirs.intercept
    assert (ours.r, ours.p, ours.slope, ours.intercept_ml) == pytest.approx(expected)
    assert agreement.correlation(np.array([[1.0, 2], [1, 3], [1, 4]])) is None


def test_the_intraclass_correlation_is_that_of_shrout_and_fleiss():
    ratings = np.array([[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]], float)
    assert agreement.intraclass_correlation(ratings) == pytest.approx(0.29, abs=0.005)
    assert agreement.intraclass_correlation(np.zeros((4, 2))) is None


def test_limits_of_agreement_lie_1_96_standard_deviations_from_the_bias():
    limits = agreement.limits_of_agreement(np.array([[11.0, 10], [23, 20], [35, 30]]))
    assert (limits.bias_ml, limits.low_ml, limits.high_ml) == pytest.approx((3, -0.92, 6.92))
