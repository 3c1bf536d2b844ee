"""A folder of patients, from their files to the combined tables and the cohort's page."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import quote

from GBMCommonLib.errors import InputError
from GBMCommonLib.outputs import check_output_folder, remove_scratch
from GBMLongitudinalLib.cohort.fingerprints import code_digest
from GBMLongitudinalLib.cohort.job import Job, Outcome
from GBMLongitudinalLib.cohort.patients import PATIENTS, patient_folders
from GBMLongitudinalLib.cohort.workers import on_cluster, on_processes
from GBMLongitudinalLib.followup.cells import name_order
from GBMLongitudinalLib.followup.criteria import RANO_2, Criteria
from GBMLongitudinalLib.followup.event_table import read_event_table
from GBMLongitudinalLib.followup.folder import VisitFiles, events_file, find_patient
from GBMLongitudinalLib.followup.loading import Settings
from GBMLongitudinalLib.followup.study import Study, with_raters_spelled_alike
from GBMLongitudinalLib.report.layout import written_files
from GBMLongitudinalLib.report.page import CohortRun
from GBMLongitudinalLib.report.writing import write_report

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
    identified: bool = False,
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
    for place in (out, *out.glob(f"{PATIENTS}/*/**")):
        remove_scratch(place)
    (out / PATIENTS).mkdir(parents=True, exist_ok=True)

    work = [
        Job(
            patient,
            out / PATIENTS / patient.name,
            settings,
            criteria,
            events and events.only(patient.name),
            code_digest(),
            identified,
        )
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


def _listed_visits(patients: list[Path]) -> Iterator[VisitFiles]:
    for patient in patients:
        with suppress(InputError, OSError):  # Its own job names the cause.
            yield from find_patient(patient).visits


def _write_results(out: Path, outcomes: list[Outcome], criteria: Criteria, inputs: list[Path]) -> None:
    failures = {outcome.name: outcome.failure for outcome in outcomes if outcome.patient is None}
    for name in failures:
        # An earlier run's report would pass for that of the files as they now are.
        for stale in written_files(out / PATIENTS / name):
            (out / PATIENTS / name / stale).unlink(missing_ok=True)
    study = with_raters_spelled_alike(Study(tuple(outcome.patient for outcome in outcomes if outcome.patient)))
    links = {each.name: f"{PATIENTS}/{quote(each.name, safe='')}/report.html" for each in study.patients}
    write_report(out, study, None, criteria, inputs=inputs, run=CohortRun(links, failures))
