import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom import uid

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.dicom.same_patient import check_same_patient
from GBMCommonLib.imaging.files import read_scan, read_volume
from GBMCommonLib.imaging.itk import from_itk
from GBMCommonLib.imaging.volume import Grid, Volume
from inputs.builders import assert_same, dicom_slices, enhanced, noise, oblique_grid, save_dicom

SCAN = noise()


def refusal(path):
    with pytest.raises(InputError) as caught:
        read_scan(path)
    assert str(path) in str(caught.value)
    assert "quixote" not in str(caught.value).lower()
    return str(caught.value)


def ball(step_mm):
    """A bright ball of radius 15 mm, 14.14 mL, with partial volume at its edge."""
    grid = Grid.axial((int(40 / step_mm) + 1, 40, 40), (step_mm, 1, 1), -20)
    distances = np.linalg.norm(grid.to_world(np.indices(grid.shape).transpose(1, 2, 3, 0)), axis=-1)
    return Volume((1000 * np.clip(15.5 - distances, 0, 1)).astype(np.int16), grid)


def test_slices_are_ordered_by_position_among_stray_files(tmp_path):
    slices = dicom_slices(SCAN, SpacingBetweenSlices=7)
    for dataset in slices:
        dataset.InstanceNumber = 1
    folder = save_dicom(tmp_path / "検査 1" / "nested", slices)
    for stray in ("README.TXT", "._IM0001.dcm", "viewer.exe"):
        (folder / stray).write_text("not an image")
    assert_same(read_scan(folder.parent), SCAN)


def test_a_tilted_gantry_gives_a_sheared_grid_with_the_right_voxel_volume(tmp_path):
    tilted = noise(oblique_grid(tilt=0.35))
    scan = read_scan(save_dicom(tmp_path, dicom_slices(tilted)))
    assert_same(scan, tilted)
    assert scan.grid.voxel_volume_mm3 == pytest.approx(2 * 0.9 * 0.8, rel=1e-4)


def test_positions_rounded_to_a_tenth_of_a_millimeter_are_neither_shear_nor_uneven(tmp_path):
    slices = dicom_slices(SCAN)
    for dataset in slices:
        dataset.ImagePositionPatient = [round(value, 1) for value in dataset.ImagePositionPatient]
    scan = read_scan(save_dicom(tmp_path, slices))
    np.testing.assert_array_equal(scan.array, SCAN.array)
    axes = scan.grid.affine[:3, :3] / scan.grid.spacing_mm
    np.testing.assert_allclose(axes.T @ axes, np.eye(3), atol=1e-9)


@pytest.mark.parametrize(
    ("step_mm", "kept"),
    [
        (1, [*range(20), *range(21, 41)]),
        (1, [*range(10), *range(12, 25), *range(26, 41)]),
        (1, [*range(20), *range(20, 41, 3)]),
        (0.5, [*range(0, 40, 4), *range(40, 81, 5)]),
    ],
)
def test_uneven_spacing_and_small_gaps_give_the_true_volume(tmp_path, step_mm, kept):
    slices = dicom_slices(ball(step_mm))
    scan = read_scan(save_dicom(tmp_path, [slices[index] for index in kept]))
    assert scan.array.sum() / 1000 * scan.grid.voxel_volume_mm3 / 1000 == pytest.approx(14.14, rel=0.02)


@pytest.mark.parametrize(("step_mm", "lost"), [(5, [4]), (1, range(18, 24)), (5, [1, 3, 5])])
def test_a_wide_gap_is_refused_as_missing_slices(tmp_path, step_mm, lost):
    slices = [dataset for index, dataset in enumerate(dicom_slices(ball(step_mm))) if index not in lost]
    assert "missing slices" in refusal(save_dicom(tmp_path, slices))


def test_a_protocol_that_changes_its_spacing_is_not_missing_slices(tmp_path):
    slices = dicom_slices(ball(2))
    slices = slices[:10] + slices[10::2]
    for number, dataset in enumerate(slices):
        dataset.InstanceNumber = number + 1
    scan = read_scan(save_dicom(tmp_path, slices))
    assert scan.array.sum() / 1000 * scan.grid.voxel_volume_mm3 / 1000 == pytest.approx(14.14, rel=0.02)


def test_slices_exported_twice_count_once_but_two_volumes_are_refused(tmp_path):
    slices = dicom_slices(SCAN)
    same_series = {"SeriesInstanceUID": slices[0].SeriesInstanceUID}
    save_dicom(tmp_path, slices + slices[3:5] + dicom_slices(SCAN, **same_series)[:2])
    assert_same(read_scan(tmp_path), SCAN)
    assert "same position" in refusal(save_dicom(tmp_path, dicom_slices(noise(seed=1), **same_series)))


def test_a_planning_picture_in_the_series_is_passed_over_but_a_changed_slice_is_not(tmp_path):
    slices = dicom_slices(SCAN)
    plan = dicom_slices(noise(oblique_grid(angles=(1.5, 0, 0))), SeriesInstanceUID=slices[0].SeriesInstanceUID)
    assert_same(read_scan(save_dicom(tmp_path / "plan", slices + plan[:1])), SCAN)
    slices[-1].PixelSpacing = [1, 1]
    assert "differing" in refusal(save_dicom(tmp_path / "changed", slices))


def test_each_slice_has_its_own_rescaling_in_classic_and_multi_frame_files(tmp_path):
    slices, slopes = dicom_slices(SCAN), [0.5 + index for index in range(12)]
    expected = SCAN.with_array(SCAN.array * np.reshape(slopes, (-1, 1, 1)))
    save_dicom(tmp_path / "enhanced", [enhanced(slices[::-1], slopes[::-1])])
    for dataset, slope in zip(slices, slopes, strict=True):
        dataset.RescaleSlope, dataset.RescaleIntercept = slope, 0
    for path in (save_dicom(tmp_path / "classic", slices), tmp_path / "enhanced", tmp_path / "enhanced" / "IM0000"):
        assert_same(read_scan(path), expected)


@pytest.mark.parametrize("dtype", [np.int16, np.uint16])
def test_an_overlay_in_the_unused_bits_is_no_part_of_the_image(tmp_path, dtype):
    scan = SCAN.with_array((SCAN.array - 60 * (dtype == np.int16)).astype(dtype))
    slices = dicom_slices(scan.with_array(scan.array ^ dtype(0x4000)))
    for dataset in slices:
        dataset.BitsStored, dataset.HighBit = 12, 11
    assert_same(read_scan(save_dicom(tmp_path, slices)), scan)


def test_of_magnitude_and_phase_in_one_file_the_magnitude_is_the_scan(tmp_path):
    dataset = enhanced(dicom_slices(noise(seed=1)) + dicom_slices(SCAN))
    for index, groups in enumerate(dataset.PerFrameFunctionalGroupsSequence):
        groups.MRImageFrameTypeSequence = [pydicom.Dataset()]
        groups.MRImageFrameTypeSequence[0].ComplexImageComponent = "PHASE" if index < 12 else "MAGNITUDE"
    assert_same(read_scan(save_dicom(tmp_path, [dataset])), SCAN)


def test_the_same_bytes_in_another_character_set_are_another_text(tmp_path):
    for character_set, description in (("ISO_IR 100", "T1 é"), ("ISO_IR 144", "T1 щ")):
        save_dicom(tmp_path, dicom_slices(SCAN, SpecificCharacterSet=character_set, SeriesDescription=description))
    assert all(title in refusal(tmp_path) for title in ("T1 é", "T1 щ"))


@pytest.mark.parametrize("syntax", [uid.RLELossless, uid.JPEGLSLossless])
@pytest.mark.parametrize("is_multi_frame", [False, True])
def test_compressed_pixels_read_like_plain_ones(tmp_path, capfd, syntax, is_multi_frame):
    slices = dicom_slices(SCAN, RescaleSlope=2, RescaleIntercept=0)
    slices = [enhanced(slices, [2] * 12)] if is_multi_frame else slices
    for dataset in slices:
        dataset.compress(syntax)
    assert_same(read_scan(save_dicom(tmp_path, slices)), SCAN.with_array(2 * SCAN.array))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(("codec", "syntax"), [("JPEG", uid.JPEGLosslessSV1), ("JPEG2000", uid.JPEG2000Lossless)])
def test_lossless_jpeg_needs_no_extra_package(tmp_path, codec, syntax):
    scan = noise(oblique_grid((4, 64, 64)))
    slices = dicom_slices(scan)
    for dataset, plane in zip(slices, scan.array, strict=True):
        writer = sitk.ImageFileWriter()
        writer.SetFileName(str(tmp_path / "packed.dcm"))
        writer.SetCompressor(codec)
        writer.UseCompressionOn()
        writer.Execute(sitk.GetImageFromArray(plane))
        packed = pydicom.dcmread(tmp_path / "packed.dcm")
        assert packed.file_meta.TransferSyntaxUID == syntax
        dataset["PixelData"], dataset.file_meta.TransferSyntaxUID = packed["PixelData"], syntax
    assert_same(read_scan(save_dicom(tmp_path / "series", slices)), scan)


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian])
def test_other_encodings_of_large_slices_read_alike(tmp_path, syntax):
    scan = noise(oblique_grid((3, 200, 200)))
    slices = dicom_slices(scan)
    for dataset in slices:
        dataset.file_meta.TransferSyntaxUID = syntax
    assert_same(read_scan(save_dicom(tmp_path, slices)), scan)


@pytest.mark.parametrize("kept_bytes", [0, 140, 400, 700, 900, -10])
def test_a_truncated_last_slice_is_named_and_not_just_left_out(tmp_path, capfd, kept_bytes):
    slices = dicom_slices(SCAN)
    last = save_dicom(tmp_path, slices[:-1]) / "QUIXOTE_12.dcm"
    pydicom.dcmwrite(last, slices[-1], enforce_file_format=True)
    last.write_bytes(last.read_bytes()[:kept_bytes])
    assert "unreadable file (***_12.dcm)" in refusal(tmp_path)
    assert capfd.readouterr() == ("", "")


def test_one_file_picks_its_series_out_of_a_folder_of_several(tmp_path):
    save_dicom(tmp_path, dicom_slices(SCAN))
    save_dicom(tmp_path, dicom_slices(noise(seed=1), SeriesNumber=6, SeriesDescription="T2 Quixote"))
    assert "2 series or echoes (series 5 'AX T1 POST', series 6 'T2 ***')" in refusal(tmp_path)
    assert_same(read_scan(tmp_path / "IM0003"), SCAN)


@pytest.mark.parametrize(
    "other", [{"PatientID": "P002"}, {"PatientName": "Panza^Sancho"}, {"PatientBirthDate": "19600101"}]
)
def test_two_patients_are_never_one_scan_even_under_one_series_uid(tmp_path, other):
    slices = dicom_slices(SCAN)
    for dataset in slices[6:]:
        dataset.update(other)
    assert "more than one patient" in refusal(save_dicom(tmp_path, slices))


@pytest.mark.parametrize(
    ("tags", "cause"),
    [
        ({"PixelSpacing": None}, "no valid voxel spacing"),
        ({"PixelSpacing": [0, 0]}, "no valid voxel spacing"),
        ({"ImagePositionPatient": None}, "position and orientation"),
        ({"ImageOrientationPatient": [0] * 6}, "orientation"),
        ({"Modality": "CT"}, "not MR"),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "MOSAIC"]}, "mosaic"),
        ({"Rows": 30000, "Columns": 30000}, "limit"),
    ],
)
def test_a_series_that_is_no_measurable_volume_is_refused_with_the_cause(tmp_path, tags, cause):
    slices = dicom_slices(SCAN)
    for dataset in slices:
        dataset.update(tags)
    assert cause in refusal(save_dicom(tmp_path, slices))


def test_an_empty_folder_a_single_slice_and_shifted_slices_are_refused(tmp_path):
    assert "no DICOM images" in refusal(tmp_path)
    slices = dicom_slices(SCAN)
    assert "single slice" in refusal(save_dicom(tmp_path / "one", slices[:1]))
    slices[5].ImagePositionPatient = [round(value, 4) for value in SCAN.grid.to_world((5, 4, 0))]
    assert "shifted" in refusal(save_dicom(tmp_path / "shifted", slices))


def test_a_real_series_reads_as_itk_reads_it(full_data):
    folder = full_data / "dicom" / "studyforrest-T1w"
    expected = from_itk(sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder))))
    assert_same(read_volume(folder), expected)


def test_scans_of_two_patients_are_not_one_visit(tmp_path):
    t1c, blanked, other = (
        save_dicom(tmp_path / name, dicom_slices(SCAN, **tags))
        for name, tags in {"t1c": {}, "t2": {"PatientName": ""}, "flair": {"PatientID": "P002"}}.items()
    )
    check_same_patient([t1c, blanked, tmp_path / "t1.nii.gz"])
    with pytest.raises(InputError, match=r"t1c and .*flair belong to different patients"):
        check_same_patient([t1c, blanked, other])


def test_values_that_break_the_standard_reach_no_log_or_warning(tmp_path, caplog, recwarn):
    slices = dicom_slices(SCAN, PatientName="Quixote" * 12, PatientBirthDate="17/03/1954", StudyInstanceUID="Quixote")
    save_dicom(tmp_path, slices)
    caplog.clear()
    recwarn.clear()
    assert_same(read_scan(tmp_path), SCAN)
    assert (caplog.text, recwarn.list) == ("", [])


def test_a_folder_of_converted_scans_is_not_read_as_the_series_below_it(tmp_path):
    series = save_dicom(tmp_path / "export", dicom_slices(SCAN))
    (series / "converted.nii").touch()
    assert_same(read_volume(tmp_path), SCAN)
    (tmp_path / "Quixote_t1c.nii.gz").touch()
    assert "give the file or the subfolder" in refusal(tmp_path)
    assert_same(read_volume(series), SCAN)
