"""Finding the brain in a T1-weighted scan, with or without its skull."""

import numpy as np
from scipy import ndimage

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.atlas import align_atlas, atlas_depth_mm
from GBMCommonLib.imaging.brain_network import brain_logits
from GBMCommonLib.imaging.brain_shape import filled, largest_piece, without_fringe
from GBMCommonLib.imaging.measures import dice, volume_ml
from GBMCommonLib.imaging.registration_search import COARSE_MM, affine_transform, coarse_copy
from GBMCommonLib.imaging.resampling import resample, rescale
from GBMCommonLib.imaging.tissue import padding_value, sparse_sample
from GBMCommonLib.imaging.volume import Volume, occupied_box
from GBMCommonLib.progress import Progress, silent

LARGEST_BRAIN_ML = 2400
_SMALLEST_BRAIN_ML = 300
_LEAST_ATLAS_DICE = 0.82
_ATLAS_TOLERANCE_MM = 14
_SURE = 4.0
_CUT_FACE_SAMPLES = 400


def extract_brain(t1c: Volume, progress: Progress = silent, *, name: str = "The T1c") -> Volume:
    """A boolean mask on the scan's grid. A scan that is already stripped keeps its own outline."""
    progress(0, "Finding the brain")
    if is_stripped(t1c):
        padding = padding_value(sparse_sample(t1c).array)
        assert padding is not None
        return t1c.with_array(filled(without_fringe(t1c.array, padding)))
    logits = brain_logits(coarse_copy(t1c))
    progress(0.6, "Checking the brain against the atlas")
    logits = _kept_near_atlas(logits, name)
    whole = logits.with_array(logits.array + _SURE).uncropped(t1c.reoriented().grid.with_spacing(COARSE_MM))
    return t1c.with_array(rescale(whole.reoriented(t1c.grid), t1c.grid).array > _SURE)


def is_stripped(scan: Volume) -> bool:
    """Whether everything but the brain has been replaced by one value."""
    sample = sparse_sample(scan)
    padding = padding_value(sample.array)
    if padding is None:
        return False
    kept = filled(largest_piece(sample.array != padding))
    if not 0 < volume_ml(sample.with_array(kept)) < LARGEST_BRAIN_ML:
        return False
    # A head this small has been cut by the field of view, so a scan that is cut gets less benefit of the doubt.
    box = occupied_box(kept)
    sample, kept = sample.cropped(box), kept[box]
    is_cut = any(np.count_nonzero(kept.take(end, axis)) > _CUT_FACE_SAMPLES for axis in range(3) for end in (0, -1))
    return _bone_share(sample, kept) < (0.06 if is_cut else 0.15)


def _kept_near_atlas(logits: Volume, name: str) -> Volume:
    """The logits of one solid brain, without leaks or dents that reach far from the aligned atlas's surface."""
    found = logits.with_array(filled(largest_piece(logits.array > 0)))
    if not _SMALLEST_BRAIN_ML < volume_ml(found) < LARGEST_BRAIN_ML:
        raise _implausible(name, "size")
    atlas, to_atlas = atlas_depth_mm(), affine_transform(np.linalg.inv(align_atlas(found, name)))
    # Resampling gives zeros beyond the atlas, which must read as far outside.
    raised = resample(atlas.with_array(atlas.array + _ATLAS_TOLERANCE_MM), found.grid, transform=to_atlas).array
    if dice(raised > _ATLAS_TOLERANCE_MM, found.array) < _LEAST_ATLAS_DICE:
        raise _implausible(name, "shape")
    brain = filled(found.array & (raised > 0) | (raised > 2 * _ATLAS_TOLERANCE_MM))
    settled = np.where(brain == (logits.array > 0), logits.array, -logits.array)
    return logits.with_array(np.clip(settled, -_SURE, _SURE))


def _implausible(name: str, quality: str) -> InputError:
    return InputError(
        f"{name} failed brain extraction, which found no brain of a plausible {quality}; "
        "check that it is a T1-weighted scan of the whole head, or supply a brain mask."
    )


def _bone_share(sample: Volume, kept: np.ndarray) -> float:
    """How much of the layer where a skull would be is nearly black.

    This tells a brain from a small head, or a slab of one, around which only the air was blanked.
    """
    depth_mm = ndimage.distance_transform_edt(kept, sample.grid.spacing_mm)
    layer, deep = (sample.array[zone] for zone in ((depth_mm > 7) & (depth_mm < 17), depth_mm > 22))
    if not layer.size or not deep.size:
        return 0.0
    darkest = np.percentile(sample.array[kept], 0.5)
    return float(np.mean(layer < darkest + 0.35 * (np.median(deep) - darkest)))
