import numpy as np
import pytest
import slicer

from ensemble_module.reader import add_transform
from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.compartments import Compartment
from GBMCommonLib.imaging.measures import volume_ml
from GBMCommonLib.imaging.volume import Volume
from GBMCommonLib.scene.segments import add_segmentation_node, set_source_scan, write_compartments
from GBMCommonLib.scene.volumes import grid_of_node
from GBMLongitudinalLib.module import corrections
from longitudinal_module.clinician import (
    FAR_BLOCK,
    FAR_BLOCK_ML,
    SITE,
    cube_node,
    curves,
    paint,
    rows_of,
    shown_segmentations,
)


def test_painting_in_segment_editor_updates_curves_disagreement_and_response(a_patient, clinician, desktop, tmp_path):
    panel, node = clinician.panel, a_patient.segmentationNodes["week-100"]["Bob"]
    clinician.pick("week-100", "Bob")
    desktop.click(panel.visit.editButton)
    editor = slicer.util.getModuleWidget("SegmentEditor").editor.mrmlSegmentEditorNode()
    assert editor.GetSegmentationNode() is node
    assert node.GetSegmentation().GetSegment(editor.GetSelectedSegmentID()).GetName() == "Enhancing tumor"
    edema = node.GetSegmentation().GetSegmentIdBySegmentName("Edema")
    node.GetDisplayNode().SetSegmentVisibility(edema, False)

    paint(node, editor.GetSourceVolumeNode(), np.s_[:, :, :], erase=True)
    clinician.wait()
    assert curves(a_patient.chartNodes["trend"])["Bob"]["week-100"] == 0
    assert list(curves(a_patient.chartNodes["detail"])["Opposite trends"]) == ["week-100"]
    assert not node.GetDisplayNode().GetSegmentVisibility(edema)

    desktop.open_module("GBMLongitudinal")
    assert panel.course.headline.text == "The raters differ at week-100"
    assert panel.raters.agreement.item(0, 0).text() == "1 of 1"
    clinician.click(panel.course.reportButton, tmp_path)
    assert float(rows_of(tmp_path / "volumes.csv")[-1]["cet_ml"]) == 0
    assert "The outline of Bob at week-100 was edited in Slicer" in (tmp_path / "report.html").read_text("utf-8")


def test_without_a_panel_an_edit_is_measured_when_asked_and_a_new_lesion_is_flagged(logic, a_patient):
    paint(a_patient.segmentationNodes["week-10"]["Ann"], a_patient.scanNodes["week-10"]["t1c"], FAR_BLOCK)
    result = logic.update()

    before, after = (each.patient.visit("week-10").measurements["Ann"] for each in (a_patient, result))
    assert after.cet_ml == pytest.approx(before.cet_ml + FAR_BLOCK_ML)
    assert after.new_lesions == 1
    assert [each.category for each in result.responses if each.timepoint == "week-10"] == ["PD"]


def test_an_edit_to_labels_without_scans_keeps_the_visits_comparable(logic, desktop, a_folder_of_labels):
    result = logic.loadPatient(a_folder_of_labels, "native")
    blank = desktop.views["Red"].logic.GetBackgroundLayer().GetVolumeNode()
    paint(result.segmentationNodes["week-100"]["Ann"], blank, FAR_BLOCK)

    assert logic.update().patient.visit("week-100").measurements["Ann"].new_lesions == 1


def test_an_edit_is_measured_even_if_its_task_is_canceled_or_overtaken(a_patient, clinician, desktop):
    node, scan = a_patient.segmentationNodes["week-0"]["Ann"], a_patient.scanNodes["week-0"]["t1c"]
    before_ml = clinician.volume_ml("week-0", "Ann")
    paint(node, scan, FAR_BLOCK)
    desktop.settle()
    assert "Measuring" in clinician.status
    clinician.click(clinician.panel.status.cancelButton)
    assert clinician.volume_ml("week-0", "Ann") == pytest.approx(before_ml + FAR_BLOCK_ML, abs=0.1)

    paint(node, scan, FAR_BLOCK, erase=True)
    desktop.settle()
    clinician.panel.logic.addEvent("week-0", "steroids", "4")
    paint(node, scan, np.s_[15:18, 60:68, 20:28])
    clinician.wait()
    assert clinician.volume_ml("week-0", "Ann") == pytest.approx(before_ml + FAR_BLOCK_ML / 2, abs=0.1)
    assert clinician.panel.events.list.count == 1


def test_an_outline_that_cannot_be_read_has_no_number_until_it_is_put_right(a_patient, clinician, logic, tmp_path):
    segmentation, before = a_patient.segmentationNodes["week-0"]["Ann"].GetSegmentation(), clinician.cells
    segment = segmentation.GetSegment(segmentation.GetSegmentIdBySegmentName("Enhancing tumor"))
    segment.SetName("Edema")
    clinician.wait()

    assert clinician.cells["week-0", "Ann"] == "–"
    assert "terminology of enhancing tumor" in clinician.status
    with pytest.raises(InputError, match="terminology"):
        logic.writeReport(tmp_path)
    segment.SetName("ET")
    clinician.wait()
    assert clinician.cells == before


def test_a_deleted_outline_is_missing_and_not_zero(a_patient, clinician):
    slicer.mrmlScene.RemoveNode(a_patient.segmentationNodes["week-100"]["Ann"])
    slicer.mrmlScene.RemoveNode(a_patient.chartNodes["trend"])
    clinician.wait()

    assert clinician.cells["week-100", "Ann"] == "–"
    assert list(curves(clinician.result.chartNodes["trend"])["Ann"]) == ["week-0", "week-10"]


def test_a_segmentation_from_the_scene_becomes_a_rater_measured_in_world_space(a_patient, clinician, desktop):
    raters, node = clinician.unfold(clinician.panel.raters), cube_node(spacing_mm=1.5)
    clinician.pick("week-10", "Ann")
    assert raters.selector.nodeCount() == 1
    clinician.choose(raters.selector, node)
    raters.name.text = " bob"
    clinician.click(raters.addButton)

    measurement = clinician.result.patient.visit("week-10").measurements["Bob"]
    assert (measurement.cet_ml, measurement.nce_t2_ml) == (3.375, None)
    assert shown_segmentations(desktop.views["Red"]) == [node]
    node.SetAndObserveTransformNodeID(add_transform(scale=2, degrees=10).GetID())
    clinician.wait()
    assert clinician.volume_ml("week-10", "Bob") == 27

    clinician.click(raters.removeButton, True)
    assert clinician.cells["week-10", "Bob"] == "–"
    assert node.GetScene()


def test_an_outline_follows_an_older_transform_that_joins_those_above_it(logic, a_patient):
    older, node = add_transform(scale=2), cube_node()
    parent = add_transform(degrees=10)
    node.SetAndObserveTransformNodeID(parent.GetID())
    logic.addRater("week-0", "Cy", node)

    parent.SetAndObserveTransformNodeID(older.GetID())
    assert logic.update().patient.visit("week-0").volume_ml("Cy", "cet") == pytest.approx(8)


@pytest.mark.parametrize("how", ["with its outlines", "alone", "resized"])
def test_a_visit_whose_scan_is_moved_has_no_numbers_until_it_is_put_back(logic, a_patient, clinician, tmp_path, how):
    scan, before = a_patient.scanNodes["week-10"]["t1c"], clinician.cells
    moved = [scan, a_patient.segmentationNodes["week-10"]["Ann"]][: 2 if how == "with its outlines" else 1]
    spacing, transform = scan.GetSpacing(), add_transform(shift=(60, 0, 0))
    for node in moved:
        node.SetSpacing(1, 1, 1) if how == "resized" else node.SetAndObserveTransformNodeID(transform.GetID())
    clinician.wait()

    assert clinician.cells["week-10", "Ann"] == "–", "a moved lesion would pass for a new one"
    assert "T1c of week-10 has been moved" in clinician.status
    for call in (lambda: logic.writeReport(tmp_path), lambda: logic.segmentAgain("week-10")):
        with pytest.raises(InputError, match="has been moved"):
            call()
    scan.SetSpacing(spacing)
    slicer.mrmlScene.RemoveNode(transform)
    clinician.wait()
    assert clinician.cells == before


def test_a_brain_mask_is_its_one_drawn_segment_whatever_its_name(logic, a_patient):
    visit, scan = logic.case().visits["week-0"], a_patient.scanNodes["week-0"]["t1c"]
    node = visit.brainNode()
    node.GetSegmentation().AddEmptySegment("", "Segment_1")
    paint(node, scan, FAR_BLOCK, name="Segment_1")
    assert volume_ml(corrections.segmentRequest(visit, "network").brain) == pytest.approx(FAR_BLOCK_ML)

    paint(node, scan, np.s_[30:32, 40:44, 40:44], name="Brain")
    with pytest.raises(InputError, match="exactly one"):
        logic.segmentAgain("week-0")


def test_an_outline_from_gbm_ensemble_is_a_rater_with_the_same_volume(logic, a_patient):
    from ensemble_module.reader import add_points
    from GBMEnsemble import GBMEnsembleLogic

    seeds = add_points([("tumor", SITE), ("background", np.add(SITE, (-25, 0, 0)))])
    seeded = GBMEnsembleLogic().segment(a_patient.scanNodes["week-0"]["t1c"], seeds, "growcut")
    result = logic.addRater("week-0", "Cy", seeded.segmentationNode)

    assert result.patient.visit("week-0").volume_ml("Cy", "cet") == pytest.approx(seeded.volumeMl)


def test_an_outline_is_refused_where_it_would_be_miscounted(logic, a_patient):
    elsewhere, scan = add_segmentation_node("elsewhere"), a_patient.scanNodes["week-10"]["t1c"]
    grid = grid_of_node(scan)
    write_compartments(elsewhere, Volume(np.zeros(grid.shape, np.uint8), grid), (Compartment.ENHANCING,))
    set_source_scan(elsewhere, scan)
    refusals = {
        "drawn on a scan of Pätient 1 week-10": ("Cy", elsewhere),
        "already a rater": ("Cy", a_patient.segmentationNodes["week-10"]["Ann"]),
        "already has an outline by Ann": ("ANN", cube_node()),
        "no name": (" ", cube_node()),
        "rename it": ("Cy", cube_node(segment="Segment_1")),
    }
    for message, (rater, node) in refusals.items():
        with pytest.raises(InputError, match=message):
            logic.addRater("week-0", rater, node)
    assert logic.update().patient == a_patient.patient


def test_an_event_changes_the_response_and_can_be_taken_back(a_patient, clinician):
    events, before = clinician.unfold(clinician.panel.events), clinician.cells
    clinician.pick("week-10", "Ann")
    clinician.choose(events.kind, "Chosen baseline")
    clinician.click(events.addButton)
    assert clinician.cells["week-10", "Ann"].endswith("base")

    clinician.choose(events.kind, "Steroid dose")
    events.value.text = "lots"
    clinician.click(events.addButton)
    assert "'lots'" in clinician.status
    events.list.currentRow = 0
    clinician.click(events.removeButton)
    assert clinician.cells == before

    clinician.choose(clinician.panel.course.basis, "RANO by diameters")
    assert "mm²" in clinician.panel.visit.details.text


def test_an_alignment_can_be_inspected_corrected_and_found_again(a_patient, clinician, desktop):
    panel, transform = clinician.panel, a_patient.alignmentNodes["week-100"]
    clinician.choose(panel.visit.overlay, "Alignment")
    clinician.click(panel.visit.editButton)
    ghost, scan = (
        desktop.views["Red"].logic.GetForegroundLayer().GetVolumeNode(),
        a_patient.scanNodes["week-100"]["t1c"],
    )
    assert ghost.GetImageData() is a_patient.scanNodes["week-0"]["t1c"].GetImageData()
    assert grid_of_node(ghost).matches(grid_of_node(scan), 1.5)
    assert transform.GetDisplayNode().GetEditorVisibility()

    matrix = slicer.util.arrayFromTransformMatrix(transform)
    matrix[0, 3] += 60
    slicer.util.updateTransformMatrixFromArray(transform, matrix)
    clinician.wait()
    assert "new lesion" in panel.visit.doubts.text
    slicer.util.updateTransformMatrixFromArray(transform, np.diag([2.0, 1, 1, 1]))
    clinician.wait()
    assert "stretches" in clinician.status

    clinician.click(clinician.unfold(panel.raters).alignButton)
    assert "new lesion" not in panel.visit.doubts.text
    assert grid_of_node(ghost).matches(grid_of_node(scan), 1.5)
    clinician.choose(panel.visit.overlay, "This rater's outline")
    assert not ghost.GetScene()
    assert not transform.GetDisplayNode().GetEditorVisibility()
