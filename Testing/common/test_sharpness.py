import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from GBMCommonLib.imaging.sharpness import amount_to_standard, sharpened, sharpness, with_crisp_slices
from GBMCommonLib.imaging.volume import Grid, Volume


def texture(seed, size=40):
    return ndimage.gaussian_filter(np.random.default_rng(seed).standard_normal((size,) * 3, np.float32), 1.2)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.floats(-0.25, 0.7))
def test_sharpening_moves_no_signal_across_the_edge_of_the_brain(seed, amount):
    image, inside = texture(seed, 12), texture(seed + 1, 12) > 0
    result = sharpened(image, amount, inside)
    np.testing.assert_array_equal(result[~inside], image[~inside])
    assert result[inside].sum() == pytest.approx(image[inside].sum(), abs=1e-3)


@pytest.mark.parametrize("blur", [-0.2, -0.1, 0.1])
def test_a_blurred_or_sharpened_copy_ends_up_like_its_original(blur):
    original = texture(0)
    copy, inside = sharpened(original, blur), np.ones(original.shape, bool)
    first, second = (sharpened(image, amount_to_standard(image, inside)) for image in (original, copy))
    assert sharpness(second, inside) == pytest.approx(sharpness(first, inside), rel=0.02)
    assert np.abs(second - first).mean() < 0.6 * np.abs(copy - original).mean()


def test_a_dark_fringe_along_the_brains_edge_is_not_taken_for_sharpness():
    image, inside = texture(0), np.ones((40, 40, 40), bool)
    inside[:10] = False
    fringed = image.copy()
    fringed[10] -= 10 * image.std()
    assert amount_to_standard(fringed, inside) == amount_to_standard(image, inside) != 0


def test_a_patch_without_detail_is_left_alone():
    flat = np.ones((20, 20, 20), np.float32)
    assert amount_to_standard(flat, flat > 0) == amount_to_standard(texture(0, 20), flat < 0) == 0


def test_a_patch_of_mere_noise_is_left_alone():
    noise = np.random.default_rng(0).standard_normal((20, 20, 20), np.float32)
    assert amount_to_standard(noise, np.ones(noise.shape, bool)) == 0


def test_only_the_axis_across_thick_slices_is_sharpened():
    image = np.zeros((5, 5, 5), np.float32)
    image[2, 2, 2] = 1
    crisp = with_crisp_slices(Volume(image, Grid.axial(image.shape, (0.5, 5, 1)))).array
    assert np.argwhere(crisp).tolist() == [[2, 1, 2], [2, 2, 2], [2, 3, 2]]
    assert crisp[2, 1, 2] < 0 < 1 < crisp[2, 2, 2]
