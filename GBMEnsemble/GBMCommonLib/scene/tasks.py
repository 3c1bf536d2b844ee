"""Long work in the background, with progress and Cancel.

The work runs in a second process. A thread would not do: scipy's graph searches and the loading of libraries and
models hold the GIL, which would freeze the window, and a crash would take the user's scene with it.
"""

import contextlib
import logging
import pickle
import queue
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import qt
from slicer.i18n import tr as _

from GBMCommonLib.errors import InputError
from GBMCommonLib.scene.processes import start_python
from GBMCommonLib.scene.worker import Kept, KeptAlready, send

_POLL_S = 0.01


class Tasks:
    """Runs one task at a time; a new one replaces the one in progress. All callbacks run on the main thread.

    `on_change` is called when `busy`, `fraction`, `step` or `error` may have changed.
    """

    def __init__(self, on_change: Callable[[], None]) -> None:
        self.fraction, self.step, self.error = 0.0, "", ""
        self._on_change, self._number = on_change, 0
        self._on_done: Callable[[Any], None] | None = None
        self._process: _Process | None = None
        self._timer = qt.QTimer()
        self._timer.setInterval(round(1000 * _POLL_S))
        self._timer.connect("timeout()", self._poll)

    @property
    def busy(self) -> bool:
        return self._on_done is not None

    def start(self, function: Callable[..., Any], *arguments: Any, on_done: Callable[[Any], None]) -> None:
        """Call `function(*arguments, progress=...)` in the worker, then `on_done(result)` here.

        The function's module must import neither `slicer` nor `qt`, and paths must be absolute.
        """
        self._request(function, arguments)
        self.fraction, self.step, self.error, self._on_done = 0.0, _("Starting"), "", on_done
        self._timer.start()
        self._on_change()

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
        if self._process:
            self._process.close()
        self._process = self._on_done = None

    def _request(self, function: Callable[..., Any] | None, arguments: tuple[Any, ...]) -> None:
        if self._process is None or self._process.has_ended:
            self.close()
            self._process = _Process()
        self._number += 1
        self._process.request(self._number, function, arguments)

    def _poll(self) -> None:
        assert self._process
        # Slicer's idle loop keeps the GIL, so the threads at the pipes run only while we wait here.
        replies = self._process.replies(_POLL_S)
        if not self.busy and (self._process.has_sent_all or self._process.has_ended):
            self._timer.stop()
        for number, kind, value in replies:
            if self.busy and (number == self._number or kind == "ended"):
                self._handle(kind, value)
                self._on_change()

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


class _Process:
    """The worker, with a thread at each pipe so that neither can block the window."""

    def __init__(self) -> None:
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115 (`_read` closes it.)
        self._popen = start_python(
            ["-m", "GBMCommonLib.scene.worker_main"],
            cwd=Path(__file__).parents[2],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._stderr,
        )
        self._outbox: queue.Queue[tuple[Any, Any] | None] = queue.Queue()
        self._inbox: queue.SimpleQueue[tuple[int, str, Any]] = queue.SimpleQueue()
        self._kept: Kept | None = None
        self._writer, self._reader = (threading.Thread(target=work, daemon=True) for work in (self._write, self._read))
        self._writer.start()
        self._reader.start()

    @property
    def has_ended(self) -> bool:
        return not self._reader.is_alive()

    @property
    def has_sent_all(self) -> bool:
        return not self._outbox.unfinished_tasks

    def request(self, number: int, function: Callable[..., Any] | None, arguments: tuple[Any, ...]) -> None:
        sent = [KeptAlready if isinstance(value, Kept) and value is self._kept else value for value in arguments]
        self._kept = next((value for value in arguments if isinstance(value, Kept)), self._kept)
        self._outbox.put(((number, list(sys.path)), (function, sent)))

    def replies(self, wait_s: float) -> list[tuple[int, str, Any]]:
        try:
            first = self._inbox.get(timeout=wait_s)
        except queue.Empty:
            return []
        return [first, *(self._inbox.get() for _reply in range(self._inbox.qsize()))]

    def close(self) -> None:
        # Killing PythonSlicer would end only the launcher. The worker ends itself when its pipe closes.
        self._outbox.put(None)
        self._writer.join(_POLL_S)

    def _write(self) -> None:
        pipe: Any = self._popen.stdin
        with contextlib.suppress(OSError), pipe:
            while request := self._outbox.get():
                for message in request:
                    send(pipe, message)
                self._outbox.task_done()
        self._popen.wait()

    def _read(self) -> None:
        pipe: Any = self._popen.stdout
        try:
            with pipe, contextlib.suppress(EOFError, OSError, pickle.UnpicklingError):
                while True:
                    self._inbox.put(pickle.load(pipe))
        finally:
            with self._stderr as output:
                output.seek(0)
                self._inbox.put((0, "ended", output.read()[-4000:].decode("utf-8", "replace")))
