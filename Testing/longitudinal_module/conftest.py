from host.fixtures import desktop, pytest_runtest_call

# isort: split
import pytest

from GBMLongitudinalLib.followup.loading import Settings
from GBMLongitudinalLib.module import opening
from GBMLongitudinalLib.module.logic import GBMLongitudinalLogic
from longitudinal_module.clinician import Clinician, write_patient

__all__ = ["desktop", "pytest_runtest_call"]


@pytest.fixture(scope="session")
def a_folder(tmp_path_factory):
    """Three visits with a T1c, each lying differently in the scanner, and two raters' plain label files."""
    return write_patient(tmp_path_factory.mktemp("scans") / "Pätient 1", with_scans=True)


@pytest.fixture(scope="session")
def a_folder_of_labels(tmp_path_factory):
    """The same labels in one space, without scans."""
    return write_patient(tmp_path_factory.mktemp("labels") / "P2", with_scans=False)


@pytest.fixture(scope="session")
def its_contents(a_folder):
    return opening.read_folder(a_folder, Settings("native", method=None))


@pytest.fixture
def logic(desktop):
    return GBMLongitudinalLogic()


@pytest.fixture
def a_patient(logic, its_contents):
    """`a_folder` in the scene."""
    return logic.openContents(its_contents)


@pytest.fixture
def clinician(desktop):
    """A user in front of the panel."""
    return Clinician(desktop)
