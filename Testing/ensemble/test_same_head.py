"""However a head is stored or scanned, its tumor has the same volume."""

import numpy as np
import pytest

from compartments.changes import SAME_HEAD, slab
from GBMCommonLib.imaging.files import read_scan
from GBMEnsembleLib.segmentation.pipeline import segment
from GBMEnsembleLib.segmentation.prepared import PreparedScan
from GBMEnsembleLib.segmentation.seeds import read_seeds

CHANGES = {
    **SAME_HEAD,
    "tiny values": (0.001, lambda scan: scan.with_array(scan.array * 1e-7)),
    "huge values": (0.001, lambda scan: scan.with_array(scan.array * 1e6)),
    "z-scored with its background": (0.01, lambda s: s.with_array((s.array - s.array.mean()) / s.array.std())),
}


@pytest.fixture(scope="module")
def original_ml(a_real_case):
    return segment(PreparedScan(a_real_case[0]), a_real_case[2]).volume_ml


@pytest.mark.parametrize("change", CHANGES)
def test_the_volume_is_the_same_and_lies_on_the_inputs_grid(a_real_case, original_ml, change):
    tolerance, changed = CHANGES[change]
    scan = changed(a_real_case[0])
    outline = segment(PreparedScan(scan), a_real_case[2])
    assert outline.volume_ml == pytest.approx(original_ml, rel=tolerance)
    assert outline.labels.grid.matches(scan.grid)
    assert np.median(scan.array[outline.labels.array != 0]) > np.percentile(scan.array, 97)


@pytest.mark.parametrize("name", ["BraTS2021_00011", "BraTS2021_00014", "BraTS2021_00495"])
def test_tumors_down_to_two_milliliters_keep_their_volume_in_thick_slices(real_data, name):
    scan, seeds = (
        read_scan(real_data / "cases" / name / "t1c.nii.gz"),
        read_seeds(real_data / "seeds" / f"{name}.a.mrk.json"),
    )
    tolerance, sliced = SAME_HEAD["5 mm slices"]
    thin_ml, thick_ml = (segment(PreparedScan(each), seeds).volume_ml for each in (scan, sliced(scan)))
    assert thick_ml == pytest.approx(thin_ml, rel=tolerance)


FAINT = pytest.param("BraTS2021_00014", marks=pytest.mark.xfail(strict=True, reason="It grows by a sixth on a slab."))


@pytest.mark.parametrize("name", ["BraTS2021_00003", "BraTS2021_00011", "BraTS2021_00495", FAINT])
def test_a_slab_that_holds_the_tumor_gives_the_whole_brains_volume(real_data, name):
    scan = read_scan(real_data / "cases" / name / "t1c.nii.gz")
    seeds = read_seeds(real_data / "seeds" / f"{name}.a.mrk.json")
    whole_ml, slab_ml = (segment(PreparedScan(each), seeds).volume_ml for each in (scan, slab(scan, seeds.ends_lps_mm)))
    assert slab_ml == pytest.approx(whole_ml, rel=0.05)
