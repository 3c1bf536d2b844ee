"""The visits and events in a patient's folder. Nothing here opens an image."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

from GBMCommonLib.errors import InputError
from GBMLongitudinalLib.followup.cells import name_key, squeezed, usual_spellings
from GBMLongitudinalLib.followup.event_table import EventTable, read_event_table
from GBMLongitudinalLib.followup.events import Event
from GBMLongitudinalLib.followup.file_roles import Role, image_stem, role_of
from GBMLongitudinalLib.followup.limits import check_rater_count, check_visit_count
from GBMLongitudinalLib.followup.study import check_timepoints
from GBMLongitudinalLib.followup.timepoints import NotATimepoint, Timepoint, day_comes_first, parse_timepoint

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
    """Images whose names say neither, and variants of a scan."""


@dataclass(frozen=True)
class PatientFiles:
    name: str
    visits: tuple[VisitFiles, ...]
    """In order of time."""
    events: tuple[Event, ...]
    notes: tuple[str, ...]
    events_paths: tuple[Path, ...]

    @property
    def inputs(self) -> list[Path]:
        images = [path for visit in self.visits for path in (*visit.scans.values(), *visit.raters.values())]
        return [*images, *self.events_paths]


def find_patient(folder: Path, events: EventTable | None = None) -> PatientFiles:
    """The visits and events of a patient folder. Rows for this patient in `events` replace the folder's own."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder; check the path.")
    name = folder.resolve().name if folder.name in ("", "..") else folder.name
    visits, notes = _visits(folder, name)
    if not visits:
        raise InputError(f"{folder} has no visit folders with scans or labels; {_remedy_for_no_visits(folder)}.")
    loose = (path.name for path in visible_entries(folder) if path.is_file() and role_of(path))
    notes += [f"{name} is in no visit's folder, and was left out." for name in loose]
    spelled = usual_spellings(rater for visit in visits for rater in visit.raters)
    check_rater_count(len(set(spelled.values())), name)
    visits = [replace(visit, raters={spelled[key]: path for key, path in visit.raters.items()}) for visit in visits]
    tables = [events]
    if events is None or events.of(name) is None:
        own, remark = _own_events(folder, name)
        notes += [events.note_on_absence] if events and not own else remark
        tables.append(events := own)
    found = (events.of(name) or ()) if events else ()
    check_timepoints(name, [visit.timepoint for visit in visits], found)
    visits.sort(key=lambda visit: visit.timepoint.rank)
    return PatientFiles(name, tuple(visits), found, tuple(notes), tuple(table.path for table in tables if table))


def patient_files(folder: Path, events_path: Path | None = None) -> PatientFiles:
    """`find_patient`, for a patient whom the table of events must be about."""
    events = read_event_table(events_path) if events_path else None
    files = find_patient(folder, events)
    if events:
        events.check_mentions([files.name])
    return files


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


def has_visits(folder: Path) -> bool:
    return any(entry.is_dir() and is_timepoint(entry.name) for entry in visible_entries(folder))


def events_file(folder: Path) -> Path | None:
    found = [path for path in visible_entries(folder) if path.name.lower() in ("events.csv", "events.xlsx")]
    if len(found) > 1:
        raise InputError(f"{folder} has both {found[0].name} and {found[1].name}; keep one of them.")
    return found[0] if found else None


def _remedy_for_no_visits(folder: Path) -> str:
    if patient := next((path for path in visible_entries(folder) if path.is_dir() and has_visits(path)), None):
        return f"give one patient's folder, such as {patient.name}, or run 'gbm-longitudinal cohort' on them all"
    if is_timepoint(folder.resolve().name):
        return "give the patient's folder, which holds this visit"
    return (
        "give each visit a folder named by its time point (2024-03-05, week-037), "
        "or sort a PACS export with 'gbm-longitudinal import'"
    )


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
            if not any(role_of(entry) for entry in visible_entries(path)):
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
        entries = [path for path in entries if image_stem(path) != "labels" and path.name != "segmentation.dcm"]
    roles = {path: role for path in entries if (role := role_of(path))}
    scans, raters = (_claimed(folder, roles, kind) for kind in ("scan", "rater"))
    unused = (path for path in entries if path not in (*scans.values(), *raters.values()))
    ignored = (path.name for path in unused if path in roles or _is_foreign_image(path))
    return VisitFiles(timepoint, folder, scans, raters, tuple(ignored))


def _claimed(folder: Path, roles: dict[Path, Role], kind: str) -> dict[str, Path]:
    """The one file for each sequence, or for each rater."""
    claims = defaultdict(list)
    for path, role in roles.items():
        if role.kind == kind:
            claims[name_key(role.name)].append(path)
    found = {}
    for paths in claims.values():
        plain, name = [path for path in paths if not roles[path].is_variant], roles[paths[0]].name
        if len(plain) > 1:
            remedy = "keep one of them" + (", or name each labels-RATER" if kind == "rater" else "")
            raise InputError(f"{folder} has two files for {name}, {plain[0].name} and {plain[1].name}; {remedy}.")
        if len(plain or paths) == 1:
            found[name] = (plain or paths)[0]
    return found


def _is_foreign_image(path: Path) -> bool:
    stem = image_stem(path)
    return stem is not None and not squeezed(stem).startswith(_OUR_OTHER_IMAGES)
