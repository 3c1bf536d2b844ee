"""From a PACS export, through a report, back to DICOM."""

import shutil

import pydicom
import pytest

from followup.builders import read_csv
from GBMCommonLib.imaging.dicom import DICOM_FILES
from GBMCommonLib.imaging.files import read_grid, write_volume
from GBMCommonLib.imaging.measures import volume_ml
from GBMCommonLib.imaging.phantom import synthetic_head
from GBMCommonLib.imaging.rater_file import read_rater_file
from GBMCommonLib.imaging.segmentation_file import write_segmentation
from GBMCommonLib.imaging.volume import occupied_box
from GBMLongitudinalLib.cli import main
from GBMLongitudinalLib.cohort import fingerprints, job
from GBMLongitudinalLib.followup.criteria import RANO_2
from GBMLongitudinalLib.followup.loading import Settings
from inputs.builders import BIRTH_DATE, NAME, blocks, dicom_slices, noise, oblique_grid, save_dicom

RESULTS = "out/outlines/2024-03-05"


def run(*arguments):
    return main(list(map(str, arguments)))


def imported(folder, *options, scan=None):
    """The folder of the one visit."""
    export = save_dicom(folder / "export", dicom_slices(scan or noise()))
    assert run("import", export, "--out", folder, *options) == 0
    return folder / "P001/2024-03-05"


def with_corrected_outline(visit):
    """Cropped, as Slicer saves it."""
    labels = blocks(read_grid(next(visit.glob("t1c*"))))
    write_segmentation(labels.cropped(occupied_box(labels.array)), visit / "labels-GBMVolumetry.seg.nrrd")
    return visit


def assert_refers_to_export_and_matches_table(folder):
    seg = pydicom.dcmread(folder / RESULTS / "segmentation.dcm")
    referenced = {each.ReferencedSOPInstanceUID for each in seg.ReferencedSeriesSequence[0].ReferencedInstanceSequence}
    assert referenced == {pydicom.dcmread(path).SOPInstanceUID for path in (folder / "export").iterdir()}
    labels = read_rater_file(folder / RESULTS / "segmentation.dcm").labels
    (row,) = read_csv(folder / "out/volumes.csv")
    assert 0 < volume_ml(labels.with_array(labels.array == 4)) == pytest.approx(float(row["cet_ml"]), rel=1e-4)
    return seg


def test_an_imported_visit_that_is_segmented_gets_dicom_results_without_a_name(tmp_path):
    scan = synthetic_head(spacing_mm=(4, 2, 2), skull=False)[0]["t1c"]
    visit = imported(tmp_path, scan=scan.with_array(scan.array.astype("int16")))
    assert run("report", visit.parent, "--out", tmp_path / "out") == 0
    assert assert_refers_to_export_and_matches_table(tmp_path).SegmentSequence[0].SegmentAlgorithmType == "AUTOMATIC"
    written = [visit / "dicom-source.json", *(tmp_path / RESULTS / name for name in DICOM_FILES)]
    assert not any(secret.encode() in path.read_bytes() for path in written for secret in ("Quixote", BIRTH_DATE))


def test_a_corrected_outline_on_a_dicom_folder_goes_back_as_semiautomatic(tmp_path):
    export = save_dicom(tmp_path / "export", dicom_slices(noise(oblique_grid(tilt=0.2))))
    visit = with_corrected_outline(shutil.copytree(export, tmp_path / "P/2024-03-05/t1c").parent)
    assert run("report", visit.parent, "--out", tmp_path / "out", "--dicom-identified") == 0
    seg = assert_refers_to_export_and_matches_table(tmp_path)
    assert (seg.SegmentSequence[0].SegmentAlgorithmType, seg.PatientName) == ("SEMIAUTOMATIC", NAME)


def test_the_name_is_written_only_if_both_the_import_and_the_report_ask_for_it(tmp_path, capsys):
    report = ("report", with_corrected_outline(imported(tmp_path)).parent, "--out", tmp_path / "out")
    assert run(*report, "--dicom-identified") == 1
    assert "import it again with --dicom-identified" in capsys.readouterr().err
    assert run("import", tmp_path / "export", "--out", tmp_path, "--dicom-identified") == 0
    for options, name in ((["--dicom-identified"], NAME), ([], "")):
        assert run(*report, *options) == 0
        assert [pydicom.dcmread(tmp_path / RESULTS / each).PatientName for each in DICOM_FILES] == [name] * 2


def test_a_cohort_keeps_its_dicom_results_current(tmp_path):
    visit = with_corrected_outline(imported(tmp_path))
    work = job.Job(visit.parent, tmp_path / "out", Settings(), RANO_2, None, fingerprints.code_digest())
    job.run_job(work)
    (tmp_path / RESULTS / "segmentation.dcm").unlink()
    assert job.run_job(work).visits_reused == 1
    assert_refers_to_export_and_matches_table(tmp_path)

    write_volume(noise(oblique_grid(angles=(0, 0, 0))), visit, "t1c")
    assert job.run_job(work).failure == ""
    assert not list((tmp_path / "out").rglob("*.dcm"))
