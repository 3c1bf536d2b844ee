"""The interactive loop: which case is open, and when its outline is computed again."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import slicer

from GBMCommonLib.errors import InputError
from GBMCommonLib.scene import views
from GBMCommonLib.scene.geometry import Node
from GBMCommonLib.scene.packages import WithPackages, missing_requirements
from GBMCommonLib.scene.tasks import Tasks
from GBMEnsembleLib.module import display, jobs, placing, seed_list
from GBMEnsembleLib.module.case import Case
from GBMEnsembleLib.module.logic import GBMEnsembleLogic
from GBMEnsembleLib.module.scan_state import ScanState, sameInputs
from GBMEnsembleLib.module.seed_history import SeedHistory
from GBMEnsembleLib.module.seed_list import END_KINDS, ofKind
from GBMEnsembleLib.segmentation.methods import METHODS
from GBMEnsembleLib.segmentation.outline import Outline
from GBMEnsembleLib.segmentation.seeds import seed_kind


class Session:
    """Only a change of seeds or method starts a run by itself, so opening a scene never alters its results."""

    def __init__(self, logic: GBMEnsembleLogic, tasks: Tasks, withPackages: WithPackages) -> None:
        self.case: Case | None = None
        self.history = SeedHistory(None)
        self._logic, self._tasks, self._withPackages = logic, tasks, withPackages
        self._seen: tuple[Any, ...] = ()
        self._running: dict[str, Any] | None = None
        self._scan: ScanState | None = None
        self._hasAskedToInstall = self._wasOutOfView = False

    @property
    def isRunning(self) -> bool:
        return self._tasks.busy and self._running is not None

    @property
    def tool(self) -> str | None:
        return placing.currentTool(self.history.node)

    @property
    def otherScanInView(self) -> Node | None:
        """What the views show in place of the open case's scan."""
        shown = display.shownScan()
        return shown if self.case and shown is not self.case.scanNode else None

    def count(self, *kinds: str) -> int:
        return len(ofKind(self.history.current, kinds))

    def selectScan(self, scanNode: Node | None) -> None:
        """Open a scan's case, and hide those of other scans."""
        self._logic.settings().refer("Scan", scanNode)
        self._openCase()
        if not self.case:
            return
        shown = {self.case.seedsNode, self.case.segment.node}
        for case in Case.all():
            for node in (case.seedsNode, case.segment.node):
                if node:
                    node.SetDisplayVisibility(node in shown)
        display.showMap(None)
        if display.currentLayout() == display.SIDE_BY_SIDE and len(self.case.mapNodes) < 2:
            self.showSideBySide(False)
        self._showScan()

    def selectSeeds(self, seedsNode: Node | None) -> None:
        assert self.case
        placing.stopPlacing(self.history.node)
        if self.case.seedsNode:
            self.case.seedsNode.SetDisplayVisibility(False)
        self.case.refer("Seeds", seedsNode)
        if seedsNode:
            seed_list.styleSeedsNode(seedsNode)
            seedsNode.SetDisplayVisibility(True)

    def selectTool(self, kind: str | None) -> None:
        if kind is None or not self.case:
            placing.stopPlacing(self.history.node)
            return
        self._tasks.prepare(jobs.warm_up, self.case.scan.prepared)
        if not self.case.seedsNode:
            self.case.refer("Seeds", seed_list.addSeedsNode(self.case.scanNode))
            self._showScan()
        elif self.otherScanInView:  # Or a click on one patient's scan would change another's outline.
            self._showScan()
        placing.startPlacing(self.case.seedsNode, kind)

    def removeSeeds(self, kinds: Iterable[str] | None = None) -> None:
        """Remove the points of some kinds, or all."""
        points = seed_list.snapshot(self.history.node)
        removed = points if kinds is None else ofKind(points, kinds)
        seed_list.restore(self.history.node, tuple(point for point in points if point not in removed))

    def showSideBySide(self, wanted: bool) -> None:
        settings = self._logic.settings()
        if not wanted:
            display.setLayout(settings.value("Layout", slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView))
            return
        assert self.case
        settings.store("Layout", display.currentLayout())
        display.setLayout(display.SIDE_BY_SIDE)
        display.fillSideBySide(self.case.scanNode, self.case.mapNodes)
        if block := self.case.segment.largestLesionBlock(self.case.scan.grid):
            views.zoom_to(block, list(display.sideBySideLogics().values()))

    def loadDemo(self) -> None:
        def onDone(demo: Any) -> None:
            self.selectScan(self._logic.loadDemo(demo)[0])
            self.run()

        self._running = None
        self._tasks.start(jobs.demo, on_done=onDone)

    def export(self, folder: Path, onDone: Callable[[None], None]) -> None:
        assert self.case
        order = self.case.exportOrder(folder)
        self._running = None
        self._tasks.start(jobs.export, self.case.scan.prepared, order, on_done=onDone)

    def forget(self) -> None:
        self.history.close()
        self.case, self.history, self._scan = None, SeedHistory(None), None

    def follow(self, *, mayChoose: bool) -> None:
        """Catch up with the scene. With `mayChoose`, take the scan in view unless the user has begun on another."""
        self._openCase()
        if mayChoose and not (self.case and (self.case.seedsNode or self.case.segment.node)):
            self._takeShownScan()
        if not self.case:
            return
        self._dropToolIfViewChanged()
        self.case.followScan()
        self._followSeeds(self.case)
        if self.isRunning and not sameInputs(self._running, self.case.inputs):
            self._tasks.abandon()
        # An installation or an export must finish first; its end brings us here again.
        isOccupied = self._tasks.busy and not self.isRunning
        if self._request(self.case) != self._seen and not self.history.isDragging and not isOccupied:
            self._seen = self._request(self.case)
            try:
                self._respond(self.case)
            except InputError as error:
                self._tasks.error = str(error)

    def run(self) -> None:
        """Compute the outline, after installing what that needs."""
        assert self.case
        self._running, self._seen = None, self._request(self.case)
        self._withPackages(jobs.REQUIRED_MODULES, self._start)

    def _respond(self, case: Case) -> None:
        self._tasks.error = ""
        if not self.count("tumor"):
            # Deleting the list itself is tidying up, not taking the seeds back.
            if case.seedsNode:
                case.clearOutline()
                if ofKind(self.history.current, [None]):
                    seed_list.readSeeds(case.seedsNode)
        elif case.outline is None and not self.isRunning:
            isComplete = not missing_requirements(jobs.REQUIRED_MODULES)
            if isComplete or not self._hasAskedToInstall:
                self._hasAskedToInstall |= not isComplete
                self.run()

    def _start(self) -> None:
        case = self.case
        if not case or not case.scanNode or not case.seedsNode:
            return
        seeds, prepared, method = seed_list.readSeeds(case.seedsNode), case.scan.prepared, case.method
        self._running = inputs = case.inputs

        def isStillWanted() -> bool:
            return self.case is case and bool(case.scanNode) and sameInputs(inputs, case.inputs)

        def onOutline(outline: Outline) -> None:
            if isStillWanted() and outline.grid.matches(case.scan.grid):
                case.storeOutline(outline, inputs)
                if display.currentLayout() == display.SIDE_BY_SIDE:
                    display.fillSideBySide(case.scanNode, case.mapNodes)

        def onFirstMask(mask: Any) -> None:
            if isStillWanted() and prepared is case.scan.prepared:
                self._tasks.start(jobs.outline, prepared, seeds, method, on_done=onOutline)
                case.showPreliminary(mask)

        if METHODS[method].weighted:
            self._tasks.start(jobs.first_mask, prepared, seeds, on_done=onFirstMask)
        else:
            self._tasks.start(jobs.outline, prepared, seeds, method, on_done=onOutline)

    def _request(self, case: Case) -> tuple[Any, ...]:
        return case.method, seed_list.snapshot(case.seedsNode)

    def _openCase(self) -> None:
        """The chosen scan's latest case, which may have come from the console."""
        scanNode = self._logic.settings().reference("Scan")
        cases = [case for case in Case.all() if scanNode and case.scanNode is scanNode]
        case = cases[-1] if cases else Case.start(scanNode) if scanNode else None
        if (case and case.node) is (self.case and self.case.node):
            return
        if self.isRunning:
            self._tasks.abandon()
        placing.stopPlacing(self.history.node)
        self.forget()
        self.case = case
        if case:
            self._seen = self._request(case)

    def _takeShownScan(self) -> None:
        shown = display.shownScan()
        isScan = shown and shown.GetClassName() == "vtkMRMLScalarVolumeNode" and not display.isMap(shown)
        if isScan and shown is not (self.case and self.case.scanNode):
            self.selectScan(shown)

    def _dropToolIfViewChanged(self) -> None:
        """Once the next patient has been loaded, a click must not add a seed to the one before."""
        isOutOfView = self.otherScanInView is not None
        if isOutOfView and not self._wasOutOfView:
            placing.stopPlacing(self.history.node)
        self._wasOutOfView = isOutOfView

    def _showScan(self) -> None:
        assert self.case
        views.show_scan(self.case.scanNode)
        if display.currentLayout() == display.SIDE_BY_SIDE:
            display.fillSideBySide(self.case.scanNode, self.case.mapNodes)

    def _followSeeds(self, case: Case) -> None:
        node = case.seedsNode
        # Once the scan has moved, earlier positions would lie in other anatomy.
        if node is not self.history.node or case.scan is not self._scan:
            self.history.close()
            self.history, self._scan = SeedHistory(node), case.scan
        if not node:
            return
        tool, before = self.tool, self.history.current
        if tool:
            seed_list.dropReplacedEnds(node)
        seed_list.colorSeeds(node)
        self.history.note()
        if tool in END_KINDS and set(ofKind(self.history.current, [tool])) - set(before):
            self._afterEndMark(node)

    def _afterEndMark(self, node: Node) -> None:
        """Go on to the other end, or else to the center slice with the tumor tool."""
        ends = {seed_kind(label): at for label, at in seed_list.worldPoints(node) if seed_kind(label) in END_KINDS}
        missing = [kind for kind in END_KINDS if kind not in ends]
        if not missing:
            views.jump_to(np.mean(list(ends.values()), axis=0))
        placing.startPlacing(node, missing[0] if missing else "tumor")
