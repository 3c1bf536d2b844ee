"""The series in a folder of DICOM files, however they are named and nested."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.dicom import is_dicom
from GBMCommonLib.imaging.dicom.headers import Acquisition, DamagedFile, Frame, Instance, read_frames
from GBMCommonLib.imaging.dicom.pixels import damaged_file
from GBMCommonLib.imaging.dicom.stack import Stack, build_stack, same_plane
from GBMCommonLib.imaging.dicom.tags import KnownValues
from GBMCommonLib.imaging.scan import MIN_SLICES
from GBMCommonLib.progress import Progress, silent

MAX_FILES = 500_000
_DICOM_SUFFIXES = (".dcm", ".ima")
# Converters write OT, "other", or nothing.
_MR_MODALITIES = ("MR", "OT", "")


@dataclass(frozen=True, eq=False)
class Series:
    """One patient's frames of one series, orientation and echo. `source` is the path that the user gave."""

    source: Path
    frames: list[Frame]
    damaged: list[Path]

    @property
    def instance(self) -> Instance:
        return self.frames[0].instance

    @property
    def acquisition(self) -> Acquisition:
        return self.frames[0].acquisition

    @property
    def description(self) -> str:
        """Fit to be shown: on one line, and without the patient's name."""
        printable = "".join(letter if letter.isprintable() else " " for letter in self.acquisition.description)
        return self.instance.identity.scrubbed(printable)

    @property
    def title(self) -> str:
        number = "" if self.acquisition.number is None else f" {self.acquisition.number}"
        return f"series{number} '{self.description}'" if self.description else f"series{number}"

    @property
    def is_mr(self) -> bool:
        return self.acquisition.modality in _MR_MODALITIES

    @property
    def problem(self) -> str | None:
        """Why the series is not a volume, in a few words."""
        try:
            _ = self.stack
        except InputError as error:
            return str(error).removeprefix(f"{self._name} ").partition(";")[0]
        return None

    @property
    def _name(self) -> str:
        return f"{self.source} ({self.title})"

    @cached_property
    def stack(self) -> Stack:
        """The series as a volume, or an `InputError` that says why it is none."""
        name, acquisition = self._name, self.acquisition
        if self.damaged:
            raise damaged_file(name, self.instance.identity.scrubbed(self.damaged[0].name))
        if not self.is_mr:
            raise InputError(f"{name} is {acquisition.modality}, not MR; choose an MR series.")
        if acquisition.is_color or "MOSAIC" in acquisition.image_type:
            raise InputError(f"{name} holds color or mosaic pictures; choose an anatomical MR series.")
        return build_stack(self.frames, name)


def list_files(folder: Path) -> list[Path]:
    """Every file under a folder but the hidden ones."""
    files: list[Path] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        files += [Path(parent, name) for name in sorted(names) if not name.startswith(".")]
        if len(files) > MAX_FILES:
            raise InputError(f"{folder} holds more than the limit of {MAX_FILES:,} files; give a part of it at a time.")
    return files


def find_series(source: Path, files: Sequence[Path], progress: Progress = silent) -> list[Series]:
    """The image series among `files`, in the order of their numbers. Other files are passed over."""
    groups, damaged = _read_headers(files, progress)
    if not groups and damaged:
        raise InputError(f"{source} holds only truncated or unreadable DICOM files; export it again.")
    if not groups:
        raise InputError(
            f"{source} holds no DICOM images; give a scan's file, or the unpacked folder of a DICOM export."
        )
    found = []
    for frames in groups:
        # The lost file may be the series' last slice, which would leave no gap to notice.
        folders, uid = {frame.instance.path.parent for frame in frames}, frames[0].instance.series_uid
        own = [path for path, its_uid in damaged.items() if uid.startswith(its_uid) and path.parent in folders]
        found += [Series(source, part, own) for plane in _by_plane(frames) for part in _by_echo(plane)]
    return sorted(found, key=lambda series: series.acquisition.number or 0)


def _is_meant_as_dicom(path: Path) -> bool:
    """A file whose suffix promises DICOM counts, so that an empty one is noticed."""
    return path.is_file() and (is_dicom(path) or path.suffix.lower() in _DICOM_SUFFIXES)


def _read_headers(files: Sequence[Path], progress: Progress) -> tuple[list[list[Frame]], dict[Path, str]]:
    groups, damaged, known = defaultdict(list), {}, KnownValues()
    for done, path in enumerate(files):
        if done % 50 == 0:
            progress(done / len(files), "Reading DICOM headers")
        try:
            for frame in read_frames(path, known) if _is_meant_as_dicom(path) else ():
                groups[_series_key(frame)].append(frame)
        except DamagedFile as error:
            damaged[path] = str(error)
        except OSError:
            damaged[path] = ""
    return list(groups.values()), damaged


def _series_key(frame: Frame) -> tuple:
    # Careless anonymizers give many series, or many patients, the same UID.
    instance = frame.instance
    return instance.identity.key, instance.study_uid, instance.date, instance.series_uid, frame.acquisition.number


def _by_plane(frames: Iterable[Frame]) -> list[list[Frame]]:
    """Split off the planning picture that some scanners put in a series, and the planes of a localizer."""
    planes: list[list[Frame]] = []
    for frame in frames:
        plane = next((plane for plane in planes if same_plane(plane[0], frame)), None)
        if plane is None:
            planes.append([frame])
        else:
            plane.append(frame)
    stacks = [plane for plane in planes if len(plane) >= MIN_SLICES]
    # Anything else stays whole, to be refused: a part of a scan must never pass for all of it.
    whole = [frame for plane in planes for frame in plane]
    return stacks if len(stacks) == 1 and _are_planning_pictures(planes, stacks[0]) else [whole]


def _are_planning_pictures(planes: list[list[Frame]], stack: list[Frame]) -> bool:
    def is_parallel(frame: Frame) -> bool:
        pairs = zip(frame.orientation, stack[0].orientation, strict=False)
        return all(abs(own - other) < 0.1 for own, other in pairs) and frame.shape == stack[0].shape

    return not any(is_parallel(plane[0]) for plane in planes if plane is not stack)


def _by_echo(frames: list[Frame]) -> list[list[Frame]]:
    """Split a series that holds each position once for each echo, or as magnitude and phase."""
    parts = defaultdict(list)
    for frame in frames:
        parts[round(frame.acquisition.echo_ms or 0, 1), frame.acquisition.image_type].append(frame)
    positions = len({frame.position_mm for frame in frames})
    is_repeated = all(len(part) > positions / 2 for part in parts.values())
    return [parts[key] for key in sorted(parts)] if is_repeated else [frames]
