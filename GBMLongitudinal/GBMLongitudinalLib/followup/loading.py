"""Reading, segmenting, aligning and measuring a patient's folder."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.conventions import check_convention
from GBMCommonLib.imaging.dicom.same_patient import check_same_patient
from GBMCommonLib.imaging.files import read_scan
from GBMCommonLib.imaging.rater_file import read_rater_file
from GBMCommonLib.imaging.volume import Volume
from GBMCommonLib.progress import Progress, portion, silent
from GBMLongitudinalLib.compartments.methods import MODELS
from GBMLongitudinalLib.followup.alignment import preview, with_visits_aligned
from GBMLongitudinalLib.followup.cells import name_key
from GBMLongitudinalLib.followup.folder import PatientFiles, VisitFiles
from GBMLongitudinalLib.followup.measuring import measure_visit
from GBMLongitudinalLib.followup.outlines import RaterOutline
from GBMLongitudinalLib.followup.programs import AUTOMATIC_RATER, looks_automatic
from GBMLongitudinalLib.followup.study import Patient, Visit, in_name_order
from GBMLongitudinalLib.followup.visit_notes import visit_notes

_READING_THREADS = 3


@dataclass(frozen=True)
class Settings:
    """How a folder is read."""

    labels: str | None = None
    """The convention of plain label files."""
    labels_by_rater: Mapping[str, str] = field(default_factory=dict)
    """Exceptions to it."""
    method: str | None = "network"
    """How visits with scans are segmented; None leaves them to the other raters."""
    models: Path = MODELS

    def __post_init__(self) -> None:
        for convention in (self.labels, *self.labels_by_rater.values()):
            if convention is not None:
                check_convention(convention)

    def convention(self, rater: str) -> str | None:
        exceptions = {name_key(name): convention for name, convention in self.labels_by_rater.items()}
        return exceptions.get(name_key(rater), self.labels)

    def check_raters(self, visits: Iterable[VisitFiles]) -> None:
        """With a misspelled name, that rater's files would be read by another's convention."""
        raters = in_name_order(rater for visit in visits for rater in visit.raters)
        for name in self.labels_by_rater:
            if name_key(name) not in map(name_key, raters):
                raise InputError(
                    f"A label convention is given for '{name}', who has no file; "
                    f"spell the rater as the files do ({', '.join(raters) or 'there are none'})."
                )


@dataclass(frozen=True, eq=False)
class VisitImages:
    """What the pictures of a visit are drawn from."""

    scan: Volume | None
    """The T1c, or a `preview` of it."""
    outlines: Mapping[str, RaterOutline]


@dataclass(frozen=True, eq=False)
class LoadedVisit:
    visit: Visit
    images: VisitImages
    models: Mapping[str, str] = field(default_factory=dict)


VisitLoader = Callable[[VisitFiles, Settings, Progress], LoadedVisit]


def read_outlines(files: VisitFiles, settings: Settings) -> dict[str, RaterOutline]:
    """The outlines of the raters who have a file."""
    # Most of the time goes to unpacking the files, which threads can share.
    with ThreadPoolExecutor(_READING_THREADS) as pool:
        outlines = pool.map(lambda rater: _read_outline(rater, files.raters[rater], settings), files.raters)
        return dict(zip(files.raters, outlines, strict=True))


def _read_outline(rater: str, path: Path, settings: Settings) -> RaterOutline:
    read = read_rater_file(path, settings.convention(rater))
    ours = path.name == "segmentation.seg.nrrd" and path.with_name("summary.json").exists()
    convention = None if path.name.lower().endswith((".seg.nrrd", ".dcm")) else settings.convention(rater)
    return RaterOutline.of(read.labels, read.compartments, automatic=ours or looks_automatic(rater, convention))


def will_segment(files: VisitFiles, settings: Settings) -> bool:
    """A file of the automatic rater's own, perhaps corrected, takes the place of segmenting."""
    taken = name_key(AUTOMATIC_RATER) in map(name_key, files.raters)
    return settings.method is not None and "t1c" in files.scans and not taken


def load_visit(files: VisitFiles, settings: Settings, progress: Progress = silent) -> LoadedVisit:
    progress(0, f"Reading {files.timepoint.label}")
    outlines = read_outlines(files, settings)
    t1c = read_scan(files.scans["t1c"]) if "t1c" in files.scans else None
    scan = None if t1c is None else preview(t1c)
    notes, models = visit_notes(files, scan, outlines), {}
    if t1c is not None and will_segment(files, settings):
        from GBMLongitudinalLib.compartments.pipeline import segment_visit

        scans = {name: t1c if name == "t1c" else read_scan(path) for name, path in files.scans.items()}
        sources = {name: str(path) for name, path in files.scans.items()}
        segmenting = portion(progress, 0.1, 0.9)
        segmentation = segment_visit(scans, str(settings.method), None, segmenting, settings.models, sources)
        outlines[AUTOMATIC_RATER] = RaterOutline.of(segmentation.labels, automatic=True)
        notes, models = [*notes, *segmentation.notes], dict(segmentation.models)
    return LoadedVisit(measure_visit(files.timepoint, outlines, notes), VisitImages(scan, outlines), models)


def load_patient(
    files: PatientFiles, settings: Settings, progress: Progress = silent, loader: VisitLoader = load_visit
) -> tuple[Patient, dict[str, VisitImages]]:
    """The patient's numbers, and the images of each visit by its time point's label."""
    if not any(visit.raters or will_segment(visit, settings) for visit in files.visits):
        raise InputError(
            f"{files.visits[0].folder.parent} has no labels and no T1c to segment; "
            "add t1c.nii.gz or labels-RATER.nii.gz to its visits."
        )
    check_same_patient(files.inputs)
    share = 0.9 / len(files.visits)
    loaded = [
        loader(visit, settings, portion(progress, share * number, share * (number + 1)))
        for number, visit in enumerate(files.visits)
    ]
    images = {each.visit.label: each.images for each in loaded}
    models = {name: version for each in loaded for name, version in each.models.items()}
    patient = Patient(files.name, tuple(each.visit for each in loaded), files.events, files.notes, models)
    scans = {label: each.scan for label, each in images.items() if each.scan is not None}
    return with_visits_aligned(patient, scans, portion(progress, 0.9, 1)), images
