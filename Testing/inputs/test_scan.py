import numpy as np
import pytest

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.phantom import synthetic_head
from GBMCommonLib.imaging.scan import checked_scan
from inputs.builders import blocks


@pytest.fixture(scope="module")
def head():
    return synthetic_head(spacing_mm=2.5, skull=False)[0]["t1c"]


def with_values(scan, where, value=np.nan):
    array = scan.array.copy()
    array[where] = value
    return scan.with_array(array)


def test_a_background_of_nan_reads_like_one_of_zeros(head):
    given = with_values(head, head.array == 0)
    assert np.mean(checked_scan(given, "scan").array == head.array) > 0.999
    assert np.isnan(given.array).any()


def test_nan_around_a_z_scored_brain_stays_darker_than_the_brain(head):
    inside = head.array[head.array > 0]
    scored = with_values(head.with_array((head.array - inside.mean()) / inside.std()), head.array == 0)
    assert checked_scan(scored, "scan").array[0, 0, 0] == np.nanmin(scored.array)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_scattered_bad_voxels_leave_no_holes_in_the_tumor(head, value):
    lost = np.random.default_rng(0).random(head.grid.shape) < 0.02
    repaired = checked_scan(with_values(head, lost, value), "scan").array
    assert np.isfinite(repaired).all()
    assert repaired[lost & (head.array > 800)].min() > np.median(head.array[head.array > 0])


@pytest.mark.parametrize("where", [np.s_[33:40, 30:38, 42:50], np.s_[35:38]])
def test_a_block_of_nan_in_the_head_is_refused(head, where):
    with pytest.raises(InputError, match="scan has a block of NaN"):
        checked_scan(with_values(head, where), "scan")


@pytest.mark.parametrize("factor", [1e-60, 1e-20, 1e20, 1e300])
def test_extreme_intensities_keep_their_contrast(head, factor):
    array = checked_scan(head.with_array(head.array.astype(float) * factor), "scan").array
    assert 0 < array.var() < np.inf
    np.testing.assert_allclose(array / array.max(), head.array / head.array.max(), atol=1e-6)


def test_blank_images_and_label_maps_are_not_scans(head):
    for volume, cause in [
        (with_values(head, ...), "only NaN"),
        (with_values(head, ..., 3), "same value"),
        (blocks(), "label map"),
    ]:
        with pytest.raises(InputError, match=cause):
            checked_scan(volume, "scan")


def test_one_lost_slice_is_filled_from_its_neighbors(head):
    filled = checked_scan(with_values(head, 36), "scan").array
    assert np.corrcoef(filled[36].ravel(), head.array[36].ravel())[0, 1] > 0.95
