"""Which of the network's lesions are believed."""

import numpy as np
from scipy import ndimage

from GBMCommonLib.imaging.measures import label_lesions
from GBMCommonLib.imaging.volume import Grid
from GBMLongitudinalLib.compartments.chances import MEASURABLE_VOXELS, LeftOut

_SMALLEST_VOXELS = 50
_CONVINCING_MEAN = (0.65, 0.8)
_FADING_RANGE = 0.06
_NEARLY_ALL = 0.9
_PLAINLY_ENHANCING = 0.9


def lesion_ceiling(
    whole: np.ndarray, enhancing: np.ndarray, cavity: np.ndarray, grid: Grid, *, needed: np.ndarray | None = None
) -> tuple[np.ndarray, tuple[LeftOut, ...]]:
    """A ceiling just under one half on tiny or unconvincing lesions, and those of them that are worth a look.

    They then stay doubtful but unlabeled. A borderline lesion keeps a part, its enhancement first, so that a slight
    change in the scan cannot make a volume jump. The chances lie on a 1 mm grid. If the mask `needed` is given, a
    lesion must hold some of it.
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
    shares = np.clip(0.5 + (total(abnormal) / np.maximum(sizes, 1) - bar) / _FADING_RANGE, 0, 1)
    shares = np.where(total(cavity) > total(whole), shares.round(), shares)
    shares[total(enhancing > _PLAINLY_ENHANCING) >= _SMALLEST_VOXELS] = 1
    shares[total(enhancing > 0.5) >= MEASURABLE_VOXELS] = 1
    if needed is not None:
        shares[total(needed) < _SMALLEST_VOXELS] = 0
    shares[sizes < _SMALLEST_VOXELS] = 0
    kept = (shares == 1)[lesions] | ~inside
    for number in np.flatnonzero((shares > 0) & (shares < 1)):
        kept |= _likeliest_part(lesions == number, abnormal + (enhancing > 0.5), shares[number])
    kept_sizes = total(kept)
    notable = np.flatnonzero((kept_sizes < _NEARLY_ALL * sizes) & (total(whole > 0.5) >= MEASURABLE_VOXELS))
    centers = ndimage.center_of_mass(inside, lesions, notable) if len(notable) else []
    left_out = (
        LeftOut(sizes[number] / 1000, grid.to_world(at), kept_sizes[number] / 1000)
        for number, at in zip(notable, centers, strict=True)
    )
    return np.where(kept, np.float32(1), np.float32(0.45)), tuple(left_out)


def _likeliest_part(lesion: np.ndarray, ranks: np.ndarray, share: float) -> np.ndarray:
    """About that share of a lesion, without specks."""
    pieces = label_lesions(lesion & (ranks >= np.quantile(ranks[lesion], 1 - share)))[0]
    return (np.bincount(pieces.ravel()) >= _SMALLEST_VOXELS)[pieces] & (pieces > 0)
