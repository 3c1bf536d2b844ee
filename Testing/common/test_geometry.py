import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from GBMCommonLib.imaging.itk import from_itk, to_itk
from GBMCommonLib.imaging.measures import dice, lesion_volumes_ml, volume_ml
from GBMCommonLib.imaging.resampling import resample, resample_sharply, rescale
from GBMCommonLib.imaging.subvoxels import fold, unfold
from GBMCommonLib.imaging.volume import Grid, Volume, bounding_box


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


@pytest.mark.parametrize("seed", range(5))
def test_sharp_resampling_keeps_detail_that_linear_interpolation_blurs(seed):
    rng = np.random.default_rng(seed)
    grid, wave = Grid.axial((40, 40, 40), origin_lps_mm=-20), Rotation.from_quat(rng.normal(size=4)).apply((1.4, 0, 0))
    pose = np.eye(4)
    pose[:3] = np.column_stack([Rotation.from_rotvec(rng.normal(size=3) * 0.3**seed).as_matrix(), rng.random(3)])
    tilted = Grid((16, 16, 16), pose @ Grid.axial((16, 16, 16), origin_lps_mm=-8).affine)
    stored, wanted = (
        np.sin(each.to_world(np.moveaxis(np.indices(each.shape), 0, -1)) @ wave) for each in (grid, tilted)
    )
    linear, sharp = ((way(Volume(stored, grid), tilted).array - wanted).std() for way in (resample, resample_sharply))
    assert sharp < min(0.04, linear / 2)


@given(volumes(), volumes())
def test_a_covering_block_holds_all_of_the_other_grid(first, second):
    block = first.grid.covering(second.grid)
    assert block.is_parallel_to(first.grid)
    assert block.contains(second.grid.corners_lps_mm).all()
