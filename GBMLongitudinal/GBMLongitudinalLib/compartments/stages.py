"""Announcing and timing the stages of the work."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from GBMCommonLib.progress import Progress, silent


class Stages:
    """`seconds` holds the time of each finished stage, in order."""

    def __init__(self, progress: Progress = silent) -> None:
        self._progress = progress
        self.seconds: dict[str, float] = {}

    @contextmanager
    def __call__(self, title: str, fraction_done: float) -> Iterator[None]:
        self._progress(fraction_done, title)
        start = time.perf_counter()
        yield
        self.seconds[title] = time.perf_counter() - start
