"""Segments to and from `Volume`."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import slicer
import vtk

from GBMCommonLib.imaging.compartments import Compartment
from GBMCommonLib.imaging.volume import Grid, Volume, bounding_box, occupied_box
from GBMCommonLib.scene.geometry import (
    Node,
    array_of,
    extent_of,
    grid_from_matrix,
    is_warped,
    linear_parent,
    matrix_from_grid,
    whole_extent,
)
from GBMCommonLib.scene.views import keeping_layers
from GBMCommonLib.scene.volumes import add_node
from GBMCommonLib.scene.warps import reached_grid, warped_voxels

_LABELMAP = "Binary labelmap"


class Look(NamedTuple):
    """How a segment presents itself."""

    name: str
    color: tuple[float, ...]
    terminology: str = ""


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


def segment_ids(node: Node) -> list[str]:
    segmentation = node.GetSegmentation()
    return [segmentation.GetNthSegmentID(index) for index in range(segmentation.GetNumberOfSegments())]


def set_source_scan(node: Node, scan_node: Node | None) -> None:
    node.SetNodeReferenceID(node.GetReferenceImageGeometryReferenceRole(), scan_node.GetID() if scan_node else None)


def source_scan(node: Node) -> Node | None:
    """The scan that a segmentation was drawn on, if it says."""
    return node.GetNodeReference(node.GetReferenceImageGeometryReferenceRole())


def read_segment(node: Node, segment_id: str) -> Volume | None:
    """The block around a segment as a mask in world space; None if it is empty or gone."""
    segmentation = node.GetSegmentation()
    if not segmentation.GetSegment(segment_id):
        return None
    if not segmentation.ContainsRepresentation(_LABELMAP):
        node.CreateBinaryLabelmapRepresentation()
    image = slicer.vtkOrientedImageData()
    if not node.GetBinaryLabelmapRepresentation(segment_id, image) or image.IsEmpty():
        return None
    matrix = vtk.vtkMatrix4x4()
    image.GetImageToWorldMatrix(matrix)
    voxels, grid = array_of(image), grid_from_matrix(matrix, image.GetExtent(), linear_parent(node))
    if is_warped(node):
        # Slicer's own resampling takes its bounds from two corners, which cuts off parts of an oblique segment.
        warp = node.GetParentTransformNode()
        image.SetImageToWorldMatrix(vtk.vtkMatrix4x4())
        grid = reached_grid(grid, warp)
        voxels = warped_voxels(image, matrix, warp, grid, nearest=True)
    mask = Volume(voxels != 0, grid)
    box = bounding_box(mask.array)
    return mask.cropped(box) if box else None


def write_segment(node: Node, segment_id: str, mask: Volume, grid: Grid) -> None:
    """Replace one segment by a mask on a block of the scan's `grid`. Other segments stay whole, even under it.

    The node must not be under a non-linear transform.
    """
    _clear_editor_undo(node)
    image = _labelmap(node, mask.with_array(mask.array != 0), grid)
    if not mask.array.any():
        node.GetSegmentation().ClearSegment(segment_id)
        return
    logic = slicer.vtkSlicerSegmentationsModuleLogic
    if not logic.SetBinaryLabelmapToSegment(image, node, segment_id, logic.MODE_REPLACE):
        raise RuntimeError(f"Slicer could not write segment {segment_id} of {node.GetName()}")


def write_compartments(
    node: Node, labels: Volume, compartments: Iterable[Compartment], grid: Grid | None = None
) -> dict[Compartment, str]:
    """Add a segment for each compartment of a label map, empty or not, and return their IDs."""
    looks = {each.value: Look(each.title, each.color, each.terminology) for each in compartments}
    return dict(zip(map(Compartment, looks), write_labels(node, labels, looks, grid), strict=True))


def write_labels(node: Node, labels: Volume, looks: Mapping[int, Look], grid: Grid | None = None) -> list[str]:
    """Add a segment for each value in `looks` and return their IDs. `labels` may be a block of the scan's `grid`.

    They share one layer, as they do when Slicer reads a file, which is several times faster than merging them into it.
    """
    block = labels.cropped(occupied_box(labels.array))
    # A value without a segment would turn up in the next segment that Slicer gives it to.
    is_listed = np.logical_or.reduce([block.array == value for value in looks])
    image = _labelmap(node, block.with_array(block.array * is_listed), grid or labels.grid)
    segmentation, ids = node.GetSegmentation(), []
    for value, look in looks.items():
        segment = slicer.vtkSegment()
        segment.SetName(look.name)
        segment.SetColor(*look.color)
        if look.terminology:
            segment.SetTag("TerminologyEntry", look.terminology)
        segment.SetLabelValue(value)
        segment.AddRepresentation(_LABELMAP, image)
        if not segmentation.AddSegment(segment):
            raise RuntimeError(f"Slicer could not add segment {look.name} to {node.GetName()}")
        ids.append(segmentation.GetSegmentIdBySegment(segment))
    return ids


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


def _labelmap(node: Node, block: Volume, grid: Grid) -> Node:
    """A block of the grid as an image for the node. The grid becomes the one on which it is painted and exported."""
    image, converter = slicer.vtkOrientedImageData(), slicer.vtkSegmentationConverter
    image.SetImageToWorldMatrix(matrix_from_grid(grid, linear_parent(node)))
    image.SetExtent(whole_extent(grid))
    geometry = converter.SerializeImageGeometry(image)
    node.GetSegmentation().SetConversionParameter(converter.GetReferenceImageGeometryParameterName(), geometry)
    image.SetExtent(extent_of(grid.box_of(block.grid)))
    image.AllocateScalars(vtk.VTK_UNSIGNED_CHAR, 1)
    array_of(image)[:] = block.array
    return image


def _clear_editor_undo(node: Node) -> None:
    """Segment Editor's Undo restores whole segments, so it would bring back an older outline as the user's work."""
    module = getattr(slicer.modules, "SegmentEditorWidget", None)
    if module and module.editor.segmentationNode() is node:
        # Enabling it, even if it is enabled, is the widget's only way to empty its history.
        module.editor.undoEnabled = True
