"""Inputs that broke similar tools, tried through the command line."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
import SimpleITK as sitk

from GBMCommonLib.imaging.files import read_grid, read_volume, write_volume
from GBMCommonLib.imaging.itk import to_itk
from GBMCommonLib.imaging.measures import volume_ml
from GBMCommonLib.imaging.rater_file import read_rater_file
from GBMCommonLib.imaging.resampling import resample
from GBMCommonLib.imaging.volume import Grid
from GBMEnsembleLib.cli import main
from GBMEnsembleLib.demo import demo_case
from GBMEnsembleLib.segmentation.seeds import write_seeds
from inputs.builders import dicom_slices, save_dicom, save_nifti


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    """The demo's head in 2 mm slices, and its seeds' file."""
    scan, seeds = demo_case()
    path = tmp_path_factory.mktemp("case") / "seeds.mrk.json"
    write_seeds(seeds, path)
    return stored_on(scan, scan.grid.with_spacing((2, 1.25, 1.25))), path


@pytest.fixture(scope="module")
def plain_ml(case, tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    return segment(write_volume(case[0], folder, "t1c"), case[1], folder / "out")


def stored_on(scan, grid):
    moved = resample(scan, grid)
    return moved.with_array(moved.array.astype(np.int16))


def segment(scan, seeds, out):
    """The volume, once the files are seen to agree with it and to lie on the scan's grid."""
    assert main(["segment", str(scan), "--seeds", str(seeds), "--out", str(out)]) == 0
    reported_ml = json.loads((out / "summary.json").read_text())["volume_ml"]
    for labels in (read_volume(next(out.glob("labels.*"))), read_rater_file(out / "segmentation.seg.nrrd").labels):
        assert labels.grid.matches(read_grid(scan), 0.002)
        assert volume_ml(labels) == pytest.approx(reported_ml, rel=1e-5)
    return reported_ml


def tilted(scan):
    affine = scan.grid.affine.copy()
    affine[1, 0] += 0.6
    affine[1, 3] -= 0.3 * scan.grid.shape[0]
    return stored_on(scan, Grid(scan.grid.shape, affine))


def with_nan(scan):
    return scan.with_array(np.where(np.random.default_rng(0).random(scan.grid.shape) < 0.01, np.nan, scan.array))


def uneven(slices):
    return [each for index, each in enumerate(slices) if index < 45 or index % 2]


FORMS = {
    "DICOM": lambda scan, folder: save_dicom(folder / "series", dicom_slices(scan)),
    "tilted DICOM": lambda scan, folder: save_dicom(folder / "series", dicom_slices(tilted(scan))),
    "uneven DICOM": lambda scan, folder: save_dicom(
        folder / "series", uneven(dicom_slices(stored_on(scan, scan.grid.with_spacing((1.5, 1.25, 1.25)))))
    ),
    "sheared NIfTI": lambda scan, folder: save_nifti(folder / "t1c.nii", tilted(scan)),
    "NaN voxels": lambda scan, folder: save_nifti(folder / "t1c.nii", with_nan(scan)),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_same_head_in_an_awkward_file_gives_the_same_volume(case, plain_ml, tmp_path, form):
    scan, seeds = case
    assert segment(FORMS[form](scan, tmp_path), seeds, tmp_path / "out") == pytest.approx(plain_ml, rel=0.05)


def test_a_dicom_scan_gives_a_seg_and_no_file_or_message_names_the_patient(case, tmp_path, capfd):
    scan, seeds = case
    out = tmp_path / "out"
    reported_ml = segment(FORMS["DICOM"](scan, tmp_path), seeds, out)
    assert volume_ml(read_rater_file(out / "segmentation.dcm").labels) == pytest.approx(reported_ml, rel=1e-5)
    assert (out / "measurements.dcm").is_file()
    written = b"".join(path.read_bytes() for path in out.iterdir()) + "".join(capfd.readouterr()).encode()
    assert b"Quixote" not in written
    segment(write_volume(scan, tmp_path, "t1c"), seeds, out)
    assert not list(out.glob("*.dcm"))


def test_a_real_process_takes_japanese_and_accented_paths_on_a_western_console(case, plain_ml, tmp_path):
    folder = tmp_path / "山田 太郎" / "données"
    folder.mkdir(parents=True)
    scan = write_volume(case[0], folder, "снимок")
    program = "import sys; from GBMEnsembleLib.cli import main; sys.exit(main())"
    command = [sys.executable, "-c", program, "segment", scan, "--seeds", case[1], "--out", folder / "résultats"]
    done = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True, check=False)
    assert done.returncode == 0, done.stderr
    assert json.loads((folder / "résultats/summary.json").read_text())["volume_ml"] == pytest.approx(plain_ml)


def test_a_4d_file_is_explained_in_one_sentence(case, tmp_path, capfd):
    sitk.WriteImage(sitk.JoinSeries([to_itk(case[0])] * 4), tmp_path / "BRATS_001.nii")
    assert (
        main(["segment", str(tmp_path / "BRATS_001.nii"), "--seeds", str(case[1]), "--out", str(tmp_path / "out")]) == 1
    )
    (message,) = capfd.readouterr().err.splitlines()
    assert "BRATS_001.nii is a 4D image of 4 volumes" in message
    assert not (tmp_path / "out").exists()
