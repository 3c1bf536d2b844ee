"""The default method: one network finds the tumor at 2 mm, then outlines it at 1 mm."""

from math import prod

import numpy as np
from scipy import ndimage
from scipy.special import expit

from GBMCommonLib.imaging.model import Model
from GBMCommonLib.imaging.pose import upright_grid
from GBMCommonLib.imaging.resampling import resample, resample_sharply, rescale
from GBMCommonLib.imaging.volume import Box, Volume, bounding_box, occupied_box
from GBMLongitudinalLib.compartments.blood import blood
from GBMLongitudinalLib.compartments.chances import Chances
from GBMLongitudinalLib.compartments.lesions import lesion_ceiling
from GBMLongitudinalLib.compartments.necrosis import necrotic_chance
from GBMLongitudinalLib.compartments.network_inputs import OUTPUTS
from GBMLongitudinalLib.compartments.network_views import View, Viewer
from GBMLongitudinalLib.compartments.stages import Stages
from GBMLongitudinalLib.compartments.visit import Visit

# The coarse pass has learned which way is up; the fine pass has not.
_COARSE_VIEWS: tuple[View, ...] = (((), 0), ((3,), 5))
_FINE_VIEWS: tuple[View, ...] = (((), 0), ((1, 2), 3), ((1, 3), 6), ((2, 3), 9))
# A small tumor's volume is swayed most by the view, and is the quickest to look at again.
_FURTHER_VIEWS: tuple[View, ...] = (((1, 2, 3), 2), ((3,), 5), ((2,), 4), ((1,), 7))
_FEW_VOXELS = 550_000
_BLOOD_CHANCE = 0.4  # Unlabeled as enhancing, but doubtful.
_SUSPECT_LOGIT = -1.5
_NEGLIGIBLE_LOGIT = -5
_SURELY_NOT = -20
_MARGIN_VOXELS = 4
_COARSE_WEIGHTS = (0.3, 0.3, 0.15, 0.5)
_FAINT_EDEMA_LOGIT = 0.25  # Without it, the training cases' whole tumors come out too small.


def network_chances(visit: Visit, model: Model, stages: Stages, restorer: Model | None = None) -> Chances:
    """`restorer` is for a T1c in thick slices."""
    with stages("Finding the tumor", 0.5):
        viewer, upright = Viewer.of(visit, model, restorer), upright_grid(visit.brain)
        halves = upright.with_spacing(2.0)
        brain = resample(visit.brain, halves, nearest=True).array
        coarse = np.full((len(OUTPUTS), *halves.shape), _SURELY_NOT, np.float32)
        box = occupied_box(brain, 1)
        coarse[(slice(None), *box)] = viewer.logits(halves, box, _COARSE_VIEWS)
        suspicion = np.where(brain, coarse.max(axis=0), -np.inf)
        # Even where nothing stands out, the likeliest places get a closer look.
        windows = _windows(suspicion > min(_SUSPECT_LOGIT, suspicion.max() - 1), box)
    with stages("Outlining the compartments", 0.65):
        chances = np.zeros((len(OUTPUTS), *visit.brain.grid.shape), np.float32)
        voxels = sum(prod(side.stop - side.start for side in window) for window in windows)
        views = _FINE_VIEWS + _FURTHER_VIEWS * (voxels < _FEW_VOXELS)
        for window in windows:
            logits, grid = viewer.logits(upright, window, views), upright.cropped(window)
            for fine, wide, weight in zip(logits, coarse, _COARSE_WEIGHTS, strict=True):
                fine += weight * (rescale(Volume(wide, halves), grid).array - fine)
            logits[OUTPUTS.index("whole_tumor")] += _FAINT_EDEMA_LOGIT
            for fine, chance in zip(logits, chances, strict=True):
                _enter(Volume(fine, grid), visit.brain, chance)
        return _consistent(chances, visit)


def rough_tumor(visit: Visit, model: Model) -> np.ndarray:
    """A mask of the whole tumor from one look at 2 mm, along the visit's own axes."""
    halves = visit.brain.grid.with_spacing(2.0)
    logits = Viewer.of(visit, model).logits(halves, halves.box_of(halves), _COARSE_VIEWS[:1])
    return logits[OUTPUTS.index("whole_tumor")] > 0


def _enter(logits: Volume, brain: Volume, chance: np.ndarray) -> None:
    """Raise a map of chances on the brain's grid to those of a tilted window."""
    if found := bounding_box(logits.array > _NEGLIGIBLE_LOGIT, 2):
        logits = logits.cropped(found)
        box = brain.grid.box_over(logits.grid)
        moved = resample_sharply(logits, brain.grid.cropped(box), outside=_SURELY_NOT)
        np.maximum(chance[box], expit(moved.array) * brain.array[box], out=chance[box])


def _windows(suspect: np.ndarray, bounds: Box) -> list[Box]:
    """Separate blocks of the 1 mm grid that hold all suspect voxels of the 2 mm grid, with a margin."""
    covered = np.zeros_like(suspect)
    covered[bounds] = ndimage.maximum_filter(suspect[bounds], 2 * _MARGIN_VOXELS + 1)
    while True:
        boxes = ndimage.find_objects(ndimage.label(covered)[0])
        if all(covered[box].all() for box in boxes):
            return [tuple(slice(2 * side.start, 2 * side.stop) for side in box) for box in boxes]
        for box in boxes:
            covered[box] = True


def _consistent(chances: np.ndarray, visit: Visit) -> Chances:
    """Nest the regions, drop doubtful specks and blood, and divide the core."""
    box = occupied_box(chances.max(axis=0) > 0.02, 6)
    whole, core, enhancing, cavity = chances[(slice(None), *box)]
    core = np.maximum(core, enhancing)
    whole = np.maximum(whole, core)
    grid = visit.brain.grid.cropped(box)
    # The T1s hardly show edema, so on them alone it is believed only around a core or a cavity.
    needed = None if visit.channels.keys() & {"t2", "flair"} else np.maximum(core, cavity) > 0.5
    ceiling, left_out = lesion_ceiling(whole, enhancing, cavity, grid, needed=needed)
    whole, core, enhancing, cavity = (np.minimum(chance, ceiling) for chance in (whole, core, enhancing, cavity))
    t1c = visit.channels["t1c"]
    if t1 := visit.channels.get("t1"):
        enhancing[blood(enhancing > 0.5, whole > 0.5, t1c.scaled(box), t1.scaled(box))] = _BLOOD_CHANCE
    necrotic = necrotic_chance(enhancing > 0.5, t1c.values[box], t1c.landmarks)
    return Chances(grid, whole, core, enhancing, cavity, necrotic, left_out)
