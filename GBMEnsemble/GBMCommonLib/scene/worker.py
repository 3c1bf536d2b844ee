"""The process in which `Tasks` runs long work. It never imports Slicer.

Both pipes carry pickles. In: (number, sys.path), then (function, arguments), where a function of None only cancels.
Out: (number, kind, value), where the kind is "progress", "done", "refused" or "failed".
"""

import _thread
import importlib
import os
import pickle
import queue
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from functools import cached_property
from typing import Any, BinaryIO

from GBMCommonLib.errors import Cancelled, InputError

_NEXT_STEP_S = 0.3
_GRACE_S = 3.0


class Kept:
    """A task's argument that is sent once and built in the worker, such as a prepared scan. The last one is kept."""

    def __init__(self, build: Callable[..., Any], *arguments: Any) -> None:
        self._build, self._arguments = build, arguments

    @cached_property
    def value(self) -> Any:
        return self._build(*self._arguments)


class KeptAlready:
    """Stands for the `Kept` that was sent last."""


def send(pipe: BinaryIO, message: Any) -> None:
    pickle.dump(message, pipe, protocol=5)
    pipe.flush()


class _Worker:
    def __init__(self, requests: BinaryIO, replies: BinaryIO) -> None:
        self._requests, self._replies = requests, replies
        self._tasks: queue.SimpleQueue[tuple[int, Callable[..., Any], list[Any]] | None] = queue.SimpleQueue()
        self._kept: Kept | None = None
        self._latest, self._reply_lock = 0, threading.Lock()

    def serve(self) -> None:
        threading.Thread(target=self._listen, daemon=True).start()
        try:
            while task := self._tasks.get():
                self._run(*task)
        finally:
            os._exit(0)

    def _listen(self) -> None:
        """Queue each request. When Slicer closes the pipe, or is gone, the process ends whatever it is doing."""
        try:
            while True:
                self._latest, sys.path[:] = pickle.load(self._requests)
                importlib.invalidate_caches()
                function, arguments = pickle.load(self._requests)
                if function:
                    self._tasks.put((self._latest, function, [self._keep(argument) for argument in arguments]))
        except EOFError:
            pass
        except Exception:
            self._reply(self._latest, "failed", traceback.format_exc())
        # The task stops at its next step, or else by an interrupt, so that it can remove its scratch files. One that is
        # deep in a library gets no longer than this.
        self._latest = -1
        self._tasks.put(None)
        time.sleep(_NEXT_STEP_S)
        _thread.interrupt_main()
        time.sleep(_GRACE_S)
        os._exit(0)

    def _keep(self, argument: Any) -> Any:
        if isinstance(argument, Kept):
            self._kept = argument
        return self._kept if argument is KeptAlready else argument

    def _run(self, number: int, function: Callable[..., Any], arguments: list[Any]) -> None:
        def progress(fraction: float, step: str) -> None:
            if number != self._latest:
                raise Cancelled
            self._reply(number, "progress", (fraction, step))

        if number != self._latest:
            return
        try:
            values = [argument.value if isinstance(argument, Kept) else argument for argument in arguments]
            self._reply(number, "done", function(*values, progress=progress))
        except Cancelled:
            pass
        except (InputError, OSError, MemoryError) as error:
            self._reply(number, "refused", error)
        except Exception:
            self._reply(number, "failed", traceback.format_exc())

    def _reply(self, *message: Any) -> None:
        with self._reply_lock:
            send(self._replies, message)


def main() -> None:
    # The pipes move off the standard streams: libraries print to one, and on Windows importing a library hangs while
    # a thread reads the other.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    # Slicer's launcher sets this, and it would make SimpleITK load a plugin that was built for another ITK.
    os.environ.pop("ITK_AUTOLOAD_PATH", None)
    # A parent that ignores interrupts would pass that on.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    _Worker(requests, replies).serve()
