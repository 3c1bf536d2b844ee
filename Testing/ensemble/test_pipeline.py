from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from GBMCommonLib.errors import Cancelled, InputError
from GBMCommonLib.imaging.files import read_scan, read_volume
from GBMCommonLib.imaging.measures import dice, volume_ml
from GBMCommonLib.imaging.phantom import Tumor, synthetic_head
from GBMCommonLib.imaging.resampling import rescale
from GBMCommonLib.imaging.volume import Grid, Volume
from GBMEnsembleLib.segmentation.cautions import mask_cautions, run_cautions
from GBMEnsembleLib.segmentation.marks import Marks
from GBMEnsembleLib.segmentation.methods import MEMBERS, METHODS, MODELS, PAPER_MEMBERS
from GBMEnsembleLib.segmentation.obedience import obey
from GBMEnsembleLib.segmentation.pipeline import segment
from GBMEnsembleLib.segmentation.prepared import PreparedScan
from GBMEnsembleLib.segmentation.region import Region
from GBMEnsembleLib.segmentation.seeds import Seeds, read_seeds


def outline_of(scan, seeds, method="ensemble"):
    return segment(PreparedScan(scan), seeds, method)


def labels_at(outline, points):
    return outline.labels.array[tuple(outline.grid.nearest_voxels(points).T)].tolist()


def test_the_default_outlines_real_tumors_and_two_readers_agree(real_data):
    accuracy, agreement = [], []
    for folder in sorted((real_data / "cases").iterdir())[:4]:
        scan, truth = PreparedScan(read_scan(folder / "t1c.nii.gz")), read_volume(folder / "seg.nii.gz").array == 4
        a, b = (segment(scan, read_seeds(real_data / "seeds" / f"{folder.name}.{r}.mrk.json")).labels for r in "ab")
        accuracy += [dice(a.array, truth), dice(b.array, truth)]
        agreement.append(dice(a.array, b.array))
    assert np.mean(accuracy) >= 0.82
    assert np.mean(agreement) >= 0.9


def test_cma_is_the_plain_mean_of_the_papers_three_members(a_real_case):
    scan, truth, seeds = a_real_case
    outline = outline_of(scan, seeds, "cma")
    assert tuple(outline.members) == PAPER_MEMBERS
    np.testing.assert_allclose(outline.confidence.array, sum(m.array for m in outline.members.values()) / 3, atol=1e-6)
    assert dice(outline.labels.array, truth.array) > 0.6


def test_the_same_input_gives_the_same_output(a_real_case):
    scan, _, seeds = a_real_case
    np.testing.assert_array_equal(outline_of(scan, seeds).confidence.array, outline_of(scan, seeds).confidence.array)


def test_one_click_finds_the_whole_of_a_real_tumor(a_real_case):
    scan, truth, seeds = a_real_case
    assert dice(outline_of(scan, Seeds(seeds.tumor_lps_mm[:1])).labels.array, truth.array) > 0.8


@pytest.mark.parametrize("method", ["ensemble", "network"])
def test_seeds_are_obeyed_even_against_the_image(two_lesions, method):
    scan, _, seeds = two_lesions
    contrary = Seeds([*seeds.tumor_lps_mm, (0, -55, 20)], [(23, -30, 10), (-27, 35, -10)])
    outline = outline_of(scan, contrary, method)
    for threshold in (0, 0.5, 1):
        assert labels_at(outline.at_threshold(threshold), contrary.tumor_lps_mm) == [4, 4, 4]
        assert labels_at(outline.at_threshold(threshold), contrary.background_lps_mm) == [0, 0]


def test_a_tumor_seed_just_off_a_lesion_keeps_a_background_seed_from_deleting_it():
    grid, confidence = Grid.axial((20, 20, 20)), np.zeros((20, 20, 20), np.float32)
    confidence[5:15, 5:15, 5:15] = 1
    obeyed = obey(confidence, Marks.of(Seeds([(15, 10, 10)], [(8, 8, 8)]), grid)) > 0.5
    assert obeyed.sum() > 900
    assert (obeyed[10, 10, 15], obeyed[8, 8, 8]) == (True, False)


@pytest.mark.parametrize("method", ["ensemble", "network", "growcut"])
def test_a_tumor_at_the_edge_of_a_fine_scan_keeps_its_last_slice_and_gets_a_warning(two_lesions, method):
    scan, _, seeds = two_lesions
    corner = scan.grid.to_index(seeds.tumor_lps_mm[1]) - (0, 20, 20)
    slab = rescale(scan, scan.grid.regridded(corner, (0.4 / 1.5, 1, 1), (160, 40, 40)))
    outline = outline_of(slab, Seeds(seeds.tumor_lps_mm[1:]), method)
    areas = np.count_nonzero(outline.labels.array, axis=(1, 2))
    assert areas[0] > 0.8 * areas.max() > 80
    assert any("edge of the scan" in warning for warning in outline.warnings)


@pytest.mark.parametrize("method", METHODS)
def test_seeds_on_the_faces_between_voxels_give_the_same_tumor(two_lesions, method):
    scan, _, seeds = two_lesions
    scan = scan.reoriented(Grid((1, 1, 1), np.diag([-1, 1, -1, 1])))
    voxel = scan.grid.nearest_voxels(seeds.tumor_lps_mm[1:])
    centered, between = (outline_of(scan, Seeds(scan.grid.to_world(voxel + shift)), method) for shift in (0, 0.5))
    assert dice(centered.labels.array, between.labels.array) > 0.8


def test_separate_lesions_are_each_measured(two_lesions):
    scan, truth, seeds = two_lesions
    outline = outline_of(scan, seeds)
    assert len(outline.lesions_ml) == 2
    assert sum(outline.lesions_ml) == pytest.approx(outline.volume_ml)
    assert dice(outline.labels.array, truth.array) > 0.8
    assert tuple(sorted(outline.members)) == tuple(sorted(MEMBERS))
    assert 0.3 < outline.disagreement.array.max() <= 1


def test_a_background_click_removes_a_lesion_beside_the_tumor():
    scans, _ = synthetic_head([Tumor((30, -10, 10), 10, 10), Tumor((30, 14, 10), 7, 7)], spacing_mm=1.5, skull=False)
    outline = outline_of(scans["t1c"], Seeds([(30, -10, 10)], [(30, 14, 10)]))
    assert len(outline.lesions_ml) == 1
    assert labels_at(outline, [(30, -10, 10), (30, 18, 10)]) == [4, 0]


def test_a_lesion_that_was_clicked_away_stays_away_at_a_lower_threshold():
    grid = Grid.axial((20, 20, 50))
    distances = [np.linalg.norm(np.moveaxis(np.indices(grid.shape), 0, -1) - (10, 10, at), axis=-1) for at in (12, 34)]
    confidence = np.clip(1.5 - np.minimum(*distances) / 6, 0, 1)
    obeyed = obey(confidence, Marks.of(Seeds([(12, 10, 10)], [(34, 10, 10)]), grid))
    np.testing.assert_array_equal(obeyed, confidence * (distances[0] < 10))


def test_warnings_follow_the_threshold(two_lesions):
    outline = outline_of(two_lesions[0], two_lesions[2])
    assert not outline.warnings
    assert "edge of the volume of interest" in " ".join(outline.at_threshold(1e-6).warnings)


def test_an_outline_does_not_depend_on_the_seeds_that_came_before(two_lesions):
    scan, _, seeds = two_lesions
    used, corrected = PreparedScan(scan), replace(seeds, background_lps_mm=[(23, -30, 10)])
    first = segment(used, seeds, "network")
    segment(used, corrected, "network")
    again = segment(used, corrected)
    np.testing.assert_array_equal(again.confidence.array, outline_of(scan, corrected).confidence.array)
    assert again.volume_ml != first.volume_ml


def test_a_tumor_far_larger_than_the_first_window_is_not_cut_off():
    scans, labels = synthetic_head([Tumor((15, 0, 5), 38, 8)], spacing_mm=1.5, skull=False)
    outline = outline_of(scans["t1c"], Seeds([(15, 34, 5)]))
    assert dice(outline.labels.array, labels.array == 4) > 0.8


def test_nothing_is_outlined_beyond_the_end_slices(two_lesions):
    scan, _, seeds = two_lesions
    outline = outline_of(scan, Seeds(seeds.tumor_lps_mm[:1], ends_lps_mm=[(32, -30, 5), (32, -30, 14)]))
    heights = scan.grid.to_world(np.argwhere(outline.labels.array))[:, 2]
    assert (heights.min(), heights.max()) == pytest.approx((5, 14), abs=0.76)


@pytest.mark.parametrize(("last_z", "warned"), [(22, False), (-7, True)])
def test_an_end_slice_through_the_body_of_a_lesion_is_pointed_out(two_lesions, last_z, warned):
    scan, _, seeds = two_lesions
    tumor = seeds.tumor_lps_mm[1 if warned else 0 :]
    outline = outline_of(scan, Seeds(tumor, ends_lps_mm=[(0, 0, -20), (0, 0, last_z)]))
    assert ["axial end slice" in warning for warning in outline.warnings] == [True] * warned


@pytest.fixture(scope="module")
def a_tumor_under_the_scalp():
    scans, labels = synthetic_head([Tumor((50, 0, 10), 15, 7)], spacing_mm=1.5)
    return PreparedScan(scans["t1c"]), labels, synthetic_head([], spacing_mm=1.5, skull=False)[0]["t1c"].array != 0


@pytest.mark.parametrize("method", METHODS)
def test_scalp_fat_stays_out_of_the_tumor(a_tumor_under_the_scalp, method):
    scan, labels, brain = a_tumor_under_the_scalp
    seeds = Seeds([(39, 0, 10), (50, 11, 10), (60, 0, 10)], [(50, 0, 10), (28, 0, 10), (50, -22, 10)])
    outline = segment(scan, seeds, method)
    found = outline.labels.array != 0
    assert not (found & ~ndimage.binary_dilation(brain, iterations=4)).any()
    assert (found & (labels.array == 4)).sum() > 0.4 * (labels.array == 4).sum()
    assert all(0 <= member.array.min() < member.array.max() <= 1 for member in outline.members.values())


def test_growcut_without_background_seeds_does_not_fill_its_box(two_lesions):
    scan, _, seeds = two_lesions
    outline = outline_of(scan, Seeds(seeds.tumor_lps_mm[1:]), "growcut")
    assert 2 < outline.volume_ml < 8


def test_a_scan_of_part_of_the_head_is_measured_with_a_warning():
    rng, distance = np.random.default_rng(0), np.linalg.norm(np.indices((40, 48, 48)) - 20, axis=0)
    ball = Volume(distance < 9, Grid.axial(distance.shape))
    outline = outline_of(ball.with_array(rng.normal(100 + 90 * ball.array, 8).astype("f")), Seeds([(20, 20, 20)]))
    assert outline.volume_ml == pytest.approx(volume_ml(ball), rel=0.25)
    assert "check that no scalp" in outline.warnings[0]


def test_an_outline_that_fills_the_brain_is_pointed_out(two_lesions):
    scan, _, seeds = two_lesions
    (warning,) = mask_cautions(scan.with_array(scan.array != 0), Marks.of(seeds, scan.grid), boxed_in=True)
    assert "too large" in warning


def test_an_outline_that_the_skull_removal_cuts_off_is_pointed_out(a_tumor_under_the_scalp):
    scan, grid = a_tumor_under_the_scalp[0], a_tumor_under_the_scalp[0].scan.grid
    block = Region(scan, Marks.of(Seeds([(60, 0, 10)]), grid), MODELS)
    ball = np.linalg.norm(grid.to_world(np.moveaxis(np.indices(grid.shape), 0, -1)) - (66, 0, 10), axis=-1) < 15
    bulge = ball & scan.inside(grid.box_of(grid))
    (warning,) = run_cautions(bulge, bulge, block, METHODS["ensemble"])
    assert "cut off at the skull" in warning


def test_seeds_on_the_blank_around_a_stripped_brain_are_refused(two_lesions):
    with pytest.raises(InputError, match="blank"):
        outline_of(two_lesions[0], Seeds([(80, 95, 70)]))


def test_a_higher_threshold_gives_a_smaller_outline(a_real_case):
    outline = outline_of(a_real_case[0], a_real_case[2])
    assert outline.at_threshold(0.9).volume_ml < outline.volume_ml < outline.at_threshold(0.1).volume_ml


def test_the_most_uncertain_point_is_where_confidence_is_nearest_the_threshold():
    grid, confidence = Grid.axial((9, 9, 9), 2.0), np.zeros((9, 9, 9), np.float32)
    confidence[2], confidence[6, 3, 4] = 1, 0.5
    outline = outline_of(Volume(np.random.default_rng(0).random(grid.shape, "f"), grid), Seeds([(4, 4, 4)]), "fuzzy")
    outline = replace(outline, confidence=Volume(confidence, grid), threshold=0.5)
    assert outline.most_uncertain_lps_mm.tolist() == [8, 6, 12]


def test_progress_rises_to_one_and_can_cancel(two_lesions):
    scan, _, seeds = two_lesions
    fractions = []
    segment(PreparedScan(scan), seeds, progress=lambda fraction, _: fractions.append(fraction))
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1

    def cancel(fraction, step):
        raise Cancelled

    with pytest.raises(Cancelled):
        segment(PreparedScan(scan), seeds, progress=cancel)
