"""Writing a report, whole or not at all."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from GBMCommonLib.imaging.segmentation_file import write_segmentation
from GBMCommonLib.outputs import staged_folder
from GBMLongitudinalLib.followup.criteria import RANO_2, Criteria
from GBMLongitudinalLib.followup.loading import VisitImages
from GBMLongitudinalLib.followup.programs import AUTOMATIC_RATER
from GBMLongitudinalLib.followup.study import Study
from GBMLongitudinalLib.report.findings import Findings
from GBMLongitudinalLib.report.page import CohortRun, write_patient_page, write_study_page
from GBMLongitudinalLib.report.tables import write_tables

REPORT_FILES = ("report.html", "volumes.csv", "disagreement.csv", "response.csv", "review.csv")


def write_report(
    folder: Path,
    study: Study,
    images: Mapping[str, VisitImages] | None = None,
    criteria: Criteria = RANO_2,
    *,
    inputs: Iterable[Path] = (),
    run: CohortRun | None = None,
) -> Findings:
    """Write `REPORT_FILES`, lesions.csv and our automatic outlines, none of them over any of `inputs`.

    `images` are those of a study of one patient, by time point label. `run` makes it a cohort's page.
    """
    findings = Findings.of(study, criteria)
    with staged_folder(folder, inputs=inputs, replaces=("lesions.csv",)) as scratch:
        write_tables(scratch, findings)
        if run is None and len(study.patients) == 1:
            write_patient_page(scratch / "report.html", findings, images or {})
            _write_automatic_outlines(scratch / "outlines", images or {})
        else:
            write_study_page(scratch / "report.html", findings, run or CohortRun())
    return findings


def _write_automatic_outlines(folder: Path, images: Mapping[str, VisitImages]) -> None:
    """Named so that one which has been corrected can be put in its visit's folder."""
    for label, visit in images.items():
        if AUTOMATIC_RATER in visit.outlines:
            path = folder / re.sub(r'[\\/:*?"<>|]', "-", label) / f"labels-{AUTOMATIC_RATER}.seg.nrrd"
            path.parent.mkdir(parents=True, exist_ok=True)
            write_segmentation(visit.outlines[AUTOMATIC_RATER].labels, path)
