"""The Colin27 atlas, and where its anatomy lies in a scan."""

from functools import cache
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.brain_shape import depth_mm
from GBMCommonLib.imaging.files import read_volume
from GBMCommonLib.imaging.registration_search import COARSE_MM, Search, Stage, center_lps_mm, coarse_copy, pitched
from GBMCommonLib.imaging.resampling import rescale
from GBMCommonLib.imaging.volume import Volume

ATLAS_FOLDER = Path(__file__).parent / "Atlas"

_ROUGH = Stage(sitk.Similarity3DTransform, blur_mm=4.0, points=2500, first_step_mm=4.0, last_step_mm=0.4, iterations=30)
_AFFINE = Stage(
    lambda: sitk.AffineTransform(3), blur_mm=2.0, points=7000, first_step_mm=2.0, last_step_mm=0.1, iterations=50
)
_RIND_MM = 14
_TYPICAL_SCALE = 0.92  # The atlas is larger than most heads.
_PLAUSIBLE_STRETCH = (0.6, 1.35)


@cache
def atlas_head() -> Volume:
    """A T1 at 2 mm, from 0 to 1. Its midline is the plane x = 0."""
    return coarse_copy(read_volume(ATLAS_FOLDER / "head.nii.gz"))


@cache
def atlas_depth_mm() -> Volume:
    """The distance to the surface of the atlas's brain, positive inside it, on the grid of `atlas_head`."""
    share = read_volume(ATLAS_FOLDER / "brain.nii.gz").reoriented()
    return share.with_array(depth_mm(share.with_array(share.array > 127)))


def align_atlas(brain: Volume, name: str = "The T1c") -> np.ndarray:
    """The 4 x 4 matrix that takes atlas points to a mask of the brain, which may be rough.

    Only the outline counts. Matching intensities instead can lay the atlas's brain on the patient's scalp, and lets a
    large tumor bend the result.
    """
    depth = atlas_depth_mm()
    template = depth.with_array((depth.array > 0).astype(np.float32))
    rind = depth.with_array(np.abs(depth.array) < _RIND_MM)
    coarse = rescale(brain, brain.grid.with_spacing(COARSE_MM))
    center, rough = center_lps_mm(template), Search(template, rind, coarse, _ROUGH)
    offset_mm = center_lps_mm(coarse) - center
    matches = [rough.improve(pitched(center, pitch, offset_mm, _TYPICAL_SCALE)) for pitch in (0, -20, 20)]
    best = Search(template, rind, coarse, _AFFINE).improve(max(matches, key=lambda match: match.information).matrix)
    stretches = np.linalg.svd(best.matrix[:3, :3], compute_uv=False)
    if not best.information or stretches.min() < _PLAUSIBLE_STRETCH[0] or stretches.max() > _PLAUSIBLE_STRETCH[1]:
        raise InputError(
            f"{name} failed atlas alignment, as its brain does not have a plausible shape and size; "
            "check that it is a scan of the whole head with the right voxel size, or supply a brain mask."
        )
    return best.matrix
