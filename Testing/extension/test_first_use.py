"""Real pip, with wheels made here and a scratch folder for a destination."""

import importlib
import tomllib
import zipfile

import pytest

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.phantom import Tumor, synthetic_head
from GBMCommonLib.scene import packages
from GBMCommonLib.scene.volumes import add_volume_node
from GBMEnsembleLib.module import jobs
from host.fixtures import CHECKOUT


def add_wheel(folder, name, version, requires=""):
    info = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}/__init__.py", "")
        needs = f"Requires-Dist: {requires}\n" if requires else ""
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")


@pytest.fixture
def wheels(tmp_path, monkeypatch):
    """The bundled wheels of an extension whose methods need a package that is not installed."""
    for folder in ("wheels", "site"):
        (tmp_path / folder).mkdir()
    monkeypatch.setenv("PIP_TARGET", str(tmp_path / "site"))
    monkeypatch.syspath_prepend(tmp_path / "site")
    monkeypatch.setattr(packages, "BUNDLED_WHEELS", tmp_path / "wheels")
    monkeypatch.setitem(packages.REQUIREMENTS, "gbm_runtime", "gbm_runtime>=1")
    monkeypatch.setattr(jobs, "REQUIRED_MODULES", ("gbm_runtime",))
    return tmp_path / "wheels"


@pytest.fixture
def panel(desktop, wheels):
    """Freshly started, with a scan and the tumor tool."""
    panel = desktop.open_module("GBMEnsemble")
    panel.tasks.close()
    panel.session._hasAskedToInstall = False
    scan = synthetic_head(spacing_mm=3, skull=False)[0]["t1c"]
    panel.session.selectScan(add_volume_node(scan, "scan"))
    desktop.settle()
    desktop.click(panel.seeds.toolButtons["tumor"])
    yield panel
    panel.tasks.close()


def add_seed(desktop, panel, offset_mm):
    x, y, z = Tumor().center_lps_mm
    panel.session.case.seedsNode.AddControlPoint((offset_mm - x, -y, z))
    desktop.wait_until(lambda: panel.isSettled)


def test_a_refusal_is_respected_and_a_later_yes_installs_and_outlines(desktop, panel, wheels):
    add_wheel(wheels, "gbm_runtime", "1.0")
    desktop.answers.append(False)
    add_seed(desktop, panel, 16)
    assert "gbm_runtime" in panel.status.line.text
    add_seed(desktop, panel, -16)
    assert len(desktop.questions) == 1
    assert "press Update to install" in panel.status.line.text

    desktop.answers.append(True)
    desktop.click(panel.result.updateButton)
    desktop.wait_until(lambda: panel.isSettled)

    assert importlib.util.find_spec("gbm_runtime")
    assert "enhancing" in panel.result.total.text


def test_a_failed_installation_is_explained_and_can_be_tried_again(desktop, panel):
    desktop.answers.append(True)
    add_seed(desktop, panel, 16)

    assert "Could not install gbm_runtime" in panel.status.line.text
    assert panel.result.updateButton.enabled


def test_a_method_without_a_model_asks_too_since_removing_the_skull_needs_one(desktop, panel):
    panel.session.case.setMethod("growcut")
    desktop.answers.append(False)
    add_seed(desktop, panel, 16)

    assert "gbm_runtime" in desktop.questions[0]


def test_an_installed_package_is_never_replaced(wheels):
    add_wheel(wheels, "gbm_runtime", "1.0", requires="numpy>=99")
    add_wheel(wheels, "numpy", "99")

    with pytest.raises(InputError, match="Could not install"):
        packages.install(["gbm_runtime"], wheels)

    assert not list((wheels.parent / "site").iterdir())


def test_the_console_says_how_to_install_and_asks_nothing(desktop, panel):
    case = panel.session.case
    with pytest.raises(InputError, match="installPackages"):
        panel.logic.segment(case.scanNode, case.seedsNode)


def test_slicer_and_pip_users_get_the_same_requirements():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]

    assert set(packages.REQUIREMENTS.values()) <= set(project["dependencies"])
