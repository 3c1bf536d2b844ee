"""The seeded network's window follows the planes of the seeds, not the scan's storage."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from compartments.changes import moved, slab
from GBMCommonLib.imaging.resampling import resample
from GBMCommonLib.imaging.volume import Grid, Volume
from GBMEnsembleLib.segmentation import network
from GBMEnsembleLib.segmentation.marks import Marks
from GBMEnsembleLib.segmentation.methods import MODELS
from GBMEnsembleLib.segmentation.network_frame import along_scan, framed, image_in
from GBMEnsembleLib.segmentation.pipeline import segment
from GBMEnsembleLib.segmentation.prepared import PreparedScan
from GBMEnsembleLib.segmentation.region import Region
from GBMEnsembleLib.segmentation.seeds import Seeds


@pytest.fixture(scope="module", params=range(3))
def an_oblique_copy(a_real_case, request):
    degrees, scan = np.random.default_rng(request.param).uniform(-22, 22, 3), a_real_case[0]
    return PreparedScan(resample(scan, moved(scan, degrees).grid))


def window_at_first_seed(scan, seeds):
    marks = framed(Marks.of(seeds, scan.scan.grid), scan)
    return marks.on(marks.grid.regridded(marks.tumor[0] - 24, 1, (48, 48, 48)))


def test_an_oblique_copy_is_shown_in_the_same_window(a_real_case, an_oblique_copy):
    scans = (PreparedScan(a_real_case[0]), an_oblique_copy)
    straight, oblique = (window_at_first_seed(scan, a_real_case[2]) for scan in scans)
    assert oblique.grid.matches(straight.grid)
    assert oblique.ends.limits == pytest.approx(straight.ends.limits, abs=0.15)
    assert oblique.ends.tilt == pytest.approx((0, 0, 0), abs=1e-4)
    first, second = (image_in(oblique.grid if scan is an_oblique_copy else straight.grid, scan) for scan in scans)
    assert np.sqrt(np.mean((first - second) ** 2)) < 0.15 * first.std()


def test_the_answer_keeps_its_volume_and_place_on_the_way_back(a_real_case, an_oblique_copy):
    window = window_at_first_seed(an_oblique_copy, a_real_case[2]).grid
    shell = 1.5 - np.abs(np.linalg.norm(np.indices(window.shape) - 24.3, axis=0) - 15)
    back = along_scan(Volume(shell.astype(np.float32), window), an_oblique_copy)
    assert back.grid.is_parallel_to(an_oblique_copy.working_grid)
    assert np.count_nonzero(back.array > 0) == pytest.approx(np.count_nonzero(shell > 0), rel=0.03)
    center = back.grid.to_world(np.argwhere(back.array > 0).mean(axis=0))
    assert center == pytest.approx(window.to_world([24.3] * 3), abs=0.2)


def test_seeds_on_the_slices_of_an_oblique_scan_need_no_resampling(a_real_case):
    scan, _, seeds = a_real_case
    turn = np.eye(4)
    turn[:3, :3] = Rotation.from_euler("xyz", (14, -9, 20), degrees=True).as_matrix()
    turned = Volume(scan.array, Grid(scan.grid.shape, turn @ scan.grid.affine))
    points = (at @ turn[:3, :3].T for at in (seeds.tumor_lps_mm, seeds.background_lps_mm, seeds.ends_lps_mm))
    expected_ml = segment(PreparedScan(scan), seeds).volume_ml
    assert segment(PreparedScan(turned), Seeds(*points)).volume_ml == pytest.approx(expected_ml, rel=0.002)


def test_the_order_of_the_seeds_does_not_matter(a_real_case, an_oblique_copy):
    seeds = a_real_case[2]
    tumor = seeds.tumor_lps_mm + np.random.default_rng(0).uniform(-0.4, 0.4, seeds.tumor_lps_mm.shape) * (1, 1, 0)
    first, second = (replace(seeds, tumor_lps_mm=at) for at in (tumor, tumor[::-1]))
    assert segment(an_oblique_copy, first, "network").volume_ml == segment(an_oblique_copy, second, "network").volume_ml


def test_a_slightly_tilted_scan_is_not_resampled(a_real_case):
    scan = PreparedScan(moved(a_real_case[0], (0.7, 0.5, 0.3)))
    marks = Marks.of(a_real_case[2], scan.scan.grid)
    assert any(marks.ends.tilt)
    assert framed(marks, scan).grid.matches(scan.working_grid)


def test_the_window_does_not_follow_a_cut_tumor_out_of_an_oblique_slab(a_real_case, an_oblique_copy):
    seeds = Seeds(a_real_case[2].tumor_lps_mm)
    sizes = [
        network.confidence(Region(scan, Marks.of(seeds, scan.scan.grid), MODELS)).array.size
        for scan in (an_oblique_copy, PreparedScan(slab(an_oblique_copy.scan, seeds.tumor_lps_mm)))
    ]
    assert sizes[1] < 1.5 * sizes[0]
