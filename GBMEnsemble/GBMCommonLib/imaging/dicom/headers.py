"""What we need from a DICOM file's header, for classic and multi-frame images alike."""

import datetime
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydicom.uid import UID, ExplicitVRLittleEndian, ImplicitVRLittleEndian

from GBMCommonLib.imaging.dicom.identity import Identity, quiet_libraries
from GBMCommonLib.imaging.dicom.tags import FrameTags, KnownValues, Tags, read_header

SEGMENTATION_CLASSES = ("1.2.840.10008.5.1.4.1.1.66.4", "1.2.840.10008.5.1.4.1.1.66.7")
_PLAIN_SYNTAXES = (ImplicitVRLittleEndian, ExplicitVRLittleEndian)
_NO_AGENT = re.compile(r"(no|none|n|na|n/a|no contrast|without|native?|0|-)?", re.IGNORECASE)


@dataclass(frozen=True)
class Acquisition:
    """How a series was made. The description is as stored and may hold a name: show `Series.title` instead."""

    number: int | None = None
    description: str = ""
    modality: str = "MR"
    image_type: tuple[str, ...] = ()
    technique: tuple[str, ...] = ()
    repetition_ms: float | None = None
    echo_ms: float | None = None
    inversion_ms: float | None = None
    has_contrast_agent: bool = False
    is_color: bool = False

    @property
    def is_magnitude(self) -> bool:
        return {"P", "PHASE", "R", "REAL", "I", "IMAGINARY"}.isdisjoint(self.image_type)


@dataclass(frozen=True)
class Instance:
    """One file. Times of day are six digits, or empty."""

    path: Path
    sop_class_uid: str
    sop_instance_uid: str
    series_uid: str
    study_uid: str
    identity: Identity
    date: datetime.date | None
    study_time: str
    acquisition_time: str


@dataclass(frozen=True)
class PlainPixels:
    """Where a frame's uncompressed pixels lie in its file, so that its header need not be parsed again."""

    offset_bytes: int
    dtype: str
    unused_bits: int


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
    plain_pixels: PlainPixels | None


class DamagedFile(Exception):
    """A file that began as DICOM and cannot be read to its end. It carries its series' UID, if that was legible."""


@quiet_libraries()
def read_frames(path: Path, known: KnownValues) -> list[Frame]:
    """The slices of an image file; none for a report, a segmentation or a directory."""
    series_uid = ""
    try:
        dataset = read_header(path)
        tags, meta = Tags(dataset, known), Tags(dataset.file_meta, known)
        series_uid = tags.text("SeriesInstanceUID")
        sop_class = tags.text("SOPClassUID") or meta.text("MediaStorageSOPClassUID")
        if ("PixelData" in tags or "FloatPixelData" in tags) and sop_class not in SEGMENTATION_CLASSES:
            return frames_of(tags, path, is_plain=meta.text("TransferSyntaxUID") in _PLAIN_SYNTAXES)
    # pydicom parses lazily, and a broken file can make it raise nearly anything.
    except Exception as error:
        raise DamagedFile(series_uid) from error
    if "Image Storage" in UID(sop_class).name or not (series_uid or "DirectoryRecordSequence" in tags):
        raise DamagedFile(series_uid)
    return []


def frames_of(tags: Tags, path: Path, *, is_plain: bool = False) -> list[Frame]:
    """`is_plain` says that the file is neither compressed nor big-endian."""
    instance = Instance(
        path,
        sop_class_uid=tags.text("SOPClassUID"),
        sop_instance_uid=tags.text("SOPInstanceUID"),
        series_uid=tags.text("SeriesInstanceUID"),
        study_uid=tags.text("StudyInstanceUID"),
        identity=identity_of(tags),
        date=_date(tags),
        study_time=_time(tags, "StudyTime"),
        acquisition_time=_time(tags, "AcquisitionTime") or _time(tags, "SeriesTime"),
    )
    indices = range(len(tags.items("PerFrameFunctionalGroupsSequence"))) or [None]
    return [_frame(FrameTags(tags, index), instance, is_plain) for index in indices]


def identity_of(tags: Tags) -> Identity:
    return Identity(*map(tags.text, ("PatientID", "PatientName", "PatientBirthDate")))


def _frame(tags: FrameTags, instance: Instance, is_plain: bool) -> Frame:
    measures, scaling = "PixelMeasuresSequence", "PixelValueTransformationSequence"
    # Several frames without functional groups share one position, which places none of them.
    is_placed = tags.index is not None or (tags.integer("NumberOfFrames") or 1) == 1
    shape = int(tags.file.get("Rows")), int(tags.file.get("Columns"))
    return Frame(
        instance,
        tags.index,
        _acquisition(tags),
        shape=shape,
        position_mm=tags.numbers("ImagePositionPatient", "PlanePositionSequence", 3) if is_placed else (),
        orientation=tags.numbers("ImageOrientationPatient", "PlaneOrientationSequence", 6),
        pixel_spacing_mm=tags.numbers("PixelSpacing", measures, 2),
        thickness_mm=abs(tags.number("SliceThickness", measures) or 0),
        declared_step_mm=abs(tags.number("SpacingBetweenSlices", measures) or 0),
        rescale=(tags.number("RescaleSlope", scaling) or 1, tags.number("RescaleIntercept", scaling) or 0),
        slice_number=tags.integer("InstanceNumber") if tags.index is None else tags.index,
        plain_pixels=_plain_pixels(tags, shape) if is_plain else None,
    )


def _plain_pixels(tags: FrameTags, shape: tuple[int, int]) -> PlainPixels | None:
    """None for anything but the usual 16 bits of gray, which is left to pydicom."""
    file, frame_bytes = tags.file, 2 * shape[0] * shape[1]
    stored, bits, signed = file.undecoded("PixelData"), file.get("BitsStored"), file.get("PixelRepresentation")
    layout = tuple(map(file.get, ("BitsAllocated", "SamplesPerPixel", "PhotometricInterpretation")))
    frames = len(file.items("PerFrameFunctionalGroupsSequence")) or 1
    is_usual = layout == (16, 1, "MONOCHROME2") and bits in range(1, 17) and signed in (0, 1)
    if not is_usual or stored is None or stored.length != frames * frame_bytes:
        return None
    return PlainPixels(stored.value_tell + (tags.index or 0) * frame_bytes, "<i2" if signed else "<u2", 16 - bits)


def _acquisition(tags: FrameTags) -> Acquisition:
    file, kind = tags.file, "MRImageFrameTypeSequence"
    administered = tags.values("ContrastBolusAgentAdministered", "ContrastBolusUsageSequence")
    names_agent = not _NO_AGENT.fullmatch(file.text("ContrastBolusAgent")) or file.items("ContrastBolusAgentSequence")
    image_type = tags.values("FrameType", kind) or tags.values("ImageType")
    technique = tags.values("ScanningSequence") or tags.values("EchoPulseSequence")
    return Acquisition(
        number=tags.integer("SeriesNumber"),
        description=file.text("SeriesDescription") or file.text("ProtocolName"),
        modality=file.text("Modality"),
        image_type=(*image_type, *tags.values("ComplexImageComponent", kind)),
        technique=(*technique, *["EP"] * (file.text("EchoPlanarPulseSequence") == "YES")),
        repetition_ms=tags.number("RepetitionTime", "MRTimingAndRelatedParametersSequence"),
        echo_ms=tags.number("EffectiveEchoTime", "MREchoSequence") or tags.number("EchoTime"),
        inversion_ms=tags.number("InversionTimes", "MRModifierSequence") or tags.number("InversionTime"),
        has_contrast_agent="YES" in administered if administered else bool(names_agent),
        is_color=not file.text("PhotometricInterpretation").startswith("MONOCHROME"),
    )


def _date(tags: Tags) -> datetime.date | None:
    for keyword in ("StudyDate", "SeriesDate", "AcquisitionDate"):
        with suppress(ValueError):
            date = datetime.date.fromisoformat(tags.text(keyword).replace(".", ""))
            # Anonymizers write 1900 or year 1 for a date that they have removed.
            if date.year > 1900:
                return date
    return None


def _time(tags: Tags, keyword: str) -> str:
    digits = tags.text(keyword).replace(":", "").partition(".")[0]
    return digits.ljust(6, "0") if re.fullmatch(r"([01]\d|2[0-3])([0-5]\d){0,2}", digits) else ""
