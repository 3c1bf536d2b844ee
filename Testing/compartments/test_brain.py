import numpy as np
import pytest

from compartments.changes import SAME_HEAD, moved, reordered, z_scored
from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.atlas import align_atlas, atlas_depth_mm, atlas_head
from GBMCommonLib.imaging.brain import extract_brain, is_stripped
from GBMCommonLib.imaging.files import read_scan, read_volume
from GBMCommonLib.imaging.measures import dice, volume_ml
from GBMCommonLib.imaging.phantom import Tumor, synthetic_head
from GBMCommonLib.imaging.volume import Grid, Volume


def test_a_stripped_scan_keeps_its_outline_even_when_z_scored(its_scans):
    t1c = its_scans["t1c"]
    assert dice(extract_brain(z_scored(t1c)).array, t1c.array != 0) > 0.999


@pytest.mark.parametrize("change", ["oblique", "0.5 mm in plane", "5 mm slices"])
def test_a_stripped_brain_does_not_grow_when_it_is_resampled(its_scans, change):
    t1c = its_scans["t1c"]
    copy = SAME_HEAD[change][1](t1c)
    original_ml, unblank_ml = (volume_ml(scan.with_array(scan.array != 0)) for scan in (t1c, copy))
    assert unblank_ml > 1.02 * original_ml
    assert volume_ml(extract_brain(copy)) == pytest.approx(original_ml, rel=0.01)


def test_a_head_or_a_slab_of_it_with_blanked_air_is_not_taken_for_a_brain():
    head = atlas_head()
    slab = head.cropped((slice(35, 55), *(slice(0, size) for size in head.grid.shape[1:])))
    padded = slab.uncropped(head.grid)
    assert [is_stripped(scan) for scan in (head, slab, padded)] == [False, False, False]


def test_a_tilted_head_gives_the_same_brain_in_any_axis_order_and_units():
    head = moved(atlas_head(), (15, 5, -10), (40, -30, 80))
    mask = extract_brain(head)
    assert mask.grid.matches(head.grid)
    assert dice(mask.array, atlas_depth_mm().array > 0) > 0.94
    again = extract_brain(reordered(head.with_array(head.array * 900 - 200)))
    assert dice(again.reoriented(head.grid).array, mask.array) > 0.999


@pytest.mark.parametrize("rim_mm", [3, 25])
def test_a_tumor_at_the_surface_stays_inside_the_mask(rim_mm):
    scans, labels = synthetic_head([Tumor((50, -10, 15), 25, rim_mm)], spacing_mm=2.0)
    assert extract_brain(scans["t1c"]).array[labels.array != 0].mean() > 0.97


@pytest.mark.parametrize("spacing_mm", [1.0, 3.0])
def test_a_scan_of_no_head_is_refused_by_name(spacing_mm):
    noise = Volume(np.random.default_rng(0).random((60, 70, 60), np.float32), Grid.axial((60, 70, 60), spacing_mm))
    with pytest.raises(InputError, match=r"knee\.nii failed (brain extraction|atlas alignment)"):
        extract_brain(noise, name="knee.nii")


def test_the_atlas_finds_a_turned_brain():
    depth = atlas_depth_mm()
    brain = moved(depth.with_array(depth.array > 0), (-18, 4, 9), (20, 10, -30))
    points = depth.grid.to_world(np.argwhere(brain.array)[::500])
    found = points @ (matrix := align_atlas(brain))[:3, :3].T + matrix[:3, 3]
    assert np.abs(found - brain.grid.to_world(np.argwhere(brain.array)[::500])).max() < 2


def test_the_mask_of_a_clinical_scan_matches_the_supplied_one(full_data):
    folder = full_data / "raw" / "TCGA-FG-6692"
    mask = extract_brain(read_scan(folder / "t1c.nii.gz"))
    assert dice(mask.array, read_volume(folder / "brainmask_t1c.nii.gz").array) >= 0.93
