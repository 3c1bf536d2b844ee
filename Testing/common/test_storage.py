import numpy as np
import pytest

from GBMCommonLib.training.storage import Storage, thick_slices


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("gap", [0, 1])
def test_thick_slices_leave_a_lesion_where_it_is(axis, gap):
    places = np.indices((40, 40, 40))
    blob = np.exp(-((places - 19.0) ** 2).sum(axis=0) / 50).astype(np.float32)
    sliced = thick_slices(blob, axis, 4.6, np.random.default_rng(axis).random(), gap=gap, crisp=False)
    assert sliced.sum() == pytest.approx(blob.sum(), rel=0.04)
    assert np.average(places[axis], weights=sliced) == pytest.approx(19, abs=0.3)
    assert sliced.max() < blob.max()


def test_what_lies_outside_the_brain_keeps_its_value():
    image = np.random.default_rng(0).normal(size=(16, 16, 16)).astype(np.float32)
    inside = np.indices(image.shape)[0] < 8
    shown = Storage(1.0, 0, 0.2).shown(np.random.default_rng(1), image, inside)
    np.testing.assert_array_equal(shown[~inside], image[~inside])
    assert shown[inside].std() > 1.5 * image[inside].std()
