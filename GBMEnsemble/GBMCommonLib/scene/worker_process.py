"""Slicer's end of the pipes to the worker."""

import contextlib
import pickle
import queue
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from GBMCommonLib.scene.processes import start_python
from GBMCommonLib.scene.worker import Kept, KeptAlready, send

_CLOSING_S = 0.01


class WorkerProcess:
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
        self._writer.join(_CLOSING_S)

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
