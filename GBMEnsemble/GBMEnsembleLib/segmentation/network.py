"""The seeded network, in a window that grows until it holds the tumor."""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from GBMCommonLib.imaging.measures import label_lesions
from GBMCommonLib.imaging.model import Model, load_model
from GBMCommonLib.imaging.subvoxels import unfold
from GBMCommonLib.imaging.thick_slices import restorer_for
from GBMCommonLib.imaging.volume import Grid, Volume
from GBMEnsembleLib.segmentation.methods import NETWORK_FILE
from GBMEnsembleLib.segmentation.network_frame import along_scan, framed, image_in
from GBMEnsembleLib.segmentation.network_inputs import WINDOW_MULTIPLE, network_inputs
from GBMEnsembleLib.segmentation.region import Region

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


def confidence(region: Region, *, second_look: bool = False) -> Volume:
    """The confidence in a 1 mm block around the marks, which may reach beyond the region and the scan.

    The second look averages in the answer for the window flipped along every axis, whose errors differ.
    The panel asks twice, for its first outline and then for the ensemble's, so the last first look is kept.
    """
    marks, models = framed(region.marks, region.scan), (_model(region), _restorer(region))
    inputs = (models, marks.grid.affine.tolist(), marks.tumor.tolist(), marks.background.tolist(), marks.ends)
    region = replace(region, marks=marks)
    logits = region.scan.recall("network", inputs, lambda: _in_growing_window(region))
    if second_look:
        logits = logits.with_array((logits.array + _logits(region, logits.grid, mirrored=True).array) / 2)
    logits = along_scan(logits, region.scan)
    return logits.with_array(expit(logits.array))


def _model(region: Region) -> Model:
    return load_model(region.models / NETWORK_FILE)


def _restorer(region: Region) -> Model | None:
    return restorer_for(region.scan.scan.grid, region.models / NETWORK_FILE)


def _in_growing_window(region: Region) -> Volume:
    marks, working = region.marks, region.grid
    margin = np.where(np.ptp(marks.tumor, axis=0) > _SPREAD_SEEDS_MM, _MARGIN_MM, _BLIND_MARGIN_MM)
    bounds = np.array([np.zeros(3), np.array(working.shape) - 1])
    reach = np.array([marks.tumor.min(axis=0) - margin, marks.tumor.max(axis=0) + margin])
    marked, axis = np.isfinite(marks.ends.limits), marks.ends.axis
    while True:
        ends = np.add(marks.ends.reach(*reach), (-_END_SLICE_MARGIN_MM, _END_SLICE_MARGIN_MM))
        reach[marked, axis] = bounds[marked, axis] = ends[marked]
        reach = np.clip(reach, *bounds).round(2)  # Or a rounding error could move the window by a voxel.
        sides = np.maximum(np.ceil((reach[1] - reach[0]) / WINDOW_MULTIPLE) * WINDOW_MULTIPLE, _SMALLEST_SIDE_MM)
        start = np.floor(reach.mean(axis=0).round(2) - sides / 2 + 1)
        window = working.regridded(start, 1, tuple(sides))
        result = _logits(region, window)
        faces = np.array([start, start + sides - 1])
        suspect = (result.array > logit(_CONFIDENCE_TO_FOLLOW)) & marks.on(window).between_end_slices()
        if not window.is_parallel_to(region.scan.working_grid):  # The bounds then hold more than the scan.
            suspect[suspect] = region.scan.working_grid.contains(window.to_world(np.argwhere(suspect)))
        cut = _faces_touched(suspect)
        cut &= [faces[0] > bounds[0] + 1, faces[1] < bounds[1] - 1]
        if not cut.any():
            return result
        reach = np.where(cut, [faces[0] - _GROWTH_MM, faces[1] + _GROWTH_MM], reach)


def _logits(region: Region, window: Grid, *, mirrored: bool = False) -> Volume:
    scan, restorer = region.scan, _restorer(region)
    image = scan.recall(
        "window", (restorer, window.shape, window.affine.tolist()), lambda: image_in(window, scan, restorer)
    )
    marks = region.marks.on(window.regridded(np.array(image.shape) - 1, -1, image.shape) if mirrored else window)
    inputs = network_inputs(np.flip(image) if mirrored else image, marks, scan.slice_mm)
    logits = unfold(_model(region)(inputs[None])[0])[0]
    return Volume(np.flip(logits) if mirrored else logits, window)


def _faces_touched(tumor: np.ndarray) -> np.ndarray:
    """For the near and the far face on each axis, whether a lesion comes up to it."""
    touched = np.zeros((2, 3), bool)
    if np.count_nonzero(tumor) == np.count_nonzero(tumor[(slice(_CLEARANCE_MM, -_CLEARANCE_MM),) * 3]):
        return touched
    lesions = label_lesions(tumor)[0]
    followed = np.bincount(lesions.ravel()) >= _SMALLEST_LESION_TO_FOLLOW_MM3
    followed[0] = False
    for axis in range(3):
        slices = np.moveaxis(lesions, axis, 0)
        touched[:, axis] = followed[slices[:_CLEARANCE_MM]].any(), followed[slices[-_CLEARANCE_MM:]].any()
    return touched
