"""Scans that have yet to be sorted into visits, and what the user has decided about them. It never imports Slicer."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.sequences import SEQUENCES
from GBMCommonLib.progress import Progress, silent
from GBMLongitudinalLib.followup.study import check_timepoints
from GBMLongitudinalLib.followup.timepoints import parse_timepoint


@dataclass(frozen=True)
class Candidate:
    title: str
    reason: str
    source: Any
    """A volume node, or a series of a PACS export."""


@dataclass
class ProposedVisit:
    """One study. The user may change `timepoint` and `chosen`."""

    patient: str
    timepoint: str
    candidates: dict[str, Candidate]
    chosen: dict[str, str | None]
    """A candidate's key by sequence, or None for no scan. A sequence that is absent is a question for the user."""

    @property
    def isLeftOut(self) -> bool:
        return self.chosen.get("t1c", "") is None


class Proposal:
    def __init__(self, visits: Iterable[ProposedVisit]) -> None:
        self.visits = list(visits)
        self.patients = list(dict.fromkeys(visit.patient for visit in self.visits))
        self.patient = self.patients[0]
        """Whose visits will be opened. Two patients never are."""
        seen = Counter[tuple[str, str]]()
        for visit in self.visits:
            if visit.timepoint and not visit.isLeftOut:
                key = visit.patient, visit.timepoint
                seen[key] += 1
                visit.timepoint += f"-{seen[key]}" if seen[key] > 1 else ""

    @property
    def shown(self) -> list[ProposedVisit]:
        return [visit for visit in self.visits if visit.patient == self.patient]

    def settled(self) -> dict[str, dict[str, Any]]:
        """The sources by time point and sequence, or an `InputError` about the first thing that is still open."""
        visits = [(row, visit) for row, visit in enumerate(self.shown, 1) if not visit.isLeftOut]
        if not visits:
            raise InputError(f"No study of {self.patient} has a T1c; choose the contrast T1 of each visit.")
        used: list[Candidate] = []
        for row, visit in visits:
            name = visit.timepoint.strip() or f"study {row}"
            if questions := [title for sequence, title in SEQUENCES.items() if sequence not in visit.chosen]:
                raise InputError(f"The {questions[0]} of {name} is ambiguous; choose its scan, or none.")
            if not visit.timepoint.strip():
                raise InputError(f"Study {row} has no date; give it a time point such as 2024-03-05 or week-12.")
            for candidate in (visit.candidates[key] for key in visit.chosen.values() if key):
                if any(candidate is other for other in used):
                    raise InputError(f"{candidate.title} is chosen twice; choose another scan for {name}, or none.")
                used.append(candidate)
        check_timepoints(self.patient, [parse_timepoint(visit.timepoint) for _row, visit in visits], ())
        return {
            visit.timepoint: {sequence: visit.candidates[key].source for sequence, key in visit.chosen.items() if key}
            for _row, visit in visits
        }


def propose_export(folder: Path, progress: Progress = silent) -> Proposal:
    """The studies of a PACS export, sorted as `gbm-longitudinal import` sorts them."""
    from GBMCommonLib.imaging.dicom.proposal import propose
    from GBMCommonLib.imaging.dicom.studies import find_studies

    visits = []
    for study in find_studies(folder, progress):
        proposed = propose(study)
        candidates = {
            key: Candidate(f"{key}: {series.description}", proposed.reasons[key], series)
            for key, series in study.series.items()
        }
        chosen = {each: proposed.chosen.get(each) for each in SEQUENCES if each not in proposed.questions}
        visits.append(ProposedVisit(study.patient, str(study.date or ""), candidates, chosen))
    return Proposal(visits)
