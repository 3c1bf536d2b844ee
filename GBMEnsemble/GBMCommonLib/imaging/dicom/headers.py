"""What we need from a DICOM file's header, for classic and multi-frame images alike."""

import datetime
import math
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pydicom
from pydicom.dataset import Dataset
from pydicom.multival import MultiValue

from GBMCommonLib.imaging.dicom.identity import Identity, quiet_libraries

SEGMENTATION_CLASSES = ("1.2.840.10008.5.1.4.1.1.66.4", "1.2.840.10008.5.1.4.1.1.66.7")
_NO_AGENT = re.compile(r"(no|none|n|na|n/a|no contrast|without|native?|0|-)?", re.IGNORECASE)


@dataclass(frozen=True)
class Acquisition:
    """How a series was made. The description is as stored and may hold a name: show `Series.title` instead."""

    number: int | None
    description: str
    modality: str
    image_type: tuple[str, ...]
    technique: tuple[str, ...]
    repetition_ms: float | None
    echo_ms: float | None
    inversion_ms: float | None
    has_contrast_agent: bool
    is_color: bool


@dataclass(frozen=True)
class Instance:
    """One file."""

    path: Path
    sop_class_uid: str
    sop_instance_uid: str
    series_uid: str
    study_uid: str
    identity: Identity
    date: datetime.date | None
    time: str


@dataclass(frozen=True)
class Frame:
    """One slice. `index` is its place in a multi-frame file; geometry that the header lacks is an empty tuple."""

    instance: Instance
    index: int | None
    acquisition: Acquisition
    shape: tuple[int, int]
    position_mm: tuple[float, ...]
    orientation: tuple[float, ...]
    pixel_spacing_mm: tuple[float, ...]
    thickness_mm: float
    declared_step_mm: float
    rescale: tuple[float, float]
    slice_number: int | None


class DamagedFile(Exception):
    """A file that began as DICOM and cannot be read to its end. It carries its series' UID, if that was legible."""


@quiet_libraries()
def read_frames(path: Path) -> list[Frame]:
    """The slices of an image file; none for a report, a segmentation or a directory."""
    series_uid = ""
    try:
        dataset = read_header(path)
        series_uid = text(dataset, "SeriesInstanceUID")
        sop_class = pydicom.uid.UID(text(dataset, "SOPClassUID") or text(dataset.file_meta, "MediaStorageSOPClassUID"))
        has_pixels = any(keyword in dataset for keyword in ("PixelData", "FloatPixelData"))
        if has_pixels and sop_class not in SEGMENTATION_CLASSES:
            return frames_of(dataset, path)
    # pydicom parses lazily, and a broken file can make it raise nearly anything.
    except Exception as error:
        raise DamagedFile(series_uid) from error
    if "Image Storage" in sop_class.name or not (series_uid or "DirectoryRecordSequence" in dataset):
        raise DamagedFile(series_uid)
    return []


def read_header(path: Path) -> Dataset:
    """The dataset, with large values such as the pixels left on disk until they are used."""
    dataset = pydicom.dcmread(path, defer_size="64 KB", force=True)
    if "TransferSyntaxUID" not in dataset.file_meta:
        dataset.file_meta.TransferSyntaxUID = pydicom.uid.ImplicitVRLittleEndian
    return dataset


def frames_of(dataset: Dataset, path: Path) -> list[Frame]:
    instance = Instance(
        path,
        sop_class_uid=text(dataset, "SOPClassUID"),
        sop_instance_uid=text(dataset, "SOPInstanceUID"),
        series_uid=text(dataset, "SeriesInstanceUID"),
        study_uid=text(dataset, "StudyInstanceUID"),
        identity=identity_of(dataset),
        date=_date(dataset),
        time=text(dataset, "StudyTime"),
    )
    per_frame = dataset.get("PerFrameFunctionalGroupsSequence")
    indices = range(len(per_frame)) if per_frame else [None]
    return [_frame(FrameTags(dataset, index), instance) for index in indices]


def identity_of(dataset: Dataset) -> Identity:
    return Identity(*(text(dataset, keyword) for keyword in ("PatientID", "PatientName", "PatientBirthDate")))


class FrameTags:
    """A frame's attributes, whether they stand in its own functional groups, the shared ones or the dataset."""

    def __init__(self, dataset: Dataset, index: int | None) -> None:
        self.dataset, self.index = dataset, index
        own = [] if index is None else [dataset.PerFrameFunctionalGroupsSequence[index]]
        self._groups = [*own, *(dataset.get("SharedFunctionalGroupsSequence") or [])]

    def values(self, keyword: str, macro: str = "") -> list[Any]:
        holders = [item for group in self._groups if macro for item in group.get(macro) or []]
        for holder in (*holders, self.dataset):
            value = holder.get(keyword)
            if value is not None and value != "":
                return list(value) if isinstance(value, MultiValue | list) else [value]
        return []

    def numbers(self, keyword: str, macro: str, count: int) -> tuple[float, ...]:
        """Exactly `count` finite numbers, or none."""
        with suppress(ValueError, TypeError):
            numbers = tuple(map(float, self.values(keyword, macro)))
            if len(numbers) == count and all(map(math.isfinite, numbers)):
                return numbers
        return ()

    def number(self, keyword: str, macro: str = "") -> float | None:
        return next(iter(self.numbers(keyword, macro, 1)), None)

    def integer(self, keyword: str, macro: str = "") -> int | None:
        number = self.number(keyword, macro)
        return None if number is None else int(number)


def text(dataset: Dataset, keyword: str) -> str:
    return str(dataset.get(keyword) or "").strip()


def _frame(tags: FrameTags, instance: Instance) -> Frame:
    measures, scaling = "PixelMeasuresSequence", "PixelValueTransformationSequence"
    # Several frames without functional groups share one position, which places none of them.
    is_placed = tags.index is not None or (tags.integer("NumberOfFrames") or 1) == 1
    return Frame(
        instance,
        tags.index,
        _acquisition(tags),
        shape=(int(tags.dataset.Rows), int(tags.dataset.Columns)),
        position_mm=tags.numbers("ImagePositionPatient", "PlanePositionSequence", 3) if is_placed else (),
        orientation=tags.numbers("ImageOrientationPatient", "PlaneOrientationSequence", 6),
        pixel_spacing_mm=tags.numbers("PixelSpacing", measures, 2),
        thickness_mm=abs(tags.number("SliceThickness", measures) or 0),
        declared_step_mm=abs(tags.number("SpacingBetweenSlices", measures) or 0),
        rescale=(tags.number("RescaleSlope", scaling) or 1, tags.number("RescaleIntercept", scaling) or 0),
        slice_number=tags.integer("InstanceNumber") if tags.index is None else tags.index,
    )


def _acquisition(tags: FrameTags) -> Acquisition:
    dataset = tags.dataset
    administered = tags.values("ContrastBolusAgentAdministered", "ContrastBolusUsageSequence")
    names_agent = not _NO_AGENT.fullmatch(text(dataset, "ContrastBolusAgent"))
    return Acquisition(
        number=tags.integer("SeriesNumber"),
        description=text(dataset, "SeriesDescription") or text(dataset, "ProtocolName"),
        modality=text(dataset, "Modality"),
        image_type=tuple(tags.values("FrameType", "MRImageFrameTypeSequence") or tags.values("ImageType")),
        technique=tuple(tags.values("ScanningSequence") or tags.values("EchoPulseSequence")),
        repetition_ms=tags.number("RepetitionTime", "MRTimingAndRelatedParametersSequence"),
        echo_ms=tags.number("EffectiveEchoTime", "MREchoSequence") or tags.number("EchoTime"),
        inversion_ms=tags.number("InversionTimes", "MRModifierSequence") or tags.number("InversionTime"),
        has_contrast_agent=(
            "YES" in administered if administered else names_agent or bool(dataset.get("ContrastBolusAgentSequence"))
        ),
        is_color=not text(dataset, "PhotometricInterpretation").startswith("MONOCHROME"),
    )


def _date(dataset: Dataset) -> datetime.date | None:
    for keyword in ("StudyDate", "SeriesDate", "AcquisitionDate"):
        with suppress(ValueError):
            date = datetime.date.fromisoformat(text(dataset, keyword).replace(".", ""))
            # Anonymizers write 1900 or year 1 for a date that they have removed.
            if date.year > 1900:
                return date
    return None
