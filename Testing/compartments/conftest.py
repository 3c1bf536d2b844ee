import pytest

from GBMCommonLib.imaging.phantom import synthetic_head
from GBMCommonLib.imaging.sequences import SEQUENCES
from GBMCommonLib.training.cases import Case
from GBMLongitudinalLib.compartments.pipeline import segment_visit


@pytest.fixture(scope="session")
def a_case(real_data):
    return Case(real_data / "cases" / "BraTS2021_00003", "brats2021")


@pytest.fixture(scope="session")
def another_case(real_data):
    return Case(real_data / "cases" / "BraTS2021_00011", "brats2021")


@pytest.fixture(scope="session")
def its_scans(a_case):
    return {key: a_case.scan(key) for key in SEQUENCES}


@pytest.fixture(scope="session")
def its_labels(a_case, its_scans):
    return a_case.labels(its_scans["t1c"])


@pytest.fixture(scope="session")
def its_result(its_scans):
    return segment_visit(its_scans)


@pytest.fixture(scope="session")
def a_head_with_skull():
    return synthetic_head(sequences=("t1c", "flair"), spacing_mm=2.0)
