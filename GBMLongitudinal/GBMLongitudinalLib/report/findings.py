"""What the page and the tables both show, worked out once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from GBMLongitudinalLib.followup.criteria import Criteria
from GBMLongitudinalLib.followup.disagreement import PairDisagreement, pair_disagreements
from GBMLongitudinalLib.followup.response import Response, assess
from GBMLongitudinalLib.followup.review import Doubt, doubts
from GBMLongitudinalLib.followup.study import Study


@dataclass(frozen=True)
class Findings:
    study: Study
    criteria: Criteria
    responses: Mapping[str, Sequence[Response]]
    """By patient."""
    doubts: Sequence[tuple[str, Doubt]]
    """Each with its patient."""
    disagreements: Sequence[PairDisagreement]

    @classmethod
    def of(cls, study: Study, criteria: Criteria) -> "Findings":
        responses = {patient.name: assess(patient, criteria) for patient in study.patients}
        to_review = [(each.name, doubt) for each in study.patients for doubt in doubts(each, responses[each.name])]
        return cls(study, criteria, responses, to_review, pair_disagreements(study))
