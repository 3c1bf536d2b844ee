"""Volumes as a DICOM measurement report (TID 1500) that refers to a SEG."""

from collections.abc import Sequence

import highdicom as hd
from pydicom.dataset import Dataset
from pydicom.sr.coding import Code

from GBMCommonLib import __version__
from GBMCommonLib.imaging.compartments import BRAIN_REGION, LESION_CATEGORY
from GBMCommonLib.imaging.dicom.origin import Origin
from GBMCommonLib.imaging.dicom.seg_writing import PRODUCT, coded, image_in

_SERIES_NUMBER = 9002
# A UID made from a UUID, which names this product as the observer.
_DEVICE_UID = "2.25.44575030291663831145216278606786328827"
_DEVICE = hd.sr.CodedConcept("121007", "DCM", "Device")
_REPORT = Code("126000", "DCM", "Imaging Measurement Report")
_PROCEDURE = Code("25056-3", "LN", "MRI unspecified body region")
_VOLUME = Code("118565006", "SCT", "Volume")
_MILLILITER = Code("mL", "UCUM", "milliliter")
_VOXEL_SUM = Code("126030", "DCM", "Sum of segmented voxel volumes")


def build_report(origin: Origin, context: Dataset, seg: hd.seg.Segmentation, volumes_ml: Sequence[float]) -> Dataset:
    """A report with one volume for each of the SEG's segments, in their order."""
    observer = hd.sr.DeviceObserverIdentifyingAttributes(uid=_DEVICE_UID, name=PRODUCT)
    content = hd.sr.MeasurementReport(
        observation_context=hd.sr.ObservationContext(observer_device_context=hd.sr.ObserverContext(_DEVICE, observer)),
        procedure_reported=_PROCEDURE,
        imaging_measurements=[
            _measurement_group(seg, number, volume_ml, context.SeriesInstanceUID)
            for number, volume_ml in enumerate(volumes_ml, 1)
        ],
        title=_REPORT,
    )
    return hd.sr.EnhancedSR(
        evidence=[*(image_in(context, *uids) for uids in origin.files), seg],
        content=content,
        series_instance_uid=hd.UID(),
        series_number=_SERIES_NUMBER,
        sop_instance_uid=hd.UID(),
        instance_number=1,
        manufacturer=PRODUCT,
        is_complete=True,
        series_description=f"{PRODUCT} volumes",
    )


def _measurement_group(
    seg: hd.seg.Segmentation, number: int, volume_ml: float, series_uid: str
) -> hd.sr.VolumetricROIMeasurementsAndQualitativeEvaluations:
    segment = seg.get_segment_description(number)
    source = hd.sr.SourceSeriesForSegmentation(series_uid)
    algorithm = hd.sr.AlgorithmIdentification(segment.SegmentAlgorithmName, __version__)
    return hd.sr.VolumetricROIMeasurementsAndQualitativeEvaluations(
        tracking_identifier=hd.sr.TrackingIdentifier(segment.tracking_uid, segment.tracking_id),
        referenced_segment=hd.sr.ReferencedSegment(seg.SOPClassUID, seg.SOPInstanceUID, number, source_series=source),
        finding_category=coded(LESION_CATEGORY),
        finding_type=segment.segmented_property_type,
        finding_sites=[hd.sr.FindingSite(coded(BRAIN_REGION))],
        measurements=[
            hd.sr.Measurement(_VOLUME, round(volume_ml, 6), _MILLILITER, method=_VOXEL_SUM, algorithm_id=algorithm)
        ],
    )
