"""Where a patient stands at the latest visit, in a few sentences."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from GBMLongitudinalLib.followup.response import CATEGORIES, Response
from GBMLongitudinalLib.followup.study import Patient
from GBMLongitudinalLib.followup.trends import absolute_curve, measured


@dataclass(frozen=True)
class Conclusion:
    category: str | None
    """None if the raters differ."""
    headline: str
    trend: str
    agreement: str
    responses: tuple[Response, ...]
    """Each rater's, at the latest visit that anyone measured."""


def conclude(patient: Patient, responses: Sequence[Response]) -> Conclusion:
    """`responses` are the patient's, from `assess`."""
    if not responses:
        return Conclusion("NE", "Nothing has been measured yet", "", "", ())
    label = responses[-1].timepoint
    latest = tuple(response for response in responses if response.timepoint == label)
    raters_by_category = defaultdict(list)
    for response in [each for each in latest if each.category != "NE"] or latest:
        raters_by_category[response.category].append(response.rater)
    trend = _trend(patient, label, [response.rater for response in latest])
    if len(raters_by_category) > 1:
        calls = (f"{CATEGORIES[each].lower()} by {', '.join(raters)}" for each, raters in raters_by_category.items())
        return Conclusion(None, f"The raters differ at {label}", trend, f"It is {'; '.join(calls)}.", latest)
    ((category, raters),) = raters_by_category.items()
    preliminary = ", preliminary" if any(response.status == "preliminary" for response in latest) else ""
    everyone = "Both raters" if len(raters) == 2 else f"All {len(raters)} raters"
    agreement = f"{everyone} agree on the category." if raters[1:] else f"Rated by {raters[0]} alone."
    headline = f"{CATEGORIES[category]} at {label}{preliminary}"
    return Conclusion(category, headline, trend, agreement, latest)


def _trend(patient: Patient, label: str, raters: Sequence[str]) -> str:
    now_ml, changes_ml, since = [], [], set()
    for rater in raters:
        curve = measured(absolute_curve(patient, rater, "cet"))
        if curve and patient.visits[curve[-1][0]].label == label:
            now_ml.append(curve[-1][1])
            for index, before_ml in curve[-2:-1]:
                changes_ml.append(curve[-1][1] - before_ml)
                since.add(patient.visits[index].label)
    if not now_ml:
        return "The enhancing tumor was not measured."
    low, high = (f"{volume_ml:.{1 if max(now_ml) >= 1 else 2}f}" for volume_ml in (min(now_ml), max(now_ml)))
    size = f"The enhancing tumor measures {low if low == high else f'{low} to {high}'} mL"
    if not changes_ml:
        return f"{size}."
    if min(changes_ml) < 0 < max(changes_ml):
        return f"{size}; the raters disagree on whether it grew or shrank."
    verb = "has grown" if max(changes_ml) > 0 else "has shrunk" if min(changes_ml) < 0 else "is unchanged"
    return f"{size} and {verb} since {since.pop() if len(since) == 1 else 'it was last measured'}."
