"""However a head is stored or scanned, its tumor has the same volume."""

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation

from GBMCommonLib.imaging.resampling import filter_axes, resample, rescale
from GBMCommonLib.imaging.volume import Grid, Volume
from GBMEnsembleLib.segmentation.pipeline import segment
from GBMEnsembleLib.segmentation.prepared import PreparedScan


def sagittal_and_flipped(scan):
    return scan.reoriented(Grid((1, 1, 1), np.diag([-1, 1, -1, 1])))


def oblique(scan):
    center = scan.grid.corners_lps_mm.mean(axis=0)
    turn = np.eye(4)
    turn[:3, :3] = Rotation.from_euler("xz", (14, 9), degrees=True).as_matrix()
    turn[:3, 3] = center - turn[:3, :3] @ center
    return resample(scan, Grid(scan.grid.shape, turn @ scan.grid.affine))


def finer_in_plane(scan):
    """Interpolated without blur, as a scanner does it."""
    zooms = [
        ndimage.zoom(np.eye(size, dtype="f"), (2, 1), mode="reflect", grid_mode=True) for size in scan.grid.shape[1:]
    ]
    brain = (scan.array != 0).repeat(2, axis=1).repeat(2, axis=2)
    return Volume(filter_axes(scan.array, [None, *zooms]) * brain, scan.grid.with_spacing((1, 0.5, 0.5)))


def z_scored(scan, *, within_brain):
    brain = scan.array != 0
    scores = (scan.array - scan.array[brain].mean()) / scan.array[brain].std()
    return scan.with_array(scores * brain if within_brain else scores)


CHANGES = {
    "another axis order": (sagittal_and_flipped, 0.001),
    "tiny values": (lambda scan: scan.with_array(scan.array * 1e-7), 0.001),
    "huge values": (lambda scan: scan.with_array(scan.array * 1e6), 0.001),
    "z-scored": (lambda scan: z_scored(scan, within_brain=False), 0.01),
    "z-scored within the brain": (lambda scan: z_scored(scan, within_brain=True), 0.01),
    "oblique": (oblique, 0.05),
    "0.5 mm in plane, by splines": (finer_in_plane, 0.05),
    "0.5 mm in plane, linearly": (lambda scan: rescale(scan, scan.grid.with_spacing((1, 0.5, 0.5))), 0.05),
    "5 mm slices": (lambda scan: rescale(scan, scan.grid.with_spacing((5, 1, 1))), 0.15),
}


@pytest.fixture(scope="module")
def original_ml(a_real_case):
    return segment(PreparedScan(a_real_case[0]), a_real_case[2]).volume_ml


@pytest.mark.parametrize("change", CHANGES)
def test_the_volume_is_the_same_and_lies_on_the_inputs_grid(a_real_case, original_ml, change):
    changed, tolerance = CHANGES[change]
    scan: Volume = changed(a_real_case[0])
    outline = segment(PreparedScan(scan), a_real_case[2])
    assert outline.volume_ml == pytest.approx(original_ml, rel=tolerance)
    assert outline.labels.grid.matches(scan.grid)
    assert np.median(scan.array[outline.labels.array != 0]) > np.percentile(scan.array, 97)
