import json
import shutil

import numpy as np
import pytest
from PIL import Image

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.files import read_volume, write_volume
from GBMCommonLib.imaging.measures import volume_ml
from GBMCommonLib.imaging.phantom import Tumor, synthetic_head
from GBMCommonLib.imaging.thick_slices import load_restorer
from GBMEnsembleLib.cli import main
from GBMEnsembleLib.segmentation.methods import MODELS
from GBMEnsembleLib.segmentation.seeds import Seeds, write_seeds

ONLY_RESTORER = ("--only", "thick-network")
ALWAYS = {"labels.nii.gz", "segmentation.seg.nrrd", "confidence.nii.gz", "summary.json", "outline.png"}
OF_THE_ENSEMBLE = {"disagreement.nii.gz", *(f"confidence-{m}.nii.gz" for m in ("fuzzy", "growcut", "svm", "network"))}


def run(*arguments):
    return main([str(argument) for argument in arguments])


def names_in(folder):
    return {path.name for path in folder.iterdir()}


@pytest.fixture
def inputs(tmp_path, two_lesions):
    folder = tmp_path / "患者 é"
    folder.mkdir()
    write_seeds(two_lesions[2], folder / "seeds.mrk.json")
    return write_volume(two_lesions[0], folder, "t1c"), folder / "seeds.mrk.json"


def test_the_demo_measures_its_synthetic_tumor_and_says_so(tmp_path, capsys):
    assert run("demo", "--out", tmp_path) == 0
    assert "synthetic" in capsys.readouterr().out
    assert names_in(tmp_path) == ALWAYS | OF_THE_ENSEMBLE
    summary, truth = json.loads((tmp_path / "summary.json").read_text()), synthetic_head()[1]
    assert summary["volume_ml"] == pytest.approx(volume_ml(truth.with_array(truth.array == 4)), rel=0.2)
    assert (summary["synthetic"], summary["warnings"]) == (True, [])


def test_segment_writes_files_that_agree_and_a_rerun_leaves_no_stale_maps(inputs, tmp_path, two_lesions):
    out = tmp_path / "out"
    assert run("segment", inputs[0], "--seeds", inputs[1], "--out", out) == 0
    labels, summary = read_volume(out / "labels.nii.gz"), json.loads((out / "summary.json").read_text())
    assert np.unique(labels.array).tolist() == [0, 4]
    assert summary["volume_ml"] == pytest.approx(volume_ml(labels))
    assert set(summary["versions"]) == {"GBMVolumetry", "network.onnx", "svm.onnx", "weights.onnx"}
    np.testing.assert_array_equal(read_volume(out / "segmentation.seg.nrrd").array, labels.array)
    assert all(read_volume(path).grid.matches(two_lesions[0].grid) for path in out.glob("*.nii.gz"))
    assert (np.array(Image.open(out / "outline.png"))[:460] == (255, 214, 26)).all(axis=2).sum() > 100

    (out / "notes.txt").write_text("mine")
    assert run("segment", inputs[0], "--seeds", inputs[1], "--out", out, "--method", "network") == 0
    assert names_in(out) == ALWAYS | {"confidence-network.nii.gz", "notes.txt"}


SPOILERS = {
    "no tumor seed": lambda scan, seeds: seeds.write_text(seeds.read_text().replace("tumor-", "background-")),
    "outside the scan": lambda scan, seeds: write_seeds(Seeds([(900, 0, 0)]), seeds),
    "Slicer point list": lambda scan, seeds: seeds.write_text(seeds.read_text()[:200]),
    "t1c.nii.gz": lambda scan, seeds: scan.write_bytes(scan.read_bytes()[:100_000]),
    "t1c.nii": lambda scan, seeds: scan.write_text("not a scan"),
    "same value": lambda scan, seeds: write_volume(
        read_volume(scan).with_array(np.ones_like(read_volume(scan).array)), scan.parent, "t1c"
    ),
}


@pytest.mark.parametrize("cause", SPOILERS)
def test_bad_input_gets_one_sentence_and_no_results(inputs, tmp_path, capfd, cause):
    SPOILERS[cause](*inputs)
    assert run("segment", inputs[0], "--seeds", inputs[1], "--out", tmp_path / "out") == 1
    (line,) = capfd.readouterr().err.splitlines()
    assert cause in line
    assert str(inputs[0].parent) in line
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("source", "length", "cause"), [("network.onnx", 5000, "damaged"), ("svm.onnx", None, "another task")]
)
def test_a_bad_model_file_is_named(inputs, tmp_path, capfd, source, length, cause):
    models = shutil.copytree(MODELS, tmp_path / "models")
    (models / "network.onnx").write_bytes((MODELS / source).read_bytes()[:length])
    assert run("segment", inputs[0], "--seeds", inputs[1], "--out", tmp_path / "out", "--models", models) == 1
    (line,) = capfd.readouterr().err.splitlines()
    assert cause in line
    assert str(models / "network.onnx") in line


@pytest.fixture(scope="module")
def labeled_cases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cases")
    for number in range(4):
        tumors = [Tumor((25, -10, 0), 7 + number, 5), *[Tumor((25, 14, 0), 6, 6)] * (number == 0)]
        scans, labels = synthetic_head(tumors, spacing_mm=2.0, skull=False, seed=number)
        (folder / f"case-{number}").mkdir()
        write_volume(scans["t1c"], folder / f"case-{number}", "t1c")
        write_volume(labels, folder / f"case-{number}", "seg")
    (folder / ".git").mkdir()
    (folder / "cases.csv").write_text(
        "case,split,labels\ncase-0,test,native\ncase-1,test,native\ncase-2,train,native\n"
    )
    return folder


def test_a_center_can_retrain_every_model_and_use_the_result(labeled_cases, inputs, tmp_path, capsys):
    models, out = tmp_path / "models", tmp_path / "out"
    assert run("train", labeled_cases, "--labels", "native", "--out", models, "--steps", 4) == 0
    trained = {path.name for path in models.glob("*.onnx")}
    assert trained == {"network.onnx", "thick-network.onnx", "svm.onnx", "weights.onnx"}
    versions = []
    for options in ((), ("--models", models)):
        assert run("segment", inputs[0], "--seeds", inputs[1], "--out", out, *options) == 0
        versions.append(json.loads((out / "summary.json").read_text())["versions"])
    assert all(versions[0][name] != versions[1][name] for name in ("network.onnx", "svm.onnx", "weights.onnx"))

    assert run("train", labeled_cases, "--labels", "native", "--out", models, "--steps", 6) == 1
    assert "other steps" in capsys.readouterr().err

    restorer = (models / "thick-network.onnx").read_bytes()
    (models / "thick-network.onnx").unlink()
    assert run("train", labeled_cases, "--labels", "native", "--out", models, "--steps", 4, *ONLY_RESTORER) == 0
    assert (models / "thick-network.onnx").read_bytes() == restorer


def test_a_restorer_that_was_made_for_a_reader_is_refused_until_it_is_trained_again(labeled_cases, tmp_path):
    models = shutil.copytree(MODELS, tmp_path / "models")
    shutil.copy(models / "thick-network.onnx", models / "thick-reader.onnx")  # It names the same teacher.
    with pytest.raises(InputError, match=r"made for another network.*--only thick-network"):
        load_restorer(models / "network.onnx")
    assert run("train", labeled_cases, "--labels", "native", "--out", models, "--steps", 2, *ONLY_RESTORER) == 0
    assert load_restorer(models / "network.onnx").version != load_restorer(MODELS / "network.onnx").version
    assert (models / "network.onnx").read_bytes() == (MODELS / "network.onnx").read_bytes()


@pytest.mark.parametrize("steps", [-5, 0, 1])
def test_too_few_steps_are_refused_before_anything_is_written(labeled_cases, tmp_path, capsys, steps):
    assert run("train", labeled_cases, "--labels", "native", "--out", tmp_path, "--steps", steps) == 1
    assert f"--steps {steps}" in capsys.readouterr().err
    assert not names_in(tmp_path)


def test_evaluate_writes_the_papers_tables_and_plots(labeled_cases, tmp_path, capsys):
    assert (
        run("evaluate", labeled_cases, "--table", labeled_cases / "cases.csv", "--split", "test", "--out", tmp_path)
        == 0
    )
    assert names_in(tmp_path) == {"evaluation.md", "scores.csv", "f1-cases.png", "f1-boxes.png", "f1-multifocal.png"}
    heading, *rows = (line.split(",") for line in (tmp_path / "scores.csv").read_text().splitlines())
    assert [row[:2] for row in rows] == [["case-0", "True"], ["case-1", "False"]]
    mean = np.mean([float(row[heading.index("cma")]) for row in rows])
    assert f"| cma         | 2 | {mean:.3f} |" in capsys.readouterr().out


def test_labels_are_never_read_without_their_convention(labeled_cases, tmp_path, capsys):
    assert run("evaluate", labeled_cases, "--out", tmp_path) == 1
    assert "label convention" in capsys.readouterr().err
