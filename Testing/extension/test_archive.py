import importlib.metadata
import json
import runpy
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest
import slicer
from packaging.requirements import Requirement

from GBMCommonLib.scene.packages import REQUIREMENTS
from host.fixtures import CHECKOUT

builder = runpy.run_path(str(CHECKOUT / "Resources/build_archive.py"))
IN_SLICER = ["numpy", "scipy", "SimpleITK", "pydicom", "pillow", "packaging"]

SLICER_CONFIG = """
set(Slicer_USE_FILE "${CMAKE_CURRENT_LIST_DIR}/Empty.cmake")
set(Slicer_EXTENSION_GENERATE_CONFIG "${Slicer_USE_FILE}")
set(Slicer_EXTENSION_CPACK "${Slicer_USE_FILE}")
set(BUILD_TESTING ON)
macro(slicerMacroBuildScriptedModule)
  cmake_parse_arguments(GIVEN "WITH_GENERIC_TESTS" "NAME" "SCRIPTS;RESOURCES" ${ARGN})
  file(WRITE "${CMAKE_BINARY_DIR}/${GIVEN_NAME}.scripts" "${GIVEN_SCRIPTS}")
  file(WRITE "${CMAKE_BINARY_DIR}/${GIVEN_NAME}.resources" "${GIVEN_RESOURCES}")
endmacro()
macro(slicer_add_python_unittest keyword script)
  file(APPEND "${CMAKE_BINARY_DIR}/tests" "${script};")
endmacro()
"""


def build(tmp_path, *options):
    builder["main"]([*options, "--out", str(tmp_path / "dist")])
    (archive,) = (tmp_path / "dist").iterdir()
    return archive


def on_disk(module):
    folder = CHECKOUT / module
    files = [path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"]
    return {path.relative_to(folder).as_posix() for path in files if not path.name.startswith(".")} - {"CMakeLists.txt"}


@pytest.mark.skipif(not shutil.which("cmake"), reason="install CMake to run this test")
def test_cmake_lists_every_file_on_disk(tmp_path):
    (tmp_path / "SlicerConfig.cmake").write_text(SLICER_CONFIG)
    (tmp_path / "Empty.cmake").touch()
    # Slicer's form of project() enables C and C++, which this extension does not use.
    no_compilers = [f"-DCMAKE_{language}_COMPILER_FORCED=ON" for language in ("C", "CXX")]
    command = ["cmake", "-S", CHECKOUT, "-B", tmp_path / "build", f"-DSlicer_DIR={tmp_path}", *no_compilers]
    subprocess.run(command, check=True)

    for module in builder["MODULES"]:
        scripts, resources = (
            set((tmp_path / f"build/{module}.{kind}").read_text().split(";")) for kind in ("scripts", "resources")
        )
        assert scripts == {name for name in on_disk(module) if name.endswith(".py")}
        assert resources == on_disk(module) - scripts
        assert f"{module}.py" in (tmp_path / "build/tests").read_text()


@pytest.mark.parametrize(
    ("options", "root", "series"),
    [
        (["--slicer=5.10", "--platform=windows"], "", "5.10"),
        (["--slicer=5.12.3", "--platform=macos"], "Slicer.app/Contents/Extensions-34627/GBMVolumetry/", "5.12"),
    ],
)
def test_the_archive_has_the_layout_that_slicer_installs(tmp_path, options, root, series):
    with zipfile.ZipFile(build(tmp_path, *options)) as archive:
        names = archive.namelist()
        fields = dict(line.split(" ", 1) for line in archive.read(names[0]).decode().splitlines())

    modules = f"GBMVolumetry/{root}lib/Slicer-{series}/qt-scripted-modules/"
    assert names[0] == f"GBMVolumetry/{root}share/Slicer-{series}/GBMVolumetry.s4ext"
    assert {"category", "contributors", "description", "homepage", "iconurl", "scm"} <= set(fields)
    assert len(set(names)) == len(names), "two modules ship a file of the same name"
    assert {name.removeprefix(modules) for name in names[2:]} == on_disk("GBMEnsemble") | on_disk("GBMLongitudinal")


def test_the_pictures_that_the_catalog_links_to_exist():
    fields = dict(line.split(" ", 1) for line in builder["description"]().splitlines())

    for key in ("iconurl", "screenshoturls"):
        assert (CHECKOUT / "Resources" / fields[key].partition("/Resources/")[2]).is_file()


def with_dependencies(names):
    for name in names:
        yield name
        needs = map(Requirement, importlib.metadata.requires(name) or [])
        yield from with_dependencies(need.name for need in needs if not need.marker or need.marker.evaluate())


def make_slicer_like_python(folder):
    """A Python that has Slicer's packages, our first-use ones and the host's, and not this project."""
    venv.create(folder, symlinks=True)
    site = Path(sysconfig.get_path("purelib", vars={"base": folder}))
    first_use = with_dependencies(Requirement(requirement).name for requirement in REQUIREMENTS.values())
    qt = ["PyQt5", "PyQt5_sip", "PySide6_Essentials", "shiboken6"]
    for name in {*IN_SLICER, *first_use, "slicer-core", "vtk", "lazy-importer", *qt}:
        package = importlib.metadata.distribution(name)
        for top in {path.parts[0] for path in package.files} - {"..", "__pycache__"}:
            if not (site / top).exists():
                (site / top).symlink_to(package.locate_file(top))
    return folder / "bin/python"


@pytest.mark.skipif(sys.platform == "win32", reason="it links packages into a bare environment")
def test_the_installed_archive_starts_light_and_segments_with_only_slicers_packages(tmp_path):
    installed = tmp_path / "Erweiterungen für Slicer"
    installed.mkdir()
    assert slicer.vtkArchive.UnZip(str(build(tmp_path, "--slicer=5.12", "--platform=linux")), str(installed))
    modules = installed / "GBMVolumetry/lib/Slicer-5.12/qt-scripted-modules"
    python = make_slicer_like_python(tmp_path / "python")

    command = [python, "-E", Path(__file__).with_name("run_installed.py"), modules, tmp_path / "results"]
    report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, cwd=tmp_path, check=True).stdout)

    summary = json.loads((tmp_path / "results/summary.json").read_text())
    assert Path(report["source"]).is_relative_to(modules)
    assert summary["synthetic"]
    assert summary["volume_ml"] > 5
    assert report["total"] == f"{summary['volume_ml']:.2f} mL enhancing"
    heavy = {"scipy", "SimpleITK", "pydicom", "PIL", "matplotlib", *REQUIREMENTS}
    assert not heavy & set(report["imported_at_startup"])
