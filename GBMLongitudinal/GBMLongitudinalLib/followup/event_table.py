"""A table of events, and the patients that its rows belong to."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from GBMCommonLib.errors import InputError
from GBMLongitudinalLib.followup.cells import name_key
from GBMLongitudinalLib.followup.events import EVENT_COLUMNS, Event, make_event
from GBMLongitudinalLib.followup.spreadsheet import Columns, read_rows
from GBMLongitudinalLib.followup.study import Patient, Study
from GBMLongitudinalLib.followup.table_keys import KEY_SYNONYMS, row_timepoint
from GBMLongitudinalLib.followup.timepoints import day_comes_first

_COLUMNS = Columns(EVENT_COLUMNS[:3], EVENT_COLUMNS[3:], KEY_SYNONYMS)


@dataclass(frozen=True)
class EventTable:
    path: Path
    by_patient: dict[str, tuple[Event, ...]]
    """By `name_key`."""

    def of(self, patient: str) -> tuple[Event, ...] | None:
        """None if the table does not mention the patient."""
        return self.by_patient.get(name_key(patient))

    def only(self, patient: str) -> "EventTable":
        events = self.of(patient)
        return EventTable(self.path, {} if events is None else {name_key(patient): events})

    @property
    def note_on_absence(self) -> str:
        """A misspelled name would otherwise pass for a patient to whom nothing happened."""
        return f"{self.path.name} has no row for this patient."

    def check_mentions(self, patients: list[str]) -> None:
        """Refuse a table that is about other patients altogether."""
        if self.by_patient and all(self.of(patient) is None for patient in patients):
            raise InputError(
                f"{self.path} has no row for {patients[0]}{' or the others' if patients[1:] else ''}; "
                "spell the patient as the folder or the volume table does."
            )


def read_event_table(path: Path) -> EventTable:
    rows = read_rows(path, _COLUMNS)
    day_first = day_comes_first({row["timepoint"] for row in rows})
    events: dict[str, list[Event]] = defaultdict(list)
    places: dict[tuple, str] = {}
    for row in rows:
        patient, timepoint = name_key(row.required("patient")), row_timepoint(row, day_first)
        event = make_event(timepoint, row.required("event"), row["value"], row.where)
        events[patient] += [event] if event else []
        if event is None or event.kind in ("reviewed", "progression"):
            continue
        first = places.setdefault((patient, timepoint.key, event.kind), row.place)
        if first != row.place:
            raise InputError(
                f"There is a duplicate in {row.where}: {first} already has {event.kind} at {timepoint.label}; "
                "delete one of the two rows."
            )
    return EventTable(path, {patient: tuple(each) for patient, each in events.items()})


def with_events(study: Study, table: EventTable) -> Study:
    """The study with each patient's events from the table."""
    table.check_mentions([patient.name for patient in study.patients])
    return Study(tuple(_with_own_events(patient, table) for patient in study.patients))


def _with_own_events(patient: Patient, table: EventTable) -> Patient:
    if (events := table.of(patient.name)) is None:
        return replace(patient, notes=(*patient.notes, table.note_on_absence))
    return replace(patient, events=events)
