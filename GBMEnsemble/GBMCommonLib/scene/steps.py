"""Work on the scene, which only the main thread may do, cut into steps between which the window can respond."""

from collections.abc import Generator, Iterable

Steps = Generator[None, None, None]
"""It yields after each step. Closing it cancels the work, and it must then leave the scene in order."""


def finish(steps: Iterable[None]) -> None:
    """Take all remaining steps now."""
    for _step in steps:
        pass


def inevitably(steps: Steps) -> Steps:
    """Steps that must not be left half done: canceling takes the rest of them at once."""
    try:
        # `yield from` would pass the cancellation on.
        for _step in steps:
            yield
    finally:
        finish(steps)
