"""The files in a report's folder."""

from pathlib import Path

from GBMCommonLib.imaging.dicom import DICOM_FILES
from GBMCommonLib.outputs import is_edited_segmentation
from GBMLongitudinalLib.followup.programs import AUTOMATIC_RATER

REPORT_FILES = ("report.html", "volumes.csv", "disagreement.csv", "response.csv", "review.csv")
"""Those that every report has."""
OUTLINES = "outlines"
OUTLINE_FILE = f"labels-{AUTOMATIC_RATER}.seg.nrrd"
"""Named so that one which has been corrected can be put in its visit's folder."""


def written_files(folder: Path) -> list[str]:
    """What a report left in the folder, by relative path. An outline that a rater has saved since is no longer ours."""
    patterns = (*REPORT_FILES, "lesions.csv", *(f"{OUTLINES}/*/{name}" for name in (OUTLINE_FILE, *DICOM_FILES)))
    found = (path for pattern in patterns for path in sorted(folder.glob(pattern)))
    return [path.relative_to(folder).as_posix() for path in found if not is_edited_segmentation(path)]
