"""What the RANO rules need to know of one rater's scans between two operations."""

from collections.abc import Iterable
from dataclasses import dataclass

from GBMLongitudinalLib.followup.cells import name_key
from GBMLongitudinalLib.followup.criteria import MEASURABLE_MM, Criteria
from GBMLongitudinalLib.followup.events import Event
from GBMLongitudinalLib.followup.study import Measurement, Patient, Visit

_NOT_MEASURED = Measurement(None, None)
_FIRST_LINE_DAYS = 183
"""Radiotherapy that ends later than this after the first scan treats a recurrence, and leaves the baseline alone."""


@dataclass(frozen=True)
class Context:
    """The events that bear on one visit, whoever rates it."""

    day: float | None
    steroids_mg: float
    """The last dose on record; none on record counts as none taken."""
    days_after_radiotherapy: float | None
    """None if no radiotherapy has ended, or if the interval is unknown."""
    irradiated: bool
    events: tuple[Event, ...]
    """Since the previous visit."""


@dataclass(frozen=True)
class Scan:
    """One rater's visit, as the rules see it."""

    index: int
    label: str
    burden: float
    """Volume in mL, or the sum of products in mm²."""
    measurable: bool
    measurement: Measurement
    context: Context
    events: tuple[Event, ...]
    """Since this rater's previous scan."""
    clinical: str
    """The last status recorded after the baseline, or nothing. An earlier decline is what the baseline starts from."""
    unreviewed: bool
    """Whether it is a program's outline that nobody has checked."""

    @property
    def may_have_failed(self) -> bool:
        """A program that fails often returns nothing, which looks like a cure."""
        return self.unreviewed and not self.burden

    def has(self, kind: str) -> bool:
        return any(event.kind == kind for event in self.events)

    def days_since(self, earlier: "Scan") -> float | None:
        start, end = earlier.context.day, self.context.day
        return None if start is None or end is None else end - start


def visit_contexts(patient: Patient) -> list[Context]:
    timeline = patient.timeline
    events: list[list[Event]] = [[] for _ in range(len(patient.visits) + 1)]
    for event in patient.events:
        events[timeline.visit_at(event)].append(event)
    contexts, steroids_mg, radiotherapy = [], 0.0, None
    for index, visit in enumerate(patient.visits):
        for event in events[index]:
            if event.kind == "steroids":
                steroids_mg = float(event.value)
            elif event.kind == "radiotherapy-end":
                radiotherapy = event
        days = timeline.days_between(radiotherapy.timepoint, visit.timepoint) if radiotherapy else None
        day = timeline.day(visit.timepoint)
        contexts.append(Context(day, steroids_mg, days, bool(radiotherapy), tuple(events[index])))
    return contexts


def courses(patient: Patient, contexts: list[Context], criteria: Criteria) -> list[tuple[range, str]]:
    """The runs of visits that are assessed together, each from its baseline, with the reason for that baseline."""
    found = []
    for episode in patient.timeline.episodes():
        chosen = [index for index in episode if any(event.kind == "baseline" for event in contexts[index].events)]
        start, reason = _default_baseline(patient, episode, contexts, criteria)
        # A baseline chosen for a later treatment leaves the course before it in place.
        baselines = {start: reason} if not chosen or chosen[0] > start + 1 else {}
        baselines |= dict.fromkeys(chosen, "chosen in the events")
        for (start, reason), stop in zip(baselines.items(), [*list(baselines)[1:], episode.stop], strict=True):
            found.append((range(start, stop), reason))
    return found


def _default_baseline(patient: Patient, episode: range, contexts: list[Context], criteria: Criteria) -> tuple[int, str]:
    ends = (event for index in episode for event in contexts[index].events if event.kind == "radiotherapy-end")
    radiotherapy, first = next(ends, None), patient.visits[episode.start].timepoint
    if radiotherapy and (patient.timeline.days_between(first, radiotherapy.timepoint) or 0) <= _FIRST_LINE_DAYS:
        after = {
            index: patient.timeline.days_between(radiotherapy.timepoint, patient.visits[index].timepoint)
            for index in episode
        }
        early = {index: days for index, days in after.items() if days is not None}
        early = {index: days for index, days in early.items() if days <= criteria.baseline_until_days}
        for index, days in early.items():
            if days >= criteria.baseline_from_days:
                return index, f"the scan {days:.0f} days after the end of radiotherapy"
        window = f"{criteria.baseline_from_days:g} to {criteria.baseline_until_days:g} days after radiotherapy"
        if early:
            return max(early), f"no scan lies {window}, so it is the last one before that"
        return episode.start, f"no scan is known to lie {window}, so it is the first one"
    if not patient.events:
        return episode.start, "no events were given, so it is the first time point other than pre"
    if episode.start in patient.timeline.surgeries:
        return episode.start, "the first scan after surgery"
    return episode.start, "the first scan, as no surgery or radiotherapy is on record before it"


def rater_scans(patient: Patient, rater: str, course: range, contexts: list[Context], criteria: Criteria) -> list[Scan]:
    """The visits of a course at which the rater measured what the criteria go by."""
    scans, events, clinical = list[Scan](), list[Event](), ""
    for index in course:
        visit, context = patient.visits[index], contexts[index]
        events += context.events
        measurement = visit.measurements.get(rater, _NOT_MEASURED)
        burden = measurement.cet_ml if criteria.basis == "volume" else measurement.spd_mm2
        if burden is None:
            continue
        measurable = _is_measurable(measurement, burden, criteria)
        unreviewed = measurement.automatic and not is_reviewed(context.events, visit, rater)
        if scans:
            clinical = next((event.value for event in reversed(events) if event.kind == "clinical"), clinical)
        scans.append(
            Scan(index, visit.label, burden, measurable, measurement, context, tuple(events), clinical, unreviewed)
        )
        events = []
    return scans


def is_reviewed(events: Iterable[Event], visit: Visit, rater: str) -> bool:
    """Whether a `reviewed` event at this very visit names the rater, or no rater."""
    reviews = (event for event in events if event.kind == "reviewed" and event.timepoint.key == visit.timepoint.key)
    return any(name_key(review.value) in ("", name_key(rater)) for review in reviews)


def _is_measurable(measurement: Measurement, burden: float, criteria: Criteria) -> bool:
    if criteria.basis == "diameters":
        return burden >= MEASURABLE_MM**2 if measurement.measurable is None else measurement.measurable
    stated = measurement.measurable if measurement.measurable_3d is None else measurement.measurable_3d
    return burden >= criteria.measurable_ml if stated is None else stated
