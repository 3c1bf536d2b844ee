"""From scans as they leave the scanner to a `Visit`, in the order of Meier 2016, checking each step."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.brain import LARGEST_BRAIN_ML, extract_brain
from GBMCommonLib.imaging.measures import dice, volume_ml
from GBMCommonLib.imaging.registration import Alignment, Reference
from GBMCommonLib.imaging.resampling import resample, rescale
from GBMCommonLib.imaging.sequences import SEQUENCES
from GBMCommonLib.imaging.sharpness import with_crisp_slices
from GBMCommonLib.imaging.volume import Grid, Volume
from GBMLongitudinalLib.compartments.coverage import (
    check_extent,
    check_not_cut_off,
    check_reference_covers,
    covered_part,
    shown_region,
)
from GBMLongitudinalLib.compartments.identity import check_distinct, check_t1c
from GBMLongitudinalLib.compartments.stages import Stages
from GBMLongitudinalLib.compartments.visit import BORN_THICK, Visit, corrected_visit, working_brain

_SMALLEST_WHOLE_BRAIN_ML = 600
_LEAST_MASK_DICE = 0.8


@dataclass(frozen=True)
class Preparation:
    """`brain_mask` lies on the T1c's own grid. `alignments` holds every sequence but the T1c."""

    visit: Visit
    brain_mask: Volume
    alignments: Mapping[str, Alignment]


def prepare(
    scans: Mapping[str, Volume],
    brain_mask: Volume | None = None,
    stages: Stages | None = None,
    sources: Mapping[str, str] | None = None,
) -> Preparation:
    """`sources` gives the file or node behind each sequence and behind `brain_mask`, for messages."""
    stages, sources = stages or Stages(), sources or {}
    titles = {**SEQUENCES, "brain_mask": "brain mask"}
    names = {key: f"The {title}" + (f" ({sources[key]})" if key in sources else "") for key, title in titles.items()}
    t1c, others = scans["t1c"], [key for key in SEQUENCES if key in scans and key != "t1c"]
    with stages("Checking the scans", 0):
        shown = {key: shown_region(scan) for key, scan in scans.items()}
        for key, region in shown.items():
            check_extent(region, names[key])
        check_distinct(scans, names)
    with stages("Brain extraction", 0.03):
        mask = _extracted(t1c, names["t1c"]) if brain_mask is None else _supplied(brain_mask, t1c, names["brain_mask"])
        brain = working_brain(mask)
        check_not_cut_off(brain, names["t1c" if brain_mask is None else "brain_mask"])
    with stages("Registration", 0.2), ThreadPoolExecutor() as pool:
        alignments = {}
        if others:
            reference = Reference(t1c, mask)
            found = pool.map(lambda key: reference.register(scans[key], names[key]), others)
            alignments = dict(zip(others, found, strict=True))
        images = {"t1c": rescale(with_crisp_slices(t1c.reoriented()), brain.grid).array}
        covered = {"t1c": brain.array}
        for key, alignment in alignments.items():
            covered[key] = covered_part(brain, shown[key], alignment.transform, names[key])
            scan = scans[key] if key in BORN_THICK else with_crisp_slices(scans[key])
            images[key] = aligned(scan, alignment, brain.grid).array
            check_reference_covers(scans[key], shown[key], alignment, shown["t1c"], names["t1c"])
    with stages("Bias correction", 0.4):
        visit = corrected_visit(brain, images, covered, t1c.grid.reoriented())
    with stages("Checking the sequences", 0.45):
        check_t1c(visit, names)
    return Preparation(visit, mask, alignments)


def aligned(scan: Volume, alignment: Alignment, grid: Grid) -> Volume:
    """A registered scan on the T1c's grid or the working grid."""
    scan = scan.reoriented(grid)
    if alignment.already_aligned and scan.grid.is_parallel_to(grid):
        return rescale(scan, grid)
    # Interpolation alone would keep all the noise of voxels finer than the grid's.
    spacing_mm = np.maximum(scan.grid.spacing_mm, grid.spacing_mm.min())
    if (spacing_mm > 1.4 * scan.grid.spacing_mm).any():
        scan = rescale(scan, scan.grid.with_spacing(spacing_mm))
    return resample(scan, grid, transform=alignment.transform)


def _extracted(t1c: Volume, name: str) -> Volume:
    mask = extract_brain(t1c, name=name)
    check_extent(mask, name)
    if (size_ml := volume_ml(mask)) < _SMALLEST_WHOLE_BRAIN_ML:
        raise InputError(f"{name} covers only part of the brain ({size_ml:.0f} mL); give a scan of the whole brain.")
    return mask


def _supplied(mask: Volume, t1c: Volume, name: str) -> Volume:
    mask = resample(mask.with_array(mask.array > 0), t1c.grid, nearest=True)
    if not _SMALLEST_WHOLE_BRAIN_ML < (size_ml := volume_ml(mask)) < LARGEST_BRAIN_ML:
        raise InputError(
            f"{name} marks {size_ml:.0f} mL of the T1c, which is not the size of a brain; "
            "give a mask of the whole brain, drawn on this T1c."
        )
    try:
        found = extract_brain(t1c)
    except InputError:
        return mask  # Such a scan is what a supplied mask is for.
    if dice(mask.array, found.array) < _LEAST_MASK_DICE:
        raise InputError(f"{name} does not lie on the T1c's brain; give a mask that was drawn on this T1c.")
    return mask
