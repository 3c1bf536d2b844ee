"""Segments to and from `Volume`."""

import numpy as np
import slicer
import vtk

from GBMCommonLib.imaging.compartments import Compartment
from GBMCommonLib.imaging.volume import Grid, Volume, bounding_box
from GBMCommonLib.scene.geometry import Node, array_of, grid_from_matrix, is_warped, linear_parent, matrix_from_grid
from GBMCommonLib.scene.views import keeping_layers
from GBMCommonLib.scene.volumes import add_node


def add_segmentation_node(name: str) -> Node:
    node = add_node("vtkMRMLSegmentationNode", name)
    node.CreateDefaultDisplayNodes()
    node.GetDisplayNode().SetOpacity2DFill(0.15)
    node.GetDisplayNode().SetSliceIntersectionThickness(2)
    return node


def add_segment(node: Node, compartment: Compartment) -> str:
    """Add an empty segment with the compartment's name, color and code, and return its ID."""
    segment_id = node.GetSegmentation().AddEmptySegment("", compartment.title, compartment.color)
    node.GetSegmentation().GetSegment(segment_id).SetTag("TerminologyEntry", compartment.terminology)
    return segment_id


def read_segment(node: Node, segment_id: str) -> Volume | None:
    """The block around a segment as a mask in world space; None if it is empty or gone."""
    segmentation = node.GetSegmentation()
    if not segmentation.GetSegment(segment_id):
        return None
    if not segmentation.ContainsRepresentation("Binary labelmap"):
        node.CreateBinaryLabelmapRepresentation()
    image = slicer.vtkOrientedImageData()
    if not node.GetBinaryLabelmapRepresentation(segment_id, image) or image.IsEmpty():
        return None
    if is_warped(node):
        slicer.vtkSlicerSegmentationsModuleLogic.ApplyParentTransformToOrientedImageData(node, image)
    matrix = vtk.vtkMatrix4x4()
    image.GetImageToWorldMatrix(matrix)
    mask = Volume(array_of(image) != 0, grid_from_matrix(matrix, image.GetExtent(), linear_parent(node)))
    box = bounding_box(mask.array)
    return mask.cropped(box) if box else None


def write_segment(node: Node, segment_id: str, mask: Volume, grid: Grid) -> None:
    """Replace one segment by a mask on a block of the scan's `grid`. Other segments stay whole, even under it.

    The node must not be under a non-linear transform.
    """
    _clear_editor_undo(node)
    segmentation, image = node.GetSegmentation(), slicer.vtkOrientedImageData()
    image.SetImageToWorldMatrix(matrix_from_grid(grid, linear_parent(node)))
    image.SetExtent([end for size in grid.shape[::-1] for end in (0, size - 1)])
    # Segment Editor paints, and Slicer exports, on this geometry.
    converter = slicer.vtkSegmentationConverter
    geometry = converter.SerializeImageGeometry(image)
    segmentation.SetConversionParameter(converter.GetReferenceImageGeometryParameterName(), geometry)
    image.SetExtent([end for side in grid.box_of(mask.grid)[::-1] for end in (side.start, side.stop - 1)])
    image.AllocateScalars(vtk.VTK_UNSIGNED_CHAR, 1)
    array_of(image)[:] = mask.array != 0
    if not mask.array.any():
        segmentation.ClearSegment(segment_id)
        return
    logic = slicer.vtkSlicerSegmentationsModuleLogic
    if not logic.SetBinaryLabelmapToSegment(image, node, segment_id, logic.MODE_REPLACE):
        raise RuntimeError(f"Slicer could not write segment {segment_id} of {node.GetName()}")


def write_compartments(node: Node, labels: Volume, compartments: tuple[Compartment, ...]) -> dict[Compartment, str]:
    """Add a segment for each compartment of a label map, empty or not, and return their IDs."""
    block = labels.cropped(bounding_box(labels.array) or (slice(0, 1),) * 3)
    segment_ids = {compartment: add_segment(node, compartment) for compartment in compartments}
    for compartment, segment_id in segment_ids.items():
        write_segment(node, segment_id, block.with_array(np.equal(block.array, compartment.value)), labels.grid)
    return segment_ids


def segment_terminology(node: Node, segment_id: str) -> str:
    """The segment's TerminologyEntry tag, or an empty string."""
    value = vtk.reference("")
    node.GetSegmentation().GetSegment(segment_id).GetTag("TerminologyEntry", value)
    return str(value.get())


def open_in_segment_editor(node: Node, segment_id: str, scan_node: Node | None) -> None:
    # On opening, Segment Editor takes the scene's first segmentation and puts that one's scan in the views.
    with keeping_layers(scan_node):
        slicer.util.selectModule("SegmentEditor")
        editor = slicer.util.getModuleWidget("SegmentEditor").editor
        editor.setSegmentationNode(node)
        editor.setSourceVolumeNode(scan_node)
        editor.setCurrentSegmentID(segment_id)


def _clear_editor_undo(node: Node) -> None:
    """Segment Editor's Undo restores whole segments, so it would bring back an older outline as the user's work."""
    module = getattr(slicer.modules, "SegmentEditorWidget", None)
    if module and module.editor.segmentationNode() is node:
        # Enabling it, even if it is enabled, is the widget's only way to empty its history.
        module.editor.undoEnabled = True
