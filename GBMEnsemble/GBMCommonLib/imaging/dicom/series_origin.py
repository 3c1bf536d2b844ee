"""Taking an `Origin` from a series' headers."""

from pydicom.uid import MRImageStorage

from GBMCommonLib.imaging.dicom.identity import quiet_libraries
from GBMCommonLib.imaging.dicom.origin import Origin, SourceImage
from GBMCommonLib.imaging.dicom.stack import Stack
from GBMCommonLib.imaging.dicom.tags import Tags, read_header

_COPIED = "IssuerOfPatientID StudyInstanceUID SeriesInstanceUID FrameOfReferenceUID LossyImageCompression"
_NUMBERS = "PatientID StudyID AccessionNumber"
_IDENTIFYING = f"PatientName PatientBirthDate ReferringPhysicianName {_NUMBERS}"


@quiet_libraries()
def origin_of(stack: Stack, identified: bool) -> Origin:
    first = stack.frames[0].instance
    tags = Tags(read_header(first.path))
    study = {
        **_texts(tags, _COPIED),
        **{key: value for key, value in _texts(tags, _NUMBERS).items() if not first.identity.is_given_away_by(value)},
        "PatientSex": tags.text("PatientSex") if tags.text("PatientSex") in ("M", "F", "O") else "",
        "StudyDate": f"{first.date:%Y%m%d}" if first.date else "",
        "StudyTime": first.study_time,
    }
    images = [
        SourceImage(frame.instance.sop_class_uid or MRImageStorage, frame.instance.sop_instance_uid, frame.index, place)
        for frame, place in zip(stack.frames, stack.places.tolist(), strict=True)
    ]
    identifying = _texts(tags, _IDENTIFYING) if identified else None
    return Origin(stack.grid.shape, stack.grid.affine.tolist(), images, study, identifying)


def _texts(tags: Tags, keywords: str) -> dict[str, str]:
    return {keyword: text for keyword in keywords.split() if (text := tags.text(keyword))}
