"""The point list that holds the seeds."""

from collections.abc import Iterable

import numpy as np
import slicer

from GBMCommonLib.scene.geometry import Node, swap_ras_lps
from GBMCommonLib.scene.volumes import add_node
from GBMEnsembleLib.segmentation.seeds import Seeds, seed_kind

# Vermilion and sky blue stay apart under every common color blindness, and from the yellow outline.
TUMOR_COLOR = (0.9, 0.37, 0.0)
BACKGROUND_COLOR = (0.34, 0.71, 0.91)
END_KINDS = ("first", "last")

Snapshot = tuple[tuple[str, tuple[float, ...]], ...]
"""The placed points' labels and positions, in the list's own coordinates."""


def addSeedsNode(scanNode: Node, seeds: Seeds | None = None) -> Node:
    node = add_node("vtkMRMLMarkupsFiducialNode", f"{scanNode.GetName()} seeds")
    node.SetAndObserveTransformNodeID(scanNode.GetTransformNodeID())
    for label, position in seeds.points() if seeds else []:
        node.AddControlPointWorld(swap_ras_lps(position), label)
    styleSeedsNode(node)
    return node


def styleSeedsNode(node: Node) -> None:
    node.CreateDefaultDisplayNodes()
    display = node.GetDisplayNode()
    display.SetSelectedColor(TUMOR_COLOR)
    display.SetColor(BACKGROUND_COLOR)
    display.SetPointLabelsVisibility(False)
    display.SetGlyphScale(2.0)
    colorSeeds(node)


def colorSeeds(node: Node) -> None:
    """A list has two colors, for selected points and others. End marks are hidden, lest they pass for seeds."""
    placed = _placedIndices(node)
    for index in range(node.GetNumberOfControlPoints()):
        kind = seed_kind(node.GetNthControlPointLabel(index))
        node.SetNthControlPointSelected(index, kind != "background")
        node.SetNthControlPointVisibility(index, kind not in END_KINDS or index not in placed)


def worldPoints(node: Node | None) -> list[tuple[str, np.ndarray]]:
    """The placed points' labels with their LPS positions, through any parent transforms."""
    if node is None:
        return []
    return [
        (node.GetNthControlPointLabel(index), swap_ras_lps(node.GetNthControlPointPositionWorld(index)))
        for index in _placedIndices(node)
    ]


def readSeeds(node: Node) -> Seeds:
    return Seeds.from_points(worldPoints(node), node.GetName())


def snapshot(node: Node | None) -> Snapshot:
    if node is None:
        return ()
    return tuple(
        (node.GetNthControlPointLabel(index), tuple(node.GetNthControlPointPosition(index)))
        for index in _placedIndices(node)
    )


def restore(node: Node, points: Snapshot) -> None:
    with slicer.util.NodeModify(node):
        node.RemoveAllControlPoints()
        for label, position in points:
            node.AddControlPoint(position, label)
        colorSeeds(node)


def ofKind(points: Snapshot, kinds: Iterable[str | None]) -> Snapshot:
    return tuple(point for point in points if seed_kind(point[0]) in kinds)


def dropReplacedEnds(node: Node) -> None:
    """Marking an end slice again replaces the earlier mark."""
    for kind in END_KINDS:
        marks = [index for index in _placedIndices(node) if seed_kind(node.GetNthControlPointLabel(index)) == kind]
        for index in reversed(marks[:-1]):
            node.RemoveNthControlPoint(index)


def _placedIndices(node: Node) -> list[int]:
    """In place mode the pointer is a control point too, but not a placed one."""
    indices = range(node.GetNumberOfControlPoints())
    return [index for index in indices if node.GetNthControlPointPositionStatus(index) == node.PositionDefined]
