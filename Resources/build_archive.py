"""Build the archives for "Install from file" in Slicer's Extensions Manager."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(CHECKOUT / "GBMEnsemble"))

from GBMCommonLib import __version__  # noqa: E402
from GBMCommonLib.scene.packages import BUNDLED_WHEELS, REQUIREMENTS  # noqa: E402

NAME = "GBMVolumetry"
MODULES = ("GBMEnsemble", "GBMLongitudinal")
REVISIONS = {"5.10.0": 34045, "5.12.0": 34621, "5.12.1": 34624, "5.12.2": 34625, "5.12.3": 34627}
"""On macOS an archive fits one revision of Slicer, which Help > About shows."""

PYTHON = "3.12"
IN_SLICER = {
    "5.10": {"numpy": "2.0.2", "packaging": "25.0"},
    "5.12": {"numpy": "2.4.6", "packaging": "26.2"},
}
"""What our packages need and Slicer has: the wheels must suit these versions, and do not include them."""

WHEEL_PLATFORMS = {
    "windows": ["win_amd64"],
    # Slicer is an Intel program on every Mac.
    "macos": ["macosx_13_0_x86_64"],
    "linux": ["manylinux2014_x86_64", *(f"manylinux_2_{minor}_x86_64" for minor in range(17, 29))],
}


@dataclass(frozen=True)
class Target:
    release: str
    platform: str
    revision: int

    @property
    def series(self) -> str:
        return self.release.rpartition(".")[0]

    @property
    def title(self) -> str:
        return (
            f"{NAME}-{__version__}-Slicer-{self.release if self.platform == 'macos' else self.series}-{self.platform}"
        )

    @property
    def root(self) -> str:
        """The folder in the archive that the Extensions Manager installs."""
        inside = f"/Slicer.app/Contents/Extensions-{self.revision}/{NAME}" if self.platform == "macos" else ""
        return NAME + inside


def module_files(module: str) -> list[Path]:
    """The files that a module ships, relative to its folder: the same that CMakeLists.txt lists."""
    found = (path.relative_to(CHECKOUT / module) for path in (CHECKOUT / module).rglob("*") if path.is_file())
    left_out = re.compile(r"(^|/)(\.|__pycache__/|CMakeLists\.txt$)")
    return sorted(path for path in found if not left_out.search(path.as_posix()))


def description() -> str:
    """The .s4ext file, from CMakeLists.txt and the catalog entry."""
    declared = re.findall(r'set\(EXTENSION_(\w+) "(.*)"\)', (CHECKOUT / "CMakeLists.txt").read_text(encoding="utf-8"))
    entry = json.loads((CHECKOUT / "Resources" / f"{NAME}.json").read_text(encoding="utf-8"))
    fields = {key.lower(): value for key, value in declared}
    fields |= {"category": entry["category"], "scm": "git", "scmurl": entry["scm_url"], "scmrevision": __version__}
    return "".join(f"{key} {value}\n" for key, value in fields.items())


def download_wheels(target: Target, folder: Path) -> list[Path]:
    in_slicer = IN_SLICER[target.series]
    command = [sys.executable, "-m", "pip", "download", "--quiet", "--dest", str(folder), "--only-binary", ":all:"]
    command += ["--python-version", PYTHON, *(f"--platform={tag}" for tag in WHEEL_PLATFORMS[target.platform])]
    command += [*REQUIREMENTS.values(), *(f"{name}=={version}" for name, version in in_slicer.items())]
    if subprocess.run(command, check=False).returncode:
        sys.exit(f"pip could not download the packages for {target.title}; check the network and pip's message above.")
    return sorted(wheel for wheel in folder.glob("*.whl") if wheel.name.partition("-")[0].lower() not in in_slicer)


def build(target: Target, out: Path, *, with_wheels: bool = False) -> Path:
    out.mkdir(parents=True, exist_ok=True)
    share = f"{target.root}/share/Slicer-{target.series}"
    modules = f"{target.root}/lib/Slicer-{target.series}/qt-scripted-modules"
    with tempfile.TemporaryDirectory(dir=out) as scratch:
        partial = Path(scratch) / f"{target.title}{'-offline' * with_wheels}.zip"
        with zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
            archive.writestr(f"{share}/{NAME}.s4ext", description())
            archive.write(CHECKOUT / "LICENSE", f"{share}/{NAME}-LICENSE.txt")
            for module in MODULES:
                for path in module_files(module):
                    archive.write(CHECKOUT / module / path, f"{modules}/{path.as_posix()}")
            for wheel in download_wheels(target, Path(scratch)) if with_wheels else []:
                archive.write(wheel, f"{modules}/GBMCommonLib/{BUNDLED_WHEELS.name}/{wheel.name}", zipfile.ZIP_STORED)
        return partial.replace(out / partial.name)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slicer", choices=[*IN_SLICER, *REVISIONS], help="default: every supported release")
    parser.add_argument("--platform", choices=WHEEL_PLATFORMS, help="default: all")
    parser.add_argument("--revision", type=int, help="for a macOS release of Slicer that is not listed above")
    parser.add_argument("--wheels", action="store_true", help="bundle the Python packages, for use with no network")
    parser.add_argument("--out", type=Path, default=CHECKOUT / "dist", help="default: dist/")
    arguments = parser.parse_args(argv)
    if arguments.revision and arguments.slicer not in IN_SLICER:
        parser.error(f"--revision needs --slicer {' or '.join(IN_SLICER)}")
    releases = {f"{arguments.slicer}.r{arguments.revision}": arguments.revision} if arguments.revision else REVISIONS
    targets = [
        Target(release, platform, revision)
        for release, revision in releases.items()
        for platform in ([arguments.platform] if arguments.platform else WHEEL_PLATFORMS)
    ]
    wanted = {target.title: target for target in targets if arguments.slicer in (None, target.series, target.release)}
    for target in wanted.values():
        print(build(target, arguments.out, with_wheels=arguments.wheels))


if __name__ == "__main__":
    main()
