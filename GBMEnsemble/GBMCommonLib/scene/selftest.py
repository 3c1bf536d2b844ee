"""What the modules' self-tests share."""

import time
from typing import Any

import slicer


def open_panel(module_name: str) -> Any:
    """The module's widget, entered as if the user had chosen it, even where Slicer has no main window."""
    if slicer.util.mainWindow():
        slicer.util.selectModule(module_name)
    panel = slicer.util.getModuleWidget(module_name)
    panel.enter()
    return panel


def wait_for_tasks(panel: Any, timeout_s: float = 600) -> None:
    """Run the event loop until the panel's background work is done and drawn."""
    deadline = time.monotonic() + timeout_s
    while True:
        slicer.app.processEvents()
        if panel.isSettled:
            return
        if time.monotonic() > deadline:
            raise TimeoutError(f"{panel.moduleName} was still busy after {timeout_s} s")
        time.sleep(0.005)
