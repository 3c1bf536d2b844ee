"""Import `desktop` and `pytest_runtest_call` first in a folder's conftest.py; doing so starts the host."""

from pathlib import Path

import pytest

import host
from host import failures

CHECKOUT = Path(__file__).parents[2]
host.start()


@pytest.fixture
def desktop():
    """Slicer with our modules registered and an empty scene."""
    running = host.start()
    with failures.forbidden():
        running.register(*sorted(CHECKOUT.glob("GBM*/GBM*.py")))
    yield running
    with failures.forbidden():
        running.reset()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    with failures.forbidden():
        return (yield)
