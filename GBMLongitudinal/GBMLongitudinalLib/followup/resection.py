"""Extent of resection, and its RANO-resect class."""

from dataclasses import dataclass

from GBMLongitudinalLib.followup.study import Measurement, Patient
from GBMLongitudinalLib.followup.timeline import EARLY_SCAN_DAYS

NEAR_TOTAL_ML = 1.0
SUBTOTAL_ML = 5.0
SUPRAMAXIMAL_NON_ENHANCING_ML = 5.0
_LATEST_SCAN_DAYS = 31
"""A later scan shows regrowth and treatment more than it shows the operation."""
_OLDEST_SCAN_DAYS = 62
"""An earlier scan does not show the tumor that was operated on."""


@dataclass(frozen=True)
class Resection:
    """One rater's view of one operation. It compares volumes, never overlays, since the brain shifts."""

    rater: str
    before: str | None
    after: str
    before_ml: float | None
    residual_ml: float
    resect_class: str
    remarks: tuple[str, ...]

    @property
    def extent_percent(self) -> float | None:
        return 100 * (1 - self.residual_ml / self.before_ml) if self.before_ml else None


def resect_class(residual_ml: float, non_enhancing_ml: float | None, *, biopsy: bool = False) -> str:
    """The class goes by what is left, not by the share removed."""
    if biopsy:
        return "4 (biopsy)"
    if residual_ml > SUBTOTAL_ML:
        return "3B (partial)"
    if residual_ml > NEAR_TOTAL_ML:
        return "3A (subtotal)"
    if residual_ml > 0:
        return "2B (near total)"
    if non_enhancing_ml is None:
        return "1 or 2A (complete)"
    return "1 (supramaximal)" if non_enhancing_ml <= SUPRAMAXIMAL_NON_ENHANCING_ML else "2A (complete)"


def resections(patient: Patient) -> list[Resection]:
    """For each operation with a scan soon after it, every rater who measured that scan."""
    found = []
    for index, surgery in patient.timeline.surgeries.items():
        if index >= len(patient.visits):
            continue
        after, before = patient.visits[index], patient.visits[index - 1] if index else None
        days = patient.timeline.days_between(surgery.timepoint, after.timepoint)
        if days is not None and days > _LATEST_SCAN_DAYS:
            continue
        age_days = patient.timeline.days_between(before.timepoint, surgery.timepoint) if before else None
        if age_days is not None and age_days > _OLDEST_SCAN_DAYS:
            before = None
        for rater in patient.raters:
            measurement = after.measurements.get(rater)
            if measurement is None or measurement.cet_ml is None:
                continue
            before_ml = before.volume_ml(rater, "cet") if before else None
            grade = resect_class(measurement.cet_ml, measurement.nce_t2_ml, biopsy=surgery.value == "biopsy")
            remarks = _remarks(measurement, before_ml, 0 if after.timepoint.kind == "post" else days)
            label = before.label if before else None
            found.append(Resection(rater, label, after.label, before_ml, measurement.cet_ml, grade, remarks))
    return found


def _remarks(after: Measurement, before_ml: float | None, days: float | None) -> tuple[str, ...]:
    remarks = []
    if days is None:
        remarks.append("The time from surgery to this scan is unknown.")
    elif days > EARLY_SCAN_DAYS:
        remarks.append(f"The scan is {days:.0f} days after surgery; after 72 hours, healing tissue enhances too.")
    if after.cet_ml == 0 and after.automatic:
        remarks.append("The automatic outline is empty; check it on the scan.")
    if after.cet_ml == 0 and (after.nce_t2_ml or 0) > SUPRAMAXIMAL_NON_ENHANCING_ML:
        remarks.append("NCE-T2 includes edema, so it overstates the non-enhancing tumor that separates 2A from 1.")
    if before_ml is not None and after.cet_ml and after.cet_ml >= before_ml:
        remarks.append("No less enhancement than before; if this was a biopsy, record it as one.")
    return tuple(remarks)
