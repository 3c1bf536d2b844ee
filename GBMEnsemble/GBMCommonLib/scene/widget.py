"""What the panels of both modules have in common."""

import importlib
from collections.abc import Callable, Iterable
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleWidget

from GBMCommonLib.scene import packages
from GBMCommonLib.scene.controls import StatusArea
from GBMCommonLib.scene.startup import register_terminology
from GBMCommonLib.scene.tasks import Tasks, explain


class PanelWidget(ScriptedLoadableModuleWidget):
    """A panel that is drawn from the scene, with a status line, background tasks and first-use installation.

    A subclass adds its controls in `setup`, connects them through `action`, names the nodes that it depends on with
    `watch`, and implements `refresh`. Refreshing waits for the next turn of the event loop, so it never runs inside
    an observer, and any number of events cost one refresh.
    """

    def __init__(self, parent: Any = None) -> None:
        # Without a parent, the base class calls `setup` at once.
        self.isEntered, self._message = False, ""
        self._observations: dict[tuple[Any, int], int] = {}
        self._sceneObservations: list[int] = []
        self._shortcuts: list[Any] = []
        super().__init__(parent)

    def setup(self) -> None:
        super().setup()
        # A module that is dragged onto Slicer misses the signal that start-up is complete.
        register_terminology()
        self._refreshTimer = qt.QTimer()
        self._refreshTimer.setSingleShot(True)
        self._refreshTimer.connect("timeout()", self._refresh)
        self.tasks = Tasks(self.requestRefresh)
        self.status = StatusArea(self.layout, self.action(self.cancel))
        scene = slicer.mrmlScene
        changes = (scene.NodeAddedEvent, scene.NodeRemovedEvent, scene.EndBatchProcessEvent)
        self._sceneObservations = [scene.AddObserver(event, self.requestRefresh) for event in changes]
        self._sceneObservations.append(scene.AddObserver(scene.StartCloseEvent, self._onSceneClose))
        # After Reload, Slicer does not enter the module again.
        self.isEntered = bool(getattr(self.parent, "isEntered", False))
        self.requestRefresh()

    def enter(self) -> None:
        self.isEntered = True
        self._refresh()

    def exit(self) -> None:
        self.isEntered = False
        self._enableShortcuts()

    def cleanup(self) -> None:
        self.exit()
        self.tasks.close()
        self._refreshTimer.stop()
        self.watch([])
        while self._sceneObservations:
            slicer.mrmlScene.RemoveObserver(self._sceneObservations.pop())

    def refresh(self) -> str:
        """Bring the controls up to date with the scene, and return the line that says what to do next."""
        raise NotImplementedError

    def forgetScene(self) -> None:
        """Drop whatever was cached from a scene that is closing."""

    @property
    def isSettled(self) -> bool:
        """Whether no work and no refresh is outstanding."""
        return not self.tasks.busy and not self._refreshTimer.isActive()

    def announce(self, message: str) -> None:
        """Show a message in place of the hint, until the next action or the next task."""
        self._message = message
        self.requestRefresh()

    def cancel(self) -> None:
        self.tasks.cancel()

    def requestRefresh(self, *_event: Any) -> None:
        if not self._refreshTimer.isActive():
            self._refreshTimer.start(0)

    def watch(self, events: Iterable[tuple[Any, int]]) -> None:
        """Refresh on these (VTK object, event) pairs from now on, instead of the earlier ones."""
        wanted = {(source, event) for source, event in events if source is not None}
        for source, event in self._observations.keys() - wanted:
            source.RemoveObserver(self._observations.pop((source, event)))
        for source, event in wanted - self._observations.keys():
            self._observations[source, event] = source.AddObserver(event, self.requestRefresh)

    def action(self, function: Callable[..., Any]) -> Callable[..., None]:
        """A slot that passes on all of its signal's arguments, reports a failure in the status line, and refreshes."""

        def slot(*arguments: Any) -> None:
            self.tasks.error = self._message = ""
            try:
                function(*arguments)
            except Exception as error:
                self.tasks.error = explain(error)
            self.requestRefresh()

        return slot

    def addShortcut(self, keys: str, function: Callable[[], Any]) -> None:
        """A key that works while the module is open."""
        # A shortcut of the panel itself would be dead while the panel is undocked or hidden.
        shortcut = qt.QShortcut(slicer.util.mainWindow() or self.parent)
        shortcut.enabled = self.isEntered
        shortcut.setKey(qt.QKeySequence(keys))
        shortcut.connect("activated()", self.action(function))
        self._shortcuts.append(shortcut)

    def withPackages(self, modules: Iterable[str], then: Callable[[], None]) -> None:
        """Call `then` once the packages are there. If any is missing, one question installs all of ours."""
        if not packages.missing_requirements(modules):
            then()
            return
        missing = packages.missing_requirements()
        names = ", ".join(requirement.partition(">")[0] for requirement in missing)
        source = _("They are bundled with it.") if packages.BUNDLED_WHEELS.is_dir() else _("They will be downloaded.")
        question = _("GBMVolumetry needs these Python packages: {names}. {source} Install them now?")
        if not slicer.util.confirmOkCancelDisplay(question.format(names=names, source=source)):
            message = _("Nothing can be computed without {names}; try again and allow the installation.")
            self.tasks.error = message.format(names=names)
            return

        def onInstalled(_result: None) -> None:
            importlib.invalidate_caches()
            then()

        self.tasks.start(packages.install, missing, packages.BUNDLED_WHEELS, on_done=onInstalled)

    def _onSceneClose(self, *_event: Any) -> None:
        self.tasks.cancel()
        self.tasks.error = self._message = ""
        self.watch([])
        self.forgetScene()

    def _enableShortcuts(self) -> None:
        for shortcut in self._shortcuts:
            shortcut.enabled = self.isEntered

    def _refresh(self) -> None:
        if slicer.mrmlScene.IsBatchProcessing():
            return
        self._enableShortcuts()
        try:
            hint = self.refresh()
            error = self.tasks.error
        except Exception as failure:
            hint, error = "", explain(failure)
        if self.tasks.busy:
            self._message = ""
        self.status.show(error or self._message or hint, isError=bool(error))
        self.status.showProgress(self.tasks)
