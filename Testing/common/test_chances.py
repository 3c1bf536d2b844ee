import numpy as np
import pytest

from GBMCommonLib.imaging.chances import rescale_chances
from GBMCommonLib.imaging.measures import lesion_volumes_ml
from GBMCommonLib.imaging.volume import Grid, Volume

FINE = Grid.axial((60, 60, 90))


def a_shell(center, radius_mm, width_mm):
    distance_mm = np.linalg.norm(np.moveaxis(np.indices(FINE.shape), 0, -1) - center, axis=-1)
    return np.clip(0.5 + 0.4 * (width_mm / 2 - np.abs(distance_mm - radius_mm)), 0, 1)


def lesions_ml(chances, spacing_mm):
    grid = FINE.with_spacing(spacing_mm)
    moved = rescale_chances(Volume(chances, FINE), Volume(np.ones(grid.shape, bool), grid))
    return lesion_volumes_ml(moved.with_array(moved.array > 0.5))


@pytest.mark.parametrize("spacing_mm", [(5, 1, 1), (6.5, 0.45, 0.45), (1, 4, 1), (0.5, 0.5, 0.5), (1, 1, 1)])
@pytest.mark.parametrize("rim_mm", [1.5, 4])
def test_a_thin_rim_and_a_nodule_each_keep_their_volume_and_a_doubtful_patch_stays_out(spacing_mm, rim_mm):
    rim, nodule = a_shell((30.2, 31.1, 30.4), 16, rim_mm), a_shell((28.3, 30.1, 72.4), 0, 12)
    chances = rim + nodule
    chances[:, :6] = 0.49
    assert sum(lesions_ml(chances, spacing_mm)) == pytest.approx(np.count_nonzero(chances > 0.5) / 1000, rel=0.01)
    assert pytest.approx(np.count_nonzero(nodule > 0.5) / 1000, rel=0.01) in lesions_ml(chances, spacing_mm)


def test_a_slab_of_equal_chances_is_not_erased():
    chances = np.zeros(FINE.shape)
    chances[21:24, 10:40, 10:40] = 1
    assert lesions_ml(chances, (5, 1, 1)) == pytest.approx([4.5])
