from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from followup.builders import a_patient
from GBMCommonLib.errors import InputError
from GBMLongitudinalLib.followup.conclusion import conclude
from GBMLongitudinalLib.followup.criteria import RANO_2, Criteria, read_criteria
from GBMLongitudinalLib.followup.resection import resect_class, resections
from GBMLongitudinalLib.followup.response import assess
from GBMLongitudinalLib.followup.review import doubts
from GBMLongitudinalLib.followup.study import Measurement
from GBMLongitudinalLib.followup.trends import growth_rates

RADIOTHERAPY = [("day-0", "radiotherapy-end")]


def codes(patient, criteria=RANO_2):
    """The categories in a line, with a question mark after each preliminary one."""
    return " ".join(each.category + "?" * (each.status == "preliminary") for each in assess(patient, criteria))


def by_day(volumes, events=(), **measured):
    return codes(a_patient({f"day-{day}": value for day, value in volumes.items()}, events, **measured))


def every_100_days(*volumes, events=(), **measured):
    return by_day({100 * number: value for number, value in enumerate(volumes)}, events, **measured)


@pytest.mark.parametrize(
    ("volumes", "expected"),
    [
        ((10, 13.99), "SD"),
        ((10, 14), "PD"),
        ((1.1, 1.54), "PD"),
        ((10, 3.51), "SD"),
        ((10, 3.5), "PR?"),
        ((0.7, 0.245), "PR?"),
        ((10, 0.001), "PR?"),
        ((10, 0), "CR?"),
        ((0.52, 0), "CR?"),
        ((0.51, 0), "SD"),
        ((0, 0), "SD"),
        ((0, 0.51), "SD"),
        ((0, 0.52), "PD"),
        ((0.1, 0.51), "SD"),
        ((0.5, 0.69), "SD"),
        ((0.5, 0.7), "PD"),
    ],
)
def test_each_volume_threshold_from_both_sides(volumes, expected):
    assert every_100_days(*volumes) == f"baseline {expected}"


@pytest.mark.parametrize(
    ("products_mm2", "expected"),
    [
        ((400, 499), "SD"),
        ((400, 500), "PD"),
        ((400, 201), "SD"),
        ((400, 200), "PR?"),
        ((100, 50), "PR?"),
        ((99, 9), "SD"),
    ],
)
def test_each_diameter_threshold_from_both_sides(products_mm2, expected):
    patient = a_patient({"day-0": 5, "day-100": 5})
    for visit, spd_mm2 in zip(patient.visits, products_mm2, strict=True):
        patient = patient.with_visit(replace(visit, measurements={"R": Measurement(5, 5, spd_mm2=spd_mm2)}))
    assert codes(patient, Criteria(basis="diameters")) == f"baseline {expected}"


def test_progression_is_from_the_nadir_of_the_whole_series_and_comes_before_response():
    assert every_100_days(20, 2, 2.4, 2.79) == "baseline PR PR PR"
    assert every_100_days(20, 2, 2.4, 2.8) == "baseline PR PR PD"


def test_a_target_lesion_has_no_floor_but_a_nadir_of_zero_needs_a_measurable_one():
    assert every_100_days(10, 0.2, 0.28).endswith("PD")
    assert every_100_days(10, 0, 0.51).endswith("PR")
    assert every_100_days(10, 0, 0.52).endswith("PD")


def test_diameters_decide_measurability_where_they_are_known():
    assert every_100_days(3, 0, measurable=False) == "baseline SD"


def test_a_response_is_confirmed_after_four_weeks():
    assert by_day({0: 10, 50: 3, 77: 3}) == "baseline PR? PR?"
    assert by_day({0: 10, 50: 3, 78: 3}) == "baseline PR PR"
    assert by_day({0: 10, 50: 3, 78: 0}) == "baseline PR CR?"
    assert by_day({0: 10, 50: 0, 78: 0}) == "baseline CR CR"


def test_a_response_that_did_not_last_is_never_confirmed():
    responses = assess(a_patient({"day-0": 10, "day-50": 3, "day-100": 9}))
    assert (responses[1].category, responses[1].status) == ("PR", "preliminary")
    assert "counts as stable disease" in responses[1].reasons[-1]


def test_visits_at_unknown_intervals_confirm_nothing():
    assert codes(a_patient({"visit-1": 10, "visit-2": 1, "visit-3": 1})) == "baseline PR? PR?"


def test_an_empty_automatic_outline_is_confirmed_only_where_it_was_reviewed():
    assert every_100_days(10, 0, 0, automatic=True) == "baseline CR? CR?"
    assert every_100_days(10, 0, 0, automatic=True, events=[("day-200", "reviewed")]) == "baseline CR? CR?"
    both = [("day-100", "reviewed"), ("day-200", "reviewed", "r")]
    assert every_100_days(10, 0, 0, 0, automatic=True, events=both) == "baseline CR CR CR?"
    assert every_100_days(10, 0, 0, automatic=True, events=[(*both[0], "other"), both[1]]) == "baseline CR? CR?"


def test_an_empty_automatic_outline_confirms_no_earlier_response_and_is_named_as_a_nadir():
    assert every_100_days(10, 2, 0, automatic=True) == "baseline PR? CR?"
    responses = assess(a_patient({"day-0": 10, "day-50": 0, "day-100": 9}, automatic=True))
    assert "nadir is an empty automatic outline" in " ".join(responses[2].reasons)


def test_growth_of_a_few_voxels_is_only_preliminary_progression():
    assert every_100_days(10, 0.01, 0.089) == "baseline PR? PD?"
    assert every_100_days(10, 0.01, 0.09) == "baseline PR? PD"


@pytest.mark.parametrize("restart", ["surgery", "baseline"])
def test_the_decline_that_led_to_a_new_treatment_is_not_held_against_it(restart):
    events = [("day-180", "clinical", "worse"), ("day-199", restart)]
    assert every_100_days(5, 9, 9, 2, events=[("day-0", "surgery"), *events]) == "baseline PD baseline PR?"


def test_a_scan_on_the_day_of_surgery_is_before_it_if_another_follows_within_72_hours():
    surgery = [("2024-01-10", "surgery")]
    patient = a_patient({"2024-01-10": 30, "2024-01-13": 2, "2024-04-10": 3}, surgery)
    assert (codes(patient), resections(patient)[0].residual_ml) == ("NE baseline PD", 2)
    assert codes(a_patient({"2024-01-10": 2, "2024-01-14": 2}, surgery)) == "baseline SD"


def test_the_operation_between_pre_and_post_may_be_dated_a_few_days_from_zero():
    assert codes(a_patient({"pre": 30, "post": 2, "month-3": 3}, [("day-2", "surgery")])) == "NE baseline PD"


def test_progression_is_preliminary_for_twelve_weeks_after_radiotherapy():
    assert by_day({28: 10, 84: 14}, RADIOTHERAPY) == "baseline PD?"
    assert by_day({28: 10, 85: 14}, RADIOTHERAPY) == "baseline PD"


def test_further_growth_four_weeks_later_confirms_and_backdates_it():
    assert by_day({28: 10, 70: 15, 98: 21}, RADIOTHERAPY) == "baseline PD PD"
    assert by_day({28: 10, 70: 15, 97: 21}, RADIOTHERAPY) == "baseline PD? PD?"
    assert by_day({28: 10, 70: 15, 98: 20.9}, RADIOTHERAPY) == "baseline PD? SD"


def test_after_pseudoprogression_the_reference_is_that_scan_or_a_later_nadir():
    assert by_day({28: 10, 70: 20, 100: 20, 200: 27.9}, RADIOTHERAPY) == "baseline PD? SD SD"
    assert by_day({28: 10, 70: 20, 100: 15, 200: 21}, RADIOTHERAPY) == "baseline PD? SD PD"


@pytest.mark.parametrize("event", [("outside-field",), ("histology", "tumor"), ("clinical", "worse")])
def test_some_evidence_needs_no_confirmation(event):
    assert by_day({28: 10, 70: 14}, [*RADIOTHERAPY, ("day-70", *event)]) == "baseline PD"


def test_a_new_measurable_lesion_is_progression_except_while_confirmation_is_required():
    assert by_day({28: 10, 85: 2}, [*RADIOTHERAPY, ("day-85", "new-lesion")]) == "baseline PD"
    assert by_day({28: 10, 84: 2}, [*RADIOTHERAPY, ("day-84", "new-lesion")]) == "baseline SD?"


@pytest.mark.parametrize(
    ("day", "expected"),
    [(20, "NE NE baseline"), (21, "NE baseline PD?"), (35, "NE baseline PD?"), (36, "baseline SD PD?")],
)
def test_the_baseline_is_the_scan_21_to_35_days_after_radiotherapy(day, expected):
    volumes = {0: 5, day: 5, 30: 9} if day == 20 else {0: 5, day: 5, day + 10: 9}
    assert by_day(volumes, RADIOTHERAPY) == expected


def test_with_no_events_the_baseline_is_the_first_visit_other_than_pre_and_says_so():
    patient = a_patient({"pre": 30, "post": 2, "month-3": 2.8})
    assert codes(patient) == "NE baseline PD"
    assert "no events were given" in assess(patient)[1].reasons[0]


def test_repeat_surgery_restarts_the_baseline_and_a_later_biopsy_does_not():
    first = ("day-50", "surgery")
    assert every_100_days(30, 2, 9, 4, 5, events=[first, ("day-300", "surgery")]) == "NE baseline PD baseline SD"
    assert every_100_days(30, 2, 9, 9, events=[first, ("day-250", "biopsy")]) == "NE baseline PD PD"


def test_the_course_before_a_repeat_surgery_is_assessed_when_the_first_is_not_on_record():
    assert every_100_days(2, 2, 9, 1, events=[("day-250", "surgery")]) == "baseline SD PD baseline"


def test_radiotherapy_for_a_recurrence_leaves_the_baseline_alone():
    assert every_100_days(5, 5, 9, 9, events=[("day-270", "radiotherapy-end")]) == "baseline SD PD PD"


def test_a_baseline_can_be_chosen():
    assert every_100_days(5, 10, 10, events=[("day-100", "baseline")]) == "NE baseline SD"
    assert every_100_days(5, 10, 10, 3, events=[("day-200", "baseline")]) == "baseline PD baseline PR?"


def doses(*doses_mg):
    return [(f"day-{100 * number}", "steroids", str(dose)) for number, dose in enumerate(doses_mg)]


def test_more_steroids_rule_out_response_but_never_hide_progression():
    assert every_100_days(10, 2, events=doses(4, 4)) == "baseline PR?"
    assert every_100_days(10, 2, events=doses(4, 4.5)) == "baseline SD?"
    assert every_100_days(10, 14, events=doses(4, 8)) == "baseline PD"
    assert every_100_days(10, 14, events=doses(4, 2)) == "baseline PD?"


@pytest.mark.parametrize(
    ("start", "surgery", "later"), [("day-0", "day-0", "day-90"), ("2024-01-08", "2024-01-10", "2024-04-10")]
)
def test_steroids_begun_by_the_day_of_surgery_are_those_of_the_post_scan(start, surgery, later):
    events = [(start, "steroids", "8"), (surgery, "surgery"), (later, "steroids", "4")]
    assert codes(a_patient({"pre": 30, "post": 10, later: 2}, events)) == "NE baseline PR?"


def test_a_complete_response_allows_only_replacement_steroids():
    assert every_100_days(10, 0, events=doses(4, 1)) == "baseline CR?"
    assert every_100_days(10, 0, events=doses(4, 1.1)) == "baseline PR?"


def test_a_visit_on_raised_steroids_is_decided_by_what_follows():
    assert every_100_days(10, 10, 10, events=doses(2, 8, 8)) == "baseline SD? SD?"
    assert every_100_days(10, 10, 10, events=doses(2, 8, 2)) == "baseline SD SD"
    assert every_100_days(10, 10, 10, events=[*doses(2, 8), ("day-200", "clinical", "worse")]) == "baseline PD PD"


def test_decline_from_another_cause_blocks_a_response_but_is_no_progression():
    assert every_100_days(10, 2, events=[("day-100", "clinical", "worse-unrelated")]) == "baseline SD"


def test_a_missing_volume_is_not_a_complete_response():
    assert every_100_days(10, None, 10) == "baseline NE SD"


def test_a_rater_who_missed_the_baseline_starts_from_their_own_first_visit():
    responses = assess(a_patient({"day-0": {"A": 10}, "day-50": {"A": 10, "B": 20}}))
    assert [(each.rater, each.category) for each in responses] == [("A", "baseline"), ("A", "SD"), ("B", "baseline")]
    assert "none at day-0" in responses[2].reasons[0]


def test_reasons_give_the_numbers():
    reasons = " ".join(assess(a_patient({"day-0": 10, "day-50": 5, "day-99": 8}))[2].reasons)
    assert "8.00 mL, 60.0% above the nadir of 5.00 mL at day-50" in reasons


def test_thresholds_are_data(tmp_path):
    path = tmp_path / "criteria.json"
    path.write_text('{"volume_progression_percent": 25}')
    assert codes(a_patient({"day-0": 10, "day-50": 12.5}), read_criteria(path)) == "baseline PD"
    path.write_text('{"progression": 25}')
    with pytest.raises(InputError, match=r"'progression' in .* is not a threshold"):
        read_criteria(path)


@given(st.lists(st.sampled_from([0, 0.1, 0.6, 2, 3, 10, 15, None]), min_size=2, max_size=7))
def test_without_events_a_later_visit_never_changes_an_earlier_category(volumes):
    earlier, later = (every_100_days(*each).replace("?", "") for each in (volumes[:-1], volumes))
    assert later.startswith(earlier)


@pytest.mark.parametrize(
    ("residual_ml", "non_enhancing_ml", "expected"),
    [(0, 5, "1"), (0, 5.01, "2A"), (0.001, 0, "2B"), (1, 0, "2B"), (1.01, 0, "3A"), (5, 0, "3A"), (5.01, 0, "3B")],
)
def test_each_resection_class_from_both_sides(residual_ml, non_enhancing_ml, expected):
    assert resect_class(residual_ml, non_enhancing_ml).split()[0] == expected


def test_extent_of_resection_compares_the_volumes_before_and_after():
    (resection,) = resections(a_patient({"pre": 40, "post": 2}))
    assert (resection.extent_percent, resection.resect_class) == (95, "3A (subtotal)")
    assert resections(a_patient({"pre": 40, "post": 39}, [("post", "biopsy")]))[0].resect_class == "4 (biopsy)"
    assert not resections(a_patient({"pre": 40, "month-3": 2}))


def test_a_scan_from_months_before_the_operation_gives_no_extent_of_resection():
    for day, extent_percent in ((62, 80), (63, None)):
        (resection,) = resections(a_patient({"day-0": 5, f"day-{day + 1}": 1}, [(f"day-{day}", "surgery")]))
        assert (resection.extent_percent, resection.resect_class) == (extent_percent, "2B (near total)")


def test_growth_rate_and_doubling_time_leave_out_surgery_and_zeros():
    rates = growth_rates(a_patient({"pre": 40, "post": 2, "day-60": 8, "day-90": 4, "day-100": 0}))
    assert [rate.ml_per_day for rate in rates] == pytest.approx([0.1, -4 / 30, -0.4])
    assert [rate.doubling_days for rate in rates] == [pytest.approx(30), pytest.approx(-30), None]


def test_raters_who_differ_are_not_summed_up_as_one_category():
    patient = a_patient({"day-0": {"A": 10, "B": 10}, "day-50": {"A": 30, "B": 9}})
    responses = assess(patient)
    assert conclude(patient, responses).headline == "The raters differ at day-50"
    assert [doubt.reason.split(":")[0] for doubt in doubts(patient, responses)] == [
        "Enhancing volumes are far apart",
        "The raters differ on progression",
    ]
