"""Labels as a DICOM SEG that refers to the scan's images."""

from collections.abc import Sequence
from dataclasses import dataclass

import highdicom as hd
import numpy as np
from pydicom.dataset import Dataset
from pydicom.sr.coding import Code
from pydicom.uid import MRImageStorage
from pydicom.valuerep import DSfloat

from GBMCommonLib import __version__
from GBMCommonLib.imaging.compartments import BRAIN_REGION, LESION_CATEGORY, Compartment
from GBMCommonLib.imaging.dicom.origin import Origin
from GBMCommonLib.imaging.volume import Grid

PRODUCT = "GBMVolumetry"
_SERIES_NUMBER = 9001
_REQUIRED = "PatientID PatientName PatientBirthDate StudyID AccessionNumber ReferringPhysicianName"
_ALGORITHM_FAMILY = Code("123110", "DCM", "Artificial Intelligence")


@dataclass(frozen=True)
class Algorithm:
    name: str
    is_automatic: bool


def coded(code: tuple[str, str, str]) -> Code:
    scheme, value, meaning = code
    return Code(value, scheme, meaning)


def study_context(origin: Origin) -> Dataset:
    """What new objects copy from the scan. highdicom gets no other attribute, so it can pass no other on."""
    context = Dataset()
    values = {**dict.fromkeys(_REQUIRED.split(), ""), **origin.study, **(origin.identifying or {})}
    for keyword, value in values.items():
        setattr(context, keyword, value)
    for keyword in ("StudyInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID"):
        context.setdefault(keyword, hd.UID())
    context.Modality = "MR"
    return context


def image_in(context: Dataset, sop_class_uid: str, sop_instance_uid: str) -> Dataset:
    """As much of an image as highdicom needs to refer to it. Deep copies would double the time to write a SEG."""
    image = Dataset(dict(context.items()))
    image.SOPClassUID, image.SOPInstanceUID = sop_class_uid, sop_instance_uid
    return image


def build_seg(
    origin: Origin, context: Dataset, labels: np.ndarray, compartments: Sequence[Compartment], algorithm: Algorithm
) -> hd.seg.Segmentation:
    """A binary SEG of labels on the origin's grid, with a segment for each compartment, empty or not."""
    numbers = np.zeros(256, np.uint8)
    numbers[list(compartments)] = np.arange(1, len(compartments) + 1)
    # A SEG needs a frame even when it is empty.
    occupied = np.flatnonzero(labels.any(axis=(1, 2))).tolist() or [len(labels) // 2]
    slices = range(occupied[0], occupied[-1] + 1)
    seg = hd.seg.Segmentation(
        source_images=[_plane(origin.grid, context, index) for index in slices],
        pixel_array=numbers[labels[slices.start : slices.stop]],
        segmentation_type=hd.seg.SegmentationTypeValues.BINARY,
        segment_descriptions=[_description(int(numbers[each]), each, algorithm) for each in compartments],
        series_instance_uid=hd.UID(),
        series_number=_SERIES_NUMBER,
        sop_instance_uid=hd.UID(),
        instance_number=1,
        manufacturer=PRODUCT,
        manufacturer_model_name=PRODUCT,
        software_versions=__version__,
        device_serial_number="none",
        content_label="GLIOBLASTOMA",
        content_description="For research use only",
        series_description=f"{PRODUCT} segmentation",
        # Every segment then has frames, even an empty one, and no reader has to infer the slices in a gap.
        omit_empty_frames=False,
    )
    _refer_to_sources(seg, origin)
    return seg


def _plane(grid: Grid, context: Dataset, index: int) -> Dataset:
    """A stand-in for the image of one slice of the grid, whose UID ends in the slice's index.

    highdicom takes its geometry from the source images. Their stated slice spacing may be wrong, they may be uneven,
    and it accepts only some layouts of multi-frame files; the grid has none of these faults.
    """
    plane = image_in(context, MRImageStorage, f"2.25.{index}")
    step, down, across = grid.affine[:3, :3].T
    plane.Rows, plane.Columns = grid.shape[1:]
    plane.ImagePositionPatient = _decimals(grid.to_world((index, 0, 0)))
    plane.ImageOrientationPatient = _decimals(np.concatenate([across / grid.spacing_mm[2], down / grid.spacing_mm[1]]))
    plane.PixelSpacing = _decimals(grid.spacing_mm[1:])
    normal = np.cross(across, down)
    plane.SliceThickness = plane.SpacingBetweenSlices = _decimals([step @ normal / np.linalg.norm(normal)])[0]
    return plane


def _refer_to_sources(seg: Dataset, origin: Origin) -> None:
    """Replace each reference to a stand-in by one to the nearest real image."""
    places = np.array([image.place for image in origin.images])
    for groups in seg.PerFrameFunctionalGroupsSequence:
        derivation = groups.DerivationImageSequence[0]
        (stand_in,) = derivation.SourceImageSequence
        distances = np.abs(places - int(stand_in.ReferencedSOPInstanceUID.rpartition(".")[2]))
        image = origin.images[distances.argmin()]
        source = _reference(image.sop_class_uid, image.sop_instance_uid)
        if image.frame_index is not None:
            source.ReferencedFrameNumber = image.frame_index + 1
        source.PurposeOfReferenceCodeSequence = stand_in.PurposeOfReferenceCodeSequence
        source.SpatialLocationsPreserved = "YES" if distances.min() == 0 else "NO"
        derivation.SourceImageSequence = [source]
    seg.ReferencedSeriesSequence[0].ReferencedInstanceSequence = [_reference(*uids) for uids in origin.files]
    seg.SourceImageSequence = [_reference(*uids) for uids in origin.files]


def _reference(sop_class_uid: str, sop_instance_uid: str) -> Dataset:
    reference = Dataset()
    reference.ReferencedSOPClassUID, reference.ReferencedSOPInstanceUID = sop_class_uid, sop_instance_uid
    return reference


def _description(number: int, compartment: Compartment, algorithm: Algorithm) -> hd.seg.SegmentDescription:
    return hd.seg.SegmentDescription(
        segment_number=number,
        segment_label=compartment.title,
        segmented_property_category=coded(LESION_CATEGORY),
        segmented_property_type=coded(compartment.code),
        algorithm_type="AUTOMATIC" if algorithm.is_automatic else "SEMIAUTOMATIC",
        algorithm_identification=hd.AlgorithmIdentificationSequence(algorithm.name, _ALGORITHM_FAMILY, __version__),
        tracking_uid=hd.UID(),
        tracking_id=compartment.title,
        anatomic_regions=[coded(BRAIN_REGION)],
        display_color=hd.color.CIELabColor.from_rgb(*(round(255 * share) for share in compartment.color)),
    )


def _decimals(values: Sequence[float] | np.ndarray) -> list[DSfloat]:
    return [DSfloat(round(float(value), 9), auto_format=True) for value in values]
