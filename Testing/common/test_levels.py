import numpy as np
import pytest

from compartments.changes import SAME_HEAD
from GBMCommonLib.imaging.bias import without_field
from GBMCommonLib.imaging.files import read_scan
from GBMCommonLib.imaging.phantom import synthetic_head
from GBMCommonLib.imaging.resampling import rescale
from GBMCommonLib.imaging.shading import Interior
from GBMCommonLib.imaging.tissue import Levels, interior, sparse_sample
from GBMLongitudinalLib.compartments.visit import corrected_visit, working_brain


@pytest.mark.parametrize("change", ["oblique", "5 mm slices"])
def test_the_dark_fringe_of_a_resampled_brain_does_not_widen_its_levels(real_data, change):
    scan = read_scan(real_data / "cases" / "BraTS2021_00003" / "t1c.nii.gz")
    raised = scan.with_array(scan.array + 3 * np.median(scan.array[scan.array > 0]) * (scan.array > 0))
    samples = [sparse_sample(each).array for each in (raised, SAME_HEAD[change][1](raised))]
    whole, deep = (
        [Levels.of(sample[part(sample > 0)]).spread for sample in samples] for part in (np.asarray, interior)
    )
    assert whole[1] > 1.1 * whole[0]
    assert deep[1] == pytest.approx(deep[0], rel=0.07)


def test_a_mask_too_thin_to_have_an_interior_is_used_whole():
    sheet = np.zeros((20, 20, 20), bool)
    sheet[8:11] = True
    np.testing.assert_array_equal(interior(sheet), sheet)


def test_noise_does_not_change_the_contrast_that_the_automatic_network_sees(real_data):
    scan = read_scan(real_data / "cases" / "BraTS2021_00003" / "flair.nii.gz").reoriented()
    brain = working_brain(scan.with_array(scan.array > 0))
    clean = rescale(scan, brain.grid).array
    noise = np.random.default_rng(0).standard_normal(clean.shape, np.float32) * 0.08 * np.median(clean[brain.array])
    edema = clean > np.percentile(clean[brain.array], 97)
    visits = (
        corrected_visit(brain, {"flair": image}, {"flair": brain.array}, scan.grid) for image in (clean, clean + noise)
    )
    first, second = (visit.channels["flair"].scaled()[edema].mean() for visit in visits)
    assert second == pytest.approx(first, rel=0.06)


def test_the_trend_flattens_a_shaded_brain():
    scan = synthetic_head([], spacing_mm=2.0, skull=False)[0]["t1c"]
    shading, brain = np.exp(np.linspace(-0.3, 0.3, scan.grid.shape[2])), scan.array > 0
    shaded = scan.with_array(scan.array * shading)
    corrected = without_field(shaded, Interior(scan.with_array(brain)).log_trend(shaded))
    before = np.broadcast_to(shading, brain.shape)[brain].std()
    assert (corrected.array[brain] / scan.array[brain]).std() < 0.4 * before


def test_a_porous_mask_gives_the_levels_of_the_solid_one(real_data):
    scan = read_scan(real_data / "cases" / "BraTS2021_00003" / "t1c.nii.gz")
    masks = (scan.array > 0) & [np.full(scan.grid.shape, True), np.indices(scan.grid.shape).sum(axis=0) % 2 > 0]
    solid, porous = (Interior(scan.with_array(mask)).levels(scan) for mask in masks)
    assert (porous.median, porous.spread) == pytest.approx((solid.median, solid.spread), rel=0.02)
