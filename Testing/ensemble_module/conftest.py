from host.fixtures import desktop, pytest_runtest_call

# isort: split
import pytest

from ensemble_module.reader import SECOND_TUMOR, TUMOR, Reader
from GBMCommonLib.imaging.phantom import synthetic_head
from GBMCommonLib.imaging.volume import bounding_box
from GBMCommonLib.scene.volumes import add_volume_node

__all__ = ["desktop", "pytest_runtest_call"]


@pytest.fixture(scope="session")
def a_scan():
    """A small brain with two tumors."""
    scan = synthetic_head([TUMOR, SECOND_TUMOR], spacing_mm=(2, 1.5, 1.5), skull=False)[0]["t1c"]
    return scan.cropped(bounding_box(scan.array, 2))


@pytest.fixture
def a_scan_node(desktop, a_scan):
    return add_volume_node(a_scan, "scan")


@pytest.fixture
def reader(desktop):
    """A user in front of the panel."""
    return Reader(desktop)


@pytest.fixture
def reader_with_scan(reader, a_scan_node):
    reader.choose(reader.panel.scan.selector, a_scan_node)
    return reader


@pytest.fixture
def reader_with_outline(reader_with_scan):
    """After one click with the fastest good method."""
    reader_with_scan.choose(reader_with_scan.panel.options.method.box, "Seeded network")
    reader_with_scan.seed("tumor", reader_with_scan.RIM)
    reader_with_scan.wait()
    return reader_with_scan
