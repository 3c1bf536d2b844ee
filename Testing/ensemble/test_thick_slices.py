"""Thick slices are restored before the seeded network reads them."""

import shutil
from copy import deepcopy

import numpy as np
import pytest
import torch

from compartments.changes import moved, reordered
from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.model import load_model
from GBMCommonLib.imaging.resampling import resample, rescale
from GBMCommonLib.imaging.sharpness import slice_cue
from GBMCommonLib.imaging.thick_slices import RESTORER_FILE, THICK_SLICE_MM, load_restorer
from GBMCommonLib.imaging.volume import Grid, Volume
from GBMCommonLib.progress import silent
from GBMCommonLib.training import fitting
from GBMCommonLib.training.cases import Case
from GBMCommonLib.training.restorer import Restorer, lesson_batch
from GBMCommonLib.training.storage import Storage
from GBMEnsembleLib.segmentation.marks import Marks
from GBMEnsembleLib.segmentation.methods import MODELS, NETWORK_FILE
from GBMEnsembleLib.segmentation.network_frame import framed, image_in
from GBMEnsembleLib.segmentation.pipeline import segment
from GBMEnsembleLib.segmentation.prepared import PreparedScan
from GBMEnsembleLib.segmentation.seeds import Seeds
from GBMEnsembleLib.training.labeled import LabeledScan
from GBMEnsembleLib.training.network import fit_thick_network, new_teacher
from GBMEnsembleLib.training.samples import Sampler, Subject
from GBMEnsembleLib.training.steadying import steady_network
from GBMEnsembleLib.training.thick import Lessons
from GBMLongitudinalLib.compartments.methods import MODELS as AUTOMATIC_MODELS


@pytest.mark.parametrize(
    ("spacing_mm", "restoring"), [((2.5, 1, 1), []), ((3, 1, 1), [RESTORER_FILE]), ((1, 1, 5), [RESTORER_FILE])]
)
def test_the_result_names_the_networks_that_its_slices_called_for(a_real_case, spacing_mm, restoring):
    scan, truth, seeds = a_real_case
    outline = segment(PreparedScan(rescale(scan, scan.grid.with_spacing(spacing_mm))), seeds, "network")
    assert list(outline.models) == ["network.onnx", *restoring]
    assert outline.volume_ml == pytest.approx(truth.array.sum() / 1000, rel=0.2)


@pytest.mark.parametrize(("spacing_mm", "degrees"), [((5, 1, 1), 0), ((0.7, 4.4, 0.7), 0), ((5.5, 1, 1), 14)])
def test_a_restored_tumor_looks_more_like_the_thin_scans(a_real_case, spacing_mm, degrees):
    scan, truth, _ = a_real_case
    turned = resample(scan, moved(scan, (degrees, 0, 0)).grid)
    thin, thick = PreparedScan(scan), PreparedScan(rescale(turned, turned.grid.with_spacing(spacing_mm)))
    middle = thin.working_grid.nearest_voxels(truth.grid.to_world(np.argwhere(truth.array).mean(axis=0)))
    window = thin.working_grid.regridded(middle - 24, 1, (48, 48, 48))
    plain, restored = (
        1 - np.corrcoef(image_in(window, thick, model).ravel(), image_in(window, thin).ravel())[0, 1]
        for model in (None, load_restorer(MODELS / NETWORK_FILE))
    )
    assert restored < 0.9 * plain


def test_the_outline_depends_on_the_restorer_which_must_be_the_networks_own(a_real_case, tmp_path):
    scan, _, seeds = a_real_case
    thick = PreparedScan(rescale(scan, scan.grid.with_spacing((5, 1, 1))))
    models = shutil.copytree(MODELS, tmp_path / "models")
    (models / RESTORER_FILE).unlink()
    with pytest.raises(InputError, match=f"{RESTORER_FILE}.*--only thick-network"):
        segment(thick, seeds, "network", models=models)
    shutil.copy(AUTOMATIC_MODELS / RESTORER_FILE, models / RESTORER_FILE)
    with pytest.raises(InputError, match="made for another network"):
        segment(thick, seeds, "network", models=models)
    Restorer().export_for(models / NETWORK_FILE)
    assert segment(thick, seeds, "network", models=models).volume_ml != segment(thick, seeds, "network").volume_ml


@pytest.mark.parametrize("spacing_mm", [(3, 1, 1), (5, 1, 1), (1, 1, 5)])
def test_slicing_changes_the_contrast_of_a_noisy_scan_as_little_as_a_clean_ones(a_real_case, spacing_mm):
    clean = a_real_case[0]
    brain = clean.array > 0
    noise = np.random.default_rng(0).normal(0, 0.1 * np.median(clean.array[brain]), brain.shape)
    for scan in (clean, clean.with_array((clean.array + noise).clip(1) * brain)):
        thin, thick = PreparedScan(scan), PreparedScan(rescale(scan, scan.grid.with_spacing(spacing_mm)))
        assert thick.standardized_black == pytest.approx(thin.standardized_black, rel=0.08)


@pytest.mark.parametrize("noise", [0, 15])
def test_blurring_does_not_take_the_scale_from_a_phantom_of_uniform_tissue(noise):
    inside = np.linalg.norm(np.indices((96, 96, 96)) - 47.5, axis=0) < 45
    array = np.random.default_rng(0).normal(317, noise, inside.shape) * inside
    scan = PreparedScan(Volume(array.astype(np.float32), Grid.axial(inside.shape)))
    assert -317 / scan.standardized_black == pytest.approx(1.3 * (2.56 * noise or 1), rel=0.1)


@pytest.mark.parametrize(("slice_mm", "warned"), [(7, False), (8, True)])
def test_very_thick_slices_get_a_warning_and_read_alike_in_any_axis_order(a_real_case, slice_mm, warned):
    scan = rescale(a_real_case[0], a_real_case[0].grid.with_spacing((slice_mm, 1, 1)))
    first, second = (segment(PreparedScan(each), a_real_case[2]) for each in (scan, reordered(scan)))
    assert second.volume_ml == pytest.approx(first.volume_ml, rel=0.002)
    assert any("mm apart" in warning for warning in first.warnings) == warned


@pytest.mark.parametrize("heights_mm", [(51, 78.5), (50, 80), (78.5,)])
def test_the_network_is_told_where_in_a_thick_slice_its_end_was_marked(heights_mm):
    scan = PreparedScan(Volume(np.zeros((30, 40, 40), np.float32), Grid.axial((30, 40, 40), (5, 1, 1))))
    marks = Marks.of(Seeds([(20, 20, 65)], ends_lps_mm=[(20, 20, at) for at in heights_mm]), scan.scan.grid)
    level = framed(marks, scan)
    low, high = np.add(level.ends.limits, level.grid.affine[2, 3])
    assert (low, high) == pytest.approx((heights_mm[0] - 1.5 if len(heights_mm) > 1 else -np.inf, heights_mm[-1] + 1.5))
    assert marks.ends.limits[1] == 16.5  # The outline may still fill the marked slice.


@pytest.fixture(scope="module")
def subject(real_data):
    return Subject.of(LabeledScan.of(Case(real_data / "cases" / "BraTS2021_00003", "brats2021")))


def steady_in_place(subjects, network, **options):
    steady_network(subjects, shutil.copy(MODELS / NETWORK_FILE, network.with_name("first.onnx")), network, **options)


@pytest.mark.parametrize(("fit", "moves_network"), [(fit_thick_network, False), (steady_in_place, True)])
def test_interrupted_lessons_resume_to_the_same_models(subject, tmp_path, monkeypatch, fit, moves_network):
    def interrupt(share, message):
        raise KeyboardInterrupt

    monkeypatch.setattr(fitting, "_CHECKPOINT_STEPS", 1)
    whole, resumed = networks = [tmp_path / name / NETWORK_FILE for name in ("whole", "resumed")]
    for network in networks:
        network.parent.mkdir()
        shutil.copy(MODELS / NETWORK_FILE, network)
    with pytest.raises(KeyboardInterrupt):
        fit([subject], resumed, steps=2, progress=interrupt)
    shares = []
    fit([subject], resumed, steps=2, progress=lambda share, _: shares.append(share))
    fit([subject], whole, steps=2, progress=silent)

    assert shares == [1]
    assert load_restorer(resumed).version == load_restorer(whole).version
    assert load_restorer(whole)(np.ones((1, 4, 3, 8, 8))).any()
    window = np.ones((1, 25, 8, 8, 8))
    change = np.abs(load_model(resumed)(window) - load_model(MODELS / NETWORK_FILE)(window)).mean()
    assert (0 < change < 0.1) if moves_network else change == 0


@pytest.mark.parametrize("thin_only", [False, True])
def test_labeled_windows_beside_lessons_never_claim_slices_that_would_have_been_restored(subject, thin_only):
    sampler = Sampler([subject], thin_only=thin_only)
    cues = [sampler(np.random.default_rng(seed))[0][:, -1].max() for seed in range(8)]
    assert max(cues) > 0
    assert (max(cues) <= slice_cue(THICK_SLICE_MM)) == thin_only


def test_a_pupil_cannot_agree_with_itself_by_outlining_nothing(subject):
    teacher = new_teacher()
    teacher.network.load(MODELS / NETWORK_FILE)
    faithful, blind = deepcopy(teacher.network), deepcopy(teacher.network)
    torch.nn.init.constant_(blind.offsets.bias, -100)
    inputs, lessons = lesson_batch(Lessons(Sampler([subject])), np.random.default_rng(0))
    with torch.no_grad():
        details = Restorer()(torch.from_numpy(inputs).float())
        assert teacher.loss(details, lessons, blind) > 2 * teacher.loss(details, lessons, faithful)


def test_a_lesson_shows_its_teacher_a_restored_window_as_it_would_a_thin_one(subject):
    # Slices across another axis than the end slices' leave the marks alone.
    for lesson in Lessons(Sampler([subject]))(np.random.default_rng(0), Storage(5, 1, 0)):
        inputs = lesson.thick_inputs(torch.from_numpy(lesson.thin)).numpy()
        np.testing.assert_allclose(inputs[:-1], lesson.thin_inputs[:-1], atol=1e-5)
        assert (inputs[-1].min(), lesson.thin_inputs[-1].max()) == (1, 0)
