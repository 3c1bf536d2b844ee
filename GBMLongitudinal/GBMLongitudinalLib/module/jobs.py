"""The long steps on an open case, for the worker process and the console. This file never imports Slicer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from GBMCommonLib.imaging.dicom.export import can_write_dicom, origin_on
from GBMCommonLib.imaging.dicom.origin import Origin
from GBMCommonLib.imaging.scan import checked_scan
from GBMCommonLib.imaging.volume import Volume
from GBMCommonLib.progress import Progress, silent
from GBMLongitudinalLib.followup.alignment import preview, with_visits_aligned
from GBMLongitudinalLib.followup.criteria import Criteria
from GBMLongitudinalLib.followup.loading import VisitImages
from GBMLongitudinalLib.followup.measuring import with_alignments, with_edited_rater
from GBMLongitudinalLib.followup.outlines import RaterOutline
from GBMLongitudinalLib.followup.programs import AUTOMATIC_RATER
from GBMLongitudinalLib.followup.study import Patient, Study


@dataclass(frozen=True, eq=False)
class Revision:
    """What has changed in the scene since it was last measured, by time point label."""

    raters: Mapping[str, Sequence[str]]
    outlines: Mapping[str, Mapping[str, RaterOutline]]
    """Every rater's, at the visits in `raters`."""
    alignments: Mapping[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Provenance:
    """What a visit's DICOM results say of its T1c and its automatic outline."""

    origin: Origin | None
    scan_files: Sequence[Path]
    """Where to look for the origin of a T1c that Slicer loaded."""
    method: str | None
    """None once the outline is the user's."""


@dataclass(frozen=True, eq=False)
class ReportRequest:
    study: Study
    scans: Mapping[str, Volume]
    """The T1c of each visit, by time point label."""
    outlines: Mapping[str, Mapping[str, RaterOutline]]
    provenance: Mapping[str, Provenance]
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
    from GBMLongitudinalLib.report.outline_files import DicomTarget

    progress(0.1, "Writing the report")
    previews = _previews(request.scans)
    images = {label: VisitImages(previews.get(label), own) for label, own in request.outlines.items()}
    dicom = {
        label: DicomTarget.of(origin, provenance.method)
        for label, provenance in request.provenance.items()
        if AUTOMATIC_RATER in request.outlines[label] and (origin := _origin(provenance, request.scans.get(label)))
    }
    writing.write_report(folder, request.study, images or None, request.criteria, inputs=request.inputs, dicom=dicom)
    return folder / "report.html"


def _origin(provenance: Provenance, scan: Volume | None) -> Origin | None:
    if scan is None or not can_write_dicom():
        return None
    return provenance.origin or next(filter(None, (origin_on(scan.grid, path) for path in provenance.scan_files)), None)


def _previews(scans: Mapping[str, Volume]) -> dict[str, Volume]:
    return {label: preview(checked_scan(scan, f"The T1c of {label}")) for label, scan in scans.items()}
