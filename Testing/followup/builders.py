"""Small patients, outlines and folders for the follow-up tests."""

import csv

import numpy as np

from GBMCommonLib.imaging.compartments import Compartment
from GBMCommonLib.imaging.files import write_volume
from GBMCommonLib.imaging.volume import Grid, Volume
from GBMLongitudinalLib.followup.events import make_event
from GBMLongitudinalLib.followup.study import Measurement, Patient, Visit
from GBMLongitudinalLib.followup.timepoints import parse_timepoint

GRID = Grid.axial((40, 60, 80))


def a_patient(volumes, events=(), name="P1", **measured):
    """`volumes` maps each time point to one rater's enhancing mL, or to {rater: mL or (CET, NCE-T2)}."""
    visits = []
    for label, value in volumes.items():
        by_rater = value if isinstance(value, dict) else {"R": value}
        pairs = {rater: each if isinstance(each, tuple) else (each, each) for rater, each in by_rater.items()}
        measurements = {rater: Measurement(*pair, **measured) for rater, pair in pairs.items()}
        visits.append(Visit(parse_timepoint(label), measurements))
    return Patient(name, tuple(visits), some_events(events))


def some_events(rows):
    return tuple(make_event(parse_timepoint(label), *rest) for label, *rest in rows)


def balls(*specifications, grid=GRID):
    """Labels from (center in LPS, radius or radii in mm, optional compartment); later ones cover earlier ones."""
    points = grid.to_world(np.moveaxis(np.indices(grid.shape), 0, -1))
    labels = np.zeros(grid.shape, np.uint8)
    for center, radii, *compartment in specifications:
        labels[(((points - center) / radii) ** 2).sum(axis=-1) <= 1] = (*compartment, Compartment.ENHANCING)[0]
    return Volume(labels, grid)


def a_folder(folder, radii_mm, raters=("Anna", "Ben")):
    """A patient folder in the native convention; each rater draws the ball half a millimeter larger."""
    for label, radius_mm in radii_mm.items():
        (folder / label).mkdir(parents=True, exist_ok=True)
        for number, rater in enumerate(raters):
            center = (25, 30, 20)
            labels = balls((center, radius_mm + 4, Compartment.EDEMA), (center, radius_mm + number / 2))
            write_volume(labels, folder / label, f"labels-{rater}")
    return folder


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
