"""The words that tell the user where they stand."""

from slicer.i18n import tr as _

from GBMCommonLib.scene.packages import missing_requirements
from GBMEnsembleLib.module import jobs
from GBMEnsembleLib.module.session import Session
from GBMEnsembleLib.module.tumor_segment import Measurement

_LISTED_LESIONS = 6


def nextStep(session: Session, *, isBusy: bool) -> str:
    case, tool = session.case, session.tool
    if isBusy and not session.isRunning:
        return _("Please wait; you can go on using Slicer.")
    if not case:
        return _("Load a contrast T1 and choose it as the scan, or press Demo.")
    if shown := session.otherScanInView:
        message = _("The views show {shown}, but the outline is made on {scan}. Choose the scan that you mean below.")
        return message.format(shown=shown.GetName(), scan=case.scanNode.GetName())
    if tool == "first":
        return _("Scroll to the first slice with enhancement and click in the tumor.")
    if tool == "last":
        return _("Scroll to the last slice with enhancement and click in the tumor.")
    if not session.count("tumor"):
        if tool == "tumor":
            return _("Click in the bright, enhancing part of the tumor. One click is enough to start.")
        return _("Scroll to the tumor, press Tumor (1) and click in its bright, enhancing part.")
    if session.isRunning:
        return _("Outlining. You can add seeds meanwhile.")
    outline = case.outline
    if outline is None:
        if missing_requirements(jobs.REQUIRED_MODULES):
            return _("Outlining needs Python packages that are not installed; press Update to install them.")
        return _("The outline is not up to date. Check the seeds, then press Update.")
    if outline.warnings:
        return " ".join(outline.warnings)
    return _(
        "Scroll through the outline. Add Tumor (1) seeds where it misses and Background (2) seeds where it leaks, "
        "then press Export."
    )


def totalText(session: Session, measurement: Measurement | None) -> str:
    """A volume that does not belong to the present seeds, or to the scan in view, is never shown without saying so."""
    if measurement is None or not (session.count("tumor") or measurement.volumeMl):
        return _("No outline yet")
    if session.otherScanInView:
        return _("{volume:.2f} mL (another scan)").format(volume=measurement.volumeMl)
    if session.isRunning:
        return _("{volume:.2f} mL (preliminary)").format(volume=measurement.volumeMl)
    if not (session.case and session.case.outline):
        return _("{volume:.2f} mL (not up to date)").format(volume=measurement.volumeMl)
    return _("{volume:.2f} mL enhancing").format(volume=measurement.volumeMl)


def detailText(measurement: Measurement | None, *, limit: int | None = _LISTED_LESIONS) -> str:
    if measurement is None:
        return ""
    listed = measurement.lesionsMl[:limit]
    others = measurement.lesionsMl[len(listed) :]
    parts = [_("Lesion {number}: {volume:.2f} mL").format(number=n, volume=ml) for n, ml in enumerate(listed, 1)]
    if others:
        parts.append(_("{count} smaller: {volume:.2f} mL").format(count=len(others), volume=sum(others)))
    edited = [_("Includes manual edits, which every update keeps.")] if measurement.isEdited else []
    uncounted = [_("Other segments are not counted or exported.")] if measurement.hasOtherSegments else []
    return "\n".join([" · ".join(parts), *edited, *uncounted]).strip()
