import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from compartments.changes import moved
from GBMCommonLib.imaging.model import load_model
from GBMCommonLib.imaging.resampling import rescale
from GBMCommonLib.imaging.subvoxels import fold
from GBMCommonLib.imaging.thick_slices import PARTS, Slices, has_thick_slices, restored
from GBMCommonLib.imaging.volume import Grid, Volume
from GBMCommonLib.training import restorer
from GBMCommonLib.training.lesions import hazy, with_echo
from GBMCommonLib.training.restorer import Lesson, Restorer, outline_gaps
from GBMCommonLib.training.rims import with_painted_rim
from GBMCommonLib.training.storage import Storage

DISTANCE_MM = np.linalg.norm(np.indices((48, 48, 48), np.float32) - 23.5, axis=0)


@pytest.mark.parametrize(
    ("spacing_mm", "thick"),
    [((2.5, 1, 1), False), ((2.5001, 1, 1), False), ((3, 1, 1), True), ((0.5, 0.5, 6), True), ((3, 3, 3), True)],
)
def test_slices_are_thick_along_any_axis_beyond_a_rounding_error(spacing_mm, thick):
    assert has_thick_slices(Grid.axial((9, 9, 9), spacing_mm)) == thick


@given(st.integers(0, 2), st.floats(2.6, 12), st.floats(-40, 40), st.tuples(*[st.integers(1, 50)] * 3))
def test_detail_lands_in_the_slice_that_it_was_found_for(axis, slice_mm, start, shape):
    spacing_mm = np.where(np.arange(3) == axis, slice_mm, 0.7)
    scan = moved(Volume(np.zeros((9, 9, 9)), Grid.axial((9, 9, 9), spacing_mm)), (12, -7, 15)).grid
    window = scan.with_spacing(1.0).regridded((start,) * 3, 1, shape)
    slices = Slices.over(window, scan)

    def heights(grid):
        return scan.to_index(grid.to_world(np.arange(grid.shape[axis])[:, None] * np.eye(3)[axis]))[:, axis]

    middles = heights(slices.grid)[1:-1]
    assert middles == pytest.approx(np.rint(middles), abs=1e-6)
    layers = (middles[:, None] + (np.arange(PARTS) + 0.5) / PARTS - 0.5).ravel()
    assert slices.spreading @ layers == pytest.approx(heights(window), abs=0.02)


@pytest.mark.parametrize("axis", range(3))
def test_the_exported_network_restores_a_window_of_any_size_as_in_training(axis, tmp_path):
    torch.manual_seed(axis)
    network = Restorer()
    torch.nn.init.normal_(network.offsets.weight, std=0.3)
    network.export(tmp_path / "thick-network.onnx")
    image = np.random.default_rng(axis).standard_normal((32, 24, 28), np.float32)
    slices = Storage(4.3, axis, 0, phase=0.3).slices(image.shape)
    detail = network(torch.from_numpy(slices.inputs(image))[None])[0]
    trained = Lesson(image, image, image, None, slices).restored(detail).numpy(force=True)

    model, window = load_model(tmp_path / "thick-network.onnx"), Volume(image, slices.window)
    assert np.abs(trained - image).mean() > 0.1
    np.testing.assert_allclose(restored(window, slices.grid, model).array, trained, atol=1e-4)
    sliver = window.cropped((slice(3, 4), slice(0, 7), slice(1, 11)))
    assert (restored(sliver, slices.grid, model).array != sliver.array).all()
    with pytest.raises(ValueError, match="own axes"):
        restored(window, moved(window, (90, 0, 0)).grid, model)


@pytest.mark.parametrize("axis", range(3))
def test_training_cuts_its_slices_where_it_says_that_they_are(axis):
    image, storage = np.random.default_rng(axis).standard_normal((40, 40, 40), np.float32), Storage(5, axis, 0, 0.4)
    slices, sliced = storage.slices(image.shape), storage.shown(np.random.default_rng(0), image, image < 99)

    def likeness(shift_mm):
        grid = slices.grid.regridded(np.eye(3)[axis] * shift_mm / 5, 1, slices.grid.shape)
        return np.corrcoef(*(rescale(Volume(each, slices.window), grid).array.ravel() for each in (image, sliced)))[
            0, 1
        ]

    assert max((-2, -1, 0, 1, 2), key=likeness) == 0


def rim(inner_mm, outer_mm, shift_mm=0):
    logits = 4 * np.minimum(DISTANCE_MM - inner_mm, outer_mm - DISTANCE_MM)
    return torch.from_numpy(fold(np.roll(logits, shift_mm, 0)[None]))[None]


def test_a_lesson_minds_a_wider_rim_more_than_a_displaced_one():
    answers = (rim(12, 15), rim(12, 15, 1), rim(11.5, 15.5))
    same, displaced, wider = (outline_gaps(answer, rim(12, 15), (0, -1)) for answer in answers)
    assert same < displaced < wider


def test_a_pupil_is_told_that_dropping_a_lesion_from_both_outlines_widens_their_gap(monkeypatch):
    def gap(lesion_logit):
        thick, thin = (torch.maximum(rim(12, outer_mm), rim(-9, 7) + lesion_logit).double() for outer_mm in (16, 15))
        return outline_gaps(thick, thin, (0,)).sum()

    monkeypatch.setattr(restorer, "_SURPRISE_WEIGHT", 0)
    lesion_logit = torch.zeros((), requires_grad=True)
    gap(lesion_logit).backward()
    assert 0 > lesion_logit.grad.item() == pytest.approx((gap(0.05) - gap(-0.05)).item() / 0.1, rel=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_a_painted_rim_is_brighter_than_what_it_encloses_and_leaves_the_rest_alone(seed):
    core = (DISTANCE_MM < 15).astype(np.float32)
    original = 3 * core
    image, rim, painted_core = with_painted_rim(np.random.default_rng(seed), original, core)
    assert image[rim > 0.5].mean() > image[(painted_core > 0.5) & (rim < 0.5)].mean() + 0.3
    assert (rim <= painted_core).all()
    np.testing.assert_array_equal(image[DISTANCE_MM > 21], 0)


@pytest.mark.parametrize("seed", range(5))
def test_haze_dims_a_tumor_and_brightens_only_the_brain_near_it(seed):
    core, blank = (DISTANCE_MM < 6).astype(np.float32), np.indices(DISTANCE_MM.shape)[0] < 16
    original = np.where(blank, -3, 8 * core)
    change = hazy(np.random.default_rng(seed), original, core) - original
    assert change[core > 0].mean() < 0 <= change[core == 0].min()
    np.testing.assert_array_equal(change[blank | (DISTANCE_MM > 26)], 0)


@pytest.mark.parametrize("seed", range(5))
def test_an_echo_is_a_faint_mirror_image_of_the_tumor_within_the_brain(seed):
    core = np.roll(DISTANCE_MM < 4, (12, 12, 12), (0, 1, 2)).astype(np.float32)
    change = with_echo(np.random.default_rng(seed), 2 * core, core) - 2 * core
    assert np.count_nonzero(change) == core.sum()
    assert 0.3 <= change.max() <= 1.2
    assert not change[core > 0].any()
    alone = np.where(core, 2, -3)
    np.testing.assert_array_equal(with_echo(np.random.default_rng(seed), alone, core), alone)
