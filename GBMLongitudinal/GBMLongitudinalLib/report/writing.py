"""Writing a report, whole or not at all."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from GBMCommonLib.imaging.rater_file import read_rater_file
from GBMCommonLib.imaging.segmentation_file import write_segmentation
from GBMCommonLib.outputs import is_edited_segmentation, staged_folder
from GBMLongitudinalLib.followup.criteria import RANO_2, Criteria
from GBMLongitudinalLib.followup.loading import VisitImages
from GBMLongitudinalLib.followup.outlines import RaterOutline
from GBMLongitudinalLib.followup.programs import AUTOMATIC_RATER
from GBMLongitudinalLib.followup.study import Study
from GBMLongitudinalLib.report.findings import Findings
from GBMLongitudinalLib.report.page import CohortRun, write_patient_page, write_study_page
from GBMLongitudinalLib.report.tables import write_tables

REPORT_FILES = ("report.html", "volumes.csv", "disagreement.csv", "response.csv", "review.csv")
_OUTLINE = f"outlines/{{}}/labels-{AUTOMATIC_RATER}.seg.nrrd"
"""Named so that one which has been corrected can be put in its visit's folder."""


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
    outlines = _automatic_outlines(images or {})
    earlier = {path.relative_to(folder).as_posix() for path in folder.glob(_OUTLINE.format("*"))}
    edited = {name for name in earlier if is_edited_segmentation(folder / name)}
    # A corrected outline that was copied to its visit has been measured as it is, and needs no writing.
    outlines = {name: each for name, each in outlines.items() if not (name in edited and _holds(folder / name, each))}
    with staged_folder(folder, inputs=inputs, replaces=("lesions.csv", *(earlier - edited))) as scratch:
        for name, outline in outlines.items():
            (scratch / name).parent.mkdir(parents=True, exist_ok=True)
            write_segmentation(outline.labels, scratch / name, tuple(sorted(outline.compartments)))
        write_tables(scratch, findings)
        if run is None and len(study.patients) == 1:
            write_patient_page(scratch / "report.html", findings, images or {})
        else:
            write_study_page(scratch / "report.html", findings, run or CohortRun())
    return findings


def _automatic_outlines(images: Mapping[str, VisitImages]) -> dict[str, RaterOutline]:
    """By their paths in the results."""
    return {
        _OUTLINE.format(re.sub(r'[\\/:*?"<>|]', "-", label)): visit.outlines[AUTOMATIC_RATER]
        for label, visit in images.items()
        if AUTOMATIC_RATER in visit.outlines
    }


def _holds(path: Path, outline: RaterOutline) -> bool:
    saved = RaterOutline.of(read_rater_file(path).labels).block
    return saved.grid.matches(outline.block.grid) and np.array_equal(saved.array, outline.block.array)
