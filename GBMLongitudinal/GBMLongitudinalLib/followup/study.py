"""Patients, their visits and what each rater measured, as values without images."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

from GBMCommonLib.errors import InputError
from GBMLongitudinalLib.followup.cells import name_order, usual_spellings
from GBMLongitudinalLib.followup.events import Event
from GBMLongitudinalLib.followup.limits import check_rater_count, check_visit_count
from GBMLongitudinalLib.followup.timeline import Timeline
from GBMLongitudinalLib.followup.timepoints import Timepoint

COMPARTMENTS = {"cet": "Enhancing tumor (CET)", "nce_t2": "Non-enhancing T2 abnormality (NCE-T2)"}
SMALL_VOLUME_ML = 0.09
"""Meier's limit, under which overlaps and ratios say more about voxels than about the tumor."""

Point = tuple[float, ...]
Line = tuple[Point, ...]
Matrix = tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class Lesion:
    """One connected piece of enhancing tumor, measured on its axial slice of largest product."""

    volume_ml: float
    longest_mm: float
    perpendicular_mm: float
    longest_lps_mm: Line
    perpendicular_lps_mm: Line
    measurable: bool
    """By RANO's two diameters."""
    height_mm: float
    footprint: tuple[int, ...]
    """The coarse cells of LPS space that it occupies, as consecutive triples, by which it is recognized later."""
    identity: int = 0
    """The same from visit to visit, for one rater. Pieces of a lesion that split share it."""
    new: bool = False

    @property
    def product_mm2(self) -> float:
        return self.longest_mm * self.perpendicular_mm


@dataclass(frozen=True)
class Measurement:
    """One rater's numbers at one visit. None means not measured, never zero."""

    cet_ml: float | None
    nce_t2_ml: float | None
    necrosis_ml: float | None = None
    cavity_ml: float | None = None
    spd_mm2: float | None = None
    """The sum of the target lesions' products of diameters."""
    measurable: bool | None = None
    """Whether a lesion reaches RANO's size in both diameters."""
    measurable_3d: bool | None = None
    """Whether one does so across slices too."""
    new_lesions: int | None = None
    """How many lesions first show at this visit; None if it could not be compared with the one before."""
    new_measurable_since: str = ""
    """If a lesion that the rater's first visit lacked is now measurable, the time point at which it first showed."""
    automatic: bool = False
    lesions: tuple[Lesion, ...] = ()
    field_lps_mm: Line = ()
    """The low and high corners of the label image, if there was one."""

    def volume_ml(self, compartment: str) -> float | None:
        return self.cet_ml if compartment == "cet" else self.nce_t2_ml


@dataclass(frozen=True)
class Overlap:
    """Two raters' Dice coefficient; None where a volume is under `SMALL_VOLUME_ML`."""

    compartment: str
    rater_a: str
    rater_b: str
    dice: float | None


@dataclass(frozen=True)
class Visit:
    timepoint: Timepoint
    measurements: Mapping[str, Measurement] = field(default_factory=dict)
    overlaps: tuple[Overlap, ...] = ()
    to_reference: Matrix | None = None
    """The rigid 4 x 4 matrix from this visit's LPS space to the one that all registered visits share."""
    notes: tuple[str, ...] = ()
    """Doubts that a person should look into."""

    @property
    def label(self) -> str:
        return self.timepoint.label

    def volume_ml(self, rater: str, compartment: str) -> float | None:
        measurement = self.measurements.get(rater)
        return None if measurement is None else measurement.volume_ml(compartment)


@dataclass(frozen=True)
class Patient:
    """Visits and events, which are put in order of time whatever order they are given in."""

    name: str
    visits: tuple[Visit, ...]
    events: tuple[Event, ...] = ()
    notes: tuple[str, ...] = ()
    models: Mapping[str, str] = field(default_factory=dict)
    """The versions of the models that segmented it."""

    def __post_init__(self) -> None:
        check_visit_count(len(self.visits), self.name)
        visits = sorted(self.visits, key=lambda visit: visit.timepoint.rank)
        events = sorted(self.events, key=lambda event: (event.timepoint.rank, event.kind, event.value))
        object.__setattr__(self, "visits", tuple(visits))
        object.__setattr__(self, "events", tuple(events))
        check_rater_count(len(self.raters), self.name)
        check_timepoints(self.name, [visit.timepoint for visit in visits], events)

    @cached_property
    def raters(self) -> tuple[str, ...]:
        return in_name_order(rater for visit in self.visits for rater in visit.measurements)

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline([visit.timepoint for visit in self.visits], self.events)

    def visit(self, label: str) -> Visit:
        for visit in self.visits:
            if visit.label == label:
                return visit
        raise InputError(f"{self.name} has no visit '{label}'; choose one of its time points.")

    def with_visit(self, visit: Visit) -> "Patient":
        """The patient with this visit added, or put in place of the one at the same time point."""
        others = [other for other in self.visits if other.timepoint.key != visit.timepoint.key]
        return replace(self, visits=(*others, visit))


@dataclass(frozen=True)
class Study:
    """One patient or many, in order of name."""

    patients: tuple[Patient, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "patients", tuple(sorted(self.patients, key=lambda each: name_order(each.name))))

    @cached_property
    def raters(self) -> tuple[str, ...]:
        return in_name_order(rater for patient in self.patients for rater in patient.raters)


def in_name_order(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(names), key=name_order))


def with_raters_spelled_alike(study: Study) -> Study:
    """The study with 'r1' of one patient and 'R1' of another as one rater, as a table would have them."""
    usual = usual_spellings(rater for patient in study.patients for rater in patient.raters)

    def respelled(visit: Visit) -> Visit:
        overlaps = (replace(each, rater_a=usual[each.rater_a], rater_b=usual[each.rater_b]) for each in visit.overlaps)
        measurements = {usual[rater]: measurement for rater, measurement in visit.measurements.items()}
        return replace(visit, measurements=measurements, overlaps=tuple(overlaps))

    return Study(tuple(replace(patient, visits=tuple(map(respelled, patient.visits))) for patient in study.patients))


def check_timepoints(patient: str, visits: Iterable[Timepoint], events: Iterable[Event]) -> None:
    """Refuse visits and events that cannot be put in one order."""
    ordered = sorted(visits, key=lambda timepoint: (timepoint.rank, timepoint.label))
    timepoints = [*ordered, *(event.timepoint for event in events)]
    examples = {each.kind: each.label for each in timepoints if each.kind not in ("pre", "post")}
    if len(examples) > 1:
        first, second = list(examples.values())[:2]
        raise InputError(
            f"{patient} has both '{first}' and '{second}', which cannot be put in order; "
            "give all its visits and events as dates, or all as days, weeks or months."
        )
    for earlier, later in pairwise(ordered):
        if earlier.key == later.key:
            raise InputError(
                f"{patient} has two visits at one time, '{earlier.label}' and '{later.label}'; "
                "remove one, or end the later one's time point with -2."
            )
