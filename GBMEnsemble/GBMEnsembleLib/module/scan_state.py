"""A scan node as it is now, and whether an outline was made from just that."""

from functools import cached_property
from typing import Any

import numpy as np

from GBMCommonLib.scene.geometry import Node, array_of, is_warped, transforms_stamp
from GBMCommonLib.scene.volumes import grid_of_node, volume_from_node
from GBMCommonLib.scene.worker import Kept
from GBMEnsembleLib.module import jobs
from GBMEnsembleLib.segmentation.seeds import Seeds

_SAME_PLACE_VOXELS = 0.01


class ScanState:
    """What has been read from a scan node. Make a new one when `isValid` turns false."""

    def __init__(self, node: Node) -> None:
        self.node, self.grid = node, grid_of_node(node)
        self._stamp = self._currentStamp()
        # Slicer may reverse the slices when it reopens a scene, so what we store counts voxels in a fixed order.
        self._fixedGrid = self.grid.reoriented()

    @property
    def isValid(self) -> bool:
        return self.grid.matches(grid_of_node(self.node), 1e-6) and self._stamp == self._currentStamp()

    @cached_property
    def prepared(self) -> Kept:
        return Kept(jobs.prepare, volume_from_node(self.node), self.node.GetName())

    def describe(self, points: list[tuple[str, Any]], method: str) -> dict[str, Any]:
        """The inputs of a run, in a form that stays the same when the scan and its seeds move together."""
        return {
            "method": method,
            "scan": [*self._fixedGrid.shape, *self._fixedGrid.spacing_mm.tolist(), self._voxelSum],
            "labels": [label for label, _position in points],
            "voxels": [self._fixedGrid.to_index(position).tolist() for _label, position in points],
        }

    def seedsOf(self, inputs: dict[str, Any]) -> Seeds:
        return Seeds.from_points(zip(inputs["labels"], self._fixedGrid.to_world(inputs["voxels"]), strict=True))

    @cached_property
    def _voxelSum(self) -> float:
        voxels = array_of(self.node.GetImageData())
        total = float(voxels.sum(dtype=float))
        return total if np.isfinite(total) else float(voxels.sum(dtype=float, where=np.isfinite(voxels)))

    def _currentStamp(self) -> tuple[Any, ...]:
        warp = transforms_stamp(self.node) if is_warped(self.node) else ()
        return self.node.GetImageData().GetMTime(), warp


def sameInputs(first: dict[str, Any] | None, second: dict[str, Any] | None) -> bool:
    """Whether two results of `ScanState.describe` agree, to within what saving a scene rounds off."""
    if not first or not second or (first["method"], first["labels"]) != (second["method"], second["labels"]):
        return False
    sameScan = np.allclose(first["scan"], second["scan"], rtol=1e-9, atol=1e-4)
    return sameScan and np.allclose(first["voxels"], second["voxels"], rtol=0, atol=_SAME_PLACE_VOXELS)
