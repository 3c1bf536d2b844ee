import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from GBMCommonLib.imaging.standardization import find_landmarks, learn_standard, standardize
from GBMCommonLib.imaging.volume import Grid
from GBMLongitudinalLib.compartments.blood import blood
from GBMLongitudinalLib.compartments.crf import Tissue, regularize
from GBMLongitudinalLib.compartments.forest import _islands
from GBMLongitudinalLib.compartments.lesions import lesion_ceiling
from GBMLongitudinalLib.compartments.necrosis import necrotic_chance
from GBMLongitudinalLib.compartments.ranges import COVERAGE, calibrated_factor
from GBMLongitudinalLib.compartments.rays import edge_distances, ray_peaks

RADIUS = np.linalg.norm(np.indices((41, 41, 41)) - 20, axis=0)


@given(st.integers(0, 99), st.floats(1e-3, 1e3), st.floats(-100, 100))
def test_standardization_undoes_any_gain_and_offset_and_keeps_the_order(seed, gain, offset):
    values = np.sort(np.random.default_rng(seed).gamma(3, size=2000))
    standard = learn_standard([find_landmarks(values**0.5)])
    plain, changed = (standardize(each, find_landmarks(each), standard) for each in (values, gain * values + offset))
    assert changed == pytest.approx(plain, abs=1e-2)
    assert (np.diff(plain) >= 0).all()
    assert plain[-1] > 100


def test_equal_landmarks_still_give_finite_values():
    values = np.repeat([0.0, 5.0], [900, 100])
    assert np.isfinite(standardize(values, find_landmarks(values), np.linspace(0, 100, 11))).all()


def test_core_is_necrosis_inside_a_ring_or_when_dark_and_otherwise_solid():
    ring, plain, landmarks = (RADIUS > 8) & (RADIUS < 11), np.full(RADIUS.shape, 5.0), np.arange(11.0)
    assert necrotic_chance(ring, plain, landmarks)[20, 20, 20] > 0.5
    assert necrotic_chance(ring, plain, landmarks)[20, 20, 35] < 0.5
    assert necrotic_chance(ring & False, plain * 0, landmarks)[20, 20, 35] > 0.5


def test_rays_see_a_ring_from_inside_but_not_from_outside():
    ring = 100 * ((RADIUS > 8) & (RADIUS < 12)).astype(np.float32)
    assert ray_peaks(ring)[0, 20, 20, [20, 36]].tolist() == [100, 0]
    shortest, *_, longest = edge_distances(ring)[:, 20, 20, 20]
    assert 4 <= shortest <= longest <= 8


def test_the_crf_mends_stray_voxels_and_keeps_the_edge():
    lesion, voxels = RADIUS < 9, np.argwhere(RADIUS < 14)
    truth = lesion[tuple(voxels.T)]
    noisy = truth ^ (np.random.default_rng(0).random(len(truth)) < 0.1)
    chances = np.zeros((len(truth), len(Tissue)), np.float32)
    chances[:, Tissue.EDEMA] = np.where(noisy, 0.7, 0.3)
    chances[:, Tissue.WHITE_MATTER] = 1 - chances[:, Tissue.EDEMA]
    found = regularize(chances, voxels, 50 * lesion[None].astype(np.float32)).argmax(axis=1) == Tissue.EDEMA
    assert np.mean(found != truth) < 0.002


def test_calibrated_ranges_hold_new_errors_as_often_as_they_claim():
    errors = np.random.default_rng(0).lognormal(size=(2000, 46))
    held = [row[0] <= calibrated_factor(row[1:].tolist()) for row in errors]
    assert np.mean(held) == pytest.approx(COVERAGE, abs=0.03)


def test_the_forest_drops_a_stray_piece_but_not_a_measurable_second_lesion():
    tumor, enhancing = np.zeros((2, 40, 40, 80), bool)
    tumor[:, :, :30] = tumor[:10, :10, 40:50] = tumor[:10, :10, 60:70] = enhancing[:9, :9, 60:69] = True
    assert np.unique(np.nonzero(_islands(tumor, enhancing))[2]).tolist() == list(range(40, 50))


def lesions_of(*blobs):
    """Whole tumor, enhancing and cavity chances with a cube of 1 mL for each given triple, and their grid."""
    chances = np.zeros((3, 12, 12, 12 * len(blobs)), np.float32)
    for number, blob in enumerate(blobs):
        chances[:, 1:11, 1:11, 12 * number + 1 : 12 * number + 11] = np.reshape(blob, (3, 1, 1, 1))
    return *chances, Grid.axial(chances.shape[1:])


def test_a_doubtful_lesion_is_named_when_it_is_left_out():
    ceiling, (left_out,) = lesion_ceiling(*lesions_of((0.99, 0.95, 0), (0.6, 0, 0)))
    assert ceiling[6, 6, 6] > 0.5 > ceiling[6, 6, 18]
    assert (left_out.volume_ml, *left_out.center_lps_mm) == (1.0, 17.5, 5.5, 5.5)


def borderline(mean):
    """A sure lesion, and a second one whose chances rise about a mean from its first slice to its last."""
    whole, enhancing, cavity, grid = lesions_of((0.99, 0.95, 0), (mean, 0, 0))
    whole[1:11, 1:11, 13:23] += np.linspace(-0.1, 0.1, 1000).reshape(10, 10, 10)
    return whole, enhancing, cavity, grid


def test_a_lesion_fades_out_as_the_network_grows_less_sure_of_it_and_is_named_meanwhile():
    kept_ml = []
    for mean in np.linspace(0.75, 0.85, 21):
        ceiling, left_out = lesion_ceiling(*borderline(mean))
        kept_ml.append(np.count_nonzero(ceiling[1:11, 1:11, 13:23] > 0.5) / 1000)
        assert [lesion.labeled_ml for lesion in left_out] == kept_ml[-1:] * bool(kept_ml[-1] < 0.9)
    assert (kept_ml[0], kept_ml[-1]) == (0, 1)
    assert 0 <= np.diff(kept_ml).min() <= np.diff(kept_ml).max() < 0.1


def test_a_fading_lesion_keeps_its_enhancement_and_no_specks():
    whole, enhancing, cavity, grid = borderline(0.79)
    enhancing[1, 1:11, 13:23] = 0.6
    whole[4, 5, 18] = 0.99
    ceiling = lesion_ceiling(whole, enhancing, cavity, grid)[0]
    assert ceiling[enhancing > 0.5].min() > 0.5 > ceiling[4, 5, 18]


def test_a_cavity_is_never_labeled_in_part():
    chances, enhancing, _, grid = borderline(0.805)
    assert lesion_ceiling(chances * (enhancing > 0), enhancing, chances * (enhancing == 0), grid)[0].min() == 1


@pytest.mark.parametrize("blobs", [((0.99, 0.95, 0), (0.6, 0.6, 0)), ((0, 0, 0.99), (0.7, 0, 0))])
def test_measurable_enhancement_and_a_faint_recurrence_beside_a_cavity_are_kept(blobs):
    ceiling, left_out = lesion_ceiling(*lesions_of(*blobs))
    assert (ceiling.min(), left_out) == (1, ())


def test_edema_that_needs_a_core_is_left_out_without_one_however_sure_the_network_is():
    whole, enhancing, cavity, grid = lesions_of((0.99, 0.95, 0), (0.99, 0, 0))
    assert not lesion_ceiling(whole, enhancing, cavity, grid)[1]
    ceiling, (left_out,) = lesion_ceiling(whole, enhancing, cavity, grid, needed=enhancing > 0.5)
    assert (ceiling[enhancing > 0.5] == 1).all()
    assert left_out.volume_ml == np.count_nonzero(ceiling < 0.5) / 1000


def test_only_a_lesion_that_is_mostly_bright_before_contrast_is_blood():
    whole = lesions_of((1, 1, 0), (1, 1, 0))[0] > 0.5
    t1 = np.zeros(whole.shape)
    t1[:9, :, :12] = t1[:4, :, 12:] = 2.5
    found = blood(whole, whole, 3.0 * whole, t1)
    assert (np.count_nonzero(found[..., :12]), np.count_nonzero(found[..., 12:])) == (800, 0)
