"""The point list that holds the seeds: reading it, placing points in it, and undoing changes to it."""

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


def currentTool(node: Node | None) -> str | None:
    """The kind of point that a click in a view would add to this list."""
    logic = slicer.app.applicationLogic()
    interaction = logic.GetInteractionNode()
    placing = interaction.GetCurrentInteractionMode() == interaction.Place
    if node is None or not placing or logic.GetSelectionNode().GetActivePlaceNodeID() != node.GetID():
        return None
    return seed_kind(node.GetControlPointLabelFormat())


def startPlacing(node: Node, kind: str) -> None:
    node.SetControlPointLabelFormat(kind if kind in END_KINDS else f"{kind}-%d")
    node.GetDisplayNode().SetVisibility(True)
    node.GetDisplayNode().SetActiveColor(BACKGROUND_COLOR if kind == "background" else TUMOR_COLOR)
    # The point under the pointer was labeled for the previous tool.
    for index in range(node.GetNumberOfControlPoints()):
        if node.GetNthControlPointPositionStatus(index) == node.PositionPreview:
            node.SetNthControlPointLabel(index, kind)
    logic = slicer.app.applicationLogic()
    logic.GetSelectionNode().SetReferenceActivePlaceNodeClassName(node.GetClassName())
    logic.GetSelectionNode().SetActivePlaceNodeID(node.GetID())
    logic.GetInteractionNode().SwitchToPersistentPlaceMode()


def stopPlacing(node: Node | None) -> None:
    if currentTool(node):
        slicer.app.applicationLogic().GetInteractionNode().SwitchToViewTransformMode()


def _placedIndices(node: Node) -> list[int]:
    """In place mode the pointer is a control point too, but not a placed one."""
    indices = range(node.GetNumberOfControlPoints())
    return [index for index in indices if node.GetNthControlPointPositionStatus(index) == node.PositionDefined]


class SeedHistory:
    """Undo and redo for one point list, however it was changed. A whole drag is one step."""

    def __init__(self, node: Node | None) -> None:
        self.node, self.isDragging = node, False
        self.current = snapshot(node)
        self._earlier: list[Snapshot] = []
        self._later: list[Snapshot] = []
        self._observations: list[int] = []
        if node:
            self._observations = [
                node.AddObserver(node.PointStartInteractionEvent, lambda *_event: setattr(self, "isDragging", True)),
                node.AddObserver(node.PointEndInteractionEvent, lambda *_event: setattr(self, "isDragging", False)),
            ]

    @property
    def canUndo(self) -> bool:
        return bool(self._earlier)

    @property
    def canRedo(self) -> bool:
        return bool(self._later)

    def note(self) -> None:
        """Take in the list's changes since the last call."""
        points = snapshot(self.node)
        if points != self.current and not self.isDragging:
            self._earlier.append(self.current)
            self._later.clear()
            self.current = points

    def undo(self) -> None:
        self._step(self._earlier, self._later)

    def redo(self) -> None:
        self._step(self._later, self._earlier)

    def close(self) -> None:
        while self.node and self._observations:
            self.node.RemoveObserver(self._observations.pop())

    def _step(self, source: list[Snapshot], destination: list[Snapshot]) -> None:
        self.note()
        if source and not self.isDragging:
            destination.append(self.current)
            self.current = source.pop()
            restore(self.node, self.current)
