import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from GBMCommonLib.imaging.bias import correct_bias
from GBMCommonLib.imaging.itk import from_itk, to_itk
from GBMCommonLib.imaging.measures import dice, lesion_volumes_ml, volume_ml
from GBMCommonLib.imaging.phantom import synthetic_head
from GBMCommonLib.imaging.resampling import resample, rescale
from GBMCommonLib.imaging.subvoxels import fold, unfold
from GBMCommonLib.imaging.volume import Grid, Volume, bounding_box, padded_block


@st.composite
def volumes(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    affine = np.eye(4)
    affine[:3, :3] = (
        Rotation.from_quat(rng.normal(size=4)).as_matrix() * rng.uniform(0.4, 5, 3) * rng.choice([-1, 1], 3)
    )
    affine[:3, 3] = rng.uniform(-100, 100, 3)
    shape = tuple(rng.integers(3, 8, 3))
    return Volume(rng.random(shape, np.float32), Grid(shape, affine))


def brightest_point(volume):
    return volume.grid.to_world(np.unravel_index(volume.array.argmax(), volume.grid.shape))


@given(volumes())
def test_reorienting_moves_no_voxel_in_the_patient_and_can_be_undone(volume):
    axial = volume.reoriented()
    assert axial.grid.anatomical_axes == (0, 1, 2)
    np.testing.assert_allclose(brightest_point(axial), brightest_point(volume))
    np.testing.assert_array_equal(axial.reoriented(volume.grid).array, volume.array)


@given(volumes())
def test_simpleitk_sees_the_same_geometry(volume):
    image = to_itk(volume)
    np.testing.assert_allclose(image.TransformIndexToPhysicalPoint((2, 1, 0)), volume.grid.to_world((0, 1, 2)))
    assert from_itk(image).grid.matches(volume.grid, 1e-6)


@given(volumes())
def test_a_cropped_mask_returns_to_its_place(volume):
    mask = volume.with_array(volume.array >= np.sort(volume.array, axis=None)[-2])
    np.testing.assert_array_equal(mask.cropped(bounding_box(mask.array)).uncropped(mask.grid).array, mask.array)


@given(volumes())
def test_rescaling_to_finer_voxels_is_linear_interpolation(volume):
    finer = volume.grid.regridded((0.2, 0, 0.5), (0.3, 1, 0.7), (5, 3, 3))
    np.testing.assert_allclose(rescale(volume, finer).array, resample(volume, finer).array, atol=1e-5)


def test_rescaling_to_coarser_voxels_averages():
    volume = Volume(np.random.default_rng(0).random((10, 6, 4), np.float32), Grid.axial((10, 6, 4)))
    expected = sitk.GetArrayFromImage(sitk.BinShrink(to_itk(volume), (2, 3, 5)))
    np.testing.assert_allclose(rescale(volume, volume.grid.with_spacing((5, 3, 2))).array, expected, atol=1e-6)


def test_the_volume_of_a_sheared_voxel_is_its_determinant():
    affine = np.diag([5.0, 2, 1, 1])
    affine[1, 0] = 3
    mask = np.zeros((4, 4, 4), bool)
    mask[0, 0, 0] = mask[1, 1, 1] = mask[3, 3, 3] = True
    assert volume_ml(Volume(mask, Grid(mask.shape, affine))) == pytest.approx(0.03)
    assert lesion_volumes_ml(Volume(mask, Grid(mask.shape, affine))) == pytest.approx([0.02, 0.01])


def test_dice_is_the_harmonic_mean_of_precision_and_recall():
    assert dice(np.array([4, 4, 0, 0]), np.array([1, 1, 1, 1])) == pytest.approx(2 * 1 * 0.5 / 1.5)


def test_folding_puts_each_sub_voxel_in_its_own_channel():
    images = np.random.default_rng(0).random((2, 4, 6, 8))
    np.testing.assert_array_equal(fold(images)[8 + 0b101], images[1, 1::2, 0::2, 1::2])
    np.testing.assert_array_equal(unfold(fold(images)), images)


def test_bias_correction_flattens_a_shaded_brain():
    scan = synthetic_head([], spacing_mm=2.0, skull=False)[0]["t1c"]
    shading, brain = np.exp(np.linspace(-0.3, 0.3, scan.grid.shape[2])), scan.array > 0
    corrected = correct_bias(scan.with_array(scan.array * shading), scan.with_array(brain))
    before = np.broadcast_to(shading, brain.shape)[brain].std()
    assert (corrected.array[brain] / scan.array[brain]).std() < 0.4 * before


@pytest.mark.parametrize("seed", range(5))
def test_a_padded_block_is_what_padding_the_whole_array_would_give(seed):
    rng = np.random.default_rng(seed)
    channels, first, last = rng.random((2, 5, 6, 7)), rng.integers(-4, 3, 3), rng.integers(3, 11, 3)
    whole = np.pad(channels, [(0, 0), *[(5, 9)] * 3])
    expected = whole[(slice(None), *map(slice, first + 5, last + 6))]
    np.testing.assert_array_equal(padded_block(channels, tuple(map(slice, first, last + 1))), expected)
