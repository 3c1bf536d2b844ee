"""Which of the network's lesions are believed."""

import numpy as np
from scipy import ndimage

from GBMCommonLib.imaging.measures import label_lesions
from GBMCommonLib.imaging.volume import Grid
from GBMLongitudinalLib.compartments.chances import MEASURABLE_VOXELS, LeftOut

_SMALLEST_VOXELS = 50
_CONVINCING_MEAN = (0.65, 0.8)
_PLAINLY_ENHANCING = 0.9


def lesion_ceiling(
    whole: np.ndarray, enhancing: np.ndarray, cavity: np.ndarray, grid: Grid, *, needed: np.ndarray | None = None
) -> tuple[np.ndarray, tuple[LeftOut, ...]]:
    """A ceiling just under one half on tiny or unconvincing lesions, and those of them that are worth a look.

    They then stay doubtful but unlabeled. The chances lie on a 1 mm grid. If the mask `needed` is given, a lesion
    must hold some of it.
    """
    abnormal = np.maximum(whole, cavity)
    lesions, count = label_lesions(abnormal > 0.5)
    inside = lesions > 0

    def total(weights: np.ndarray) -> np.ndarray:
        return np.bincount(lesions[inside], weights[inside], count + 1)

    sizes = total(inside)
    # With fewer sequences the network is less sure of everything, so each lesion is judged against the best one.
    # A cavity is easier to be sure of than tumor, and must not raise the bar for a faint recurrence.
    bar = np.clip(0.9 * (total(whole) / np.maximum(sizes, 1)).max(), *_CONVINCING_MEAN)
    kept = (sizes >= _SMALLEST_VOXELS) & (total(abnormal) >= bar * sizes)
    kept |= (total(enhancing > _PLAINLY_ENHANCING) >= _SMALLEST_VOXELS) | (total(enhancing > 0.5) >= MEASURABLE_VOXELS)
    if needed is not None:
        kept &= total(needed) >= _SMALLEST_VOXELS
    kept[0] = True
    notable = np.flatnonzero(~kept & (total(whole > 0.5) >= MEASURABLE_VOXELS))
    centers = ndimage.center_of_mass(inside, lesions, notable) if len(notable) else []
    left_out = (LeftOut(ml, grid.to_world(at)) for ml, at in zip(sizes[notable] / 1000, centers, strict=True))
    return np.where(kept, np.float32(1), np.float32(0.45))[lesions], tuple(left_out)
