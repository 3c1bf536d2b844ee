import pytest

from GBMCommonLib.imaging.files import read_scan, read_volume
from GBMCommonLib.imaging.phantom import Tumor, synthetic_head
from GBMEnsembleLib.segmentation.seeds import Seeds, read_seeds


@pytest.fixture(scope="session")
def a_real_case(real_data):
    """A scan, its enhancing label and a reader's seeds."""
    folder = real_data / "cases" / "BraTS2021_00003"
    truth = read_volume(folder / "seg.nii.gz")
    seeds = read_seeds(real_data / "seeds" / f"{folder.name}.a.mrk.json")
    return read_scan(folder / "t1c.nii.gz"), truth.with_array(truth.array == 4), seeds


@pytest.fixture(scope="session")
def two_lesions():
    """A stripped synthetic scan, its enhancing label, and a tumor seed in each of its two lesions."""
    tumors = [Tumor((32, -30, 10), 12, 6, 5), Tumor((-30, 35, -10), 10, 10, 4)]
    scans, labels = synthetic_head(tumors, spacing_mm=1.5, skull=False)
    return scans["t1c"], labels.with_array(labels.array == 4), Seeds([(41, -30, 10), (-30, 35, -10)])
