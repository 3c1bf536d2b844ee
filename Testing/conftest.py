import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    """The folder with cases/, seeds/ and lumiere/."""
    folder = os.environ.get("GBM_TEST_DATA")
    if not folder:
        pytest.skip("set GBM_TEST_DATA to the folder of real scans to run this test")
    return Path(folder)


@pytest.fixture(scope="session")
def full_data():
    """The larger set, with raw/, longitudinal/, multirater/ and dicom/."""
    folder = os.environ.get("GBM_FULL_DATA")
    if not folder:
        pytest.skip("set GBM_FULL_DATA to the full set of real scans to run this test")
    return Path(folder)
