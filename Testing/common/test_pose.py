import numpy as np
import pytest

from compartments.changes import SAME_HEAD, moved
from GBMCommonLib.imaging.brain import extract_brain
from GBMCommonLib.imaging.files import read_scan
from GBMCommonLib.imaging.pose import upright_grid

IN_THE_CORTEX = 128 + 60 * np.concatenate([np.eye(3), -np.eye(3)])


@pytest.fixture(scope="module")
def scan(real_data):
    return read_scan(real_data / "cases" / "BraTS2021_00014" / "t1c.nii.gz")


@pytest.fixture(scope="module")
def upright(scan):
    return upright_grid(extract_brain(scan))


def test_heads_that_lie_like_the_training_cases_are_mostly_left_so(real_data):
    paths = sorted((real_data / "cases").glob("*/t1c.nii.gz"))[:5]
    tops = [upright_grid(extract_brain(read_scan(path))).affine[:3, 0] for path in paths]
    assert np.median([np.degrees(np.arccos(top[2])) for top in tops]) < 7


@pytest.mark.parametrize("change", SAME_HEAD)
def test_the_grid_stays_with_the_anatomy_when_the_scan_is_stored_differently(scan, upright, change):
    other = upright_grid(extract_brain(SAME_HEAD[change][1](scan)))
    limit_mm = 1.5 if change == "5 mm slices" else 0.5
    np.testing.assert_allclose(other.to_world(IN_THE_CORTEX), upright.to_world(IN_THE_CORTEX), atol=limit_mm)


@pytest.mark.parametrize("seed", range(8))
def test_the_grid_follows_a_head_that_lies_askew(scan, upright, seed):
    rng = np.random.default_rng(seed)
    askew = moved(extract_brain(scan), rng.uniform(-45, 45, 3), rng.uniform(-80, 80, 3))
    voxels = askew.grid.to_index(upright_grid(askew).to_world(IN_THE_CORTEX))
    np.testing.assert_allclose(voxels, scan.grid.to_index(upright.to_world(IN_THE_CORTEX)), atol=0.2)
