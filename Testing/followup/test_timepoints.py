from datetime import date

import pytest

from followup.builders import a_patient
from GBMCommonLib.errors import InputError
from GBMLongitudinalLib.followup.timepoints import day_comes_first, parse_timepoint


def labels_in_order(*labels, events=()):
    return [visit.label for visit in a_patient(dict.fromkeys(labels, 1), events).visits]


def test_visits_are_ordered_by_time_and_not_by_name():
    ordered = ["pre", "post", "week-000-1", "week-000-2", "day-9", "month-1", "week-10", "day-100", "month-12"]
    assert labels_in_order(*sorted(ordered)) == ordered


def test_dates_and_numbered_visits_are_ordered_too():
    assert labels_in_order("1 Feb 2024", "2023-12-30-2", "30.12.2023") == ["30.12.2023", "2023-12-30-2", "1 Feb 2024"]
    assert labels_in_order("time10", "time2") == ["time2", "time10"]


@pytest.mark.parametrize(
    "text",
    [
        *("2024-03-15", "2024/3/15", "20240315", "15.03.2024", "15.3.24", "15/03/2024", "3/15/2024", "15-Mar-24"),
        "2024–03–15",
        *("15 March 2024", "March 15th, 2024", "Fri, 15 Mar 2024", "2024-03-15T08:30:00Z", " 2024-03-15 00:00:00 "),
    ],
)
def test_every_usual_spelling_of_a_date_is_the_same_day(text):
    assert parse_timepoint(text).number == date(2024, 3, 15).toordinal()


@pytest.mark.parametrize(
    ("text", "cause"),
    [("03/04/2024", "ambiguous"), ("24-03-15", "year"), ("2024-02-30", "calendar"), ("follow-up", "not a time point")],
)
def test_a_doubtful_time_point_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_timepoint(text)


def test_other_dates_of_a_table_settle_an_ambiguous_one_unless_they_contradict_each_other():
    assert day_comes_first(["03/04/2024", "25/04/2024"]) is True
    assert day_comes_first(["03/04/2024", "04/25/2024"]) is False
    assert day_comes_first(["25/04/2024", "04/25/2024"]) is None
    assert parse_timepoint("03/04/2024", day_first=False).number == date(2024, 3, 4).toordinal()


def test_visits_that_have_no_one_order_are_refused():
    with pytest.raises(InputError, match="cannot be put in order"):
        labels_in_order("week-3", "2024-03-15")
    with pytest.raises(InputError, match="cannot be put in order"):
        labels_in_order("week-3", events=[("2024-03-15", "surgery")])
    with pytest.raises(InputError, match="two visits at one time"):
        labels_in_order("week-1", "day-7")


def groups(*labels, events=()):
    timeline = a_patient(dict.fromkeys(labels, 1), events).timeline
    return [timeline.group(index)[1] for index in range(len(labels))]


def test_visits_are_grouped_by_the_nearest_of_the_papers_time_points():
    found = groups("pre", "day-2", "week-3", "week-8", "week-10", "week-21", "month-17")
    assert found == ["pre", "post", "month 1", "month 1", "month 3", "month 6", "month 18"]


def test_dates_are_grouped_by_the_time_since_surgery():
    found = groups("2023-12-01", "2024-01-12", "2024-04-15", events=[("2024-01-10", "surgery")])
    assert found == ["pre", "post", "month 3"]


def test_the_time_from_post_to_a_date_is_unknown_without_the_date_of_surgery():
    for events, days in (([], None), ([("2024-01-10", "surgery")], 31)):
        patient = a_patient({"pre": 1, "post": 1, "2024-02-10": 1}, events)
        assert patient.timeline.days_between(*(visit.timepoint for visit in patient.visits[1:])) == days
        assert list(patient.timeline.surgeries) == [1]


def test_surgery_in_a_week_with_two_scans_falls_between_them():
    assert groups("week-000-1", "week-000-2", events=[("week-000", "surgery")]) == ["pre", "post"]


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("2024年3月5日", "2024-03-05"),
        ("ses-20240305", "2024-03-05"),
        ("ses-preop", "pre"),
        ("ses-02", "visit-2"),
        ("post surgery", "post"),
    ],
)
def test_bids_sessions_and_east_asian_dates_are_time_points(text, same):
    assert parse_timepoint(text).key == parse_timepoint(same).key
