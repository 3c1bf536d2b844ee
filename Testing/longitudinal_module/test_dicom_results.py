"""However a DICOM T1c reaches the scene, its report has the DICOM results of the command line."""

import shutil

import pydicom
import pytest

from GBMCommonLib.imaging.measures import volume_ml
from GBMCommonLib.imaging.rater_file import read_rater_file
from GBMLongitudinalLib.cli import main
from GBMLongitudinalLib.followup.programs import AUTOMATIC_RATER
from GBMLongitudinalLib.module import jobs
from inputs.builders import BIRTH_DATE, dicom_slices
from longitudinal_module.clinician import FAR_BLOCK, FAR_BLOCK_ML, cube_node, head_at, paint, rows_of

DAY = "2024-03-05"


@pytest.fixture
def export(tmp_path):
    """With its files in the order of the slices, which the host's stand-in for the DICOM module needs."""
    (tmp_path / "export").mkdir()
    for number, image in enumerate(dicom_slices(head_at("week-0")[0]["t1c"], SeriesDescription="AX T1 POST")):
        image.save_as(tmp_path / f"export/{number:03}.dcm", enforce_file_format=True)
    return tmp_path / "export"


def files_by_uid(export):
    return {pydicom.dcmread(path).SOPInstanceUID: path for path in sorted(export.iterdir())}


def checked_results(report, uids):
    """The enhancing volume and how the SEG says that it was outlined, once it agrees with the table and the scan."""
    folder = report / "outlines" / DAY
    seg, labels = pydicom.dcmread(folder / "segmentation.dcm"), read_rater_file(folder / "segmentation.dcm").labels
    assert {each.ReferencedSOPInstanceUID for each in seg.SourceImageSequence} == set(uids)
    assert (seg.PatientName, pydicom.dcmread(folder / "measurements.dcm").PatientName) == ("", "")
    (row,) = rows_of(report / "volumes.csv")
    assert 0 < volume_ml(labels.with_array(labels.array == 4)) == pytest.approx(float(row["cet_ml"]), rel=1e-4)
    return float(row["cet_ml"]), seg.SegmentSequence[0].SegmentAlgorithmType


def test_an_imported_visit_is_automatic_until_it_is_edited_and_a_saved_scene_needs_no_files(
    logic, desktop, export, tmp_path
):
    uids = files_by_uid(export)
    assert main(["import", str(export), "--out", str(tmp_path / "patients"), "--dicom-identified"]) == 0
    logic.loadPatient(tmp_path / "patients/P001")
    stored = logic.case().visits[DAY].node.GetParameter("Origin")
    assert [text in stored for text in ("P001", "Quixote", BIRTH_DATE)] == [True, False, False]
    before_ml, kind = checked_results(logic.writeReport(tmp_path / "report").parent, uids)
    assert kind == "AUTOMATIC"

    desktop.save_and_reopen(tmp_path / "scene.mrb")
    shutil.rmtree(tmp_path / "patients")
    result = logic.update()
    paint(result.segmentationNodes[DAY][AUTOMATIC_RATER], result.scanNodes[DAY]["t1c"], FAR_BLOCK)
    after = checked_results(logic.writeReport(tmp_path / "report").parent, uids)
    assert after == (pytest.approx(before_ml + FAR_BLOCK_ML, abs=0.001), "SEMIAUTOMATIC")


def test_the_panel_reports_a_pacs_export_as_dicom(logic, clinician, export, tmp_path):
    panel = clinician.panel
    clinician.choose(clinician.unfold(panel.options).method, "None")
    clinician.click(panel.patient.exportButton, export)
    clinician.click(panel.proposal.openButton)
    logic.addRater(DAY, AUTOMATIC_RATER, cube_node(side=12))
    clinician.wait()
    panel.session.writeReport(tmp_path / "report", lambda _page: None)
    clinician.wait()

    seg = pydicom.dcmread(tmp_path / "report/outlines" / DAY / "segmentation.dcm")
    assert {each.ReferencedSOPInstanceUID for each in seg.SourceImageSequence} == set(files_by_uid(export))
    assert seg.SegmentSequence[0].SegmentAlgorithmType == "SEMIAUTOMATIC"


@pytest.mark.parametrize("obstacle", [None, "moved scan", "no highdicom"])
def test_a_volume_from_the_dicom_module_gets_results_while_it_lies_on_its_images(
    logic, desktop, export, tmp_path, monkeypatch, obstacle
):
    scan = desktop.load_from_dicom_database(files_by_uid(export))
    if obstacle == "moved scan":
        scan.SetOrigin(1, 2, 3)
    monkeypatch.setattr(jobs, "can_write_dicom", lambda: obstacle != "no highdicom")
    logic.loadVolumes({DAY: {"t1c": scan}}, method=None)
    logic.addRater(DAY, AUTOMATIC_RATER, cube_node(side=12))

    assert len(list(logic.writeReport(tmp_path / "report").parent.rglob("*.dcm"))) == (0 if obstacle else 2)
