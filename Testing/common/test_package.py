import os
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_wheel_runs_the_demo_away_from_the_checkout(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        assert {"GBMEnsemble.py", "GBMEnsembleLib/models/network.onnx"} <= set(wheel.namelist())
    script = (
        "import sys; from GBMEnsembleLib import cli; status = cli.main(['demo']);"
        "assert not {'torch', 'sklearn', 'onnx', 'slicer'} & set(sys.modules); print(cli.__file__); sys.exit(status)"
    )
    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True)
    assert str(tmp_path / "site") in printed
    assert (tmp_path / "gbm-demo" / "labels.nii.gz").is_file()
