"""Which of a cohort's folders are patients."""

from pathlib import Path

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.files import IMAGE_SUFFIXES
from GBMLongitudinalLib.followup.folder import has_visits, is_timepoint, visible_entries

PATIENTS = "patients"
"""The folder of the results that holds each patient's own report."""


def patient_folders(folder: Path, out: Path) -> list[Path]:
    """The folders within that hold visits or images, other than results."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder; give the folder that holds a folder for each patient.")
    reports = (out / PATIENTS).resolve()
    if reports == folder.resolve():
        raise InputError(f"The reports would go into the patients' own folders in {folder}; choose another --out.")
    candidates = [path for path in visible_entries(folder) if path.is_dir() and path.resolve() != reports]
    patients = [path for path in candidates if _is_patient(path)]
    if not patients:
        raise InputError(f"{folder} holds no patient folders; give the folder that holds a folder for each patient.")
    if all(is_timepoint(path.name) and not has_visits(path) for path in patients):
        raise InputError(f"{folder} holds the visits of one patient; use 'gbm-longitudinal report' for it.")
    return patients


def _is_patient(folder: Path) -> bool:
    """When in doubt it is one, so that it fails by name and does not go missing."""
    try:
        if has_visits(folder):
            return True
        if (folder / "report.html").exists() or any(folder.glob(f"{PATIENTS}/*/.checkpoints")):
            return False
        return any(path.name.lower().endswith((*IMAGE_SUFFIXES, ".dcm", "dicomdir")) for path in folder.rglob("*"))
    except OSError:
        return True
