"""The seeded network, in a window that grows until it holds the tumor."""

import numpy as np
from scipy.special import expit

from GBMCommonLib.imaging.measures import label_lesions
from GBMCommonLib.imaging.model import load_model
from GBMCommonLib.imaging.subvoxels import unfold
from GBMCommonLib.imaging.volume import Volume
from GBMEnsembleLib.segmentation.network_inputs import WINDOW_MULTIPLE, network_inputs
from GBMEnsembleLib.segmentation.region import Region

_MODEL_FILE = "network.onnx"

# The window is sized like those of training: the tumor and a little around it.
_MARGIN_MM = 16
_BLIND_MARGIN_MM = 30  # Along an axis on which the seeds tell nothing of the extent.
_SPREAD_SEEDS_MM = 10
_END_SLICE_MARGIN_MM = 4
_SMALLEST_SIDE_MM = 48
_CLEARANCE_MM = 3
_GROWTH_MM = 20
_SMALLEST_LESION_TO_FOLLOW_MM3 = 100
_CONFIDENCE_TO_FOLLOW = 0.3  # The ensemble can tip such voxels into the outline.


def confidence(region: Region) -> Volume:
    """The confidence in a 1 mm window around the marks, which may reach beyond the region and the scan.

    The panel asks twice, for its first outline and then for the ensemble's, so the last answer is kept.
    """
    marks, model = region.marks, load_model(region.models / _MODEL_FILE)
    inputs = (model.version, marks.grid.affine.tolist(), marks.tumor.tolist(), marks.background.tolist(), marks.ends)
    return region.scan.recall("network", inputs, lambda: _in_growing_window(region))


def second_look(region: Region, first: Volume) -> Volume:
    """The mean of the first answer and the answer for the window flipped along every axis, whose errors differ."""
    window = Region(region.scan, region.marks.on(first.grid), region.models)
    return first.with_array((first.array + _predict(window, mirrored=True).array) / 2)


def _in_growing_window(region: Region) -> Volume:
    working = region.scan.working_grid
    marks = region.marks.on(working)
    margin = np.where(np.ptp(marks.tumor, axis=0) > _SPREAD_SEEDS_MM, _MARGIN_MM, _BLIND_MARGIN_MM)
    bounds = np.array([np.zeros(3), np.array(working.shape) - 1])
    reach = np.array([marks.tumor.min(axis=0) - margin, marks.tumor.max(axis=0) + margin])
    marked, axis = np.isfinite(marks.ends.limits), marks.ends.axis
    while True:
        ends = np.add(marks.ends.reach(*reach), (-_END_SLICE_MARGIN_MM, _END_SLICE_MARGIN_MM))
        reach[marked, axis] = bounds[marked, axis] = ends[marked]
        reach = np.clip(reach, *bounds).round(3)  # Or a rounding error could move the window by a voxel.
        sides = np.maximum(np.ceil((reach[1] - reach[0]) / WINDOW_MULTIPLE) * WINDOW_MULTIPLE, _SMALLEST_SIDE_MM)
        start = np.floor(reach.mean(axis=0) - sides / 2 + 1)
        window = working.regridded(start, 1, tuple(sides))
        result = _predict(Region(region.scan, marks.on(window), region.models))
        faces = np.array([start, start + sides - 1])
        cut = _faces_touched(result.array * marks.on(window).between_end_slices())
        cut &= [faces[0] > bounds[0] + 1, faces[1] < bounds[1] - 1]
        if not cut.any():
            return result
        reach = np.where(cut, [faces[0] - _GROWTH_MM, faces[1] + _GROWTH_MM], reach)


def _predict(window: Region, *, mirrored: bool = False) -> Volume:
    image, marks = window.scan.standardized(window.grid), window.marks
    if mirrored:
        marks = marks.on(window.grid.regridded(np.array(image.shape) - 1, -1, image.shape))
    inputs = network_inputs(np.flip(image) if mirrored else image, marks, window.scan.scan.grid.spacing_mm.max())
    logits = unfold(load_model(window.models / _MODEL_FILE)(inputs[None])[0])[0]
    return Volume(expit(np.flip(logits) if mirrored else logits), window.grid)


def _faces_touched(confidence: np.ndarray) -> np.ndarray:
    """For the near and the far face on each axis, whether a lesion comes up to it."""
    tumor, touched = confidence > _CONFIDENCE_TO_FOLLOW, np.zeros((2, 3), bool)
    if np.count_nonzero(tumor) == np.count_nonzero(tumor[(slice(_CLEARANCE_MM, -_CLEARANCE_MM),) * 3]):
        return touched
    lesions = label_lesions(tumor)[0]
    followed = np.bincount(lesions.ravel()) >= _SMALLEST_LESION_TO_FOLLOW_MM3
    followed[0] = False
    for axis in range(3):
        slices = np.moveaxis(lesions, axis, 0)
        touched[:, axis] = followed[slices[:_CLEARANCE_MM]].any(), followed[slices[-_CLEARANCE_MM:]].any()
    return touched
