import numpy as np
import pytest

from compartments.changes import SAME_HEAD, moved
from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.registration import LEAST_AGREEMENT, Reference
from GBMCommonLib.training.cases import Case


@pytest.fixture(scope="module")
def a_reference(its_scans):
    return Reference(its_scans["t1c"])


def worst_error_mm(alignment, fixed, moving):
    voxels = np.argwhere(fixed.array[::20, ::20, ::20] > 100) * 20
    found = [alignment.transform.TransformPoint(point) for point in fixed.grid.to_world(voxels)]
    return np.linalg.norm(found - moving.grid.to_world(voxels), axis=1).max()


@pytest.mark.parametrize(("degrees", "shift_mm"), [((6, -4, 8), (5, -9, 7)), ((-20, 0, 5), (150, -200, 90))])
def test_a_moved_sequence_is_brought_back(a_reference, its_scans, degrees, shift_mm):
    flair = moved(its_scans["flair"], degrees, shift_mm)
    assert worst_error_mm(a_reference.register(flair), its_scans["t1c"], flair) < 1.5


def test_aligned_sequences_are_left_alone(a_reference, its_scans):
    assert a_reference.register(its_scans["t2"]).already_aligned


def test_a_sequence_that_was_resampled_and_stripped_but_never_registered_is_registered(a_reference, its_scans):
    t2 = its_scans["t2"]
    slipped = t2.with_array((np.roll(t2.array, 5, axis=1) + 1) * (t2.array != 0))
    assert a_reference.register(slipped).shift_mm == pytest.approx(5, abs=1)


@pytest.mark.parametrize("change", ["z-scored", "oblique", "5 mm slices"])
def test_a_t2_that_was_stripped_out_of_place_is_registered_however_it_is_stored(full_data, change):
    case, changed = Case(full_data / "cases" / "BraTS-SSA-00051-000", None), SAME_HEAD[change][1]
    alignment = Reference(changed(case.scan("t1c"))).register(changed(case.scan("t2")))
    assert alignment.agreement > LEAST_AGREEMENT
    assert alignment.shift_mm == pytest.approx(4.5, abs=1)


def test_another_head_is_refused_by_name(a_reference, another_case):
    with pytest.raises(InputError, match=r"The FLAIR could not be registered.*same patient"):
        a_reference.register(another_case.scan("flair"), "The FLAIR")


def test_scans_with_skull_register_the_same_way_every_time(a_head_with_skull):
    scans, _ = a_head_with_skull
    flair = moved(scans["flair"], (5, 3, -6), (4, 6, -3))
    first, second = (Reference(scans["t1c"]).register(flair) for _ in range(2))
    assert first.transform.GetParameters() == second.transform.GetParameters()
    assert worst_error_mm(first, scans["t1c"], flair) < 1.5
