"""How long work reports where it is."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Takes the fraction done and the name of the step that begins. It may raise `Cancelled`."""


def silent(_fraction: float, _step: str) -> None:
    """The progress callback of a caller who does not watch."""


def portion(progress: Progress, start: float, end: float) -> Progress:
    """A callback for one part of the work, whose 0 to 1 becomes `start` to `end` of the whole."""
    return lambda fraction, step: progress(start + fraction * (end - start), step)
