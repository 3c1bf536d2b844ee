"""The visits that a person should look at before trusting their numbers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from GBMLongitudinalLib.followup.course import is_reviewed
from GBMLongitudinalLib.followup.criteria import RANO_2
from GBMLongitudinalLib.followup.response import Response
from GBMLongitudinalLib.followup.study import Patient, Visit, in_name_order

_FAR_APART_RATIO = 3
_FAR_APART_ML = 5


@dataclass(frozen=True)
class Doubt:
    timepoint: str
    reason: str


def doubts(patient: Patient, responses: Sequence[Response]) -> list[Doubt]:
    """In order of time."""
    by_visit = defaultdict(list)
    for response in responses:
        by_visit[response.timepoint].append(response)
    found, outlined = [], set[str]()
    for visit in patient.visits:
        reasons = [
            *visit.notes,
            *_about_outlines(patient, visit, outlined),
            *_about_raters(visit, by_visit[visit.label]),
        ]
        found += [Doubt(visit.label, reason) for reason in reasons]
        outlined |= {rater for rater, measurement in visit.measurements.items() if measurement.field_lps_mm}
    return found


def _about_outlines(patient: Patient, visit: Visit, outlined_before: set[str]) -> Iterator[str]:
    by_rater = {rater: visit.measurements[rater] for rater in in_name_order(visit.measurements)}
    empty = [rater for rater, each in by_rater.items() if each.automatic and each.cet_ml == 0]
    if empty := [rater for rater in empty if not is_reviewed(patient.events, visit, rater)]:
        yield f"The automatic outline of {', '.join(empty)} has no enhancing tumor."
    if new := [rater for rater, each in by_rater.items() if each.new_lesions]:
        yield f"There is a new lesion according to {', '.join(new)}."
    outlined = {rater: each for rater, each in by_rater.items() if each.lesions and rater in outlined_before}
    if unaligned := [rater for rater, each in outlined.items() if each.new_lesions is None]:
        yield f"New lesions were not looked for in the labels of {', '.join(unaligned)}: no scans align the visits."


def _about_raters(visit: Visit, responses: Sequence[Response]) -> Iterator[str]:
    volumes = sorted((each.cet_ml, rater) for rater, each in visit.measurements.items() if each.cet_ml is not None)
    if volumes:
        (low_ml, lowest), (high_ml, highest) = volumes[0], volumes[-1]
        if high_ml - low_ml >= _FAR_APART_ML and high_ml >= _FAR_APART_RATIO * max(low_ml, RANO_2.measurable_ml):
            yield f"Enhancing volumes are far apart: {low_ml:.1f} mL by {lowest}, {high_ml:.1f} mL by {highest}."
    assessed = [response for response in responses if response.category not in ("baseline", "NE")]
    if len({response.category == "PD" for response in assessed}) > 1:
        calls = ", ".join(f"{response.category} by {response.rater}" for response in assessed)
        yield f"The raters differ on progression: {calls}."
