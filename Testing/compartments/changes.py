"""Other ways in which the same head might have been stored."""

import numpy as np
from scipy.spatial.transform import Rotation

from GBMCommonLib.imaging.resampling import resample, rescale
from GBMCommonLib.imaging.volume import Grid, Volume, clipped_box


def moved(volume, degrees=(0, 0, 0), shift_mm=(0, 0, 0)):
    """The same voxels, turned about their center and shifted by a change of header."""
    matrix, center = np.eye(4), volume.grid.corners_lps_mm.mean(axis=0)
    matrix[:3, :3] = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix()
    matrix[:3, 3] = center + shift_mm - matrix[:3, :3] @ center
    return Volume(volume.array, Grid(volume.grid.shape, matrix @ volume.grid.affine))


def reordered(scan):
    return scan.reoriented(Grid((1, 1, 1), np.diag([-1.0, 1, -1, 1])[:, [1, 0, 2, 3]]))


def z_scored(scan):
    inside = scan.array != 0
    return scan.with_array((scan.array - scan.array[inside].mean()) / scan.array[inside].std() * inside)


def slab(scan, points_lps_mm):
    """The axial slices between these points, and three more on each side."""
    scan = scan.reoriented()
    heights = scan.grid.to_index(points_lps_mm)[:, 0]
    return scan.cropped(clipped_box((heights.min() - 3, 0, 0), (heights.max() + 3, 9999, 9999), scan.grid.shape))


SAME_HEAD = {
    "reordered and rescaled": (0.02, lambda scan: reordered(scan.with_array(scan.array * 0.0037))),
    "z-scored": (0.05, z_scored),
    "oblique": (0.05, lambda scan: resample(scan, moved(scan, (12, -7, 15)).grid)),
    "0.5 mm in plane": (0.05, lambda scan: rescale(scan, scan.grid.with_spacing((1, 0.5, 0.5)))),
    "5 mm slices": (0.15, lambda scan: rescale(scan, scan.grid.with_spacing((5, 1, 1)))),
}
"""Each change, with the share by which it may alter a volume."""
