"""Patients who come as scans alone. The network takes seconds, so few of these run it."""

import numpy as np
import pytest
import slicer

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.files import read_scan
from GBMCommonLib.imaging.volume import Volume
from GBMCommonLib.scene.volumes import add_volume_node, grid_of_node
from GBMLongitudinalLib.compartments.pipeline import segment_visit
from GBMLongitudinalLib.followup.programs import AUTOMATIC_RATER
from GBMLongitudinalLib.module.holdings import hierarchy
from GBMLongitudinalLib.module.scene_scans import proposeFromScene
from inputs.builders import NAME, dicom_slices, save_dicom
from longitudinal_module.clinician import SHIFTS_MM, head_at, node_census, paint, shown_segmentations

A_T1C = "cases/BraTS2021_00003/t1c.*"
DATES = {"week-0": "20240305", "week-10": "20231224"}


@pytest.fixture(scope="module")
def heads():
    return {label: head_at(label, ("t1c", "t1", "flair"))[0] for label in DATES}


def add_study(scans, date, patient_id="P7", name="Doe^Jane"):
    """Volumes by series description, filed as the DICOM module files them."""
    tree = hierarchy()
    patient = tree.CreateSubjectItem(tree.GetSceneItemID(), name)
    tree.SetItemAttribute(patient, "DICOM.PatientID", patient_id)
    tree.SetItemAttribute(patient, "DICOM.PatientName", name)
    study = tree.CreateStudyItem(patient, "MR head")
    tree.SetItemAttribute(study, "DICOM.StudyDate", date)
    nodes = [add_volume_node(scan, f"{number}: {text}") for number, (text, scan) in enumerate(scans.items(), 1)]
    for node in nodes:
        tree.CreateItem(study, node)
    return nodes


def test_scans_in_the_scene_are_dated_and_sorted_by_the_subject_hierarchy(logic, heads):
    nodes = {
        label: add_study({"AX T1 POST": scans["t1c"], "AX T1": scans["t1"], "FLAIR": scans["flair"]}, DATES[label])
        for label, scans in heads.items()
    }
    before = [grid_of_node(node) for node in nodes["week-0"]]
    result = logic.loadVolumes(method=None)

    assert result.patient.name == "P7"
    assert list(result.scanNodes) == ["2023-12-24", "2024-03-05"]
    assert result.scanNodes["2024-03-05"] == dict(zip(("t1c", "t1", "flair"), nodes["week-0"], strict=True))
    np.testing.assert_allclose(np.array(result.patient.visits[1].to_reference)[:3, 3], SHIFTS_MM["week-10"], atol=1)
    logic.closePatient()
    assert all(
        grid_of_node(node).matches(grid) and node.GetScene() for node, grid in zip(nodes["week-0"], before, strict=True)
    )


def test_two_patients_in_the_scene_are_never_mixed_or_named(logic, heads):
    scan = {"T1+C": heads["week-0"]["t1c"]}
    (first,), (second,) = add_study(scan, "20240101"), add_study(scan, "20240202", "MillerAnna", "Miller^Anna")

    with pytest.raises(InputError, match="name one of them") as refusal:
        logic.loadVolumes(method=None)
    assert "Miller" not in str(refusal.value)
    with pytest.raises(InputError, match="different patients"):
        logic.loadVolumes({"pre": {"t1c": first}, "post": {"t1c": second}}, method=None)
    assert list(logic.loadVolumes(patient="P7", method=None).scanNodes) == ["2024-01-01"]


def test_loose_volumes_wait_for_their_dates(clinician, desktop, heads, a_folder):
    loose = add_volume_node(heads["week-10"]["t1c"], "follow-up")
    desktop.load_volume(a_folder / "week-0/t1c.nii.gz", "t1c")
    proposal = proposeFromScene()
    assert {visit.patient: visit.timepoint for visit in proposal.visits} == {"Patient": "", "Pätient 1": "week-0"}

    panel = clinician.panel
    clinician.choose(clinician.unfold(panel.options).method, "None")
    clinician.click(panel.patient.sceneButton)
    clinician.click(panel.proposal.openButton)
    assert "T1c of study 1 is ambiguous" in clinician.status
    clinician.choose(panel.proposal.scans[0]["t1c"], panel.proposal.scans[0]["t1c"].box.itemText(2))
    clinician.click(panel.proposal.openButton)
    assert "no date" in clinician.status
    panel.proposal.dates[0].text = "month-3"
    clinician.click(panel.proposal.openButton)
    assert clinician.result.scanNodes == {"month-3": {"t1c": loose}}
    assert clinician.status.startswith("Nothing is outlined yet")


def test_a_pacs_export_is_proposed_overridden_and_opened(clinician, heads, tmp_path):
    protocols = {"week-0": {"AX T1 POST": "t1c", "AX FLAIR": "flair"}, "week-10": {"MPRAGE": "t1", "MPRAGE rpt": "t1c"}}
    for study, (label, protocol) in enumerate(protocols.items(), 5):
        for number, (text, sequence) in enumerate(protocol.items(), 1):
            tags = {"StudyDate": DATES[label], "StudyInstanceUID": f"1.2.3.{study}", "SeriesNumber": number}
            save_dicom(tmp_path, dicom_slices(heads[label][sequence], SeriesDescription=text, **tags))
    panel = clinician.panel
    clinician.choose(clinician.unfold(panel.options).method, "None")
    clinician.click(panel.patient.exportButton, tmp_path)

    first, second = panel.proposal.scans
    assert [date.text for date in panel.proposal.dates] == ["2023-12-24", "2024-03-05"]
    assert (first["t1c"].box.currentText, second["t1c"].box.currentText[:13]) == ("?", "1: AX T1 POST")
    clinician.click(panel.proposal.openButton)
    assert "T1c of 2023-12-24 is ambiguous" in clinician.status
    for choice, entry in ((first["t1c"], 3), (first["t1"], 3), (second["flair"], 0)):
        clinician.choose(choice, choice.box.itemText(entry))
    clinician.click(panel.proposal.openButton)
    assert "chosen twice" in clinician.status
    clinician.choose(first["t1"], first["t1"].box.itemText(1))
    clinician.click(panel.proposal.openButton)

    scans = clinician.result.scanNodes
    assert {label: list(nodes) for label, nodes in scans.items()} == {
        "2023-12-24": ["t1c", "t1"],
        "2024-03-05": ["t1c"],
    }
    np.testing.assert_array_equal(
        slicer.util.arrayFromVolume(scans["2023-12-24"]["t1c"]), heads["week-10"]["t1c"].array
    )
    assert not panel.proposal.box.visible
    assert NAME.partition("^")[0] not in repr([node.GetName() for node in slicer.mrmlScene.GetNodes()])


def test_a_visit_that_cannot_be_segmented_says_why_and_stays_missing(logic, heads):
    t1c = heads["week-0"]["t1c"]
    result = logic.loadVolumes({"pre": {"t1c": add_volume_node(t1c, "a"), "t1": add_volume_node(t1c, "b")}})

    (visit,) = result.patient.visits
    assert visit.measurements == {}
    assert "same scan" in visit.notes[0]


def test_one_visit_is_segmented_from_volume_nodes_as_from_its_files(logic, desktop, real_data):
    path = next(real_data.glob(A_T1C))
    node, expected = desktop.load_volume(path), segment_visit({"t1c": read_scan(path)})
    result = logic.segmentVisit(node)

    assert result.volumesMl == pytest.approx(expected.volumes_ml, rel=0.002)
    segment_id = result.segmentationNode.GetSegmentation().GetSegmentIdBySegmentName("Enhancing tumor")
    voxels = slicer.util.arrayFromSegmentBinaryLabelmap(result.segmentationNode, segment_id, node)
    outlined = Volume(voxels != 0, grid_of_node(node)).reoriented(expected.labels.grid).array
    assert outlined.any()
    assert (outlined != (expected.labels.array == 4)).sum() <= 0.002 * outlined.sum()
    assert grid_of_node(result.confidenceNode).matches(grid_of_node(node))
    before = node_census()
    with pytest.raises(InputError, match="exactly one"):
        logic.segmentVisit(node, brainMask=result.segmentationNode)
    assert node_census() == before


def test_the_brain_mask_can_be_corrected_and_an_edited_outline_is_not_replaced_unasked(
    logic, clinician, desktop, real_data
):
    scan, panel = desktop.load_volume(next(real_data.glob(A_T1C))), clinician.panel
    result = logic.loadVolumes({"pre": {"t1c": scan}})
    automatic, before_ml = (
        result.segmentationNodes["pre"][AUTOMATIC_RATER],
        result.patient.visits[0].volume_ml(AUTOMATIC_RATER, "cet"),
    )
    assert before_ml > 1
    assert result.patient.models
    clinician.choose(panel.visit.overlay, "Brain mask")
    assert shown_segmentations(desktop.views["Red"]) == [result.brainMaskNodes["pre"]]

    lesion = result.patient.visits[0].measurements[AUTOMATIC_RATER].lesions[0]
    middle = grid_of_node(scan).nearest_voxels(np.mean(lesion.longest_lps_mm, axis=0))[0]
    paint(result.brainMaskNodes["pre"], scan, np.s_[middle - 4 : middle + 5], name="Brain", erase=True)
    paint(automatic, scan, np.s_[70:72, 100:102, 100:102])
    clinician.wait()
    with pytest.raises(InputError, match="discardEdits"):
        logic.segmentAgain("pre")
    clinician.click(clinician.unfold(panel.raters).segmentButton, False)
    assert automatic.GetScene()
    clinician.click(panel.raters.segmentButton, True)
    assert 0 < clinician.volume_ml("pre", AUTOMATIC_RATER) < 0.9 * before_ml
