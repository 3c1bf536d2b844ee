import numpy as np
import pytest
import slicer
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from GBMCommonLib.imaging.compartments import TERMINOLOGY_NAME, Compartment
from GBMCommonLib.imaging.volume import Grid, Volume
from GBMCommonLib.scene.segments import add_segmentation_node, read_segment, write_compartments
from GBMCommonLib.scene.volumes import add_node, add_volume_node, on_grid, volume_from_node, write_volume_node
from longitudinal_module.clinician import paint


def random_affine(random):
    """Oblique, sheared, unevenly spaced and of either handedness."""
    affine = np.eye(4)
    rotation = np.linalg.qr(random.normal(size=(3, 3)))[0] * random.choice((-1, 1), 3)
    affine[:3, :3] = (rotation + random.uniform(-0.1, 0.1, (3, 3))) * random.uniform(0.5, 3, 3)
    affine[:3, 3] = random.uniform(-50, 50, 3)
    return affine


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(seed=st.integers(0, 10**6))
def test_volumes_and_segments_keep_their_place_under_any_linear_transform(desktop, seed):
    random = np.random.default_rng(seed)
    labels = Volume(random.choice(np.uint8([0, 1, 4]), (4, 5, 6)), Grid((4, 5, 6), random_affine(random)))
    parent = add_node("vtkMRMLLinearTransformNode", "parent")
    slicer.util.updateTransformMatrixFromArray(parent, random_affine(random))
    volume_node, segmentation_node = add_node("vtkMRMLScalarVolumeNode", "labels"), add_segmentation_node("labels")
    for node in (volume_node, segmentation_node):
        node.SetAndObserveTransformNodeID(parent.GetID())

    write_volume_node(volume_node, labels)
    segment_ids = write_compartments(segmentation_node, labels, tuple(Compartment))

    assert volume_from_node(volume_node).grid.matches(labels.grid, 1e-6)
    assert np.array_equal(volume_from_node(volume_node).array, labels.array)
    assert read_segment(segmentation_node, segment_ids[Compartment.EDEMA]) is None
    for compartment in (Compartment.NECROSIS, Compartment.ENHANCING):
        mask = on_grid(read_segment(segmentation_node, segment_ids[compartment]), labels.grid)
        assert np.array_equal(mask.uncropped(labels.grid).array, labels.array == compartment)


def test_an_empty_label_map_can_be_painted_and_saved_and_unlisted_values_stay_out(desktop, tmp_path):
    grid, node = Grid.axial((9, 9, 9), 2), add_segmentation_node("empty")
    labels = Volume(np.zeros(grid.shape, np.uint8), grid)
    labels.array[0, 0, :5] = 1, 2, 3, 5, 6
    (enhancing,) = write_compartments(node, labels, [Compartment.ENHANCING]).values()
    assert read_segment(node, node.GetSegmentation().AddEmptySegment("", "Added")) is None
    assert read_segment(node, enhancing) is None

    paint(node, add_volume_node(labels, "scan"), np.s_[5:7, 5:7, 5:7])
    desktop.save_and_reopen(tmp_path / "scene.mrb")
    assert read_segment(slicer.util.getNode("empty"), enhancing).grid.matches(grid.cropped((slice(5, 7),) * 3))


def test_a_mask_on_a_coarser_grid_keeps_its_outer_voxels():
    coarse = Volume(np.ones((2, 2, 2), bool), Grid.axial((2, 2, 2), 3, 4))

    assert on_grid(coarse, Grid.axial((12, 12, 12))).array.sum() == 6**3
    assert on_grid(coarse, Grid.axial((12, 12, 12), 1, 100)) is None


@pytest.mark.parametrize("compartment", Compartment)
def test_slicer_finds_each_compartment_in_our_terminology(desktop, compartment):
    logic, category = slicer.modules.terminologies.logic(), slicer.vtkSlicerTerminologyCategory()
    assert logic.GetNthCategoryInTerminology(TERMINOLOGY_NAME, 0, category)
    found = slicer.vtkSlicerTerminologyType()

    assert logic.GetNthTypeInTerminologyCategory(
        TERMINOLOGY_NAME, category, list(Compartment).index(compartment), found
    )
    assert (found.GetCodingSchemeDesignator(), found.GetCodeValue(), found.GetCodeMeaning()) == compartment.code
