import json
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from followup.builders import GRID, balls, some_events
from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.compartments import Compartment
from GBMCommonLib.imaging.measures import volume_ml
from GBMCommonLib.imaging.volume import Grid, Volume
from GBMLongitudinalLib.followup.agreement import dice_table
from GBMLongitudinalLib.followup.lesions import with_lesions_followed
from GBMLongitudinalLib.followup.maps import change_between, consensus, matrix_of, staple
from GBMLongitudinalLib.followup.measuring import (
    measure_outline,
    measure_visit,
    with_alignments,
    with_edited_rater,
)
from GBMLongitudinalLib.followup.outlines import RaterOutline
from GBMLongitudinalLib.followup.response import assess
from GBMLongitudinalLib.followup.storage import from_json, to_json
from GBMLongitudinalLib.followup.study import Patient, Study
from GBMLongitudinalLib.followup.timepoints import parse_timepoint

HERE, ELSEWHERE = (25, 30, 20), (62, 30, 20)


def make_patient(name, visits, events=()):
    return with_lesions_followed(Patient(name, tuple(visits), tuple(events)))


def outline(*specifications, grid=GRID):
    return RaterOutline.of(balls(*specifications, grid=grid))


def followed(*outlines):
    visits = (measure_visit(parse_timepoint(f"month-{3 * n}"), {"R": each}) for n, each in enumerate(outlines))
    return make_patient("P1", visits)


def diameters_mm(labels, compartments=tuple(Compartment)):
    lesion = measure_outline(RaterOutline.of(labels, compartments)).lesions[0]
    return lesion.longest_mm, lesion.perpendicular_mm


def test_compartments_are_summed_as_the_paper_defines_them():
    labels = np.zeros(GRID.shape, np.uint8)
    for value in Compartment:
        labels[value, :10, : 10 * value] = value
    measured = measure_outline(RaterOutline.of(Volume(labels, Grid.axial(GRID.shape, (2, 1, 0.5)))))
    assert (measured.cet_ml, measured.nce_t2_ml, measured.necrosis_ml, measured.cavity_ml) == (0.4, 0.5, 0.1, 0.5)


def test_what_a_rater_did_not_outline_is_missing_and_not_zero():
    measured = measure_outline(RaterOutline.of(balls((HERE, 8)), {Compartment.ENHANCING}))
    assert (measured.nce_t2_ml, measured.necrosis_ml) == (None, None)
    assert measure_outline(outline()).cet_ml == 0


@pytest.mark.parametrize("spacing_mm", [1, (3, 0.5, 1)])
@pytest.mark.parametrize("degrees", [0, 35])
def test_an_ellipsoid_has_its_own_axes_as_diameters_on_any_grid(spacing_mm, degrees):
    affine = np.eye(4)
    affine[:3, :3] = Rotation.from_euler("z", degrees, degrees=True).as_matrix()
    centered = Grid.axial((30, 56, 56), 1, (-27.7, -27.4, -15)).with_spacing(spacing_mm)
    labels = balls(((0, 0, 0), (20, 11, 12)), grid=Grid(centered.shape, affine @ centered.affine))
    (lesion,) = measure_outline(RaterOutline.of(labels)).lesions
    assert (lesion.longest_mm, lesion.perpendicular_mm) == pytest.approx((40, 22), abs=1)
    first, second = (np.subtract(*line) for line in (lesion.longest_lps_mm, lesion.perpendicular_lps_mm))
    assert first @ second == pytest.approx(0, abs=0.2)
    assert (np.linalg.norm(first), first[2]) == pytest.approx((lesion.longest_mm, 0), abs=0.06)


def test_diameters_cross_necrosis_but_not_a_cavity():
    assert diameters_mm(balls((HERE, 15), (HERE, 12, Compartment.NECROSIS))) == pytest.approx((30, 30), abs=1.1)
    rim = balls((HERE, 15), (HERE, 13, Compartment.CAVITY))
    rim.array[:9] = rim.array[32:] = 0
    assert diameters_mm(rim)[1] < 10


def test_a_hole_is_necrosis_only_for_a_rater_who_outlines_none():
    hollow = balls((HERE, 15), (HERE, 13, 0))
    assert diameters_mm(hollow, {Compartment.ENHANCING}) == pytest.approx((30, 30), abs=1.1)
    assert diameters_mm(hollow)[1] < 20


@pytest.mark.parametrize(
    ("radii_mm", "slice_mm", "expected"),
    [
        ((5.2, 5.2, 5.2), 1, (True, True)),
        ((9, 4.2, 9), 1, (False, False)),
        ((9, 9, 3), 1, (True, False)),
        ((9, 9, 0.6), 1, (False, False)),
        ((5.2, 5.2, 9), 4, (True, True)),
        ((5.2, 5.2, 12), 6.66, (False, False)),
    ],
)
def test_a_lesion_is_measurable_from_10_mm_or_twice_a_thick_slice(radii_mm, slice_mm, expected):
    measured = measure_outline(outline((HERE, radii_mm), grid=Grid.axial(GRID.shape, (slice_mm, 1, 1))))
    assert (measured.measurable, measured.measurable_3d) == expected


@settings(max_examples=8)
@given(st.permutations([0, 1, 2]), st.lists(st.sampled_from([1, -1]), min_size=3, max_size=3))
def test_the_stored_axis_order_changes_nothing(order, signs):
    labels = balls((HERE, (14, 9, 7)), ((33, 38, 20), 6), (ELSEWHERE, 5))
    affine = GRID.affine[:, [*order, 3]] * [*signs, 1]
    stored = labels.reoriented(Grid((1, 1, 1), affine))
    assert measure_outline(RaterOutline.of(stored)) == measure_outline(RaterOutline.of(labels))
    assert np.array_equal(RaterOutline.of(stored).labels.array, stored.array)


def test_raters_on_different_grids_are_compared_in_world_space():
    coarse = Grid.axial((16, 40, 40), (2, 1.5, 1.5), (3.2, 1.1, 4))
    outlines = {"A": outline((HERE, 12)), "B": outline((HERE, 12), grid=coarse), "C": outline((ELSEWHERE, 12))}
    overlaps = measure_visit(parse_timepoint("pre"), outlines).overlaps
    assert [each.dice for each in overlaps if each.compartment == "cet"] == [pytest.approx(0.95, abs=0.03), 0, 0]


@pytest.mark.parametrize(("voxels", "median", "left_out"), [(89, None, 1), (90, 1, 0)])
def test_dice_leaves_out_volumes_under_90_cubic_millimeters(voxels, median, left_out):
    labels = np.zeros(GRID.shape, np.uint8)
    labels.flat[:voxels] = Compartment.ENHANCING
    visit = measure_visit(parse_timepoint("post"), dict.fromkeys("AB", RaterOutline.of(Volume(labels, GRID))))
    cell = dice_table(Study((make_patient("P1", [visit]),)))["cet", "A", "B"]["post"]
    assert (cell.median, cell.left_out) == (median, left_out)


def test_a_lesion_keeps_its_identity_when_another_outgrows_it_or_it_vanishes_for_a_while():
    patient = followed(
        outline((HERE, 12), (ELSEWHERE, 6)), outline((ELSEWHERE, 9)), outline((HERE, 6), (ELSEWHERE, 12))
    )
    lesions = [visit.measurements["R"].lesions for visit in patient.visits]
    assert [[lesion.identity for lesion in each] for each in lesions] == [[1, 2], [2], [2, 1]]
    assert not any(lesion.new for each in lesions for lesion in each)


def test_a_new_lesion_blocks_a_response_and_is_progression_once_it_is_measurable():
    patient = followed(outline((HERE, 18)), outline((HERE, 10), (ELSEWHERE, 3)), outline((HERE, 8), (ELSEWHERE, 6)))
    assert [visit.measurements["R"].new_lesions for visit in patient.visits] == [None, 1, 0]
    assert [response.category for response in assess(patient)] == ["baseline", "SD", "PD"]


def test_a_target_that_shrinks_under_10_mm_stays_in_the_sum_of_products():
    later = followed(outline((HERE, 12), (ELSEWHERE, 6)), outline((HERE, 12), (ELSEWHERE, 4))).visits[1]
    lesions = later.measurements["R"].lesions
    assert later.measurements["R"].spd_mm2 == pytest.approx(lesions[0].product_mm2 + lesions[1].product_mm2)


def test_a_head_that_moved_has_no_new_lesion_whether_or_not_it_was_registered():
    before = outline((HERE, 8))
    after = outline(((55, 30, 20), 10), grid=Grid.axial(GRID.shape, 1, (30, 0, 0)))
    patient = followed(before, after)
    assert patient.visits[1].measurements["R"].new_lesions is None
    assert change_between(*patient.visits, "R", before, after) is None

    back = matrix_of(sitk.TranslationTransform(3, (-30, 0, 0)))
    aligned = with_alignments(patient, {"month-0": np.eye(4), "month-3": back})
    assert aligned.visits[1].measurements["R"].new_lesions == 0
    change = change_between(*aligned.visits, "R", before, after)
    assert (change.growth_ml, change.shrinkage_ml) == pytest.approx(
        (volume_ml(after.block) - volume_ml(before.block), 0)
    )


def test_staple_matches_simpleitk():
    masks = [balls(((25 + shift, 30, 20), radius)).array > 0 for shift, radius in ((0, 10), (2, 11), (-1, 9), (5, 12))]
    reference = sitk.STAPLEImageFilter()
    expected = sitk.GetArrayFromImage(
        reference.Execute([sitk.GetImageFromArray(mask.view(np.uint8)) for mask in masks])
    )
    probability = staple(masks)
    assert np.abs(probability - expected).max() < 1e-3


def test_the_consensus_passes_over_a_rater_who_is_far_off():
    good = outline((HERE, 10))
    agreed = consensus(
        {"A": good, "B": outline((HERE, 10.3)), "C": outline((HERE, 10), (ELSEWHERE, 12)), "D": outline()}
    )
    assert volume_ml(agreed.mask) == pytest.approx(volume_ml(good.block), rel=0.02)
    assert agreed.disputed_ml > 7
    assert not consensus({"A": outline(), "B": outline()}).mask.array.any()


def test_editing_one_outline_gives_what_measuring_afresh_does():
    first, second = parse_timepoint("pre"), parse_timepoint("month-3")
    kept = measure_visit(first, {"A": outline((HERE, 9)), "B": outline((HERE, 8))})
    original = {"A": outline((HERE, 6)), "B": outline((HERE, 7))}
    patient = make_patient("P1", [kept, measure_visit(second, original)])
    for edited in ({**original, "B": outline((HERE, 7), (ELSEWHERE, 7))}, {"A": original["A"]}):
        afresh = make_patient("P1", [kept, measure_visit(second, edited)])
        assert with_edited_rater(patient, second, "B", edited) == afresh


def test_a_patient_survives_json():
    visit = measure_visit(parse_timepoint("pre"), {"Zoë": outline((HERE, 6)), "B": outline((HERE, 5))}, ["A note."])
    patient = with_alignments(
        make_patient("患者", [visit], some_events([("post", "steroids", "4")])), {"pre": np.eye(4)}
    )
    assert from_json(to_json(patient)) == patient


def test_a_patient_stored_in_the_first_format_still_opens():
    patient = from_json(Path(__file__).with_name("patient-format-1.json").read_text(encoding="utf-8"))
    assert [visit.volume_ml("A", "cet") for visit in patient.visits] == [0.257, 0.123]
    assert [response.category for response in assess(patient) if response.rater == "A"] == ["NE", "baseline"]


@pytest.mark.parametrize(("text", "cause"), [(json.dumps({"format_version": 99}), "later"), ("{", "damaged")])
def test_stored_text_that_cannot_be_read_says_why(text, cause):
    with pytest.raises(InputError, match=cause):
        from_json(text)
