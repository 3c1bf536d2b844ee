"""The long steps on an open case, for the worker process and the console. This file never imports Slicer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from GBMCommonLib.imaging.scan import checked_scan
from GBMCommonLib.imaging.volume import Volume
from GBMCommonLib.progress import Progress, silent
from GBMLongitudinalLib.followup.alignment import preview, with_visits_aligned
from GBMLongitudinalLib.followup.criteria import Criteria
from GBMLongitudinalLib.followup.loading import (
    VisitImages,
)
from GBMLongitudinalLib.followup.measuring import with_alignments, with_edited_rater
from GBMLongitudinalLib.followup.outlines import RaterOutline
from GBMLongitudinalLib.followup.study import Patient, Study


@dataclass(frozen=True, eq=False)
class Revision:
    """What has changed in the scene since it was last measured, by time point label."""

    raters: Mapping[str, Sequence[str]]
    outlines: Mapping[str, Mapping[str, RaterOutline]]
    """Every rater's, at the visits in `raters`."""
    alignments: Mapping[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class ReportRequest:
    study: Study
    scans: Mapping[str, Volume]
    """The T1c of each visit, by time point label."""
    outlines: Mapping[str, Mapping[str, RaterOutline]]
    criteria: Criteria
    inputs: Sequence[Path]
    """The files that the report must leave alone."""


def align(patient: Patient, scans: Mapping[str, Volume], progress: Progress = silent) -> Patient:
    return with_visits_aligned(patient, _previews(scans), progress)


def revise(patient: Patient, revision: Revision, progress: Progress = silent) -> Patient:
    progress(0.3, "Measuring the change")
    for label, raters in revision.raters.items():
        for rater in raters:
            patient = with_edited_rater(patient, patient.visit(label).timepoint, rater, revision.outlines[label])
    return with_alignments(patient, revision.alignments) if revision.alignments else patient


def holds_report(folder: Path) -> bool:
    """Whether a report would replace files there."""
    return any((folder / name).exists() for name in ("report.html", "volumes.csv", "response.csv"))


def write_report(request: ReportRequest, folder: Path, progress: Progress = silent) -> Path:
    from GBMLongitudinalLib.report import writing

    progress(0.1, "Writing the report")
    previews = _previews(request.scans)
    images = {label: VisitImages(previews.get(label), own) for label, own in request.outlines.items()}
    writing.write_report(folder, request.study, images or None, request.criteria, inputs=request.inputs)
    return folder / "report.html"


def _previews(scans: Mapping[str, Volume]) -> dict[str, Volume]:
    return {label: preview(checked_scan(scan, f"The T1c of {label}")) for label, scan in scans.items()}
