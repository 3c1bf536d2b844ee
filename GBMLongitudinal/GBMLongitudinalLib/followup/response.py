"""A RANO 2.0 category for every visit and rater, with its reasons."""

from collections.abc import Iterator
from dataclasses import dataclass

from GBMLongitudinalLib.followup.course import courses, rater_scans, visit_contexts
from GBMLongitudinalLib.followup.criteria import BASES, RANO_2, Criteria
from GBMLongitudinalLib.followup.rano import Verdict, assess_course
from GBMLongitudinalLib.followup.study import Patient

CATEGORIES = {
    "baseline": "Baseline",
    "CR": "Complete response",
    "PR": "Partial response",
    "SD": "Stable disease",
    "PD": "Progressive disease",
    "NE": "Not evaluable",
}


@dataclass(frozen=True)
class Response:
    """A row of response.csv."""

    timepoint: str
    rater: str
    category: str
    status: str
    """`preliminary` while a later scan or a review could change the category, or else `confirmed`."""
    reasons: tuple[str, ...]


def assess(patient: Patient, criteria: Criteria = RANO_2) -> list[Response]:
    """A response for each measurement, in order of visit and then rater."""
    contexts = visit_contexts(patient)
    positions = {visit.label: index for index, visit in enumerate(patient.visits)}
    verdicts: dict[tuple[int, str], Verdict] = {}
    assessed: set[int] = set()
    for course, reason in courses(patient, contexts, criteria):
        assessed.update(course)
        for rater in patient.raters:
            scans = rater_scans(patient, rater, course, contexts, criteria)
            if not scans:
                continue
            missed = f"this rater's first measurement, having none at {patient.visits[course.start].label}"
            why = reason if scans[0].index == course.start else missed
            for scan, verdict in zip(scans, assess_course(scans, why, positions, criteria), strict=True):
                verdicts[scan.index, rater] = verdict
    return list(_responses(patient, verdicts, assessed, criteria))


def _responses(
    patient: Patient, verdicts: dict[tuple[int, str], Verdict], assessed: set[int], criteria: Criteria
) -> Iterator[Response]:
    for index, visit in enumerate(patient.visits):
        if index in assessed:
            excuse = f"The enhancing tumor's {BASES[criteria.basis]} was not measured."
        elif index < patient.timeline.preoperative:
            excuse = "The scan is before surgery, and response is assessed from the baseline on."
        else:
            excuse = "The scan is before the baseline, and response is assessed from the baseline on."
        for rater in patient.raters:
            if rater in visit.measurements:
                verdict = verdicts.get((index, rater)) or Verdict("NE", True, [excuse])
                status = "confirmed" if verdict.confirmed else "preliminary"
                yield Response(visit.label, rater, verdict.category, status, tuple(verdict.reasons))
