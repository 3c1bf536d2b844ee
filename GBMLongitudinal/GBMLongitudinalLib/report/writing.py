"""Writing a report, whole or not at all. A table's report has no images, and does not import what draws them."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from GBMCommonLib.outputs import staged_folder
from GBMLongitudinalLib.followup.criteria import RANO_2, Criteria
from GBMLongitudinalLib.followup.study import Study
from GBMLongitudinalLib.report.findings import Findings
from GBMLongitudinalLib.report.layout import written_files
from GBMLongitudinalLib.report.page import CohortRun, write_patient_page, write_study_page
from GBMLongitudinalLib.report.tables import write_tables

if TYPE_CHECKING:
    from GBMLongitudinalLib.followup.loading import VisitImages
    from GBMLongitudinalLib.report.outline_files import DicomTarget


def write_report(
    folder: Path,
    study: Study,
    images: Mapping[str, "VisitImages"] | None = None,
    criteria: Criteria = RANO_2,
    *,
    inputs: Iterable[Path] = (),
    run: CohortRun | None = None,
    dicom: Mapping[str, "DicomTarget"] | None = None,
) -> Findings:
    """Write the page, the tables and our own outlines in place of an earlier report's, and over none of `inputs`.

    `images` and `dicom` are those of a study of one patient, by time point label. `run` makes it a cohort's page.
    """
    findings = Findings.of(study, criteria)
    with staged_folder(folder, inputs=inputs, replaces=written_files(folder)) as scratch:
        if images:
            from GBMLongitudinalLib.report.outline_files import write_outlines

            write_outlines(scratch, folder, images, dicom or {})
        write_tables(scratch, findings)
        if run is None and len(study.patients) == 1:
            write_patient_page(scratch / "report.html", findings, images or {})
        else:
            write_study_page(scratch / "report.html", findings, run or CohortRun())
    return findings
