"""The one segment that a case writes, and its measurements."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from GBMCommonLib.imaging.brain_shape import largest_piece
from GBMCommonLib.imaging.compartments import Compartment
from GBMCommonLib.imaging.measures import lesion_volumes_ml, volume_ml
from GBMCommonLib.imaging.volume import Grid, Volume, bounding_box
from GBMCommonLib.scene.geometry import Node, is_warped, share_parent, transforms_stamp
from GBMCommonLib.scene.records import Record
from GBMCommonLib.scene.segments import add_segment, add_segmentation_node, read_segment, set_source_scan, write_segment
from GBMCommonLib.scene.volumes import add_node, file_beside, on_grid, volume_from_node, write_volume_node
from GBMEnsembleLib.module.edits import Edits


@dataclass(frozen=True)
class Measurement:
    volumeMl: float
    lesionsMl: list[float]
    isEdited: bool
    hasOtherSegments: bool


class TumorSegment:
    """It is read and measured on the scan's grid, which is also what Export writes."""

    def __init__(self, case: Record) -> None:
        self._case = case
        self._measured: tuple[Any, Measurement] | None = None

    @property
    def node(self) -> Node:
        return self._case.reference("Segmentation")

    @property
    def id(self) -> str:
        return self._case.value("SegmentID", "")

    @property
    def exists(self) -> bool:
        return bool(self.node and self.node.GetSegmentation().GetSegment(self.id))

    @property
    def hasSurface(self) -> bool:
        return self.exists and bool(self.node.GetSegmentation().ContainsRepresentation("Closed surface"))

    def read(self, grid: Grid) -> Volume | None:
        mask = read_segment(self.node, self.id) if self.exists else None
        return on_grid(mask, grid) if mask else None

    def centerLpsMm(self, grid: Grid) -> np.ndarray:
        mask = self.read(grid)
        return (mask.grid if mask else grid).corners_lps_mm.mean(axis=0)

    def largestLesionBlock(self, grid: Grid) -> Grid | None:
        """Where to look: the middle of the whole segment may lie between two lesions."""
        mask = self.read(grid)
        box = bounding_box(largest_piece(mask.array)) if mask else None
        return mask.grid.cropped(box) if mask and box else None

    def measure(self, grid: Grid) -> Measurement | None:
        if not self.exists:
            return None
        if self._measured is None or self._measured[0] != self._stamp(grid):
            edits = self._edits(grid)
            mask = edits.segment
            measurement = Measurement(
                volumeMl=volume_ml(mask) if mask else 0.0,
                lesionsMl=lesion_volumes_ml(mask) if mask else [],
                isEdited=edits.exist,
                hasOtherSegments=self.node.GetSegmentation().GetNumberOfSegments() > 1,
            )
            self._measured = self._stamp(grid), measurement
        return self._measured[1]

    def write(self, mask: Volume | None, grid: Grid, *, keepEdits: bool = True) -> None:
        """Put a computed mask in the segment, everywhere but at the voxels that the user has changed."""
        edits = self._edits(grid) if keepEdits and self.exists else Edits(grid, None, None)
        merged, record = edits.appliedTo(mask)
        self._addMissingNodes()
        if is_warped(self.node):
            self.node.HardenTransform()
        write_segment(self.node, self.id, merged, grid)
        recordNode: Node = self._case.reference("Edits")
        recordNode.SetAndObserveTransformNodeID(self.node.GetTransformNodeID())
        write_volume_node(recordNode, record)
        self._measured = None

    def _edits(self, grid: Grid) -> Edits:
        # Without its record the whole segment counts as the user's, so nothing can be lost.
        node = self._case.reference("Edits")
        record = on_grid(volume_from_node(node), grid) if node and node.GetImageData() else None
        return Edits(grid, self.read(grid), record)

    def _stamp(self, grid: Grid) -> tuple[Any, ...]:
        segment = self.node.GetSegmentation().GetSegment(self.id)
        labelmap, count = (
            segment.GetRepresentation("Binary labelmap"),
            self.node.GetSegmentation().GetNumberOfSegments(),
        )
        return grid, segment, count, labelmap and labelmap.GetMTime(), transforms_stamp(self.node)

    def _addMissingNodes(self) -> None:
        scanNode: Node = self._case.reference("Scan")
        if not self.node:
            self._case.refer("Segmentation", add_segmentation_node(f"{scanNode.GetName()} tumor"))
            set_source_scan(self.node, scanNode)
            share_parent(self.node, scanNode)
            file_beside(self.node, scanNode)
        if not self.exists:
            self._case.store("SegmentID", add_segment(self.node, Compartment.ENHANCING))
        if not self._case.reference("Edits"):
            self._case.refer("Edits", add_node("vtkMRMLLabelMapVolumeNode", f"{scanNode.GetName()} edit record"))
            file_beside(self._case.reference("Edits"), scanNode, f"{scanNode.GetName()} maps")
