import json

import numpy as np
import pytest
import slicer
import vtk

from ensemble_module.reader import TUMOR, add_points, add_transform
from GBMCommonLib.imaging.files import read_volume
from GBMCommonLib.scene.geometry import swap_ras_lps
from GBMEnsembleLib import cli
from GBMEnsembleLib.module.seed_list import BACKGROUND_COLOR, TUMOR_COLOR, worldPoints
from GBMEnsembleLib.segmentation.seeds import read_seeds


def test_clicks_on_a_real_scan_give_the_labels_and_files_of_the_command_line(reader, real_data, tmp_path):
    scan = next((real_data / "cases/BraTS2021_00003").glob("t1c.*"))
    seeds = real_data / "seeds/BraTS2021_00003.a.mrk.json"
    node = reader.desktop.load_volume(scan)
    assert reader.panel.scan.selector.currentNode() is node
    points = read_seeds(seeds).points()
    for label, position in [*points[-2:], *points[:-2]]:
        reader.seed(label.partition("-")[0], position)
    reader.wait()
    # A click is exact only to a screen pixel, so the command line gets the points as they were clicked.
    clicked = dict(worldPoints(reader.case.seedsNode))
    assert max(min(np.linalg.norm(at - other) for other in clicked.values()) for _label, at in points) < 0.5
    storage = reader.case.seedsNode.CreateDefaultStorageNode()
    storage.UnRegister(None)
    storage.SetFileName(str(tmp_path / "clicked.mrk.json"))
    assert storage.WriteData(reader.case.seedsNode)
    command, panel = tmp_path / "command", tmp_path / "panel é 山田"
    assert cli.main(["segment", str(scan), "--seeds", storage.GetFileName(), "--out", str(command)]) == 0

    reader.desktop.answers.append(panel)
    reader.desktop.click(reader.panel.result.exportButton)
    reader.wait()

    expected = read_volume(command / "labels.nii.gz")
    assert expected.array.any()
    assert np.array_equal(reader.segment_array(), expected.reoriented(reader.case.scan.grid).array != 0)
    assert np.array_equal(read_volume(panel / "labels.nii.gz").array, expected.array)
    assert {path.name for path in panel.iterdir()} == {path.name for path in command.iterdir()}
    assert reader.total == f"{json.loads((command / 'summary.json').read_text())['volume_ml']:.2f} mL enhancing"
    assert str(panel) in reader.status


def test_the_status_line_leads_from_an_empty_scene_to_an_outline(reader, a_scan_node):
    assert "Load a contrast T1" in reader.status
    slicer.util.setSliceViewerLayers(background=a_scan_node, fit=True)
    reader.desktop.settle()
    assert "press Tumor" in reader.status
    reader.desktop.press("1")
    assert "Click in the bright" in reader.status

    reader.seed("tumor", reader.RIM)
    assert "Outlining" in reader.status
    reader.desktop.wait_until(lambda: "preliminary" in reader.total)
    assert reader.is_outlined(reader.RIM)
    assert not reader.panel.result.exportButton.enabled
    reader.wait()

    assert reader.case.outline.method == "ensemble"
    assert reader.total == f"{reader.case.outline.volume_ml:.2f} mL enhancing"
    assert "Export" in reader.status


def test_more_seeds_on_any_slice_correct_the_outline_by_themselves(reader_with_outline):
    reader = reader_with_outline
    assert reader.is_outlined(reader.FAR_RIM)

    reader.seed("background", reader.FAR_RIM)
    reader.seed("tumor", reader.SECOND_LESION)
    reader.wait()

    assert not reader.is_outlined(reader.FAR_RIM)
    assert reader.is_outlined(reader.SECOND_LESION)
    assert "Lesion 2:" in reader.panel.result.lesions.text


def test_the_hovering_pointer_is_not_a_seed(reader_with_outline):
    reader = reader_with_outline
    reader.view.hover(swap_ras_lps(reader.HEALTHY))
    reader.desktop.settle()

    assert reader.case.seedsNode.GetNumberOfControlPoints() == 2
    assert not reader.panel.tasks.busy
    assert reader.panel.result.exportButton.enabled


def test_a_key_changes_the_tool_under_the_pointer_and_each_kind_has_its_color(reader_with_outline):
    reader = reader_with_outline
    reader.view.hover(swap_ras_lps(reader.HEALTHY))
    reader.desktop.press("2")
    reader.view.click(swap_ras_lps(reader.HEALTHY))
    reader.desktop.press("Esc")
    reader.view.hover(swap_ras_lps(reader.HEALTHY + np.array((0, 40, 0))))
    reader.wait()

    assert reader.panel.session.tool is None
    assert (reader.panel.session.count("tumor"), reader.panel.session.count("background")) == (1, 1)
    picture = reader.view.picture()
    for point, color in ((reader.RIM, TUMOR_COLOR), (reader.HEALTHY, BACKGROUND_COLOR)):
        x, y, _depth = np.rint(reader.view.pixel_of(swap_ras_lps(point))).astype(int)
        assert picture[-1 - y, x] / 255 == pytest.approx(color, abs=0.15)


def test_marking_both_ends_jumps_to_the_center_slice(reader_with_scan):
    reader, center = reader_with_scan, np.array(TUMOR.center_lps_mm)
    reader.seed("first", center - (0, 0, 20))
    assert "last slice" in reader.status
    reader.seed("first", center - (0, 0, 14))
    reader.seed("last", center + np.array((0, 0, 10)))

    assert reader.view.node.GetSliceOffset() == pytest.approx(center[2] - 2, abs=0.1)
    assert reader.panel.session.tool == "tumor"
    assert [label for label, _at in worldPoints(reader.case.seedsNode)] == ["first", "last"]

    reader.desktop.click(reader.panel.seeds.clearEndsButton)
    assert not worldPoints(reader.case.seedsNode)


def test_moving_and_deleting_a_seed_can_be_undone_and_redone(reader_with_outline):
    reader, before = reader_with_outline, reader_with_outline.segment_array()
    reader.desktop.press("Esc")
    reader.view.drag(swap_ras_lps(reader.RIM), swap_ras_lps(reader.FAR_RIM))
    reader.wait()
    assert reader.case.outline.seeds.tumor_lps_mm[0] == pytest.approx(reader.FAR_RIM, abs=1)

    reader.view.hover(swap_ras_lps(reader.FAR_RIM))
    reader.view.type("Delete")
    reader.wait()
    assert reader.total == "No outline yet"
    assert not reader.case.mapNodes

    for keys in ("Ctrl+Z", "Ctrl+Y", "Ctrl+Z", "Ctrl+Z"):
        reader.desktop.press(keys)
    reader.wait()
    assert np.array_equal(reader.segment_array(), before)


def test_the_keys_and_the_tool_stop_when_the_module_is_left(reader_with_outline):
    reader = reader_with_outline
    reader.desktop.open_module("SegmentEditor")
    reader.desktop.press("2")
    reader.desktop.press("Ctrl+Z")

    assert reader.panel.session.tool is None
    assert reader.panel.session.count("tumor") == 1


def test_the_keys_work_while_the_panel_is_hidden(reader_with_scan):
    reader = reader_with_scan
    reader.panel.parent.hide()
    reader.desktop.press("2")
    reader.panel.parent.show()

    assert reader.panel.session.tool == "background"


def test_a_bad_seed_is_explained_and_the_old_volume_is_marked(reader_with_outline):
    reader = reader_with_outline
    reader.case.seedsNode.AddControlPoint((900, 0, 0), "tumor-9")
    reader.wait()

    assert "outside the scan" in reader.status
    assert "not up to date" in reader.total
    assert not reader.panel.result.exportButton.enabled

    reader.desktop.click(reader.panel.seeds.undoButton)
    assert "enhancing" in reader.total
    assert "outside" not in reader.status


def test_a_loaded_point_list_can_be_chosen(reader_with_scan):
    reader = reader_with_scan
    reader.choose(reader.panel.options.seedsSelector, add_points([("F-1", reader.RIM)]))
    reader.panel.enter()
    assert "'F-1'" in reader.status

    reader.case.seedsNode.SetNthControlPointLabel(0, "Tumour")
    reader.wait()
    assert reader.is_outlined(reader.RIM)


def test_undoing_while_the_pointer_hovers_leaves_the_other_seeds_in_place(reader_with_outline):
    reader = reader_with_outline
    reader.seed("background", reader.HEALTHY)
    for keys, shift in (("Ctrl+Z", 10), ("Ctrl+Y", 20)):
        reader.view.hover(swap_ras_lps(reader.HEALTHY + shift * np.array((0, 1, 0))))
        reader.desktop.press(keys)
    reader.seed("background", reader.FAR_RIM)
    reader.wait()

    placed = np.array([position for _label, position in worldPoints(reader.case.seedsNode)])
    assert placed == pytest.approx(np.array([reader.RIM, reader.HEALTHY, reader.FAR_RIM]), abs=0.5)


def test_the_view_turns_to_the_slices_of_an_oblique_scan(reader, a_scan_node):
    tilt = add_transform()
    turn = vtk.vtkTransform()
    turn.RotateWXYZ(20, 1, 1, 0)
    tilt.SetMatrixTransformToParent(turn.GetMatrix())
    a_scan_node.SetAndObserveTransformNodeID(tilt.GetID())
    a_scan_node.HardenTransform()

    reader.choose(reader.panel.scan.selector, a_scan_node)

    view_to_ras = slicer.util.arrayFromVTKMatrix(slicer.mrmlScene.GetNodeByID("vtkMRMLSliceNodeRed").GetSliceToRAS())
    assert abs(view_to_ras[:3, 2] @ turn.TransformVector(0, 0, 1)) == pytest.approx(1)
