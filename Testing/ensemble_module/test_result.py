import json

import numpy as np
import pytest
import slicer

from GBMCommonLib.imaging.files import read_volume
from GBMCommonLib.scene.geometry import swap_ras_lps
from GBMCommonLib.scene.volumes import add_volume_node
from GBMEnsembleLib.module.display import MAP_NAMES, SIDE_BY_SIDE
from GBMEnsembleLib.segmentation.methods import METHODS
from host.pythonqt import QtWidgets, native


@pytest.fixture
def reader_with_ensemble(reader_with_scan):
    reader_with_scan.seed("tumor", reader_with_scan.RIM)
    reader_with_scan.wait()
    return reader_with_scan


def slide(reader, percent):
    reader.panel.result.threshold.value = percent
    reader.desktop.settle()


def test_the_threshold_changes_outline_and_volume_without_a_run(reader_with_outline):
    reader, automatic = reader_with_outline, reader_with_outline.case.outline
    assert reader.panel.result.threshold.value == round(100 * automatic.threshold)

    slide(reader, 5)
    assert not reader.panel.tasks.busy
    assert np.array_equal(reader.segment_array(), automatic.at_threshold(0.05).labels.array != 0)
    assert reader.volume_ml > automatic.volume_ml

    reader.seed("background", reader.HEALTHY)
    reader.wait()
    assert reader.case.outline.threshold == 0.05
    reader.desktop.click(reader.panel.result.automaticButton)
    assert reader.case.outline.threshold == automatic.threshold


@pytest.mark.parametrize("method", ["cma", "growcut", "fuzzy", "svm"])
def test_choosing_a_method_runs_it(reader_with_outline, method):
    reader = reader_with_outline
    reader.choose(reader.panel.options.method.box, METHODS[method].title)
    reader.wait()

    assert reader.case.outline.method == method
    assert np.array_equal(reader.segment_array(), reader.case.outline.labels.array != 0)
    assert reader.panel.review.sideBySideButton.enabled == (method == "cma")


def test_edit_opens_the_segment_and_the_volume_follows_the_brush(reader_with_outline, a_scan):
    reader, before = reader_with_outline, reader_with_outline.volume_ml
    reader.desktop.click(reader.panel.result.editButton)
    chosen = slicer.modules.SegmentEditorWidget.editor.mrmlSegmentEditorNode()
    assert slicer.util.moduleSelector().selectedModule == "SegmentEditor"
    assert chosen.GetSegmentationNode() is reader.case.segment.node
    assert chosen.GetSourceVolumeNode() is reader.case.scanNode
    assert chosen.GetSelectedSegmentID() == reader.case.segment.id

    reader.paint(reader.HEALTHY)
    reader.desktop.open_module("GBMEnsemble")
    assert reader.volume_ml == pytest.approx(before + 27 * a_scan.grid.voxel_volume_mm3 / 1000, abs=0.011)
    reader.paint(reader.HEALTHY, erase=True)
    assert reader.volume_ml == before


def test_segment_editors_undo_cannot_bring_back_an_earlier_outline_as_an_edit(reader_with_outline):
    reader = reader_with_outline
    reader.desktop.click(reader.panel.result.editButton)
    editor = slicer.modules.SegmentEditorWidget.editor
    editor.saveStateForUndo()
    reader.paint(reader.HEALTHY)
    reader.desktop.open_module("GBMEnsemble")
    reader.seed("tumor", reader.SECOND_LESION)
    reader.wait()

    reader.desktop.click(reader.panel.result.editButton)
    editor.undo()

    assert reader.is_outlined(reader.SECOND_LESION)


def test_editing_a_second_scans_outline_leaves_its_overlay(reader_with_outline, a_scan):
    reader, second = reader_with_outline, add_volume_node(a_scan, "follow-up")
    reader.choose(reader.panel.scan.selector, second)
    reader.seed("tumor", reader.RIM)
    reader.wait()
    reader.choose(reader.panel.review.overlay.box, "Confidence")

    reader.desktop.click(reader.panel.result.editButton)

    assert reader.view.logic.GetBackgroundLayer().GetVolumeNode() is second
    assert reader.view.logic.GetForegroundLayer().GetVolumeNode() is reader.case.mapNodes["confidence"]


def test_reruns_and_thresholds_keep_edits_and_other_segments(reader_with_outline, tmp_path):
    reader = reader_with_outline
    other = reader.case.segment.node.GetSegmentation().AddEmptySegment("", "Vessel")
    reader.paint(reader.SECOND_LESION, segment_id=other)
    reader.paint(reader.HEALTHY)
    reader.paint(reader.FAR_RIM, erase=True)
    vessel = reader.segment_array(other)

    reader.seed("tumor", reader.SECOND_LESION)
    reader.wait()
    slide(reader, 20)

    assert reader.is_outlined(reader.SECOND_LESION)
    assert reader.is_outlined(reader.HEALTHY)
    assert not reader.is_outlined(reader.FAR_RIM)
    assert vessel.sum() == 27
    assert np.array_equal(reader.segment_array(other), vessel)
    assert "manual edits" in reader.panel.result.lesions.text
    assert "Other segments are not counted" in reader.panel.result.lesions.text

    reader.desktop.answers.append(tmp_path)
    reader.desktop.click(reader.panel.result.exportButton)
    reader.wait()
    assert np.array_equal(read_volume(tmp_path / "labels.nii.gz").array != 0, reader.segment_array())
    assert json.loads((tmp_path / "summary.json").read_text())["edited"]

    reader.desktop.click(reader.panel.seeds.clearButton)
    assert reader.segment_array().sum() == 27
    assert np.array_equal(reader.segment_array(other), vessel)


def test_edits_are_discarded_only_after_a_yes(reader_with_outline):
    reader = reader_with_outline
    reader.paint(reader.HEALTHY)
    for answer in (False, True):
        reader.desktop.answers.append(answer)
        reader.desktop.click(reader.panel.result.discardButton)
        assert reader.is_outlined(reader.HEALTHY) != answer
    assert not reader.panel.result.discardButton.enabled


def test_export_asks_before_replacing_results_and_explains_a_bad_folder(reader_with_outline, tmp_path):
    reader, summary = reader_with_outline, tmp_path / "summary.json"
    summary.write_text("another patient's")
    for answers in ([""], [tmp_path, False], [summary / "inside a file"]):
        reader.desktop.answers.extend(answers)
        reader.desktop.click(reader.panel.result.exportButton)
        reader.wait()

    assert summary.read_text() == "another patient's"
    assert str(summary) in reader.status


def test_each_map_can_be_laid_over_the_scan_with_a_legend(reader_with_ensemble):
    reader, review = reader_with_ensemble, reader_with_ensemble.panel.review
    plain, composite = reader.view.picture(), reader.view.logic.GetSliceCompositeNode()
    assert reader.panel.scan.selector.nodeCount() == 1
    for name, title in (("growcut", "GrowCut"), ("disagreement", "Disagreement"), ("confidence", "Confidence")):
        reader.choose(review.overlay.box, title)
        node = reader.case.mapNodes[name]
        assert composite.GetForegroundVolumeID() == node.GetID()
        assert slicer.modules.colors.logic().GetColorLegendDisplayNode(node).GetTitleText() == title
    review.opacity.value = 100

    picture = reader.view.picture().astype(int)
    x, y, _depth = np.rint(reader.view.pixel_of(swap_ras_lps(reader.FAR_RIM))).astype(int)
    assert picture[-1 - y, x, 1] > picture[-1 - y, x, 2] + 60
    assert (picture[:, -60:] != plain[:, -60:]).any(), "no legend is drawn"

    reader.choose(review.overlay.box, "None")
    assert np.array_equal(reader.view.picture(), plain)


def test_side_by_side_gives_each_map_a_linked_view_and_returns(reader_with_ensemble):
    reader, layouts = reader_with_ensemble, slicer.app.layoutManager()
    layouts.setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutOneUpRedSliceView)
    layouts.layoutLogic().GetLayoutNode().AddMaximizedViewNode(reader.view.node)
    reader.desktop.click(reader.panel.review.sideBySideButton)

    composites = [view.logic.GetSliceCompositeNode() for view in reader.desktop.views.shown]
    assert layouts.layout == SIDE_BY_SIDE
    assert {node.GetForegroundVolumeID() for node in composites} == {
        reader.case.mapNodes[name].GetID() for name in MAP_NAMES
    }
    assert all(node.GetLinkedControl() and node.GetForegroundOpacity() for node in composites)
    assert {node.GetBackgroundVolumeID() for node in composites} == {reader.case.scanNode.GetID()}

    reader.desktop.click(reader.panel.review.uncertainButton)
    for view in reader.desktop.views.shown:
        assert view.node.GetSliceOffset() == pytest.approx(reader.case.outline.most_uncertain_lps_mm[2])

    reader.desktop.click(reader.panel.review.sideBySideButton)
    assert layouts.layout == slicer.vtkMRMLLayoutNode.SlicerLayoutOneUpRedSliceView


def test_side_by_side_opens_on_the_largest_lesion_and_not_between_two(reader_with_ensemble):
    reader = reader_with_ensemble
    reader.paint(reader.SECOND_LESION)
    reader.desktop.click(reader.panel.review.sideBySideButton)

    for view in reader.desktop.views.shown:
        assert view.node.GetSliceOffset() == pytest.approx(reader.RIM[2], abs=3)


def test_the_next_patient_does_not_open_side_by_side(reader_with_ensemble, a_scan):
    reader = reader_with_ensemble
    reader.desktop.click(reader.panel.review.sideBySideButton)
    reader.desktop.close_scene()
    slicer.util.setSliceViewerLayers(background=add_volume_node(a_scan, "next"))
    reader.desktop.settle()

    assert reader.view in reader.desktop.views.shown


def test_the_surface_is_made_on_request_and_follows_the_outline(reader_with_outline):
    reader, segment = reader_with_outline, reader_with_outline.case.segment
    slicer.app.layoutManager().setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutOneUpRedSliceView)
    reader.desktop.click(reader.panel.result.show3dButton)
    assert slicer.app.layoutManager().layout == slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView
    points = segment.node.GetClosedSurfaceInternalRepresentation(segment.id).GetNumberOfPoints()

    reader.seed("tumor", reader.SECOND_LESION)
    reader.wait()
    assert segment.node.GetClosedSurfaceInternalRepresentation(segment.id).GetNumberOfPoints() > points > 0

    reader.desktop.click(reader.panel.result.show3dButton)
    assert not segment.node.GetSegmentation().ContainsRepresentation("Closed surface")


def test_every_control_has_a_tooltip(reader):
    kinds = (QtWidgets.QPushButton, QtWidgets.QSlider, QtWidgets.QComboBox)
    controls = [control for kind in kinds for control in native(reader.panel.parent).findChildren(kind)]

    assert len(controls) > 20
    assert all(control.toolTip() or control.parent().toolTip() for control in controls)
