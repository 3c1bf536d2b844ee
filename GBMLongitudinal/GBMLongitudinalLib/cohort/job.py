"""One patient's work, which is the same on a local process and on a cluster's worker."""

from dataclasses import dataclass, replace
from pathlib import Path

from GBMCommonLib.errors import InputError, explained
from GBMCommonLib.imaging.files import read_scan
from GBMCommonLib.progress import Progress
from GBMLongitudinalLib.cohort.checkpoints import Checkpoints
from GBMLongitudinalLib.cohort.fingerprints import code_digest, patient_digest, visit_digest
from GBMLongitudinalLib.followup.alignment import preview
from GBMLongitudinalLib.followup.criteria import Criteria
from GBMLongitudinalLib.followup.event_table import EventTable
from GBMLongitudinalLib.followup.folder import VisitFiles, find_patient
from GBMLongitudinalLib.followup.loading import LoadedVisit, Settings, load_patient, load_visit
from GBMLongitudinalLib.followup.study import Patient, Study
from GBMLongitudinalLib.report.layout import OUTLINE_FILE, written_files
from GBMLongitudinalLib.report.outline_files import dicom_targets
from GBMLongitudinalLib.report.writing import write_report


@dataclass(frozen=True)
class Job:
    folder: Path
    report_folder: Path
    settings: Settings
    criteria: Criteria
    events: EventTable | None
    code: str
    """The `code_digest` of whoever handed out the job."""
    identified: bool = False
    """Whether DICOM results name the patient."""


@dataclass(frozen=True)
class Outcome:
    """Either the patient or why there is none."""

    name: str
    patient: Patient | None = None
    failure: str = ""
    visits_reused: int = 0


def run_job(job: Job) -> Outcome:
    """Measure the patient and write its report. Nothing that is wrong with it is raised."""
    try:
        return _run(job)
    except InputError as error:
        cause = str(error)
    except OSError as error:
        cause = explained(error)
    except MemoryError:
        cause = "There was not enough memory; run again with fewer --jobs."
    except Exception as error:  # A fault of ours in one patient must not cost the others their night's run.
        cause = f"GBMVolumetry failed ({type(error).__name__}: {error}); please report this."
    return Outcome(job.folder.name, failure=cause)


def _run(job: Job) -> Outcome:
    if job.code != code_digest():
        raise InputError("A worker has another version of GBMVolumetry; install the same one on every machine.")
    files, checkpoints = find_patient(job.folder, job.events), Checkpoints(job.report_folder)
    digests = {visit.folder: visit_digest(visit, job.settings) for visit in files.visits}
    whole = patient_digest(files, digests.values(), job.criteria, job.identified)
    if patient := checkpoints.finished(whole):
        return Outcome(files.name, patient, visits_reused=len(files.visits))
    dicom, reused = dicom_targets(files, job.settings, job.identified), []

    def load_or_reuse(visit: VisitFiles, settings: Settings, progress: Progress) -> LoadedVisit:
        if (loaded := checkpoints.visit(digests[visit.folder])) is None:
            loaded = load_visit(visit, settings, progress)
            checkpoints.keep_visit(digests[visit.folder], loaded)
            return loaded
        reused.append(visit)
        scan = preview(read_scan(visit.scans["t1c"])) if "t1c" in visit.scans else None
        return replace(loaded, images=replace(loaded.images, scan=scan))

    patient, images = load_patient(files, job.settings, loader=load_or_reuse)
    write_report(job.report_folder, Study((patient,)), images, job.criteria, inputs=files.inputs, dicom=dicom)
    patient = _without_footprints(patient)
    # Correcting an outline in the results does not undo the report.
    written = [name for name in written_files(job.report_folder) if not name.endswith(OUTLINE_FILE)]
    checkpoints.finish(whole, patient, written, set(digests.values()))
    return Outcome(files.name, patient, visits_reused=len(reused))


def _without_footprints(patient: Patient) -> Patient:
    """Once lesions have been followed, their footprints are nearly all of a patient's size and of no further use."""
    visits = []
    for visit in patient.visits:
        measurements = {
            rater: replace(each, lesions=tuple(replace(lesion, footprint=()) for lesion in each.lesions))
            for rater, each in visit.measurements.items()
        }
        visits.append(replace(visit, measurements=measurements))
    return replace(patient, visits=tuple(visits))
