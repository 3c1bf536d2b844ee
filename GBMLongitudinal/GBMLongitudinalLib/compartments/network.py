"""The default method: one network finds the tumor at 2 mm, then outlines it at 1 mm."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy import ndimage
from scipy.special import expit

from GBMCommonLib.imaging.model import Model
from GBMCommonLib.imaging.resampling import rescale
from GBMCommonLib.imaging.subvoxels import unfold
from GBMCommonLib.imaging.volume import Box, Volume, occupied_box
from GBMLongitudinalLib.compartments.chances import Chances
from GBMLongitudinalLib.compartments.lesions import lesion_ceiling
from GBMLongitudinalLib.compartments.necrosis import necrotic_chance
from GBMLongitudinalLib.compartments.network_inputs import (
    OUTPUTS,
    WINDOW_MULTIPLE,
    halved,
    network_input,
    scaled_images,
)
from GBMLongitudinalLib.compartments.stages import Stages
from GBMLongitudinalLib.compartments.visit import Visit

Axes = tuple[int, ...]

# The coarse pass has learned which way is up; the fine pass has not.
_MIRRORINGS = ((), (3,))
_FINE_MIRRORINGS = ((), (1, 2, 3))
_SUSPECT_LOGIT = -1.5
_MARGIN_VOXELS = 5
_COARSE_WEIGHTS = (0.3, 0.3, 0.15, 0.5)
_FAINT_EDEMA_LOGIT = 0.45  # Without it, whole tumors come out 4 % too small on the training cases.


def network_chances(visit: Visit, model: Model, stages: Stages) -> Chances:
    with stages("Finding the tumor", 0.5):
        images, present = scaled_images(visit)
        coarse = _coarse_logits(model, images, present, _MIRRORINGS)
        suspicion = np.where(halved(present[:1])[0] > 0.5, coarse.max(axis=0), -np.inf)
        # Even where nothing stands out, the likeliest places get a closer look.
        windows = _windows(suspicion > min(_SUSPECT_LOGIT, suspicion.max() - 1))
    with stages("Outlining the compartments", 0.65):
        chances = np.zeros((len(coarse), *visit.brain.grid.shape), np.float32)
        coarse_grid = visit.brain.grid.with_spacing(2.0)
        for window in windows:
            block, grid = (slice(None), *window), visit.brain.grid.cropped(window)
            logits = _logits(model, images[block], present[block], _FINE_MIRRORINGS, coarse=False)
            for fine, wide, weight in zip(logits, coarse, _COARSE_WEIGHTS, strict=True):
                fine += weight * (rescale(Volume(wide, coarse_grid), grid).array - fine)
            logits[OUTPUTS.index("whole_tumor")] += _FAINT_EDEMA_LOGIT
            chances[block] = expit(logits) * visit.brain.array[window]
        return _consistent(chances, visit)


def rough_tumor(visit: Visit, model: Model) -> np.ndarray:
    """A mask of the whole tumor from one look at 2 mm."""
    return _coarse_logits(model, *scaled_images(visit), _MIRRORINGS[:1])[OUTPUTS.index("whole_tumor")] > 0


def _coarse_logits(model: Model, images: np.ndarray, present: np.ndarray, mirrorings: Sequence[Axes]) -> np.ndarray:
    present = halved(present) > 0.5
    return _logits(model, halved(images) * present, present, mirrorings, coarse=True)


def _logits(
    model: Model, images: np.ndarray, present: np.ndarray, mirrorings: Sequence[Axes], *, coarse: bool
) -> np.ndarray:
    """The mean of the network's answers for a window flipped along each set of axes."""
    shape = images.shape[1:]
    padding = [(0, 0), *((0, -size % WINDOW_MULTIPLE) for size in shape)]
    images, present = np.pad(images, padding), np.pad(present, padding)

    def answer(axes: Axes) -> np.ndarray:
        inputs = network_input(np.flip(images, axes), np.flip(present, axes), coarse=coarse)
        return np.flip(unfold(model(inputs[None])[0]), axes)[:, : shape[0], : shape[1], : shape[2]]

    with ThreadPoolExecutor(2) as pool:
        return np.add.reduce(list(pool.map(answer, mirrorings))) / len(mirrorings)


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
    box = occupied_box(chances.max(axis=0) > 0.02, 6)
    whole, core, enhancing, cavity = chances[(slice(None), *box)]
    core = np.maximum(core, enhancing)
    whole = np.maximum(whole, core)
    grid = visit.brain.grid.cropped(box)
    ceiling, left_out = lesion_ceiling(whole, enhancing, cavity, grid)
    whole, core, enhancing, cavity = (np.minimum(chance, ceiling) for chance in (whole, core, enhancing, cavity))
    t1c = visit.channels["t1c"]
    necrotic = necrotic_chance(enhancing > 0.5, t1c.values[box], t1c.landmarks)
    return Chances(grid, whole, core, enhancing, cavity, necrotic, left_out)
