"""From a patient's folder or a table to its report."""

from pathlib import Path
from typing import TYPE_CHECKING

from GBMCommonLib.errors import InputError
from GBMCommonLib.outputs import check_output_folder
from GBMCommonLib.progress import Progress, portion, silent
from GBMLongitudinalLib.followup.cells import name_key
from GBMLongitudinalLib.followup.criteria import RANO_2, Criteria
from GBMLongitudinalLib.followup.event_table import read_event_table, with_events
from GBMLongitudinalLib.followup.study import Study
from GBMLongitudinalLib.followup.volume_table import read_volume_table
from GBMLongitudinalLib.report.findings import Findings
from GBMLongitudinalLib.report.writing import write_report

if TYPE_CHECKING:
    from GBMLongitudinalLib.followup.loading import Settings


def report_on_folder(
    folder: Path,
    out: Path,
    settings: "Settings",
    criteria: Criteria = RANO_2,
    events_path: Path | None = None,
    progress: Progress = silent,
    *,
    identified: bool = False,
) -> Findings:
    """DICOM results name the patient only if `identified`."""
    from GBMLongitudinalLib.followup.folder import patient_files
    from GBMLongitudinalLib.followup.loading import load_patient
    from GBMLongitudinalLib.report.outline_files import dicom_targets

    check_output_folder(out)
    files = patient_files(folder, events_path)
    settings.check_raters(files.visits)
    dicom = dicom_targets(files, settings, identified)
    patient, images = load_patient(files, settings, portion(progress, 0, 0.85))
    progress(0.85, "Writing the report")
    return write_report(out, Study((patient,)), images, criteria, inputs=files.inputs, dicom=dicom)


def report_on_table(
    table: Path, out: Path, criteria: Criteria = RANO_2, events_path: Path | None = None, patient: str | None = None
) -> Findings:
    """`patient` picks one of the table's patients."""
    study = read_volume_table(table)
    if events_path:
        study = with_events(study, read_event_table(events_path))
    if patient is not None:
        study = Study(tuple(each for each in study.patients if name_key(each.name) == name_key(patient)))
        if not study.patients:
            raise InputError(f"{table} has no patient '{patient}'; spell the name as the table does.")
    measurements = (each for one in study.patients for visit in one.visits for each in visit.measurements.values())
    if criteria.basis == "diameters" and all(each.spd_mm2 is None for each in measurements):
        raise InputError(f"{table} has no diameters; add a column spd_mm2, or assess response by volume.")
    return write_report(out, study, None, criteria, inputs=[table, *filter(None, [events_path])])
