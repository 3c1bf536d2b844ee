import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from GBMCommonLib.imaging.volume import Grid, Volume
from GBMEnsembleLib.module.edits import Edits

GRID = Grid.axial((6, 7, 8), (3, 1, 1), (5, -4, 9))


def random_block(random):
    box = tuple(slice(start, start + 3) for start in random.integers(0, 4, 3))
    return Volume(random.random(GRID.shape) < 0.5, GRID).cropped(box)


@given(seed=st.integers(0, 10**6))
def test_a_voxel_has_the_users_last_value_or_else_the_latest_computed_one(seed):
    random, segment, record, chosen = np.random.default_rng(seed), None, None, {}
    for _rerun in range(5):
        computed = random_block(random)
        segment, record = Edits(GRID, segment, record).appliedTo(computed)
        expected = computed.uncropped(GRID).array
        for voxel, value in chosen.items():
            expected[voxel] = value
        assert np.array_equal(segment.uncropped(GRID).array, expected)
        assert Edits(GRID, segment, record).exist == bool(chosen)

        voxel = tuple(random.integers(0, GRID.shape))
        expected[voxel] = chosen[voxel] = not expected[voxel]
        segment = Volume(expected, GRID)
