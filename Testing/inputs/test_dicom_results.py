import json
import shutil
import subprocess

import highdicom as hd
import numpy as np
import pydicom
import pytest

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.compartments import Compartment
from GBMCommonLib.imaging.dicom.export import DICOM_FILES, write_dicom_results
from GBMCommonLib.imaging.dicom.seg_writing import coded
from GBMCommonLib.imaging.files import read_grid, read_volume, write_volume
from GBMCommonLib.imaging.rater_file import read_rater_file
from GBMCommonLib.imaging.resampling import resample
from inputs.builders import (
    BIRTH_DATE,
    NAME,
    assert_same,
    blocks,
    dicom_slices,
    enhanced,
    noise,
    oblique_grid,
    save_dicom,
)

VOXEL_ML = 2 * 0.9 * 0.8 / 1000
SOURCES = {
    "classic": lambda: dicom_slices(noise(), SpacingBetweenSlices=-7, StudyDescription="MRI of Ms Quixote"),
    "tilted": lambda: dicom_slices(noise(oblique_grid(tilt=0.3))),
    "multi-frame": lambda: [enhanced(dicom_slices(noise())[::-1])],
    "one slice missing": lambda: [
        each for each in dicom_slices(noise(oblique_grid(spacing_mm=(1, 1.8, 0.8)))) if each.InstanceNumber != 6
    ],
}


def export(folder, source="classic", is_empty=False, **options):
    scan = save_dicom(folder / "scan", SOURCES[source]())
    labels = blocks(read_grid(scan))
    labels = labels.with_array(labels.array * (not is_empty))
    write_dicom_results(folder, scan, labels, Compartment, "network", automatic=True, **options)
    return labels


def run(program, *arguments):
    if not shutil.which(program):
        pytest.skip(f"install {program} to run this test")
    return subprocess.run([program, *map(str, arguments)], capture_output=True, text=True, check=False)


def on_grid(labels, grid):
    assert labels.grid.voxel_volume_mm3 == pytest.approx(grid.voxel_volume_mm3, rel=1e-5)
    return resample(labels, grid, nearest=True)


@pytest.mark.parametrize("source", SOURCES)
def test_a_written_seg_reads_back_as_a_rater_and_refers_to_the_source_images(tmp_path, source):
    labels = export(tmp_path, source)
    rater = read_rater_file(tmp_path / "segmentation.dcm")
    assert_same(on_grid(rater.labels, labels.grid), labels)
    assert rater.compartments == set(Compartment)

    images = {
        image.SOPInstanceUID: hd.imread(path)
        for path in (tmp_path / "scan").iterdir()
        for image in [pydicom.dcmread(path)]
    }
    seg = hd.seg.segread(tmp_path / "segmentation.dcm")
    assert {uids[2] for uids in seg.get_source_image_uids()} == images.keys()
    for groups in seg.PerFrameFunctionalGroupsSequence:
        reference = groups.DerivationImageSequence[0].SourceImageSequence[0]
        image = images[reference.ReferencedSOPInstanceUID]
        assert (image.StudyInstanceUID, image.FrameOfReferenceUID) == (seg.StudyInstanceUID, seg.FrameOfReferenceUID)
        if "ReferencedFrameNumber" in reference:
            image = image.PerFrameFunctionalGroupsSequence[reference.ReferencedFrameNumber - 1].PlanePositionSequence[0]
        is_same_place = np.allclose(
            image.ImagePositionPatient, groups.PlanePositionSequence[0].ImagePositionPatient, atol=0.01
        )
        assert is_same_place == (reference.SpatialLocationsPreserved == "YES")


@pytest.mark.parametrize(("source", "is_empty"), [*((source, False) for source in SOURCES), ("classic", True)])
def test_dciodvfy_finds_no_error(tmp_path, source, is_empty):
    export(tmp_path, source, is_empty)
    for name, kind in zip(DICOM_FILES, ("Segmentation", "EnhancedSR"), strict=True):
        lines = run("dciodvfy", tmp_path / name).stderr.splitlines()
        assert kind in lines
        assert [line for line in lines if "Error" in line] == []


@pytest.mark.parametrize("source", ["classic", "multi-frame", "one slice missing"])
def test_dcmqi_reads_the_same_voxels_and_volumes(tmp_path, source):
    labels = export(tmp_path, source)
    run(
        "segimage2itkimage",
        "--inputDICOM",
        tmp_path / "segmentation.dcm",
        "--outputDirectory",
        tmp_path,
        "--mergeSegments",
    )
    assert_same(on_grid(read_volume(next(tmp_path.glob("*.nrrd"))), labels.grid), labels)

    run("tid1500reader", "--inputDICOM", tmp_path / "measurements.dcm", "--outputMetadata", tmp_path / "report.json")
    groups = json.loads((tmp_path / "report.json").read_text())["Measurements"]
    for group, compartment in zip(groups, Compartment, strict=True):
        (measurement,) = group["measurementItems"]
        assert (group["Finding"]["CodeValue"], measurement["units"]["CodeValue"]) == (compartment.code[1], "mL")
        assert float(measurement["value"]) == pytest.approx(np.sum(labels.array == compartment) * VOXEL_ML, rel=1e-4)


def test_the_name_and_birth_date_are_written_only_when_asked_for(tmp_path):
    export(tmp_path)
    for name in DICOM_FILES:
        content = (tmp_path / name).read_bytes()
        assert (b"Quixote" in content, BIRTH_DATE.encode() in content, b"P001" in content) == (False, False, True)
    export(tmp_path / "asked", identified=True)
    for name in DICOM_FILES:
        dataset = pydicom.dcmread(tmp_path / "asked" / name)
        assert (dataset.PatientName, dataset.PatientBirthDate) == (NAME, BIRTH_DATE)


def test_nothing_is_written_for_other_scans_and_labels_of_another_scan_are_refused(tmp_path):
    nifti = write_volume(noise(), tmp_path, "t1c")
    write_dicom_results(tmp_path, nifti, blocks(), Compartment, "network", automatic=True)
    assert list(tmp_path.iterdir()) == [nifti]
    scan = save_dicom(tmp_path / "scan", SOURCES["tilted"]())
    with pytest.raises(InputError, match="not the scan that was segmented"):
        write_dicom_results(tmp_path, scan, blocks(), Compartment, "network", automatic=True)
    with pytest.raises(InputError, match="not a DICOM segmentation"):
        read_rater_file(scan / "IM0000")


def foreign_seg(path, mask, kind="BINARY", label="Enhancing", edit=lambda measures: None):
    """A SEG as highdicom writes it by default, without empty frames. Its code is of no help."""
    mass = coded(("SCT", "4147007", "Mass"))
    sources = dicom_slices(noise(), AccessionNumber="", SliceThickness=1.5)
    description = hd.seg.SegmentDescription(1, label, mass, mass, "MANUAL")
    seg = hd.seg.Segmentation(sources, mask, kind, [description], hd.UID(), 9, hd.UID(), 1, "a", "b", "1", "1")
    edit(seg.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0])
    seg.save_as(path)
    return path


def lesions_on(slices):
    array = np.zeros(noise().grid.shape, np.uint8)
    array[slices, 3:9, 4:11] = 1
    return array


def drop_spacing(measures):
    del measures.SpacingBetweenSlices


@pytest.mark.parametrize("kind", ["BINARY", "FRACTIONAL", "LABELMAP"])
@pytest.mark.parametrize("slices", [[4], [1, 9], [1, 2, 3, 8, 9], [1, 3, 6]])
def test_omitted_frames_do_not_change_another_programs_volume(tmp_path, kind, slices):
    labels = read_rater_file(foreign_seg(tmp_path / "a.dcm", lesions_on(slices), kind)).labels
    np.testing.assert_array_equal(on_grid(labels, noise().grid).array, 4 * lesions_on(slices))


def test_without_a_stated_spacing_neighboring_frames_give_it_and_distant_ones_are_refused(tmp_path):
    labels = read_rater_file(foreign_seg(tmp_path / "a.dcm", lesions_on([1, 2, 8]), edit=drop_spacing)).labels
    assert labels.grid.voxel_volume_mm3 / 1000 == pytest.approx(VOXEL_ML, rel=1e-4)
    with pytest.raises(InputError, match="in doubt"):
        read_rater_file(foreign_seg(tmp_path / "a.dcm", lesions_on([1, 4]), edit=drop_spacing))


def test_probabilities_unnamed_segments_and_truncation_are_refused(tmp_path):
    path, mask = tmp_path / "a.dcm", lesions_on([4, 5])
    with pytest.raises(InputError, match="fractional"):
        read_rater_file(foreign_seg(path, mask * 0.7, "FRACTIONAL"))
    with pytest.raises(InputError, match=r"'ROI \*\*\*'"):
        read_rater_file(foreign_seg(path, mask, label="ROI Quixote"))
    path.write_bytes(foreign_seg(path, mask).read_bytes()[:-20])
    with pytest.raises(InputError, match="truncated"):
        read_rater_file(path)


@pytest.mark.parametrize(("given", "written"), [("170354-1234", ""), ("QUIXOTE_DULCINEA", ""), ("P001", "P001")])
def test_an_id_that_gives_the_patient_away_is_left_out_too(tmp_path, given, written):
    scan = save_dicom(tmp_path / "scan", dicom_slices(noise(), PatientID=given))
    write_dicom_results(tmp_path, scan, blocks(), Compartment, "network", automatic=True)
    assert [pydicom.dcmread(tmp_path / name).PatientID for name in DICOM_FILES] == [written] * 2


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "tags",
    [
        {"StudyDate": "2024.03.05", "StudyTime": "10:15:00", "PatientSex": "female"},
        {"StudyInstanceUID": "", "FrameOfReferenceUID": "", "PatientID": "", "StudyDate": ""},
        {"StudyInstanceUID": "1.02.x", "AccessionNumber": "A" * 30, "StudyID": "Ü" * 20},
        {"SOPClassUID": pydicom.uid.SecondaryCaptureImageStorage, "Modality": "OT"},
    ],
)
def test_headers_that_break_the_standard_still_give_results(tmp_path, tags):
    scan = save_dicom(tmp_path / "scan", dicom_slices(noise(), **tags))
    write_dicom_results(tmp_path, scan, blocks(), Compartment, "network", automatic=True, identified=True)
    assert_same(on_grid(read_rater_file(tmp_path / "segmentation.dcm").labels, blocks().grid), blocks())
