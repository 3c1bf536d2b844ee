"""The packages that Slicer lacks, and their installation on first use. This file never imports Slicer."""

import importlib
import importlib.util
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from GBMCommonLib.errors import InputError
from GBMCommonLib.progress import Progress, silent
from GBMCommonLib.scene.processes import start_python

REQUIREMENTS = {
    "onnxruntime": "onnxruntime>=1.20",
    "jinja2": "Jinja2>=3.1",
    "openpyxl": "openpyxl>=3.1",
    # It only makes files quicker to read and write, so no action waits for it; it comes along with the others.
    "zlib_ng": "zlib-ng>=0.5",
}
"""What pip is asked for, by the name that is imported."""

BUNDLED_WHEELS = Path(__file__).parents[1] / "Wheels"
"""Present only in an archive that was built for computers with no network."""

WithPackages = Callable[[Iterable[str], Callable[[], None]], None]
"""Calls the function once the named modules can be imported, as `PanelWidget.withPackages` does."""


def missing_requirements(modules: Iterable[str] = REQUIREMENTS) -> list[str]:
    return [REQUIREMENTS[module] for module in modules if importlib.util.find_spec(module) is None]


def install(requirements: list[str], wheels: Path = BUNDLED_WHEELS, progress: Progress = silent) -> None:
    """Add packages without changing any that is installed. With a `wheels` folder, the network is not used."""
    if not requirements:
        return
    progress(0.1, "Installing packages")
    # The log is a file and not a pipe, so that pip can finish even if we are canceled.
    with tempfile.TemporaryDirectory() as folder, (Path(folder) / "pip.log").open("w+b") as log:
        pins = Path(folder) / "installed.txt"
        pins.write_text(_installed_versions(), encoding="utf-8")
        source = ["--no-index", "--find-links", str(wheels)] if wheels.is_dir() else ["--retries", "1"]
        options = ["--only-binary", ":all:", "--constraint", str(pins), "--no-input", "--disable-pip-version-check"]
        command = ["-m", "pip", "install", *options, *source, *requirements]
        status = start_python(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log).wait()
        log.seek(0)
        lines = log.read().decode("utf-8", "replace").strip().splitlines()
    importlib.invalidate_caches()
    if status:
        errors = (
            [line.removeprefix("ERROR: ") for line in lines if line.startswith("ERROR: ")] or lines or ["no reason"]
        )
        remedy = (
            "install the archive that was built for this Slicer version and platform"
            if wheels.is_dir()
            else "check the network, or install the GBMVolumetry archive that has the packages bundled"
        )
        raise InputError(f"Could not install {', '.join(requirements)} ({errors[0].rstrip('.')}); {remedy}.")


def _installed_versions() -> str:
    from importlib.metadata import distributions

    # Where a package is installed twice, the first on the path is the one in use.
    found = {package.name.lower(): package.version for package in reversed(list(distributions())) if package.name}
    return "".join(f"{name}==={version}\n" for name, version in found.items())
