"""Reading a folder, scans or a table, for the worker process and the console. This file never imports Slicer."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.dicom.export import origin_on
from GBMCommonLib.imaging.dicom.origin import Origin
from GBMCommonLib.imaging.files import read_scan
from GBMCommonLib.imaging.scan import checked_scan
from GBMCommonLib.imaging.sequences import SEQUENCES
from GBMCommonLib.imaging.volume import Volume
from GBMCommonLib.progress import Progress, portion, silent
from GBMLongitudinalLib.followup.alignment import preview, with_visits_aligned
from GBMLongitudinalLib.followup.event_table import read_event_table, with_events
from GBMLongitudinalLib.followup.folder import VisitFiles, events_file, find_patient, patient_files
from GBMLongitudinalLib.followup.loading import (
    LoadedVisit,
    Settings,
    VisitImages,
    load_patient,
    load_visit,
    will_segment,
)
from GBMLongitudinalLib.followup.measuring import measure_visit
from GBMLongitudinalLib.followup.outlines import RaterOutline
from GBMLongitudinalLib.followup.programs import AUTOMATIC_RATER
from GBMLongitudinalLib.followup.sheets import is_workbook
from GBMLongitudinalLib.followup.study import Patient, Study, Visit, check_timepoints
from GBMLongitudinalLib.followup.timepoints import parse_timepoint
from GBMLongitudinalLib.followup.volume_table import read_volume_table
from GBMLongitudinalLib.module.segmenting import Automatic, SegmentRequest, compact, modules_for_method, segment

if TYPE_CHECKING:
    from GBMCommonLib.imaging.dicom.catalog import Series


@dataclass(frozen=True, eq=False)
class VisitContents:
    scans: Mapping[str, Volume]
    outlines: Mapping[str, RaterOutline]
    automatic: Automatic | None = None
    origin: Origin | None = None
    """Of a T1c that we read from DICOM, or that was imported from it."""


@dataclass(frozen=True, eq=False)
class Contents:
    """What has been read and measured, ready to be put in the scene. Only a study of one patient has `visits`."""

    study: Study
    visits: Mapping[str, VisitContents] = field(default_factory=dict)
    inputs: Sequence[Path] = ()
    labels: str | None = None
    """The convention by which plain label files were read."""


def warm_up(progress: Progress = silent) -> None:
    """Starts the worker and has it import this file, while the user is still choosing a patient."""


def modules_for_tables(*paths: Path | None) -> list[str]:
    """The first-use packages without which these tables cannot be read."""
    return ["openpyxl"] if any(path and is_workbook(path) for path in paths) else []


def modules_for_folder(folder: Path, settings: Settings, events: Path | None = None) -> list[str]:
    if spreadsheets := modules_for_tables(events, events_file(folder) if folder.is_dir() else None):
        # Until the events can be read, neither can the rest of the folder.
        return spreadsheets + modules_for_method(settings.method)
    visits = find_patient(folder, read_event_table(events) if events else None).visits
    return modules_for_method(settings.method) if any(will_segment(visit, settings) for visit in visits) else []


def read_folder(folder: Path, settings: Settings, events: Path | None = None, progress: Progress = silent) -> Contents:
    files = patient_files(folder, events)
    settings.check_raters(files.visits)
    kept: dict[str, VisitContents] = {}

    def load(visit: VisitFiles, settings: Settings, progress: Progress) -> LoadedVisit:
        loaded = load_visit(visit, replace(settings, method=None), progress)
        scans = {sequence: read_scan(path) for sequence, path in visit.scans.items()}
        request = None
        if settings.method and will_segment(visit, settings):
            sources = {sequence: str(path) for sequence, path in visit.scans.items()}
            request = SegmentRequest(scans, settings.method, sources, models=settings.models)
        origin = origin_on(scans["t1c"].grid, visit.scans["t1c"]) if "t1c" in scans else None
        loaded, kept[visit.timepoint.label] = _completed(loaded, scans, origin, request, progress)
        return loaded

    patient, _images = load_patient(files, settings, progress, load)
    labels = settings.labels if any(visit.raters for visit in files.visits) else None
    return Contents(Study((patient,)), kept, files.inputs, labels)


def read_scans(
    name: str,
    visits: Mapping[str, Mapping[str, "Volume | Series"]],
    method: str | None,
    progress: Progress = silent,
) -> Contents:
    """A patient from scans or DICOM series, by time point and sequence."""
    timepoints = {label: parse_timepoint(label) for label in visits}
    check_timepoints(name, timepoints.values(), ())
    kept, measured, previews, models = {}, [], {}, dict[str, str]()
    for number, (label, given) in enumerate(visits.items()):
        timepoint = timepoints[label]
        part = portion(progress, 0.9 * number / len(visits), 0.9 * (number + 1) / len(visits))
        part(0, f"Reading {label}")
        scans = {
            sequence: checked_scan(_volume(scan), f"The {SEQUENCES[sequence]} of {label}")
            for sequence, scan in given.items()
        }
        previews[timepoint.label] = preview(scans["t1c"])
        bare = LoadedVisit(Visit(timepoint), VisitImages(None, {}))
        request = SegmentRequest(scans, method, dict.fromkeys(scans, label)) if method else None
        loaded, kept[timepoint.label] = _completed(bare, scans, _origin(given["t1c"]), request, part)
        measured.append(loaded.visit)
        models |= loaded.models
    patient = Patient(name, tuple(measured), models=models)
    return Contents(Study((with_visits_aligned(patient, previews, portion(progress, 0.9, 1)),)), kept)


def read_table(path: Path, events: Path | None = None, progress: Progress = silent) -> Contents:
    progress(0.1, "Reading the table")
    study = read_volume_table(path)
    if events:
        return Contents(with_events(study, read_event_table(events)), inputs=[path, events])
    return Contents(study, inputs=[path])


def demo(progress: Progress = silent) -> Contents:
    from GBMLongitudinalLib.demo import write_demo_patient

    with tempfile.TemporaryDirectory() as scratch:
        folder = write_demo_patient(Path(scratch), portion(progress, 0, 0.5))
        return replace(read_folder(folder, Settings(method=None), None, portion(progress, 0.5, 1)), inputs=())


def _volume(scan: "Volume | Series") -> Volume:
    return scan if isinstance(scan, Volume) else Volume(scan.stack.read(), scan.stack.grid)


def _origin(scan: "Volume | Series") -> Origin | None:
    if isinstance(scan, Volume):
        return None
    from GBMCommonLib.imaging.dicom.series_origin import origin_of

    origin = origin_of(scan.stack, identified=False)
    return origin if origin.names_its_images else None


def _completed(
    loaded: LoadedVisit,
    scans: Mapping[str, Volume],
    origin: Origin | None,
    request: SegmentRequest | None,
    progress: Progress,
) -> tuple[LoadedVisit, VisitContents]:
    """The visit with its automatic rater, and what the scene needs of it."""
    visit, outlines, automatic = loaded.visit, dict(loaded.images.outlines), None
    if request:
        try:
            automatic = segment(request, lambda at, step: progress(at, f"{visit.label}: {step}"))
        except InputError as error:
            # In Slicer the cause can be looked at and put right, so the other visits need not wait for this one.
            automatic = Automatic((f"Not segmented: {error}",))
        outlines |= {AUTOMATIC_RATER: automatic.outline} if automatic.outline else {}
        visit = measure_visit(visit.timepoint, outlines, (*visit.notes, *automatic.notes))
        loaded = LoadedVisit(visit, VisitImages(loaded.images.scan, outlines), automatic.models)
    compacted = {sequence: compact(scan) for sequence, scan in scans.items()}
    return loaded, VisitContents(compacted, outlines, automatic, origin)
