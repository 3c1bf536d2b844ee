"""What the files in a patient's folder are. Nothing here opens an image."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.files import IMAGE_SUFFIXES
from GBMLongitudinalLib.followup.cells import name_key, squeezed, usual_spellings
from GBMLongitudinalLib.followup.event_table import EventTable, read_event_table
from GBMLongitudinalLib.followup.events import Event
from GBMLongitudinalLib.followup.limits import check_rater_count, check_visit_count
from GBMLongitudinalLib.followup.study import check_timepoints
from GBMLongitudinalLib.followup.timepoints import NotATimepoint, Timepoint, day_comes_first, parse_timepoint

_SEQUENCES = {
    **dict.fromkeys(("t1c", "t1ce", "t1gd", "ct1", "t1post", "t1wce"), "t1c"),
    **dict.fromkeys(("t1", "t1n", "t1w", "t1pre"), "t1"),
    **dict.fromkeys(("t2", "t2w"), "t2"),
    **dict.fromkeys(("flair", "t2f", "t2flair"), "flair"),
}
_RATER_FIRST = re.compile(r"(?:labels?|seg)[-_ ](?P<rater>.+)", re.IGNORECASE)
_UNNAMED_RATERS = ("seg", "label", "labels", "segmentation")
_SET_ASIDE = re.compile(r"\b(old|backup|bak|copy|trash|tmp|temp|unused)\b", re.IGNORECASE)
_OUR_OTHER_IMAGES = ("brainmask", "confidence", "disagreement")


@dataclass(frozen=True)
class VisitFiles:
    timepoint: Timepoint
    folder: Path
    scans: dict[str, Path] = field(default_factory=dict)
    """By sequence: t1c, t1, t2, flair. Each is a file or a DICOM folder."""
    raters: dict[str, Path] = field(default_factory=dict)
    ignored: tuple[str, ...] = ()
    """Images whose names say neither."""


@dataclass(frozen=True)
class PatientFiles:
    name: str
    visits: tuple[VisitFiles, ...]
    """In order of time."""
    events: tuple[Event, ...]
    notes: tuple[str, ...]
    events_path: Path | None

    @property
    def inputs(self) -> list[Path]:
        images = [path for visit in self.visits for path in (*visit.scans.values(), *visit.raters.values())]
        return images + ([self.events_path] if self.events_path else [])


def find_patient(folder: Path, events: EventTable | None = None) -> PatientFiles:
    """The visits and events of a patient folder. Rows for this patient in `events` replace the folder's own."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder; check the path.")
    name = folder.resolve().name if folder.name in ("", "..") else folder.name
    visits, notes = _visits(folder, name)
    if not visits:
        raise InputError(
            f"{folder} has no visit folders with scans or labels; give each visit a folder named by its time point "
            "(2024-03-05, week-037), or sort a PACS export with 'gbm-longitudinal import'."
        )
    spelled = usual_spellings(rater for visit in visits for rater in visit.raters)
    check_rater_count(len(set(spelled.values())), name)
    visits = [replace(visit, raters={spelled[key]: path for key, path in visit.raters.items()}) for visit in visits]
    if events is None or events.of(name) is None:
        own, remark = _own_events(folder, name)
        notes += [events.note_on_absence] if events and not own else remark
        events = own
    found = (events.of(name) or ()) if events else ()
    check_timepoints(name, [visit.timepoint for visit in visits], found)
    visits.sort(key=lambda visit: visit.timepoint.rank)
    return PatientFiles(name, tuple(visits), found, tuple(notes), events.path if events else None)


def visible_entries(folder: Path) -> list[Path]:
    """What a folder holds, without what operating systems and editors leave behind."""
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$", "__", "@", "$")))


def is_timepoint(name: str) -> bool:
    """An ambiguous date counts: it is meant as one."""
    try:
        parse_timepoint(name)
    except InputError as error:
        return not isinstance(error, NotATimepoint)
    return True


def events_file(folder: Path) -> Path | None:
    found = [path for path in visible_entries(folder) if path.name.lower() in ("events.csv", "events.xlsx")]
    if len(found) > 1:
        raise InputError(f"{folder} has both {found[0].name} and {found[1].name}; keep one of them.")
    return found[0] if found else None


def _own_events(folder: Path, name: str) -> tuple[EventTable | None, list[str]]:
    if (path := events_file(folder)) is None:
        return None, []
    table = read_event_table(path)
    if table.of(name) is None and len(table.by_patient) == 1:
        # A folder is often renamed, as when a study is de-identified, while the table inside it is not.
        renamed = EventTable(path, {name_key(name): next(iter(table.by_patient.values()))})
        return renamed, [f"{path.name} names the patient otherwise than the folder does; its events were used."]
    table.check_mentions([name])
    return table, []


def _visits(folder: Path, patient: str) -> tuple[list[VisitFiles], list[str]]:
    subfolders = [path for path in visible_entries(folder) if path.is_dir()]
    day_first = day_comes_first(path.name for path in subfolders)
    dated, notes = [], []
    for path in subfolders:
        try:
            dated.append((parse_timepoint(path.name, str(folder), day_first), path))
        except NotATimepoint:
            if not any(_role(entry) for entry in visible_entries(path)):
                continue
            if not (_SET_ASIDE.search(path.name.replace("_", " ")) or (path / "summary.json").exists()):
                raise  # Passing over it would drop a visit unnoticed.
            notes.append(f"The folder '{path.name}' is not named as a time point, and was left out.")
    check_visit_count(len(dated), patient)
    visits = []
    for timepoint, path in dated:
        visit = _visit(timepoint, path)
        if visit.scans or visit.raters:
            visits.append(visit)
        else:
            notes.append(f"The folder '{path.name}' has no file named as a scan or as labels, and was left out.")
    return visits, notes


def _visit(timepoint: Timepoint, folder: Path) -> VisitFiles:
    entries = visible_entries(folder)
    if {"segmentation.seg.nrrd", "summary.json"} <= {path.name for path in entries}:
        # Our own results hold one outline in several forms.
        entries = [path for path in entries if _stem(path) != "labels" and path.name != "segmentation.dcm"]
    found: dict[tuple[str, str], tuple[str, Path]] = {}
    ignored = []
    for path in entries:
        if (role := _role(path)) is None:
            stem = _stem(path)
            ignored += [path.name] if stem and not squeezed(stem).startswith(_OUR_OTHER_IMAGES) else []
            continue
        kind, name = role
        _, first = found.setdefault((kind, name_key(name)), (name, path))
        if first != path:
            remedy = "keep one of them" + (", or name each labels-RATER" if kind == "rater" else "")
            raise InputError(f"{folder} has two files for {name}, {first.name} and {path.name}; {remedy}.")
    scans, raters = (
        {name: path for (of, _), (name, path) in found.items() if of == kind} for kind in ("scan", "rater")
    )
    return VisitFiles(timepoint, folder, scans, raters, tuple(ignored))


def _stem(path: Path) -> str | None:
    """The name without its ending, if it is an image's."""
    for suffix in (".seg.nrrd", *IMAGE_SUFFIXES):
        if path.name.lower().endswith(suffix):
            return path.name[: -len(suffix)].strip()
    return None


def _role(path: Path) -> tuple[str, str] | None:
    """('scan', sequence) or ('rater', name), from the name alone."""
    if path.is_dir():
        return ("scan", _SEQUENCES[squeezed(path.name)]) if squeezed(path.name) in _SEQUENCES else None
    is_dicom = path.suffix.lower() == ".dcm"
    stem = path.stem if is_dicom else _stem(path)
    if not stem or re.search(r"(?i)[ -]copy( ?\(?\d+\)?)?$| \(\d+\)$", stem):
        return None
    if match := _RATER_FIRST.fullmatch(stem):
        return "rater", match["rater"].strip()
    if path.name.lower().endswith(".seg.nrrd"):
        return "rater", stem
    words = re.split(r"[-_ .+]+", stem.lower())
    if words[-1] in _UNNAMED_RATERS:
        return "rater", words[-1]
    if is_dicom or {"mask", "roi", *_UNNAMED_RATERS} & set(words):
        return None
    return ("scan", sequence) if (sequence := _sequence(words)) else None


def _sequence(words: list[str]) -> str | None:
    """BraTS puts the case's name first, and BIDS the contrast agent; 't2_flair' and 't1_ce' end in two words."""
    if words[-2:] == ["t1", "flair"]:
        return None  # Despite its name it is weighted by T1.
    sequence = _SEQUENCES.get("".join(words[-2:])) or _SEQUENCES.get(words[-1])
    return "t1c" if sequence == "t1" and {"ce", "gd", "gad"} & set(words[-3:]) else sequence
