import numpy as np
import pytest
import qt
import slicer

from ensemble_module.reader import add_points, add_slice_warp, add_transform, to_world
from GBMCommonLib.imaging.volume import Volume
from GBMCommonLib.scene import views
from GBMCommonLib.scene.geometry import swap_ras_lps
from GBMCommonLib.scene.volumes import add_volume_node
from GBMEnsemble import GBMEnsembleWidget


def test_cancel_stops_the_run_until_update_is_pressed(reader_with_scan):
    reader = reader_with_scan
    reader.seed("tumor", reader.RIM)
    reader.desktop.click(reader.panel.status.cancelButton)

    assert not reader.panel.tasks.busy
    assert "press Update" in reader.status
    assert not reader.panel.result.exportButton.enabled

    reader.desktop.click(reader.panel.result.updateButton)
    reader.wait()
    assert reader.is_outlined(reader.RIM)


def test_closing_the_scene_during_a_run_leaves_nothing_behind(reader_with_scan, a_scan):
    reader = reader_with_scan
    reader.seed("tumor", reader.RIM)
    assert reader.panel.tasks.busy
    reader.desktop.close_scene()
    reader.wait()

    assert "Load a contrast T1" in reader.status
    assert not slicer.util.getNodesByClass("vtkMRMLSegmentationNode")


@pytest.mark.parametrize("role", ["scanNode", "seedsNode"])
def test_deleting_an_input_during_a_run_is_safe(reader_with_outline, role):
    reader, segment = reader_with_outline, reader_with_outline.case.segment
    grid = reader.case.scan.grid
    before = segment.read(grid).array
    reader.case.seedsNode.AddControlPoint(-reader.SECOND_LESION * (1, 1, -1), "tumor")
    reader.panel.enter()
    assert reader.panel.tasks.busy
    slicer.mrmlScene.RemoveNode(getattr(reader.case, role))
    reader.wait()

    assert np.array_equal(segment.read(grid).array, before)
    assert not reader.panel.result.exportButton.enabled


@pytest.mark.parametrize("role", ["Segmentation", "Map.confidence"])
def test_a_deleted_result_node_is_made_again_on_update(reader_with_outline, role):
    reader, before = reader_with_outline, reader_with_outline.total
    slicer.mrmlScene.RemoveNode(reader.case.reference(role))
    reader.desktop.settle()
    reader.desktop.click(reader.panel.result.updateButton)
    reader.wait()

    assert reader.total == before


@pytest.mark.parametrize("placement", ["plain", "left-handed", "turned", "warped"])
def test_a_reopened_scene_is_as_it_was_left_and_can_be_worked_on(reader, a_scan, tmp_path, placement):
    if placement == "left-handed":
        a_scan = Volume(
            a_scan.array[::-1], a_scan.grid.regridded((len(a_scan.array) - 1, 0, 0), (-1, 1, 1), a_scan.grid.shape)
        )
    node, parent = add_volume_node(a_scan, 'scan "A"; 100 %'), add_transform()
    if placement in ("turned", "warped"):
        parent = add_transform(shift=(4, 9, -6), degrees=20) if placement == "turned" else add_slice_warp(1.2)
    node.SetAndObserveTransformNodeID(parent.GetID())
    reader.choose(reader.panel.scan.selector, node)
    reader.seed("tumor", to_world(parent, reader.RIM))
    reader.wait()
    reader.panel.result.threshold.value = 30
    reader.paint(to_world(parent, reader.HEALTHY))
    reader.choose(reader.panel.review.overlay.box, "Disagreement")
    before = reader.case.segment.measure(reader.case.scan.grid)

    reader.desktop.save_and_reopen(tmp_path / "scene.mrb")

    assert not reader.panel.tasks.busy
    after, total = reader.case.segment.measure(reader.case.scan.grid), reader.total
    # Saving rounds a transform, which can tip the last digit that is shown, but not by a voxel.
    assert after.lesionsMl == pytest.approx(before.lesionsMl, abs=0.001)
    assert total == f"{after.volumeMl:.2f} mL enhancing"
    assert "manual edits" in reader.panel.result.lesions.text
    assert reader.panel.result.threshold.value == 30
    assert reader.panel.review.overlay.box.currentText == "Disagreement"
    assert reader.case.mapNodes["svm"].GetDisplayNode().GetColorNode().GetNumberOfColors() == 64
    for percent in (70, 30):
        reader.panel.result.threshold.value = percent
        reader.desktop.settle()
        assert (reader.total == total) == (percent == 30)


def test_a_scene_from_a_newer_release_is_explained(reader_with_outline):
    reader_with_outline.case.node.SetParameter("FormatVersion", "99")
    reader_with_outline.panel.enter()

    assert "newer GBMVolumetry" in reader_with_outline.status


def test_seeds_and_outline_move_with_the_scan_and_stay_after_hardening(reader_with_outline):
    reader, before, total = reader_with_outline, reader_with_outline.segment_array(), reader_with_outline.total
    reader.case.scanNode.SetAndObserveTransformNodeID(add_transform(shift=(12, 5, -7), degrees=15).GetID())
    reader.desktop.settle()
    assert reader.total == total
    reader.case.scanNode.HardenTransform()
    reader.desktop.settle()

    assert not reader.panel.tasks.busy
    assert reader.total == total
    assert np.array_equal(reader.segment_array(), before)


@pytest.mark.parametrize("change", ["origin", "voxels"])
def test_an_outline_of_a_scan_that_has_changed_is_marked(reader_with_outline, change):
    reader, node = reader_with_outline, reader_with_outline.case.scanNode
    if change == "origin":
        node.SetOrigin(np.add(node.GetOrigin(), 6))
    else:
        slicer.util.arrayFromVolume(node)[20:30] = 0
        slicer.util.arrayFromVolumeModified(node)
    reader.desktop.settle()

    assert "not up to date" in reader.total
    assert not reader.panel.result.exportButton.enabled


def test_each_scan_keeps_its_own_case(reader_with_outline, a_scan):
    reader, first, total = reader_with_outline, reader_with_outline.case, reader_with_outline.total
    second = add_volume_node(a_scan, "follow-up")
    slicer.util.setSliceViewerLayers(background=second)
    reader.desktop.settle()
    assert "The views show follow-up" in reader.status
    assert "another scan" in reader.total
    reader.view.click(swap_ras_lps(reader.FAR_RIM))
    reader.desktop.settle()
    assert reader.panel.session.count("tumor") == 1

    reader.choose(reader.panel.scan.selector, second)
    assert reader.total == "No outline yet"
    assert reader.panel.session.tool is None
    assert not first.segment.node.GetDisplayVisibility()

    reader.choose(reader.panel.scan.selector, first.scanNode)
    assert reader.total == total
    assert first.segment.node.GetDisplayVisibility()


def test_the_panel_takes_up_a_result_from_the_console(reader_with_scan, a_scan_node):
    reader = reader_with_scan
    result = reader.panel.logic.segment(a_scan_node, add_points([("tumor", reader.RIM)]), "network")
    reader.desktop.settle()

    assert reader.total == f"{result.volumeMl:.2f} mL enhancing"
    assert reader.panel.options.method.box.currentText == "Seeded network"


def test_the_self_test_passes(desktop):
    slicer.selfTests["GBMEnsemble"]()

    assert "Synthetic" in slicer.modules.GBMEnsembleWidget.session.case.scanNode.GetName()


def test_the_demo_is_among_the_sample_data(desktop):
    (sample,) = [one for one in slicer.modules.sampleDataSources["GBMVolumetry"] if "Ensemble" in one.sampleName]
    sample.customDownloader(sample)
    panel = desktop.open_module("GBMEnsemble")

    assert panel.session.count("tumor", "background") > 2
    assert panel.result.updateButton.enabled


def test_an_unusable_scan_is_explained_and_shows_no_other_scans_volume(reader_with_outline):
    reader, scan, total = reader_with_outline, reader_with_outline.case.scanNode, reader_with_outline.total
    reader.choose(reader.panel.scan.selector, slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", "hollow"))
    assert "hollow holds no image" in reader.status
    assert reader.total == "No outline yet"

    reader.choose(reader.panel.scan.selector, scan)
    assert reader.total == total


def test_the_panel_works_where_slicer_has_no_main_window_and_no_views(desktop, a_scan_node, monkeypatch):
    monkeypatch.setattr(slicer.app, "_layout_manager", None)
    monkeypatch.setattr(views, "slice_logics", list)
    parent = slicer.qMRMLWidget()
    parent.setLayout(qt.QVBoxLayout())
    panel = GBMEnsembleWidget(parent)
    panel.setup()
    panel.enter()
    panel.session.selectScan(a_scan_node)
    desktop.settle()
    assert "press Tumor" in panel.status.line.text

    panel.cleanup()
    slicer.mrmlScene.RemoveNode(a_scan_node)
    assert panel.isSettled


def test_side_by_side_still_works_in_a_reopened_scene(reader_with_scan, tmp_path):
    reader, review = reader_with_scan, reader_with_scan.panel.review
    reader.seed("tumor", reader.RIM)
    reader.wait()
    reader.desktop.click(review.sideBySideButton)
    reader.desktop.save_and_reopen(tmp_path / "scene.mrb")
    assert review.sideBySideButton.checked

    review.opacity.value = 25

    assert [view.logic.GetSliceCompositeNode().GetForegroundOpacity() for view in reader.desktop.views.shown] == [
        0.25
    ] * 6
