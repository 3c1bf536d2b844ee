"""Automatic segmentation as the scene needs it, for the worker and the console. This file never imports Slicer."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from GBMCommonLib.imaging.scan import checked_scan
from GBMCommonLib.imaging.volume import Grid, Volume, occupied_box
from GBMCommonLib.progress import Progress, silent
from GBMLongitudinalLib.compartments.methods import MODELS
from GBMLongitudinalLib.followup.maps import matrix_of
from GBMLongitudinalLib.followup.outlines import RaterOutline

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
    method: str | None = None


@dataclass(frozen=True, eq=False)
class SegmentRequest:
    scans: Mapping[str, Volume]
    method: str
    sources: Mapping[str, str]
    """What messages call each sequence, and the `brain_mask`."""
    brain: Volume | None = None
    models: Path = MODELS


def modules_for_method(method: str | None) -> list[str]:
    return ["onnxruntime"] if method else []


def segmentation(request: SegmentRequest, progress: Progress = silent) -> "Segmentation":
    from GBMLongitudinalLib.compartments.pipeline import segment_visit

    checked = {sequence: checked_scan(scan, request.sources[sequence]) for sequence, scan in request.scans.items()}
    return segment_visit(checked, request.method, request.brain, progress, request.models, request.sources)


def segment(request: SegmentRequest, progress: Progress = silent) -> Automatic:
    found = segmentation(request, progress)
    moved = {
        sequence: compact(_moved(found.given_scans[sequence], np.linalg.inv(matrix_of(alignment.transform))))
        for sequence, alignment in found.alignments.items()
        if not alignment.already_aligned
    }
    block = found.brain_mask.cropped(occupied_box(found.brain_mask.array))
    outline = RaterOutline.of(found.labels, automatic=True)
    return Automatic(found.notes, outline, block, moved, dict(found.models), found.method)


def _moved(scan: Volume, matrix: np.ndarray) -> Volume:
    return Volume(scan.array, Grid(scan.grid.shape, matrix @ scan.grid.affine))


def compact(scan: Volume) -> Volume:
    """In 16 bits, where that loses nothing: a patient has dozens of scans."""
    with np.errstate(invalid="ignore"):
        whole = scan.array.astype(np.int16)
    return scan.with_array(whole) if np.array_equal(whole, scan.array) else scan
