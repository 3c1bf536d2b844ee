"""A folder of patients, from their files to the combined tables and the cohort's page."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import quote

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.files import IMAGE_SUFFIXES
from GBMCommonLib.outputs import check_output_folder
from GBMLongitudinalLib.cohort.fingerprints import code_digest
from GBMLongitudinalLib.cohort.job import Job, Outcome
from GBMLongitudinalLib.cohort.workers import on_cluster, on_processes
from GBMLongitudinalLib.followup.cells import name_order
from GBMLongitudinalLib.followup.criteria import RANO_2, Criteria
from GBMLongitudinalLib.followup.event_table import EventTable, read_event_table
from GBMLongitudinalLib.followup.folder import VisitFiles, events_file, find_patient, is_timepoint, visible_entries
from GBMLongitudinalLib.followup.loading import Settings
from GBMLongitudinalLib.followup.study import Study, with_raters_spelled_alike
from GBMLongitudinalLib.report.page import CohortRun
from GBMLongitudinalLib.report.writing import REPORT_FILES, write_report

_PATIENTS = "patients"
_MOST_DEFAULT_JOBS = 4

Announce = Callable[[int, int, Outcome], None]
"""Takes how many patients are done, how many there are, and the latest."""


def run_cohort(
    folder: Path,
    out: Path,
    settings: Settings,
    criteria: Criteria = RANO_2,
    *,
    events_path: Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    announce: Announce = lambda *_: None,
) -> list[Outcome]:
    """Write every patient's report and the cohort's. A patient who fails is returned as such, and stops nothing."""
    folder, out = folder.absolute(), out.absolute()
    check_output_folder(out)
    patients = patient_folders(folder, out)
    events_path = events_path or events_file(folder)
    events = read_event_table(events_path.absolute()) if events_path else None
    if events:
        events.check_mentions([patient.name for patient in patients])
    if settings.labels_by_rater:
        settings.check_raters(_listed_visits(patients))
    for leftover in [*out.glob(".partial-*"), *out.glob(f"{_PATIENTS}/*/**/.partial-*")]:
        shutil.rmtree(leftover, ignore_errors=True)
    (out / _PATIENTS).mkdir(parents=True, exist_ok=True)

    work = [
        Job(patient, out / _PATIENTS / patient.name, settings, criteria, _own_rows(events, patient), code_digest())
        for patient in patients
    ]
    # Segmenting uses several cores and a gigabyte or two, so by default not every core gets a patient.
    count = jobs or min(max((os.cpu_count() or 1) // 2, 1), _MOST_DEFAULT_JOBS)
    outcomes = []
    with closing(on_cluster(work, scheduler) if scheduler else on_processes(work, count)) as arriving:
        for outcome in arriving:
            outcomes.append(outcome)
            announce(len(outcomes), len(work), outcome)
    outcomes.sort(key=lambda outcome: name_order(outcome.name))
    _write_results(out, outcomes, criteria, [events_path] if events_path else [])
    return outcomes


def patient_folders(folder: Path, out: Path) -> list[Path]:
    """The folders within that hold visits or images, other than results."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder; give the folder that holds a folder for each patient.")
    reports = (out / _PATIENTS).resolve()
    if reports == folder.resolve():
        raise InputError(f"The reports would go into the patients' own folders in {folder}; choose another --out.")
    candidates = [path for path in visible_entries(folder) if path.is_dir() and path.resolve() != reports]
    patients = [path for path in candidates if _is_patient(path)]
    if not patients:
        raise InputError(f"{folder} holds no patient folders; give the folder that holds a folder for each patient.")
    if all(is_timepoint(path.name) and not _has_visits(path) for path in patients):
        raise InputError(f"{folder} holds the visits of one patient; use 'gbm-longitudinal report' for it.")
    return patients


def _has_visits(folder: Path) -> bool:
    return any(entry.is_dir() and is_timepoint(entry.name) for entry in visible_entries(folder))


def _is_patient(folder: Path) -> bool:
    """When in doubt it is one, so that it fails by name and does not go missing."""
    try:
        if _has_visits(folder):
            return True
        if (folder / "report.html").exists() or any(folder.glob(f"{_PATIENTS}/*/.checkpoints")):
            return False
        return any(path.name.lower().endswith((*IMAGE_SUFFIXES, ".dcm", "dicomdir")) for path in folder.rglob("*"))
    except OSError:
        return True


def _listed_visits(patients: list[Path]) -> Iterator[VisitFiles]:
    for patient in patients:
        with suppress(InputError, OSError):  # Its own job names the cause.
            yield from find_patient(patient).visits


def _own_rows(events: EventTable | None, patient: Path) -> EventTable | None:
    return events.only(patient.name) if events else None


def _write_results(out: Path, outcomes: list[Outcome], criteria: Criteria, inputs: list[Path]) -> None:
    failures = {outcome.name: outcome.failure for outcome in outcomes if outcome.patient is None}
    for name in failures:
        # An earlier run's report would pass for that of the files as they now are.
        for stale in (*REPORT_FILES, "lesions.csv"):
            (out / _PATIENTS / name / stale).unlink(missing_ok=True)
    study = with_raters_spelled_alike(Study(tuple(outcome.patient for outcome in outcomes if outcome.patient)))
    links = {each.name: f"{_PATIENTS}/{quote(each.name, safe='')}/report.html" for each in study.patients}
    write_report(out, study, None, criteria, inputs=inputs, run=CohortRun(links, failures))
