"""Undoing changes to the seeds."""

from GBMCommonLib.scene.geometry import Node
from GBMEnsembleLib.module.seed_list import Snapshot, restore, snapshot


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
