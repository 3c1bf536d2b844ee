"""A grid that follows the head, so that it is the same however the scan is tilted or stored."""

from functools import cache
from itertools import product

import numpy as np
from scipy import ndimage
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from GBMCommonLib.imaging.atlas import atlas_depth_mm
from GBMCommonLib.imaging.registration_search import center_lps_mm
from GBMCommonLib.imaging.resampling import rescale
from GBMCommonLib.imaging.volume import Grid, Volume

_SIDE_MM = 256
_SPACING_MM = 4.0
_BLUR_VOXELS = 1.25
_PADDING_VOXELS = 4
_RADIUS_MM = 60.0
_START_TURN_MM = 40.0
_STIFFNESS = 0.003
_PITCH_DEGREES = 11  # From the atlas's planes to those of the training cases.


def upright_grid(brain: Volume) -> Grid:
    """A 1 mm cube around a brain mask, with axes that run to the head's own top, back and left.

    `align_atlas` samples at random and stops early. This fit is smooth and is run to its end, so that it repeats to
    a fraction of a voxel.
    """
    points_mm, wanted, atlas_size = _atlas_outline()
    blurred = _blurred(brain)
    center = center_lps_mm(blurred)

    def misfit(change: np.ndarray) -> np.ndarray:
        """`change` holds a turn, a stretch and a shift, each by the millimeters that it moves the surface."""
        turn, stretch, shift = change.reshape(3, 3)
        moved = points_mm * np.exp(stretch / _RADIUS_MM) @ _matrix(turn).T + center + shift
        found = ndimage.map_coordinates(blurred.array, blurred.grid.to_index(moved).T, float, order=1)
        # A trace of stiffness settles what a round or partial brain leaves open.
        return np.append(found - wanted, _STIFFNESS * change)

    # From level alone, a head that lies 45 degrees askew can be fitted the wrong way round.
    level = np.repeat([0, _RADIUS_MM * np.log(blurred.array.sum() / atlas_size) / 3, 0], 3)
    turned = (level + np.pad(turn, (0, 6)) for turn in product((0, -_START_TURN_MM, _START_TURN_MM), repeat=3))
    starts = np.unique([level, min(turned, key=lambda start: float(np.linalg.norm(misfit(start))))], axis=0)
    fits = (least_squares(misfit, start, method="lm", ftol=1e-6) for start in starts)
    turn, _, shift = min(fits, key=lambda fit: fit.cost).x.reshape(3, 3)
    pose = np.eye(4)
    pose[:3] = np.column_stack([_matrix(turn), center + shift])
    cube = Grid.axial((_SIDE_MM,) * 3, origin_lps_mm=(1 - _SIDE_MM) / 2)
    return Grid(cube.shape, pose @ cube.affine)


def _matrix(turn_mm: np.ndarray) -> np.ndarray:
    return Rotation.from_rotvec(turn_mm / _RADIUS_MM).as_matrix()


@cache
def _atlas_outline() -> tuple[np.ndarray, np.ndarray, float]:
    """Points near the surface of the atlas's brain, from its center; its blurred mask there; and its size."""
    depth = atlas_depth_mm()
    blurred = _blurred(depth.with_array(depth.array > 0))
    near = np.argwhere(np.abs(blurred.array - 0.5) < 0.45)[::5]
    nod = Rotation.from_euler("x", -_PITCH_DEGREES, degrees=True)
    points_mm = nod.apply(blurred.grid.to_world(near) - center_lps_mm(blurred))
    return points_mm, blurred.array[tuple(near.T)], float(blurred.array.sum())


def _blurred(mask: Volume) -> Volume:
    coarse = rescale(mask, mask.grid.with_spacing(_SPACING_MM))
    padded = np.pad(coarse.array, _PADDING_VOXELS)
    grid = coarse.grid.regridded((-_PADDING_VOXELS,) * 3, 1, padded.shape)
    return Volume(ndimage.gaussian_filter(padded, _BLUR_VOXELS), grid)
