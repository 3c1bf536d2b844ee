import numpy as np
import pytest
import torch

from GBMCommonLib.imaging.subvoxels import fold
from GBMCommonLib.imaging.volume import Grid
from GBMCommonLib.training.losses import region_loss, twin_loss
from GBMCommonLib.training.twins import Twin

SHAPE = (32, 48, 40)


def a_ball(grid, center, radius):
    distance = np.linalg.norm(grid.to_world(np.moveaxis(np.indices(grid.shape), 0, -1)) - center, axis=-1)
    return np.clip(0.5 + (radius - distance) / 2, 0, 1).astype(np.float32)[None]


@pytest.fixture(params=range(4))
def a_twin(request):
    return Twin.draw(np.random.default_rng(request.param), SHAPE, (True, True, True))


def test_a_twins_grid_says_where_its_voxels_came_from(a_twin):
    grid = Grid.axial(SHAPE)
    expected = a_ball(a_twin.grid(grid), (14, 28, 15), 6)
    assert np.abs(a_twin.cut(a_ball(grid, (14, 28, 15), 6)) - expected).sum() < 0.05 * expected.sum()


def test_a_false_lesion_costs_extra_only_if_it_is_not_the_same_in_both(a_twin):
    truth, false, elsewhere = (a_ball(Grid.axial(SHAPE), at, 5) for at in ((20, 24, 16), (12, 14, 16), (26, 33, 14)))
    targets = torch.from_numpy(a_twin.targets(truth, a_twin.cut(truth)))

    def extra(in_window, in_twin):
        answers = np.stack([fold(truth + in_window), fold(a_twin.cut(truth + in_twin))])
        logits = torch.from_numpy(answers).logit(1e-5)
        return float(twin_loss(logits, targets, [1]) - region_loss(logits, targets[:, :-3], [1]))

    assert extra(false, false) < 0.15 * min(extra(false, 0), extra(false, elsewhere))
