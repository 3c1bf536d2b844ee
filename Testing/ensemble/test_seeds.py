import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.volume import Grid
from GBMEnsembleLib.segmentation.marks import Marks
from GBMEnsembleLib.segmentation.seeds import Seeds, read_seeds, write_seeds

GRID = Grid.axial((100, 200, 200))


def a_point_list(path, points, **fields):
    markup = {"type": "Fiducial", "coordinateSystem": "LPS", "controlPoints": points, **fields}
    path.write_text(json.dumps({"markups": [markup]}), encoding="utf-8-sig")
    return path


def test_seeds_survive_their_file(tmp_path):
    seeds = Seeds([(1.5, 2, 3)], [(4, 5, 6), (7, 8, 9)], [(0, 0, 1), (0, 0, 9)])
    write_seeds(seeds, tmp_path / "seeds.mrk.json")
    assert read_seeds(tmp_path / "seeds.mrk.json").points() == seeds.points()


def test_a_point_list_is_read_in_its_own_coordinates_units_and_spelling(tmp_path):
    points = [
        {"label": " Tumour 1", "position": [1000, 2000, 3000]},
        {"label": "tumor-2", "position": "", "positionStatus": "undefined"},
    ]
    path = a_point_list(tmp_path / "a.json", points, coordinateSystem="RAS", coordinateUnits=["um", "UCUM", "micron"])
    assert read_seeds(path).points() == [("tumor-1", [-1, -2, 3])]


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        ([{"label": "background", "position": [0, 0, 0]}], "no tumor seed"),
        ([{"label": "F-1", "position": [0, 0, 0]}], "'F-1'"),
        ([{"label": "tumor", "position": [0, 0]}], "not a complete"),
        ([{"label": "tumor", "position": [0, 0, float("nan")]}], "valid position"),
        ([{"label": label, "position": [0, 0, 0]} for label in ("tumor", "first", "first", "last")], "two end slices"),
    ],
)
def test_a_bad_point_list_is_named_with_its_fault(tmp_path, points, cause):
    with pytest.raises(InputError, match=f"bad.json.*{cause}"):
        read_seeds(a_point_list(tmp_path / "bad.json", points))


def test_contradictory_seeds_are_refused():
    with pytest.raises(InputError, match="one voxel"):
        Marks.of(Seeds([(50, 50, 50)], [(50.2, 50, 50)]), GRID)


def test_the_volume_of_interest_is_25_mm_around_the_seeds_and_between_the_end_slices():
    seeds = Seeds([(100, 90, 50)], [(110, 80, 50)], [(0, 0, 62), (199, 9, 44)])
    assert Marks.of(seeds, GRID).volume_of_interest() == np.s_[44:63, 55:116, 75:136]


def test_end_slices_marked_in_a_sagittal_view_limit_left_and_right():
    seeds = Seeds([(100, 90, 50), (100, 80, 55), (100, 85, 42)], ends_lps_mm=[(88, 86, 48), (112, 83, 52)])
    marks = Marks.of(seeds, GRID)
    assert (marks.ends.axis, marks.ends.limits) == (2, (87.5, 112.5))


@pytest.mark.parametrize(
    ("tumor_z", "ends_z", "limits"),
    [([50], [60], (-np.inf, 60.5)), ([50], [40], (39.5, np.inf)), ([50, 70], [40, 60], (39.5, np.inf))],
)
def test_a_lone_end_slice_limits_its_side_and_a_tumor_seed_beyond_one_lifts_it(tumor_z, ends_z, limits):
    seeds = Seeds([(9, 9, z) for z in tumor_z], ends_lps_mm=[(9, 9, z) for z in ends_z])
    assert Marks.of(seeds, GRID).ends.limits == limits


def test_a_tumor_on_one_slice_is_limited_to_that_slice():
    marks = Marks.of(Seeds([(100, 90, 50)], ends_lps_mm=[(102, 88, 50), (97, 92, 50)]), GRID)
    assert (marks.ends.axis, marks.ends.limits) == (0, (49.5, 50.5))


def test_marks_made_by_scrolling_through_a_sagittal_view_need_only_one_seed():
    marks = Marks.of(Seeds([(100, 90, 50)], ends_lps_mm=[(88, 90, 50), (112, 90, 50)]), GRID)
    assert (marks.ends.axis, marks.ends.limits) == (2, (87.5, 112.5))


def a_tilted_grid():
    turn = np.eye(4)
    turn[:3, :3] = Rotation.from_euler("x", 18, degrees=True).as_matrix()
    return Grid(GRID.shape, turn @ GRID.affine)


@pytest.mark.parametrize("aside_mm", [-40, 0, 40])
def test_marks_anywhere_on_true_axial_planes_limit_an_oblique_scan_along_those_planes(aside_mm):
    grid, ends = a_tilted_grid(), np.array([(100, 80, 65), (100, 80, 95)])
    aside = np.add(ends, (0, aside_mm, 0))
    marks = Marks.of(Seeds([(100, 70, 80), (92, 86, 80), (110, 88, 80)], ends_lps_mm=aside), grid)
    heights_mm = grid.to_world(np.moveaxis(np.indices(grid.shape)[:, :, ::7, ::7], 0, -1))[..., 2]
    between = np.broadcast_to(marks.between_end_slices(), grid.shape)[:, ::7, ::7]
    assert between[(heights_mm >= 65) & (heights_mm <= 95)].all()
    assert not between[(heights_mm < 64) | (heights_mm > 96)].any()


@pytest.mark.parametrize("step", [1, 0.5, (2, 1, 3), -1, (1, -1, 1)])
def test_tilted_end_slices_stay_in_place_on_a_finer_coarser_or_flipped_grid(step):
    seeds = Seeds([(100, 70, 80), (92, 86, 80), (110, 88, 80)], ends_lps_mm=[(100, 80, 65), (100, 80, 95)])
    marks = Marks.of(seeds, a_tilted_grid())
    grid = marks.grid.regridded((50.3, 100, 100), step, (30, 30, 30))
    heights = marks.ends.height(marks.grid.to_index(grid.to_world(np.argwhere(np.ones(grid.shape)))).T)
    expected = (heights > marks.ends.limits[0]) & (heights < marks.ends.limits[1])
    assert 0 < expected.mean() < 1
    np.testing.assert_array_equal(np.broadcast_to(marks.on(grid).between_end_slices(), grid.shape).ravel(), expected)


def test_marks_on_an_oblique_scans_own_slices_are_exact():
    grid = a_tilted_grid()
    tumor, ends = grid.to_world([(50, 90, 95), (50, 110, 104)]), grid.to_world([(40, 20, 30), (62, 170, 90)])
    assert Marks.of(Seeds(tumor, ends_lps_mm=ends), grid).ends.limits == (39.5, 62.5)
