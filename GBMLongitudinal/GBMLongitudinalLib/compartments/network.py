"""The default method: one network finds the tumor at 2 mm, then outlines it at 1 mm."""

import numpy as np
from scipy import ndimage
from scipy.special import expit

from GBMCommonLib.imaging.measures import label_lesions
from GBMCommonLib.imaging.model import Model
from GBMCommonLib.imaging.resampling import rescale
from GBMCommonLib.imaging.subvoxels import unfold
from GBMCommonLib.imaging.volume import Box, Volume, bounding_box
from GBMLongitudinalLib.compartments.chances import Chances
from GBMLongitudinalLib.compartments.necrosis import necrotic_chance
from GBMLongitudinalLib.compartments.network_inputs import (
    OUTPUTS,
    WINDOW_MULTIPLE,
    halved,
    network_input,
    scaled_images,
)
from GBMLongitudinalLib.compartments.sharpness import blur_penalty
from GBMLongitudinalLib.compartments.stages import Stages
from GBMLongitudinalLib.compartments.visit import Visit

_SUSPECT_LOGIT = -1.5
_MARGIN_VOXELS = 5
_COARSE_WEIGHTS = (0.3, 0.3, 0.15, 0.5)
_FAINT_EDEMA_LOGIT = 0.45  # Without it, whole tumors come out 7 % too small on the training cases.
_SMALLEST_LESION_VOXELS = 50
_LESION_CONFIDENCE = (0.65, 0.8)


def network_chances(visit: Visit, model: Model, stages: Stages) -> Chances:
    with stages("Finding the tumor", 0.5):
        images, present = scaled_images(visit)
        coarse_present = halved(present) > 0.5
        coarse = _logits(model, halved(images) * coarse_present, coarse_present, coarse=True)
        suspicion = np.where(coarse_present[0], coarse.max(axis=0), -np.inf)
        # Even where nothing stands out, the likeliest places get a closer look.
        windows = _windows(suspicion > min(_SUSPECT_LOGIT, suspicion.max() - 1))
    with stages("Outlining the compartments", 0.65):
        chances = np.zeros((len(coarse), *visit.brain.grid.shape), np.float32)
        coarse_grid, penalty = visit.brain.grid.with_spacing(2.0), blur_penalty(visit.channels["t1c"])
        for window in windows:
            block, grid = (slice(None), *window), visit.brain.grid.cropped(window)
            logits = _logits(model, images[block], present[block], coarse=False)
            for fine, wide, weight in zip(logits, coarse, _COARSE_WEIGHTS, strict=True):
                fine += weight * (rescale(Volume(wide, coarse_grid), grid).array - fine)
            logits[OUTPUTS.index("enhancing")] -= penalty
            logits[OUTPUTS.index("whole_tumor")] += _FAINT_EDEMA_LOGIT
            chances[block] = expit(logits) * visit.brain.array[window]
        return _consistent(chances, visit)


def _logits(model: Model, images: np.ndarray, present: np.ndarray, *, coarse: bool) -> np.ndarray:
    """The mean of the network's answers for a window and for its mirror image."""
    shape = images.shape[1:]
    padding = [(0, 0), *((0, -size % WINDOW_MULTIPLE) for size in shape)]
    images, present = np.pad(images, padding), np.pad(present, padding)
    plain, mirrored = (
        unfold(model(network_input(images[..., ::step], present[..., ::step], coarse=coarse)[None])[0])[..., ::step]
        for step in (1, -1)
    )
    return ((plain + mirrored) / 2)[:, : shape[0], : shape[1], : shape[2]]


def _windows(suspect: np.ndarray) -> list[Box]:
    """Separate blocks of the 1 mm grid that hold all suspect voxels of the 2 mm grid, with a margin."""
    covered = ndimage.maximum_filter(suspect, 2 * _MARGIN_VOXELS + 1)
    while True:
        boxes = ndimage.find_objects(ndimage.label(covered)[0])
        if all(covered[box].all() for box in boxes):
            return [tuple(slice(2 * side.start, 2 * side.stop) for side in box) for box in boxes]
        for box in boxes:
            covered[box] = True


def _consistent(chances: np.ndarray, visit: Visit) -> Chances:
    """Nest the regions, drop doubtful specks and divide the core."""
    box = bounding_box(chances.max(axis=0) > 0.02, 6) or (slice(0, 2),) * 3
    whole, core, enhancing, cavity = chances[(slice(None), *box)]
    core = np.maximum(core, enhancing)
    whole = np.maximum(whole, core)
    ceiling = _lesion_ceiling(np.maximum(whole, cavity), enhancing)
    whole, core, enhancing, cavity = (np.minimum(chance, ceiling) for chance in (whole, core, enhancing, cavity))
    t1c = visit.channels["t1c"]
    necrotic = necrotic_chance(enhancing > 0.5, t1c.values[box], t1c.landmarks)
    return Chances(visit.brain.grid.cropped(box), whole, core, enhancing, cavity, necrotic)


def _lesion_ceiling(abnormal: np.ndarray, enhancing: np.ndarray) -> np.ndarray:
    """Just under one half in lesions that are tiny or nowhere convincing, so that they stay doubtful but unlabeled."""
    lesions, count = label_lesions(abnormal > 0.5)
    inside = lesions > 0
    sizes = np.bincount(lesions[inside], minlength=count + 1)
    means = np.bincount(lesions[inside], abnormal[inside], count + 1) / np.maximum(sizes, 1)
    # With fewer sequences the network is less sure of everything, so each lesion is judged against the best one.
    convincing = means >= np.clip(0.9 * means.max(), *_LESION_CONFIDENCE)
    plainly_enhancing = np.bincount(lesions[enhancing > 0.9], minlength=count + 1) >= _SMALLEST_LESION_VOXELS
    kept = (sizes >= _SMALLEST_LESION_VOXELS) & convincing | plainly_enhancing
    kept[0] = True
    return np.where(kept, np.float32(1), np.float32(0.45))[lesions]
