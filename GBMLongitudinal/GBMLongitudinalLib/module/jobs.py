"""The long steps, as the panel's worker process and the console both run them. This file never imports Slicer."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.files import read_scan
from GBMCommonLib.imaging.scan import checked_scan
from GBMCommonLib.imaging.volume import Grid, Volume, bounding_box
from GBMCommonLib.progress import Progress, portion, silent
from GBMLongitudinalLib.compartments.methods import MODELS, SEQUENCES
from GBMLongitudinalLib.followup.alignment import preview, with_visits_aligned
from GBMLongitudinalLib.followup.criteria import Criteria
from GBMLongitudinalLib.followup.event_table import read_event_table, with_events
from GBMLongitudinalLib.followup.folder import VisitFiles, events_file, find_patient
from GBMLongitudinalLib.followup.loading import (
    LoadedVisit,
    Settings,
    VisitImages,
    load_patient,
    load_visit,
    will_segment,
)
from GBMLongitudinalLib.followup.maps import matrix_of
from GBMLongitudinalLib.followup.measuring import measure_visit, with_alignments, with_edited_rater
from GBMLongitudinalLib.followup.outlines import RaterOutline
from GBMLongitudinalLib.followup.programs import AUTOMATIC_RATER
from GBMLongitudinalLib.followup.study import Patient, Study, Visit, check_timepoints
from GBMLongitudinalLib.followup.timepoints import parse_timepoint
from GBMLongitudinalLib.followup.volume_table import read_volume_table

if TYPE_CHECKING:
    from GBMLongitudinalLib.compartments.result import Segmentation


@dataclass(frozen=True, eq=False)
class Automatic:
    """What the scene keeps of an automatic segmentation, or only the note on why there is none."""

    notes: tuple[str, ...]
    outline: RaterOutline | None = None
    brain: Volume | None = None
    """A block of the outline's grid."""
    moved: Mapping[str, Volume] = field(default_factory=dict)
    """The sequences that did not lie on the T1c, with their own voxels, put where they do."""
    models: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class VisitContents:
    scans: Mapping[str, Volume]
    outlines: Mapping[str, RaterOutline]
    automatic: Automatic | None = None


@dataclass(frozen=True, eq=False)
class Contents:
    """What has been read and measured, ready to be put in the scene. Only a study of one patient has `visits`."""

    study: Study
    visits: Mapping[str, VisitContents] = field(default_factory=dict)
    inputs: Sequence[Path] = ()


@dataclass(frozen=True, eq=False)
class Revision:
    """What has changed in the scene since it was last measured, by time point label."""

    raters: Mapping[str, Sequence[str]]
    outlines: Mapping[str, Mapping[str, RaterOutline]]
    """Every rater's, at the visits in `raters`."""
    alignments: Mapping[str, np.ndarray]


def modules_for_tables(*paths: Path | None) -> list[str]:
    """The first-use packages without which these tables cannot be read."""
    return ["openpyxl"] if any(path and path.suffix.lower() in (".xlsx", ".xlsm") for path in paths) else []


def modules_for_method(method: str | None) -> list[str]:
    return ["onnxruntime"] if method else []


def modules_for_folder(folder: Path, settings: Settings, events: Path | None = None) -> list[str]:
    if spreadsheets := modules_for_tables(events, events_file(folder) if folder.is_dir() else None):
        # Until the events can be read, neither can the rest of the folder.
        return spreadsheets + modules_for_method(settings.method)
    visits = find_patient(folder, read_event_table(events) if events else None).visits
    return modules_for_method(settings.method) if any(will_segment(visit, settings) for visit in visits) else []


def read_folder(folder: Path, settings: Settings, events: Path | None = None, progress: Progress = silent) -> Contents:
    table = read_event_table(events) if events else None
    files = find_patient(folder, table)
    if table:
        table.check_mentions([files.name])
    settings.check_raters(files.visits)
    kept: dict[str, VisitContents] = {}

    def load(visit: VisitFiles, settings: Settings, progress: Progress) -> LoadedVisit:
        loaded = load_visit(visit, replace(settings, method=None), progress)
        scans = {sequence: read_scan(path) for sequence, path in visit.scans.items()}
        method = settings.method if will_segment(visit, settings) else None
        sources = {sequence: str(path) for sequence, path in visit.scans.items()}
        loaded, kept[visit.timepoint.label] = _completed(loaded, scans, method, sources, settings.models, progress)
        return loaded

    return _contents(load_patient(files, settings, progress, load)[0], kept, files.inputs)


def read_scans(
    name: str,
    visits: Mapping[str, Mapping[str, Volume | Callable[[], Volume]]],
    method: str | None,
    progress: Progress = silent,
) -> Contents:
    """A patient from scans by time point and sequence. A scan may be a function that reads it."""
    timepoints = {label: parse_timepoint(label) for label in visits}
    check_timepoints(name, timepoints.values(), ())
    kept, measured, previews, models = {}, [], {}, dict[str, str]()
    for number, (label, given) in enumerate(visits.items()):
        timepoint, part = (
            timepoints[label],
            portion(progress, 0.9 * number / len(visits), 0.9 * (number + 1) / len(visits)),
        )
        part(0, f"Reading {label}")
        scans = {
            sequence: checked_scan(scan() if callable(scan) else scan, f"The {SEQUENCES[sequence]} of {label}")
            for sequence, scan in given.items()
        }
        previews[timepoint.label] = preview(scans["t1c"])
        bare = LoadedVisit(Visit(timepoint), VisitImages(None, {}))
        loaded, kept[timepoint.label] = _completed(bare, scans, method, dict.fromkeys(scans, label), MODELS, part)
        measured.append(loaded.visit)
        models |= loaded.models
    patient = Patient(name, tuple(measured), models=models)
    return _contents(with_visits_aligned(patient, previews, portion(progress, 0.9, 1)), kept)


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


def segmentation(
    scans: Mapping[str, Volume],
    method: str,
    brain: Volume | None,
    sources: Mapping[str, str],
    models: Path = MODELS,
    progress: Progress = silent,
) -> "Segmentation":
    from GBMLongitudinalLib.compartments.pipeline import segment_visit

    checked = {sequence: checked_scan(scan, sources[sequence]) for sequence, scan in scans.items()}
    return segment_visit(checked, method, brain, progress, models, sources)


def segment(
    scans: Mapping[str, Volume],
    method: str,
    brain: Volume | None,
    sources: Mapping[str, str],
    models: Path = MODELS,
    progress: Progress = silent,
) -> Automatic:
    found = segmentation(scans, method, brain, sources, models, progress)
    moved = {
        sequence: _compact(_moved(found.given_scans[sequence], np.linalg.inv(matrix_of(alignment.transform))))
        for sequence, alignment in found.alignments.items()
        if not alignment.already_aligned
    }
    block = found.brain_mask.cropped(bounding_box(found.brain_mask.array) or (slice(0, 1),) * 3)
    return Automatic(found.notes, RaterOutline.of(found.labels, automatic=True), block, moved, dict(found.models))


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


def write_report(
    folder: Path,
    study: Study,
    scans: Mapping[str, Volume],
    outlines: Mapping[str, Mapping[str, RaterOutline]],
    criteria: Criteria,
    inputs: Sequence[Path],
    progress: Progress = silent,
) -> Path:
    from GBMLongitudinalLib.report import writing

    progress(0.1, "Writing the report")
    previews = _previews(scans)
    images = {label: VisitImages(previews.get(label), own) for label, own in outlines.items()}
    writing.write_report(folder, study, images or None, criteria, inputs=inputs)
    return folder / "report.html"


def _completed(
    loaded: LoadedVisit,
    scans: Mapping[str, Volume],
    method: str | None,
    sources: Mapping[str, str],
    models: Path,
    progress: Progress,
) -> tuple[LoadedVisit, VisitContents]:
    """The visit with its automatic rater, and what the scene needs of it."""
    visit, outlines, automatic = loaded.visit, dict(loaded.images.outlines), None
    if method:
        try:
            automatic = segment(
                scans, method, None, sources, models, lambda at, step: progress(at, f"{visit.label}: {step}")
            )
        except InputError as error:
            # In Slicer the cause can be looked at and put right, so the other visits need not wait for this one.
            automatic = Automatic((f"Not segmented: {error}",))
        outlines |= {AUTOMATIC_RATER: automatic.outline} if automatic.outline else {}
        visit = measure_visit(visit.timepoint, outlines, (*visit.notes, *automatic.notes))
        loaded = LoadedVisit(visit, VisitImages(loaded.images.scan, outlines), automatic.models)
    return loaded, VisitContents({sequence: _compact(scan) for sequence, scan in scans.items()}, outlines, automatic)


def _contents(patient: Patient, visits: Mapping[str, VisitContents], inputs: Sequence[Path] = ()) -> Contents:
    return Contents(Study((patient,)), visits, inputs)


def _previews(scans: Mapping[str, Volume]) -> dict[str, Volume]:
    return {label: preview(checked_scan(scan, f"The T1c of {label}")) for label, scan in scans.items()}


def _moved(scan: Volume, matrix: np.ndarray) -> Volume:
    return Volume(scan.array, Grid(scan.grid.shape, matrix @ scan.grid.affine))


def _compact(scan: Volume) -> Volume:
    """In 16 bits, where that loses nothing: a patient has dozens of scans."""
    with np.errstate(invalid="ignore"):
        whole = scan.array.astype(np.int16)
    return scan.with_array(whole) if np.array_equal(whole, scan.array) else scan
