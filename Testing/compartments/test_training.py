import json
import shutil

import numpy as np
import pytest
import torch
from scipy.special import expit, logit

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.compartments import Compartment
from GBMCommonLib.imaging.model import load_model
from GBMCommonLib.imaging.subvoxels import SUBVOXELS
from GBMCommonLib.imaging.thick_slices import load_restorer
from GBMCommonLib.training.storage import Storage
from GBMLongitudinalLib.compartments.crf import Tissue
from GBMLongitudinalLib.compartments.features import T1, T2
from GBMLongitudinalLib.compartments.methods import model_file
from GBMLongitudinalLib.compartments.network_inputs import scaled_images
from GBMLongitudinalLib.compartments.ranges import FACTORS_KEY
from GBMLongitudinalLib.training import calibration
from GBMLongitudinalLib.training.brain import train_brain_network
from GBMLongitudinalLib.training.examples import Example
from GBMLongitudinalLib.training.forest import export_forest, fit_forest, learn_standards, sample_voxels
from GBMLongitudinalLib.training.network import train_network
from GBMLongitudinalLib.training.rebuild import rebuild
from GBMLongitudinalLib.training.surgery import operated
from GBMLongitudinalLib.training.thick import Lessons


@pytest.fixture(scope="module")
def an_example(a_case):
    return Example.of(a_case)


def test_the_exported_forest_answers_as_scikit_learn_does(an_example, tmp_path):
    standards = learn_standards([an_example])
    rows, classes = sample_voxels(an_example, standards, np.random.default_rng(0))
    fluid, white = (np.median(rows[classes == tissue], axis=0) for tissue in (Tissue.FLUID, Tissue.WHITE_MATTER))
    assert fluid[T1] < white[T1]
    assert fluid[T2] > white[T2]
    forest = fit_forest([(rows[::3], classes[::3])])
    export_forest(forest, tmp_path / "forest.onnx", {})
    chances = load_model(tmp_path / "forest.onnx")(rows)[:, forest.classes_]
    assert np.mean(np.abs(chances - forest.predict_proba(rows)).max(axis=1) < 1e-5) > 0.999


def test_training_leaves_a_calibrated_network_its_restorer_and_nothing_else(an_example, tmp_path, monkeypatch):
    monkeypatch.setattr(calibration, "_SUBSETS", (("t1c",),))
    train_network([an_example, an_example], tmp_path / "network.onnx", steps=3)
    assert {path.name for path in tmp_path.iterdir()} == {"network.onnx", "thick-network.onnx"}
    assert 0 < np.abs(load_restorer(tmp_path / "network.onnx")(np.ones((1, 4, 3, 8, 8)))).max() < 0.1
    assert json.loads(load_model(tmp_path / "network.onnx").metadata[FACTORS_KEY])["without_flair"]["enhancing"] > 0


def test_a_folder_with_only_a_network_can_be_given_its_restorer(a_case, tmp_path):
    with pytest.raises(InputError, match=r"network\.onnx is missing"):
        rebuild([a_case], tmp_path, ["thick-network"], steps=2)
    assert not any(tmp_path.iterdir())
    shutil.copy(model_file("network"), tmp_path)
    rebuild([a_case], tmp_path, ["thick-network"], steps=2)
    assert load_restorer(tmp_path / "network.onnx")(np.ones((1, 4, 3, 8, 8))).any()


def test_a_lesson_shows_its_teacher_a_restored_t1c_as_it_would_a_thin_one(an_example):
    for lesson in Lessons([an_example.head()])(np.random.default_rng(0), Storage(5, 0, 0)):
        inputs = lesson.thick_inputs(torch.from_numpy(lesson.thin)).numpy()
        np.testing.assert_allclose(inputs[:SUBVOXELS], lesson.thin_inputs[:SUBVOXELS], atol=1e-5)
        assert (inputs[-1].min(), lesson.thin_inputs[-1].max()) == (1, 0)


def test_calibration_finds_how_much_too_sure_a_method_is():
    rng = np.random.default_rng(0)
    doubt = rng.uniform(0.005, 0.5, 50_000)
    wrong = rng.random(len(doubt)) < expit(0.6 * logit(doubt))
    assert calibration._slope([(doubt, wrong)]) == pytest.approx(0.6, abs=0.03)


def test_the_brain_network_can_be_rebuilt(an_example, tmp_path):
    train_brain_network([an_example], tmp_path / "brain.onnx", steps=2)
    logits = load_model(tmp_path / "brain.onnx")(np.zeros((1, 8, 8, 16, 8)))
    assert logits.shape == (1, 8, 8, 16, 8)
    assert np.isfinite(logits).all()


def test_synthetic_surgery_takes_enhancement_away_and_leaves_a_cavity(an_example):
    before = an_example.head()
    for seed in range(2):
        after = operated(before, np.random.default_rng(seed))
        assert np.count_nonzero(after.labels == Compartment.CAVITY) > 1000
        assert np.mean(after.labels[before.labels == Compartment.ENHANCING] == Compartment.ENHANCING) < 0.7
        assert not after.labels[~after.brain].any()
    assert np.array_equal(before.images, scaled_images(an_example.visit)[0].astype(np.float16))
