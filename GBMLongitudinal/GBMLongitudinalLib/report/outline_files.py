"""Our own outlines among a report's files, for Slicer and, where the scan came from DICOM, for a PACS."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from GBMCommonLib.imaging.dicom.export import can_write_dicom, find_origin, write_dicom_objects
from GBMCommonLib.imaging.dicom.origin import Origin
from GBMCommonLib.imaging.rater_file import read_rater_file
from GBMCommonLib.imaging.segmentation_file import write_segmentation
from GBMCommonLib.outputs import is_edited_segmentation
from GBMLongitudinalLib.compartments.methods import METHODS
from GBMLongitudinalLib.followup.cells import name_key
from GBMLongitudinalLib.followup.folder import PatientFiles
from GBMLongitudinalLib.followup.loading import Settings, VisitImages, will_segment
from GBMLongitudinalLib.followup.outlines import RaterOutline, labels_on
from GBMLongitudinalLib.followup.programs import AUTOMATIC_RATER
from GBMLongitudinalLib.report.layout import OUTLINE_FILE, OUTLINES


@dataclass(frozen=True)
class DicomTarget:
    """The series that a visit's DICOM results refer to, and how its outline was made."""

    origin: Origin
    algorithm: str
    automatic: bool

    @classmethod
    def of(cls, origin: Origin, method: str | None) -> Self:
        """`method` is the one whose outline this is, if nobody has touched it."""
        return cls(origin, METHODS[method] if method else "reviewed outline", automatic=bool(method))


def dicom_targets(files: PatientFiles, settings: Settings, identified: bool = False) -> dict[str, DicomTarget]:
    """By time point label, for each visit that will have an outline of ours on a T1c from DICOM."""
    targets = {}
    for visit in files.visits if can_write_dicom() else ():
        automatic = will_segment(visit, settings)
        has_outline = automatic or name_key(AUTOMATIC_RATER) in map(name_key, visit.raters)
        if has_outline and "t1c" in visit.scans and (origin := find_origin(visit.scans["t1c"], identified)):
            targets[visit.timepoint.label] = DicomTarget.of(origin, settings.method if automatic else None)
    return targets


def write_outlines(
    scratch: Path, folder: Path, images: Mapping[str, VisitImages], dicom: Mapping[str, DicomTarget]
) -> None:
    """Write into the `scratch` of a report's `folder`."""
    for label, visit in images.items():
        if (outline := visit.outlines.get(AUTOMATIC_RATER)) is None:
            continue
        own, compartments = Path(OUTLINES, re.sub(r'[\\/:*?"<>|]', "-", label)), tuple(sorted(outline.compartments))
        (scratch / own).mkdir(parents=True, exist_ok=True)
        # A corrected outline that was copied to its visit has been measured as it is, and needs no writing.
        if not _is_saved_by_rater(outline, folder / own / OUTLINE_FILE):
            write_segmentation(outline.labels, scratch / own / OUTLINE_FILE, compartments)
        if target := dicom.get(label):
            labels = labels_on(target.origin.grid, outline.block.reoriented(target.origin.grid))
            write_dicom_objects(
                scratch / own, target.origin, labels, compartments, target.algorithm, automatic=target.automatic
            )


def _is_saved_by_rater(outline: RaterOutline, path: Path) -> bool:
    if not is_edited_segmentation(path):
        return False
    saved = RaterOutline.of(read_rater_file(path).labels).block
    return saved.grid.matches(outline.block.grid) and np.array_equal(saved.array, outline.block.array)
