"""One scan with its seeds and its result, all of it kept in the scene."""

from pathlib import Path
from typing import Any, Self

import numpy as np
import slicer
from slicer.i18n import tr as _

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.volume import Volume
from GBMCommonLib.scene.geometry import Node, linear_parent, share_parent
from GBMCommonLib.scene.records import Record
from GBMCommonLib.scene.views import style_as_map
from GBMCommonLib.scene.volumes import add_node, block_of_node, file_beside, source_files, write_volume_node
from GBMEnsembleLib.module.display import MAP_ATTRIBUTE, MAP_NAMES
from GBMEnsembleLib.module.jobs import Export
from GBMEnsembleLib.module.scan_state import ScanState, sameInputs
from GBMEnsembleLib.module.seed_list import worldPoints
from GBMEnsembleLib.module.tumor_segment import TumorSegment
from GBMEnsembleLib.segmentation.masks import cut_mask
from GBMEnsembleLib.segmentation.methods import DEFAULT_METHOD, METHODS
from GBMEnsembleLib.segmentation.outline import Outline

SYNTHETIC_ATTRIBUTE = "GBMVolumetry.Synthetic"


class Case(Record):
    """Values: Method, Threshold (the user's), Result (what the maps were made from), SegmentID and ScanBounds.

    References: Scan, ScanParent, Seeds, Segmentation, Edits, and Map.NAME for each confidence map.
    """

    KIND = "GBMEnsemble.Case"

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.segment = TumorSegment(self)
        self._scan: ScanState | None = None
        self._outline: Outline | None = None

    @classmethod
    def start(cls, scanNode: Node, seedsNode: Node | None = None) -> Self:
        case = cls.create()
        case.refer("Scan", scanNode)
        case.refer("Seeds", seedsNode)
        case._notePlacement()
        return case

    @property
    def scanNode(self) -> Node:
        return self.reference("Scan")

    @property
    def seedsNode(self) -> Node:
        return self.reference("Seeds")

    @property
    def method(self) -> str:
        return self.value("Method", DEFAULT_METHOD)

    @property
    def mapNodes(self) -> dict[str, Node]:
        return {name: node for name in MAP_NAMES if (node := self.reference(f"Map.{name}"))}

    @property
    def scan(self) -> ScanState:
        if self._scan is None or not self._scan.isValid:
            self._scan, self._outline = ScanState(self.scanNode), None
        return self._scan

    @property
    def inputs(self) -> dict[str, Any]:
        return self.scan.describe(worldPoints(self.seedsNode), self.method)

    @property
    def outline(self) -> Outline | None:
        """The result at the chosen threshold, if it comes from the scan, seeds and method as they are now."""
        result = self.value("Result")
        if not result or not sameInputs(result["inputs"], self.inputs):
            return None
        if not self.segment.exists or self.mapNodes.keys() != set(result["maps"]):
            return None
        self._outline = self._outline or self._rebuild(result)
        threshold = self.value("Threshold", result["threshold"])
        if self._outline and self._outline.threshold != threshold:
            self._outline = self._outline.at_threshold(threshold)
        return self._outline

    @property
    def hasOwnThreshold(self) -> bool:
        return self.value("Threshold") is not None

    def setMethod(self, method: str) -> None:
        if method != self.method:
            self.store("Method", method)
            # Each method's confidence has a scale of its own.
            self.store("Threshold", None)

    def setThreshold(self, threshold: float | None) -> None:
        """None returns to the automatic threshold."""
        self.store("Threshold", threshold)
        if outline := self.outline:
            self.segment.write(outline.mask, outline.grid)

    def showPreliminary(self, mask: Volume) -> None:
        self.store("Result", None)
        self.segment.write(mask, self.scan.grid)

    def storeOutline(self, outline: Outline, inputs: dict[str, Any]) -> None:
        """Keep a result, with the `inputs` as they were when its computation began."""
        maps = {"confidence": outline.confidence}
        if outline.disagreement is not None:
            maps |= {**outline.members, "disagreement": outline.disagreement}
        self._writeMaps(maps)
        fields = {name: getattr(outline, name) for name in ("threshold", "seconds", "models")}
        fields["warnings"] = outline.run_warnings
        self.store("Result", {"inputs": inputs, "maps": list(maps), "members": list(outline.members), **fields})
        threshold = self.value("Threshold")
        self._outline = outline if threshold is None else outline.at_threshold(threshold)
        self.segment.write(self._outline.mask, outline.grid)

    def clearOutline(self) -> None:
        """Remove what was computed. The user's edits stay."""
        self.store("Result", None)
        self.store("Threshold", None)
        self._writeMaps({})
        if self.segment.exists:
            self.segment.write(None, self.scan.grid)

    def discardEdits(self) -> None:
        outline = self.outline
        self.segment.write(outline.mask if outline else None, self.scan.grid, keepEdits=False)

    def exportOrder(self, folder: Path) -> Export:
        outline = self.outline
        if outline is None:
            raise InputError(_("The outline does not match the scan and seeds as they are now; update it first."))
        mask = self.segment.read(outline.grid) or outline.mask.with_array(np.zeros_like(outline.mask.array))
        synthetic = bool(self.scanNode.GetAttribute(SYNTHETIC_ATTRIBUTE))
        return Export(folder.absolute(), outline, mask, source_files(self.scanNode, self.seedsNode), synthetic)

    def followScan(self) -> None:
        """If the scan has been put under another transform, take the seeds and the result along."""
        previous, parent = self.reference("ScanParent"), self.scanNode.GetParentTransformNode()
        # Hardening also removes the parent, but it changes the scan's own bounds and leaves it where it was.
        if parent is not previous and np.allclose(self._scanBounds(), self.value("ScanBounds"), atol=0.01):
            results = [self.segment.node, self.reference("Edits"), *self.mapNodes.values()]
            for node, target in [(self.seedsNode, parent), *((node, linear_parent(self.scanNode)) for node in results)]:
                if node and node.GetParentTransformNode() is previous:
                    node.SetAndObserveTransformNodeID(target.GetID() if target else None)
        self._notePlacement()

    def _notePlacement(self) -> None:
        self.refer("ScanParent", self.scanNode.GetParentTransformNode())
        self.store("ScanBounds", self._scanBounds())

    def _scanBounds(self) -> list[float]:
        bounds = [0.0] * 6
        self.scanNode.GetBounds(bounds)
        return bounds

    def _writeMaps(self, maps: dict[str, Volume]) -> None:
        for name, node in self.mapNodes.items():
            if name not in maps:
                slicer.mrmlScene.RemoveNode(node)
        for name, volume in maps.items():
            node = self.reference(f"Map.{name}") or self._addMapNode(name)
            share_parent(node, self.scanNode)
            write_volume_node(node, volume.with_array(volume.array.astype(np.float32, copy=False)))

    def _addMapNode(self, name: str) -> Node:
        node = add_node("vtkMRMLScalarVolumeNode", f"{self.scanNode.GetName()} {name} map")
        node.SetAttribute(MAP_ATTRIBUTE, name)
        style_as_map(node)
        file_beside(node, self.scanNode, f"{self.scanNode.GetName()} maps")
        self.refer(f"Map.{name}", node)
        return node

    def _rebuild(self, result: dict[str, Any]) -> Outline | None:
        """The outline from the stored maps; None if they no longer lie on the scan."""
        scan = self.scan
        blocks = {name: block_of_node(node, scan.grid) for name, node in self.mapNodes.items()}
        maps = {name: block for name, block in blocks.items() if block}
        if len(maps) < len(blocks) or not all(block.grid.matches(maps["confidence"].grid) for block in maps.values()):
            return None
        method, seeds = result["inputs"]["method"], scan.seedsOf(result["inputs"])
        return Outline(
            method=method,
            grid=scan.grid,
            seeds=seeds,
            confidence=maps["confidence"],
            threshold=result["threshold"],
            mask=cut_mask(maps["confidence"], result["threshold"], seeds, scan.grid, METHODS[method]),
            # A method with one member stores its map once.
            members={name: maps.get(name, maps["confidence"]) for name in result["members"]},
            seconds=result["seconds"],
            run_warnings=tuple(result["warnings"]),
            models=result["models"],
        )
