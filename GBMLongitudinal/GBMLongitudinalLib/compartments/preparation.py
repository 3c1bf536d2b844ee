"""From scans as they leave the scanner to a `Visit`, in the order of Meier 2016, checking each step."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.brain import LARGEST_BRAIN_ML, extract_brain, is_stripped
from GBMCommonLib.imaging.measures import volume_ml
from GBMCommonLib.imaging.registration import Alignment, Reference
from GBMCommonLib.imaging.resampling import resample, rescale
from GBMCommonLib.imaging.tissue import sparse_sample
from GBMCommonLib.imaging.volume import Grid, Volume
from GBMLongitudinalLib.compartments.coverage import check_extent, covered_part, shown_region
from GBMLongitudinalLib.compartments.methods import SEQUENCES
from GBMLongitudinalLib.compartments.stages import Stages
from GBMLongitudinalLib.compartments.visit import Visit, corrected_visit, working_brain

_SMALLEST_WHOLE_BRAIN_ML = 600
_THIN_SLICE_MM = 1.1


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
        _check_distinct(scans, names)
    with stages("Brain extraction", 0.03):
        mask = _extracted(t1c, names["t1c"]) if brain_mask is None else _supplied(brain_mask, t1c, names["brain_mask"])
        brain = working_brain(mask)
    with stages("Registration", 0.2), ThreadPoolExecutor() as pool:
        alignments = {}
        if others:
            reference = Reference(t1c, mask)
            found = pool.map(lambda key: reference.register(scans[key], names[key]), others)
            alignments = dict(zip(others, found, strict=True))
        images, covered = {"t1c": rescale(_deblurred(t1c.reoriented()), brain.grid).array}, {"t1c": brain.array}
        for key, alignment in alignments.items():
            covered[key] = covered_part(brain, shown[key], alignment.transform, names[key])
            images[key] = aligned(_deblurred(scans[key]), alignment, brain.grid).array
            _check_reference_covers(scans[key], shown[key], alignment, shown["t1c"], names["t1c"])
    with stages("Bias correction", 0.4):
        return Preparation(corrected_visit(brain, images, covered), mask, alignments)


def aligned(scan: Volume, alignment: Alignment, grid: Grid) -> Volume:
    """A registered scan on the T1c's grid or the working grid."""
    scan = scan.reoriented(grid)
    if alignment.already_aligned and np.allclose(_directions(scan.grid), _directions(grid), atol=1e-6):
        return rescale(scan, grid)
    # Interpolation alone would keep all the noise of voxels finer than the grid's.
    spacing_mm = np.maximum(scan.grid.spacing_mm, grid.spacing_mm.min())
    if (spacing_mm > 1.4 * scan.grid.spacing_mm).any():
        scan = rescale(scan, scan.grid.with_spacing(spacing_mm))
    return resample(scan, grid, transform=alignment.transform)


def _deblurred(scan: Volume) -> Volume:
    """The scan sharpened across thick slices by as much as slicing and interpolation blur it beyond 1 mm.

    That blur would thicken a thin rim of enhancement.
    """
    array = scan.array
    for axis, spacing_mm in enumerate(scan.grid.spacing_mm):
        if spacing_mm > _THIN_SLICE_MM:
            amount = (1 - spacing_mm**-2) / 8
            array = ndimage.correlate1d(array, [-amount, 1 + 2 * amount, -amount], axis, np.float32, "nearest")
    return scan.with_array(array)


def _directions(grid: Grid) -> np.ndarray:
    return grid.affine[:3, :3] / grid.spacing_mm


def _check_distinct(scans: Mapping[str, Volume], names: Mapping[str, str]) -> None:
    """The T1c given again as the T1 would hide all enhancement."""
    seen: dict[bytes, str] = {}
    for key in SEQUENCES:
        first = seen.setdefault(sparse_sample(scans[key]).array.tobytes(), key) if key in scans else key
        if first != key:
            raise InputError(f"{names[key]} is the same scan as the {SEQUENCES[first]}; give the right one or omit it.")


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
    return mask


def _check_reference_covers(scan: Volume, shown: Volume, alignment: Alignment, t1c_shown: Volume, name: str) -> None:
    """A stripped sequence says how large the brain is, and so whether the T1c lacks part of it."""
    if is_stripped(scan):
        inverse: sitk.Transform = alignment.transform.GetInverse()
        covered_part(shown, t1c_shown, inverse, name)
