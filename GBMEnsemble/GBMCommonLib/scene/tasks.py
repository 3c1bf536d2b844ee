"""Long work in the background, with progress and Cancel.

The work runs in a second process. A thread would not do: scipy's graph searches and the loading of libraries and
models hold the GIL, which would freeze the window, and a crash would take the user's scene with it.
"""

import logging
import time
from collections.abc import Callable
from typing import Any

import qt
from slicer.i18n import tr as _

from GBMCommonLib.errors import InputError
from GBMCommonLib.scene.steps import Steps
from GBMCommonLib.scene.worker_process import WorkerProcess

_POLL_S = 0.01
_TURN_S = 0.03


class Tasks:
    """Runs one task at a time; a new one replaces the one in progress. All callbacks run on the main thread.

    `on_change` is called when `busy`, `fraction`, `step` or `error` may have changed.
    """

    def __init__(self, on_change: Callable[[], None]) -> None:
        self.fraction, self.step, self.error = 0.0, "", ""
        self._on_change, self._number = on_change, 0
        self._on_done: Callable[[Any], None] | None = None
        self._steps: Steps | None = None
        self._process: WorkerProcess | None = None
        self._timer = qt.QTimer()
        self._timer.setInterval(round(1000 * _POLL_S))
        self._timer.connect("timeout()", self._poll)

    @property
    def busy(self) -> bool:
        return self._on_done is not None or self._steps is not None

    def start(self, function: Callable[..., Any], *arguments: Any, on_done: Callable[[Any], None]) -> None:
        """Call `function(*arguments, progress=...)` in the worker, then `on_done(result)` here.

        The function's module must import neither `slicer` nor `qt`, and paths must be absolute.
        """
        self._request(function, arguments)
        self.fraction, self.step, self.error, self._on_done = 0.0, _("Starting"), "", on_done
        self._timer.start()
        self._on_change()

    def spread(self, title: str, steps: Steps) -> None:
        """From an `on_done`, go on with the task on the main thread, a few steps in each turn of the event loop."""
        self.step, self._steps = title, steps

    def prepare(self, function: Callable[..., Any], *arguments: Any) -> None:
        """Let an idle worker do something that the next task will need. Nothing is shown, and failures are ignored."""
        if not self.busy:
            self._request(function, arguments)
            self._timer.start()

    def abandon(self) -> None:
        """Forget the task in progress, which stops at its next step, but keep the worker and what it has cached."""
        if self.busy:
            self._request(None, ())
            self._on_done = None
            self._on_change()

    def cancel(self) -> None:
        """Stop the task in progress at once."""
        if self.busy:
            self.close()
            self._on_change()

    def close(self) -> None:
        """End the worker. The next task starts another."""
        self._timer.stop()
        self._drop_steps()
        if self._process:
            self._process.close()
        self._process = self._on_done = None

    def _request(self, function: Callable[..., Any] | None, arguments: tuple[Any, ...]) -> None:
        self._drop_steps()
        if self._process is None or self._process.has_ended:
            self.close()
            self._process = WorkerProcess()
        self._number += 1
        self._process.request(self._number, function, arguments)

    def _poll(self) -> None:
        if self._steps:
            self._take_steps(self._steps)
            return
        assert self._process
        # Slicer's idle loop keeps the GIL, so the threads at the pipes run only while we wait here.
        replies = self._process.replies(_POLL_S)
        if not self.busy and (self._process.has_sent_all or self._process.has_ended):
            self._timer.stop()
        for number, kind, value in replies:
            if self._on_done and (number == self._number or kind == "ended"):
                self._handle(kind, value)
                self._on_change()

    def _take_steps(self, steps: Steps) -> None:
        deadline = time.monotonic() + _TURN_S
        try:
            for _step in steps:
                if time.monotonic() > deadline:
                    return
        except Exception as error:
            self.error = explain(error)
        self._steps = None
        self._on_change()

    def _drop_steps(self) -> None:
        steps, self._steps = self._steps, None
        if steps:
            steps.close()

    def _handle(self, kind: str, value: Any) -> None:
        if kind == "progress":
            self.fraction, self.step = value
            return
        on_done, self._on_done = self._on_done, None
        assert on_done
        if kind == "done":
            try:
                on_done(value)
            except Exception as error:
                self.error = explain(error)
        elif kind == "ended":
            logging.warning("GBMVolumetry's worker ended. Its last output:\n%s", value)
            self.close()
            self.error = _("The computation stopped, perhaps for lack of memory; close other programs and try again.")
        else:
            self.error = explain(value if kind == "refused" else RuntimeError(value))


def explain(error: Exception) -> str:
    """One sentence for the user. The details of a fault of ours go to Slicer's error log."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError):
        message = _("Cannot use {path} ({reason}); check the path and the disk.")
        return message.format(path=error.filename or _("a file"), reason=error.strerror or error)
    if isinstance(error, MemoryError):
        return _("There is not enough memory; close other programs or crop the scan, and try again.")
    logging.error("GBMVolumetry failed", exc_info=error)
    return _("GBMVolumetry failed unexpectedly; please report the details in View > Error Log.")
