import gzip
import tempfile
from pathlib import Path

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.files import read_grid, read_scan, read_volume, write_volume
from GBMCommonLib.imaging.itk import from_itk, to_itk
from GBMCommonLib.imaging.volume import Grid, Volume
from inputs.builders import assert_same, noise, oblique_grid, ras_affine, save_nifti

SCAN = noise()
FORMS = [(name, packed) for name in ("a.nrrd", "a.nhdr", "a.mha", "a.mhd") for packed in (False, True)]
FORMS += [("a.nii", False), ("a.nii.gz", True)]
TYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"]


def save(path, volume=SCAN, packed=False):
    sitk.WriteImage(to_itk(volume), path, useCompression=packed)
    return path


def edit_header(path, start, line):
    lines = [line if each.startswith(start) else each for each in path.read_bytes().split(b"\n")]
    path.write_bytes(b"\n".join(each for each in lines if each is not None))
    return path


def refusal(path):
    with pytest.raises(InputError) as caught:
        read_scan(path)
    assert path.name in str(caught.value)
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize(("name", "packed"), FORMS)
def test_every_format_reads_from_a_path_with_spaces_and_non_latin_letters(tmp_path, name, packed):
    save(tmp_path / name, packed=packed)
    folder = tmp_path / "山田 Müller [1]"
    folder.mkdir()
    for file in tmp_path.glob("a.*"):
        file.rename(folder / file.name)
    assert_same(read_scan((folder / name).rename(folder / f"снимок {name.upper()}")), SCAN)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("name", ["a.nii", "a.nrrd", "a.mha"])
def test_every_pixel_type_gives_the_same_scan(tmp_path, name, dtype):
    scan = read_scan(save(tmp_path / name, SCAN.with_array(SCAN.array.astype(dtype))))
    assert scan.array.dtype == np.float32
    assert_same(scan, SCAN)


@pytest.mark.parametrize(("name", "packed"), FORMS)
@pytest.mark.parametrize("share", [0.02, 0.6, 0.99])
def test_a_truncated_file_is_refused_and_nothing_else_is_printed(tmp_path, capfd, name, packed, share):
    path = save(tmp_path / name, packed=packed)
    voxels = max(tmp_path.iterdir(), key=lambda file: file.stat().st_size)
    voxels.write_bytes(voxels.read_bytes()[: int(share * voxels.stat().st_size)])
    with pytest.raises(InputError, match="truncated"):
        read_scan(path)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", ["a.nii.gz", "a.nrrd", "a.mha"])
def test_a_flipped_byte_in_compressed_voxels_is_noticed(tmp_path, name):
    content = bytearray(save(tmp_path / name, packed=True).read_bytes())
    content[-900] ^= 0x10
    (tmp_path / name).write_bytes(content)
    assert "damaged" in refusal(tmp_path / name)


@pytest.mark.parametrize("name", ["a.nii.gz", "a.nrrd", "a.mha", "a.dcm"])
def test_missing_empty_and_foreign_files_are_refused_by_name(tmp_path, capfd, name):
    assert "does not exist" in refusal(tmp_path / name)
    (tmp_path / name).touch()
    assert "is empty" in refusal(tmp_path / name)
    (tmp_path / name).write_text("<html>Please sign in</html>")
    refusal(tmp_path / name)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", ["a.nhdr", "a.mhd"])
def test_a_header_copied_without_its_voxels_names_the_missing_file(tmp_path, name):
    save(tmp_path / name)
    (tmp_path / "a.raw").unlink()
    assert "a.raw" in refusal(tmp_path / name)


def test_nifti_2_big_endian_scaled_and_misnamed_files_read_alike(tmp_path):
    assert_same(read_scan(save_nifti(tmp_path / "two.nii", SCAN, nibabel.Nifti2Image)), SCAN)
    header = nibabel.Nifti1Header(endianness=">")
    nibabel.save(nibabel.Nifti1Image(SCAN.array.T, ras_affine(SCAN.grid), header), tmp_path / "big.nii")
    assert_same(read_scan(tmp_path / "big.nii"), SCAN)
    scaled = save_nifti(tmp_path / "scaled.nii", SCAN, scl_slope=0.5, scl_inter=3)
    assert_same(read_scan(scaled), SCAN.with_array(SCAN.array * 0.5 + 3))
    assert_same(read_scan(save_nifti(tmp_path / "offset.nii", SCAN, vox_offset=0)), SCAN)
    assert_same(read_scan((tmp_path / "two.nii").rename(tmp_path / "unpacked.nii.gz")), SCAN)


@pytest.mark.parametrize("name", ["a.nii", "a.nrrd", "a.mha"])
def test_a_fourth_axis_of_one_works_and_a_longer_one_is_explained(tmp_path, name):
    sitk.WriteImage(sitk.JoinSeries([to_itk(SCAN)]), tmp_path / name)
    assert_same(read_scan(tmp_path / name), SCAN)
    sitk.WriteImage(sitk.JoinSeries([to_itk(SCAN)] * 6), tmp_path / name)
    assert "4D image of 6 volumes" in refusal(tmp_path / name)


@pytest.mark.parametrize("name", ["a.nii", "a.nrrd", "a.mha"])
def test_single_slices_color_and_complex_pixels_are_refused_by_name(tmp_path, name):
    path, image = tmp_path / name, to_itk(SCAN)
    for unusable, cause in [
        (image[:, :, 0], "single"),
        (image[:, :, :1], "single"),
        (sitk.Compose([sitk.Cast(image, sitk.sitkUInt8)] * 3), "channels"),
    ]:
        sitk.WriteImage(unusable, path)
        assert cause in refusal(path)
    assert "complex" in refusal(save_nifti(tmp_path / "c.nii", SCAN.with_array(SCAN.array.astype(np.complex64))))


def scaled_by(factor):
    return Volume(SCAN.array, Grid(SCAN.grid.shape, np.diag([factor] * 3 + [1]) @ SCAN.grid.affine))


@pytest.mark.parametrize(("code", "per_mm"), [(1, 0.001), (3, 1000), (0, 1), (10, 1)])
def test_nifti_units_are_converted_to_millimeters(tmp_path, code, per_mm):
    assert_same(read_scan(save_nifti(tmp_path / "a.nii", scaled_by(per_mm), xyzt_units=code)), SCAN)


@pytest.mark.parametrize(("unit", "per_mm"), [("cm", 0.1), ("m", 0.001), ("microns", 1000), ("mm", 1)])
def test_nrrd_units_are_converted_to_millimeters(tmp_path, unit, per_mm):
    path = save(tmp_path / "a.nrrd", scaled_by(per_mm))
    edit_header(path, b"encoding", f'encoding: raw\nspace units: "{unit}" "{unit}" "{unit}"'.encode())
    assert_same(read_scan(path), SCAN)


@pytest.mark.parametrize("factor", [0.001, 0.1, 1000])
def test_a_spacing_in_an_undeclared_unit_is_refused(tmp_path, factor):
    assert "no head MRI" in refusal(save(tmp_path / "a.mha", scaled_by(factor)))


@pytest.mark.parametrize("fields", [{}, {"pixdim": [1, 0.8, 0.9, 2, 0, 0, 0, 0], "sform_code": 2}])
def test_a_sheared_sform_keeps_its_shear_and_its_determinant(tmp_path, fields):
    sheared = noise(oblique_grid(tilt=0.4))
    scan = read_scan(save_nifti(tmp_path / "a.nii", sheared, **fields))
    assert_same(scan, sheared)
    assert scan.grid.voxel_volume_mm3 == pytest.approx(2 * 0.9 * 0.8)


def test_forms_that_disagree_about_voxel_size_are_refused(tmp_path):
    for qform_code in (0, 1):
        path = save_nifti(tmp_path / "a.nii", SCAN, pixdim=[1] * 8, qform_code=qform_code)
        assert "two voxel spacings" in refusal(path)


@pytest.mark.parametrize(("qform_code", "sform_code"), [(1, 1), (1, 2), (2, 1), (2, 4), (1, 0), (0, 2)])
def test_forms_that_differ_only_in_position_are_placed_as_itk_places_them(tmp_path, qform_code, sform_code):
    path = save_nifti(tmp_path / "a.nii", SCAN, qoffset_x=55, qform_code=qform_code, sform_code=sform_code)
    assert_same(read_scan(path), from_itk(sitk.ReadImage(path)))


@pytest.mark.parametrize(
    "fields",
    [
        {"sform_code": 0, "pixdim": [1, 1, 1, 0, 0, 0, 0, 0]},
        {"sform_code": 0, "pixdim": [1, np.nan, 1, 1, 0, 0, 0, 0]},
        {"srow_x": 0, "srow_y": 0, "srow_z": 0},
        {"sform_code": 0, "qform_code": 0},
    ],
)
def test_a_nifti_without_spacing_or_orientation_is_refused(tmp_path, fields):
    assert "spacing" in refusal(save_nifti(tmp_path / "a.nii", SCAN, **fields))


@pytest.mark.parametrize(
    ("name", "start", "line"),
    [
        ("a.mha", b"ElementSpacing", None),
        ("a.mha", b"ElementSpacing", b"ElementSpacing = 1 1 0"),
        ("a.nrrd", b"space directions", None),
        ("a.nrrd", b"space directions", b"space directions: (1,0,0) (0,1,0) (0,0,0)"),
        ("a.nrrd", b"space directions", b"space directions: (1,0,0) (0,1,0) none"),
    ],
)
def test_a_missing_or_zero_spacing_is_never_taken_for_one_millimeter(tmp_path, name, start, line):
    assert "no valid voxel spacing" in refusal(edit_header(save(tmp_path / name), start, line))


def test_an_image_past_the_limit_is_refused_from_its_header(tmp_path):
    nifti = save_nifti(tmp_path / "a.nii", SCAN, dim=[3, 4000, 4000, 4000, 1, 1, 1, 1])
    (tmp_path / "a.nii.gz").write_bytes(gzip.compress(nifti.read_bytes()))
    nrrd = edit_header(save(tmp_path / "a.nrrd"), b"sizes", b"sizes: 4000 4000 4000")
    meta = edit_header(save(tmp_path / "a.mha"), b"DimSize", b"DimSize = 4000 4000 4000")
    for path in (nifti, tmp_path / "a.nii.gz", nrrd, meta):
        assert "limit of 300 million" in refusal(path)
    assert read_grid(save_nifti(nifti, SCAN, dim=[3, 1024, 1024, 256, 1, 1, 1, 1])).shape == (256, 1024, 1024)


@given(
    angles=st.tuples(*[st.sampled_from([0, 0.3, -1.1, np.pi / 2, np.pi])] * 3),
    flip=st.sampled_from([1, -1]),
    tilt=st.sampled_from([0, 0, 0.3]),
    dtype=st.sampled_from([*TYPES, "bool"]),
)
def test_a_written_file_holds_its_grid_for_us_for_itk_and_in_both_nifti_forms(angles, flip, tilt, dtype):
    grid = oblique_grid(angles=angles, tilt=tilt).regridded((0, 0, 0), (flip, 1, 1), SCAN.grid.shape)
    volume = Volume(SCAN.array.astype(dtype), grid)
    with tempfile.TemporaryDirectory() as folder:
        path = write_volume(volume, Path(folder), "labels")
        assert path.name == ("labels.nrrd" if tilt else "labels.nii.gz")
        assert_same(read_volume(path), volume)
        assert_same(from_itk(sitk.ReadImage(path)), volume)
        if not tilt:
            header = nibabel.load(path).header
            np.testing.assert_allclose([header.get_qform(), header.get_sform()], [ras_affine(grid)] * 2, atol=2e-3)


def test_real_files_read_as_itk_reads_them(real_data):
    for path in [next(real_data.glob("cases/*/t1c.nii.gz")), next(real_data.glob("lumiere/*/*/*.nii.gz"))]:
        assert_same(read_volume(path), from_itk(sitk.ReadImage(path)))
