"""A rater's outline to and from a segmentation node."""

import hashlib
from dataclasses import replace
from typing import Any

import numpy as np
import slicer
import vtk
from slicer.i18n import tr as _

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.compartments import Compartment
from GBMCommonLib.imaging.segment_names import terminology_code
from GBMCommonLib.imaging.segments import Segment, compartment_of, merge_segments
from GBMCommonLib.imaging.volume import Grid, Volume
from GBMCommonLib.scene.geometry import Node, grid_from_matrix, linear_parent, transforms_stamp
from GBMCommonLib.scene.segments import (
    add_segmentation_node,
    read_segment,
    segment_ids,
    segment_terminology,
    set_source_scan,
    write_compartments,
    write_segment,
)
from GBMCommonLib.scene.volumes import on_grid
from GBMLongitudinalLib.followup.outlines import RaterOutline

BRAIN_ID = "brain"
_BRAIN_COLOR = (0.35, 0.8, 0.95)

Fingerprint = list[Any] | None
"""What an outline holds and where it lies, in a form that saving and reopening the scene leaves the same."""


def addOutlineNode(outline: RaterOutline, name: str, scanNode: Node | None) -> Node:
    node = add_segmentation_node(name)
    write_compartments(node, outline.block.reoriented(outline.grid), sorted(outline.compartments), outline.grid)
    set_source_scan(node, scanNode)
    return node


def addBrainSegment(node: Node) -> None:
    if not node.GetSegmentation().GetSegment(BRAIN_ID):
        node.GetSegmentation().AddEmptySegment(BRAIN_ID, "Brain", _BRAIN_COLOR)


def writeBrain(node: Node, mask: Volume, grid: Grid) -> None:
    addBrainSegment(node)
    write_segment(node, BRAIN_ID, mask, grid)


def drawnMasks(node: Node) -> list[Volume]:
    """The segments that are not empty."""
    return [mask for segmentId in segment_ids(node) if (mask := read_segment(node, segmentId))]


def readBrain(node: Node) -> Volume | None:
    """The one segment that is not empty, whatever its name."""
    masks = drawnMasks(node)
    if len(masks) > 1:
        message = _("{name} has {count} segments that are not empty; give a brain mask with exactly one.")
        raise InputError(message.format(name=node.GetName(), count=len(masks)))
    return next(iter(masks), None)


def hasUncountedSegment(node: Node) -> bool:
    """Whether something is drawn that is no compartment, such as the ventricles, and so in no fingerprint."""
    return any(compartmentOf(node, each) is None and read_segment(node, each) for each in segment_ids(node))


def compartmentOf(node: Node, segmentId: str) -> Compartment | None:
    name = node.GetSegmentation().GetSegment(segmentId).GetName()
    return compartment_of(name, terminology_code(segment_terminology(node, segmentId)))


def readOutline(node: Node, *, automatic: bool) -> RaterOutline:
    """The segments in world space, on their own voxels. Raises `InputError` if one is no known compartment."""
    masks = {segmentId: read_segment(node, segmentId) for segmentId in segment_ids(node)}
    drawn, field = [mask.grid for mask in masks.values() if mask], _referenceGrid(node)
    grids = drawn or [(field or Grid.axial((1, 1, 1))).cropped((slice(0, 1),) * 3)]
    block = _spanning(min(grids, key=lambda grid: round(grid.voxel_volume_mm3, 6)), grids)
    segments = [
        Segment(
            node.GetSegmentation().GetSegment(segmentId).GetName(),
            _voxelsOn(mask, block),
            terminology_code(segment_terminology(node, segmentId)),
        )
        for segmentId, mask in masks.items()
    ]
    merged = merge_segments(segments, block, node.GetName())
    outline = RaterOutline.of(merged.labels, merged.compartments, automatic=automatic)
    # Visits without scans are known to share a space only by their whole fields of view.
    return replace(outline, grid=_spanning(block, [block, field or block]))


def stampOf(node: Node) -> tuple[Any, ...]:
    """Something quick to get that differs whenever `readOutline` might."""
    segmentation, stamp = node.GetSegmentation(), [node, *transforms_stamp(node)]
    for segmentId in segment_ids(node):
        segment = segmentation.GetSegment(segmentId)
        labelmap = segment.GetRepresentation("Binary labelmap")
        stamp += [segment.GetName(), segment_terminology(node, segmentId), labelmap and labelmap.GetMTime()]
    return tuple(stamp)


def fingerprintOf(outline: RaterOutline | None) -> Fingerprint:
    if outline is None:
        return None
    digest = hashlib.sha256(bytes(sorted(outline.compartments)))
    digest.update(outline.block.array.data)
    return [digest.hexdigest(), [] if outline.is_empty else outline.block.grid.corners_lps_mm.ravel().tolist()]


def sameFingerprint(first: Fingerprint, second: Fingerprint) -> bool:
    if first is None or second is None:
        return first is second
    return first[0] == second[0] and np.allclose(first[1], second[1], rtol=0, atol=0.01)


def _referenceGrid(node: Node) -> Grid | None:
    converter, matrix, extent = slicer.vtkSegmentationConverter, vtk.vtkMatrix4x4(), [0] * 6
    geometry = node.GetSegmentation().GetConversionParameter(converter.GetReferenceImageGeometryParameterName())
    if not geometry or not converter.DeserializeImageGeometry(geometry, matrix, extent):
        return None
    isEmpty = any(last < first for first, last in zip(extent[::2], extent[1::2], strict=True))
    return None if isEmpty else grid_from_matrix(matrix, tuple(extent), linear_parent(node))


def _spanning(like: Grid, grids: list[Grid]) -> Grid:
    """The block of `like`'s voxels, continued beyond its edges, that the grids' voxels fill."""
    inner = [grid.regridded(np.full(3, -0.49), np.array(grid.shape) - 0.02, (2, 2, 2)) for grid in grids]
    voxels = like.nearest_voxels(np.vstack([grid.corners_lps_mm for grid in inner]))
    return like.regridded(voxels.min(axis=0), 1, tuple(np.ptp(voxels, axis=0) + 1))


def _voxelsOn(mask: Volume | None, block: Grid) -> np.ndarray:
    placed = on_grid(mask, block) if mask else None
    return placed.uncropped(block).array if placed else np.zeros(block.shape, bool)
