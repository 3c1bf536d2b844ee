"""The default method: one network finds the tumor at 2 mm, then outlines it at 1 mm."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import reduce
from math import prod

import numpy as np
from scipy import ndimage
from scipy.special import expit

from GBMCommonLib.imaging.model import Model
from GBMCommonLib.imaging.resampling import rescale
from GBMCommonLib.imaging.subvoxels import unfold
from GBMCommonLib.imaging.volume import Box, Volume, occupied_box, padded_block
from GBMLongitudinalLib.compartments.blood import blood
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

View = tuple[tuple[int, ...], int]
"""The axes along which the scans are flipped, and the voxels by which they are shifted against the network's cells."""

# The coarse pass has learned which way is up; the fine pass has not.
_COARSE_VIEWS: tuple[View, ...] = (((), 0), ((3,), 5))
_FINE_VIEWS: tuple[View, ...] = (((), 0), ((1, 2), 3), ((1, 3), 6), ((2, 3), 9))
# A small tumor's volume is swayed most by the view, and is the quickest to look at again.
_FURTHER_VIEWS: tuple[View, ...] = (((1, 2, 3), 2), ((3,), 5), ((2,), 4), ((1,), 7))
_FEW_VOXELS = 700_000
_BLOOD_CHANCE = 0.4  # Unlabeled as enhancing, but doubtful.
_SUSPECT_LOGIT = -1.5
_MARGIN_VOXELS = 5
_COARSE_WEIGHTS = (0.3, 0.3, 0.15, 0.5)
_FAINT_EDEMA_LOGIT = 0.25  # Without it, the training cases' whole tumors come out too small.


@dataclass(frozen=True)
class _Scans:
    images: np.ndarray
    present: np.ndarray
    t1c_slice_mm: float
    coarse: bool = False

    def halved(self) -> "_Scans":
        present = halved(self.present) > 0.5
        return replace(self, images=halved(self.images) * present, present=present, coarse=True)

    def inputs(self, block: Box, flipped: tuple[int, ...]) -> np.ndarray:
        """The network's input for a block, which may reach beyond the scans."""
        images, present = (np.flip(padded_block(array, block), flipped) for array in (self.images, self.present))
        return network_input(images, present, self.t1c_slice_mm, coarse=self.coarse)


def network_chances(visit: Visit, model: Model, stages: Stages) -> Chances:
    with stages("Finding the tumor", 0.5):
        scans = _Scans(*scaled_images(visit), visit.t1c_slice_mm)
        halves = scans.halved()
        coarse = _logits(model, halves, _COARSE_VIEWS)
        suspicion = np.where(halves.present[0], coarse.max(axis=0), -np.inf)
        # Even where nothing stands out, the likeliest places get a closer look.
        windows = _windows(suspicion > min(_SUSPECT_LOGIT, suspicion.max() - 1))
    with stages("Outlining the compartments", 0.65):
        chances = np.zeros((len(coarse), *visit.brain.grid.shape), np.float32)
        coarse_grid = visit.brain.grid.with_spacing(2.0)
        voxels = sum(prod(side.stop - side.start for side in window) for window in windows)
        views = _FINE_VIEWS + _FURTHER_VIEWS * (voxels < _FEW_VOXELS)
        for window in windows:
            block, grid = (slice(None), *window), visit.brain.grid.cropped(window)
            logits = _logits(model, scans, views, window)
            for fine, wide, weight in zip(logits, coarse, _COARSE_WEIGHTS, strict=True):
                fine += weight * (rescale(Volume(wide, coarse_grid), grid).array - fine)
            logits[OUTPUTS.index("whole_tumor")] += _FAINT_EDEMA_LOGIT
            chances[block] = expit(logits) * visit.brain.array[window]
        return _consistent(chances, visit)


def rough_tumor(visit: Visit, model: Model) -> np.ndarray:
    """A mask of the whole tumor from one look at 2 mm."""
    halves = _Scans(*scaled_images(visit), visit.t1c_slice_mm).halved()
    return _logits(model, halves, _COARSE_VIEWS[:1])[OUTPUTS.index("whole_tumor")] > 0


def _logits(model: Model, scans: _Scans, views: Sequence[View], window: Box | None = None) -> np.ndarray:
    """The mean of the network's answers for several views of a window, whose errors differ."""
    sides = window or tuple(slice(0, size) for size in scans.images.shape[1:])

    def answer(view: View) -> np.ndarray:
        axes, shift = view
        block = tuple(slice(s.start - shift, s.stop + (s.start - shift - s.stop) % WINDOW_MULTIPLE) for s in sides)
        logits = np.flip(unfold(model(scans.inputs(block, axes)[None])[0]), axes)
        return logits[(slice(None), *(slice(shift, shift + side.stop - side.start) for side in sides))]

    with ThreadPoolExecutor(2) as pool:
        return reduce(np.add, pool.map(answer, views)) / len(views)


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
