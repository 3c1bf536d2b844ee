import json

import numpy as np
import pytest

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
    assert (marks.axis, marks.limits) == (2, (87.5, 112.5))


@pytest.mark.parametrize(
    ("tumor_z", "ends_z", "limits"),
    [([50], [60], (-np.inf, 60.5)), ([50], [40], (39.5, np.inf)), ([50, 70], [40, 60], (39.5, np.inf))],
)
def test_a_lone_end_slice_limits_its_side_and_a_tumor_seed_beyond_one_lifts_it(tumor_z, ends_z, limits):
    seeds = Seeds([(9, 9, z) for z in tumor_z], ends_lps_mm=[(9, 9, z) for z in ends_z])
    assert Marks.of(seeds, GRID).limits == limits
