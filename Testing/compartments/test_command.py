import argparse
import json

import numpy as np
import pytest
from PIL import Image

from GBMCommonLib.command import run_command
from GBMCommonLib.imaging.files import read_volume, write_volume
from GBMCommonLib.imaging.measures import dice, volume_ml
from GBMLongitudinalLib.compartments import cli as segment_cli
from GBMLongitudinalLib.training import cli as training_cli


def run(*words):
    parser = argparse.ArgumentParser(prog="gbm-longitudinal")
    commands = parser.add_subparsers()
    segment_cli.add_commands(commands)
    training_cli.add_commands(commands)
    return run_command(parser, [str(word) for word in words])


def test_segment_writes_every_file_on_the_t1cs_grid(a_head_with_skull, tmp_path, capsys):
    scans, truth = a_head_with_skull
    t1c, flair = (write_volume(scans[key], tmp_path, key) for key in ("t1c", "flair"))
    out = tmp_path / "résultats 1"
    assert run("segment", "--t1c", t1c, "--flair", flair, "--out", out) == 0
    labels, summary = read_volume(out / "labels.nii.gz"), json.loads((out / "summary.json").read_text())
    assert dice(labels.array == 4, truth.array == 4) > 0.8
    assert summary["volume_ml"] == pytest.approx(volume_ml(labels.with_array(labels.array == 4)))
    assert summary["settings"] == {"method": "network", "sequences": ["t1c", "flair"]}
    assert {"network.onnx", "brain.onnx"} < set(summary["versions"])
    for name in ("labels.nii.gz", "brain-mask.nii.gz", "confidence.nii.gz", "segmentation.seg.nrrd"):
        assert read_volume(out / name).grid.matches(truth.grid)
    assert np.asarray(Image.open(out / "compartments.png")).std() > 10
    assert "Without the T1" in capsys.readouterr().err


def test_a_missing_t1c_is_one_sentence_and_writes_nothing(tmp_path, capsys):
    assert run("segment", "--flair", tmp_path / "flair.nii.gz", "--out", tmp_path / "out") == 1
    assert capsys.readouterr().err.startswith("gbm-longitudinal: The T1c is missing")
    assert not (tmp_path / "out").exists()


def test_evaluate_scores_a_case(a_case, tmp_path, capsys):
    table = tmp_path / "cases.csv"
    table.write_text(f"case,labels\n{a_case.name},brats2021\n")
    assert run("evaluate", a_case.folder.parent, "--table", table, "--only", "network-t1c", "--out", tmp_path) == 0
    assert "network-t1c: enhancing" in capsys.readouterr().out
    assert f"{a_case.name},network-t1c,core,0." in (tmp_path / "scores.csv").read_text()
