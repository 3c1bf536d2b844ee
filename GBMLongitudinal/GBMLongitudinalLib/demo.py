"""A synthetic patient: surgery, radiotherapy, a response and then a recurrence, outlined by three simulated raters."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage

from GBMCommonLib.imaging.compartments import Compartment
from GBMCommonLib.imaging.files import write_volume
from GBMCommonLib.imaging.phantom import Head, Tumor
from GBMCommonLib.imaging.segmentation_file import write_segmentation
from GBMCommonLib.imaging.volume import Grid, Volume, occupied_box
from GBMCommonLib.outputs import staged_folder
from GBMCommonLib.progress import Progress, silent
from GBMLongitudinalLib.followup.events import EVENT_COLUMNS
from GBMLongitudinalLib.report.tables import write_csv

DEMO_PATIENT = "Synthetic patient"

_SPACING_MM = (2.0, 1.0, 1.0)
_SITE, _MARGIN, _DISTANT = (30.0, -18.0, 14.0), (32.0, -10.0, 14.0), (-30.0, 32.0, 14.0)
_TUMORS = {
    "pre": (Tumor(_SITE, 21, 7, 11),),
    "post": (Tumor(_MARGIN, 10.5, 11, 13),),
    "month-3": (Tumor(_MARGIN, 11.5, 12, 10),),
    "month-6": (Tumor(_MARGIN, 7, 7, 9),),
    "month-9": (Tumor(_MARGIN, 7, 7, 9.2),),
    "month-12": (Tumor(_MARGIN, 16, 7, 11), Tumor(_DISTANT, 8, 8, 5)),
}
_EVENTS = (
    ("post", "surgery", "resection"),
    ("post", "steroids", "4"),
    ("month-2", "radiotherapy-end", ""),
    ("month-3", "steroids", "2"),
    ("month-6", "steroids", "0"),
)


@dataclass(frozen=True)
class _Style:
    """Where a simulated rater puts an edge, as the level of the blurred truth: below one half is generous."""

    enhancing_level: float
    edema_level: float


_RATERS = {"Rater-1": _Style(0.5, 0.5), "Rater-2": _Style(0.42, 0.6), "Rater-3": _Style(0.57, 0.36)}


def write_demo_patient(folder: Path, progress: Progress = silent) -> Path:
    """Write the patient's folder inside `folder`, and return it."""
    head = Head(_SPACING_MM)
    with staged_folder(folder / DEMO_PATIENT) as scratch, ThreadPoolExecutor(2) as pool:
        visits = [pool.submit(_write_visit, head, scratch / label, seed) for seed, label in enumerate(_TUMORS)]
        for number, (label, visit) in enumerate(zip(_TUMORS, visits, strict=True)):
            progress(number / len(visits), f"Generating {label}")
            visit.result()
        write_csv(scratch / "events.csv", EVENT_COLUMNS, ((DEMO_PATIENT, *event) for event in _EVENTS))
    return folder / DEMO_PATIENT


def _write_visit(head: Head, folder: Path, seed: int) -> None:
    scans, truth = head.scanned(_TUMORS[folder.name], ("t1c",), seed)
    rng = np.random.default_rng(seed)
    grid = _repositioned(truth.grid, rng)
    folder.mkdir()
    write_volume(Volume(scans["t1c"].array.astype(np.int16), grid), folder, "t1c")
    for rater, style in _RATERS.items():
        write_segmentation(Volume(_as_rated(truth, style, rng), grid), folder / f"labels-{rater}.seg.nrrd")


def _repositioned(grid: Grid, rng: np.random.Generator) -> Grid:
    """A head never lies in the scanner twice in the same place."""
    return grid.regridded(rng.uniform(-4, 4, 3), 1, grid.shape)


def _as_rated(truth: Volume, style: _Style, rng: np.random.Generator) -> np.ndarray:
    box = occupied_box(truth.array, 5)
    block, sigma = truth.array[box], 1 / truth.grid.spacing_mm

    def outline(mask: np.ndarray, level: float, blur_mm: float) -> np.ndarray:
        wobble = ndimage.gaussian_filter(rng.standard_normal(mask.shape, np.float32), 4 * sigma)
        blurred = ndimage.gaussian_filter(mask.astype(np.float32), blur_mm * sigma)
        return blurred > np.clip(level + rng.normal(0, 0.03) + 0.1 * wobble / wobble.std(), 0.1, 0.9)

    rated = np.zeros_like(truth.array)
    core = np.isin(block, (Compartment.ENHANCING, Compartment.NECROSIS))
    rated[box][outline(block != 0, style.edema_level, 2.5)] = Compartment.EDEMA
    rated[box][outline(core, style.enhancing_level, 1.5)] = Compartment.ENHANCING
    rated[box][outline(block == Compartment.NECROSIS, 1 - style.enhancing_level, 1.5)] = Compartment.NECROSIS
    return rated
