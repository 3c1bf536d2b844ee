import json

import numpy as np
import pytest
import slicer

from ensemble_module.reader import Reader, add_points, add_slice_warp, add_transform, exported, to_world
from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.compartments import Compartment
from GBMCommonLib.imaging.files import read_volume
from GBMCommonLib.imaging.measures import dice, volume_ml
from GBMCommonLib.imaging.rater_file import read_rater_file
from GBMCommonLib.imaging.volume import Grid, Volume
from GBMCommonLib.scene.segments import segment_terminology
from GBMCommonLib.scene.volumes import add_volume_node, volume_from_node
from GBMEnsemble import GBMEnsembleLogic
from GBMEnsembleLib.segmentation.methods import MEMBERS
from GBMEnsembleLib.segmentation.pipeline import segment
from GBMEnsembleLib.segmentation.prepared import PreparedScan
from GBMEnsembleLib.segmentation.seeds import Seeds
from inputs.builders import dicom_slices

POINTS = [("tumor-1", Reader.RIM), ("tumor-2", Reader.FAR_RIM), ("background-1", Reader.HEALTHY)]


@pytest.fixture(scope="module")
def expected(a_scan):
    return segment(PreparedScan(a_scan), Seeds.from_points(POINTS), "network")


def test_segment_returns_the_nodes_of_the_same_result_as_the_pipeline(a_scan, a_scan_node):
    result = GBMEnsembleLogic().segment(a_scan_node, add_points(POINTS))

    outline = segment(PreparedScan(a_scan), Seeds.from_points(POINTS))
    assert result.volumeMl == pytest.approx(outline.volume_ml)
    assert np.array_equal(exported(result.segmentationNode, result.segmentId, a_scan_node), outline.labels.array != 0)
    assert segment_terminology(result.segmentationNode, result.segmentId) == Compartment.ENHANCING.terminology
    assert set(result.memberNodes) == set(MEMBERS)
    for node, expected_map in [
        (result.confidenceNode, outline.confidence),
        (result.disagreementNode, outline.disagreement),
        (result.memberNodes["svm"], outline.members["svm"]),
    ]:
        assert volume_from_node(node).grid.matches(expected_map.grid)
        assert np.allclose(volume_from_node(node).array, expected_map.array)


def test_seeds_and_scan_under_different_transforms_meet_in_the_world(a_scan_node, expected):
    outer, inner, other = add_transform(shift=(5, -8, 3)), add_transform(degrees=25), add_transform(shift=(40, 0, 0))
    inner.SetAndObserveTransformNodeID(outer.GetID())
    a_scan_node.SetAndObserveTransformNodeID(inner.GetID())
    seeds = add_points([(label, to_world(inner, at) + np.array((40, 0, 0))) for label, at in POINTS])
    seeds.SetAndObserveTransformNodeID(other.GetID())

    result = GBMEnsembleLogic().segment(a_scan_node, seeds, "network")

    assert dice(exported(result.segmentationNode, result.segmentId, a_scan_node), expected.labels.array) > 0.995
    assert result.segmentationNode.GetParentTransformNode() is inner


def test_a_scaling_transform_counts_in_the_volume(a_scan, a_scan_node):
    scaling, seeds = add_transform(scale=1.2), add_points(POINTS)
    for node in (a_scan_node, seeds):
        node.SetAndObserveTransformNodeID(scaling.GetID())

    result = GBMEnsembleLogic().segment(a_scan_node, seeds, "network")

    voxels = exported(result.segmentationNode, result.segmentId, a_scan_node).sum()
    assert voxels > 0
    assert result.volumeMl == pytest.approx(voxels * a_scan.grid.voxel_volume_mm3 * 1.2**3 / 1000)
    assert GBMEnsembleLogic().measure(result.segmentationNode) == pytest.approx(result.volumeMl)


def test_a_non_linear_transform_is_measured_as_it_is_seen(a_scan_node, expected):
    warp, seeds = add_slice_warp(1.4), add_points(POINTS)
    for node in (a_scan_node, seeds):
        node.SetAndObserveTransformNodeID(warp.GetID())

    result = GBMEnsembleLogic().segment(a_scan_node, seeds, "network")

    assert result.volumeMl == pytest.approx(1.4 * expected.volume_ml, rel=0.15)
    center = result.segmentationNode.GetSegmentCenterRAS(result.segmentId)
    assert center[2] == pytest.approx(1.4 * Reader.RIM[2], abs=3)


def test_a_sheared_scan_keeps_its_grid_and_its_voxel_volume(desktop, a_scan, tmp_path):
    shear = np.eye(4)
    shear[1, 2] = 0.3
    sheared = Volume(a_scan.array, Grid(a_scan.grid.shape, shear @ a_scan.grid.affine))
    node, logic = add_volume_node(sheared, "tilted"), GBMEnsembleLogic()

    result = logic.segment(node, add_points([(label, shear[:3, :3] @ at) for label, at in POINTS]), "network")
    logic.export(result.segmentationNode, tmp_path)

    labels = read_volume(tmp_path / "labels.nrrd")
    assert labels.grid.matches(sheared.grid)
    assert np.array_equal(labels.array != 0, exported(result.segmentationNode, result.segmentId, node))
    assert result.volumeMl == pytest.approx(np.count_nonzero(labels.array) * a_scan.grid.voxel_volume_mm3 / 1000)
    assert json.loads((tmp_path / "summary.json").read_text())["volume_ml"] == pytest.approx(result.volumeMl)


def test_a_second_call_leaves_the_first_result_alone(a_scan_node):
    logic = GBMEnsembleLogic()
    first = logic.segment(a_scan_node, add_points(POINTS), "network")
    second = logic.segment(a_scan_node, add_points([("tumor", Reader.SECOND_LESION)]), "network")

    assert second.segmentationNode is not first.segmentationNode
    assert logic.measure(first.segmentationNode) == pytest.approx(first.volumeMl)
    assert logic.measure(second.segmentationNode) == pytest.approx(second.volumeMl)


def test_points_that_are_not_placed_are_not_seeds(a_scan_node, expected):
    seeds = add_points([*POINTS, ("background-2", Reader.RIM)])
    seeds.UnsetNthControlPointPosition(3)

    assert GBMEnsembleLogic().segment(a_scan_node, seeds, "network").volumeMl == pytest.approx(expected.volume_ml)


@pytest.mark.parametrize(
    ("points", "words"),
    [
        ([], "no tumor seed"),
        ([("background", Reader.RIM)], "no tumor seed"),
        ([("F-1", Reader.RIM)], "'F-1'"),
        ([("tumor", (900, 0, 0))], "outside the scan"),
    ],
)
def test_bad_seeds_are_named_and_add_nothing_to_the_scene(a_scan_node, points, words):
    seeds = add_points(points, "my seeds")
    count = slicer.mrmlScene.GetNumberOfNodes()

    with pytest.raises(InputError, match=f"my seeds.*{words}"):
        GBMEnsembleLogic().segment(a_scan_node, seeds)

    assert slicer.mrmlScene.GetNumberOfNodes() == count


def test_what_is_not_a_scan_is_refused(a_scan, a_scan_node):
    seeds, add = add_points(POINTS), slicer.mrmlScene.AddNewNodeByClass
    colored = add("vtkMRMLVectorVolumeNode", "photo")
    slicer.util.updateVolumeFromArray(colored, np.zeros((4, 4, 4, 3), np.uint8))
    blank = add_volume_node(a_scan.with_array(np.zeros_like(a_scan.array)), "blank")
    for scan, points, words in [
        (None, seeds, "No scan"),
        (seeds, a_scan_node, "No scan"),
        (a_scan_node, None, "point list"),
        (add("vtkMRMLScalarVolumeNode", "empty"), seeds, "empty holds no image"),
        (colored, seeds, "photo has several values"),
        (blank, seeds, "blank has the same value"),
    ]:
        with pytest.raises(InputError, match=words):
            GBMEnsembleLogic().segment(scan, points)


def test_export_refuses_an_outline_whose_seeds_have_changed(a_scan_node, tmp_path):
    seeds = add_points(POINTS)
    result = GBMEnsembleLogic().segment(a_scan_node, seeds, "network")
    seeds.RemoveNthControlPoint(0)

    with pytest.raises(InputError, match="update it first"):
        GBMEnsembleLogic().export(result.segmentationNode, tmp_path)


@pytest.mark.parametrize("loader", ["Add Data", "DICOM module"])
def test_a_dicom_scan_is_exported_as_dicom_too_unless_it_has_moved(desktop, a_scan, tmp_path, loader):
    series, files = tmp_path / "series", {}
    series.mkdir()
    for number, dataset in enumerate(dicom_slices(a_scan.with_array(a_scan.array.astype(np.int16)))):
        files[dataset.SOPInstanceUID] = series / f"{number:03}.dcm"
        dataset.save_as(files[dataset.SOPInstanceUID], enforce_file_format=True)
    node = desktop.load_volume(series / "000.dcm") if loader == "Add Data" else desktop.load_from_dicom_database(files)
    seeds, logic = add_points(POINTS), GBMEnsembleLogic()
    result = logic.segment(node, seeds, "network")
    logic.export(result.segmentationNode, tmp_path / "in place")
    shift = add_transform(shift=(10, 0, 0))
    for moved in (node, seeds):
        moved.SetAndObserveTransformNodeID(shift.GetID())
    logic.export(logic.segment(node, seeds, "network").segmentationNode, tmp_path / "moved")

    assert volume_ml(read_rater_file(tmp_path / "in place/segmentation.dcm").labels) == pytest.approx(result.volumeMl)
    assert (tmp_path / "moved/labels.nii.gz").exists()
    assert not (tmp_path / "moved/segmentation.dcm").exists()
