"""The panel's sentences. Those that are HTML have users' names escaped."""

from collections.abc import Iterator
from html import escape

from slicer.i18n import tr as _

from GBMLongitudinalLib.followup.disagreement import pair_disagreements
from GBMLongitudinalLib.followup.resection import resections
from GBMLongitudinalLib.followup.response import CATEGORIES
from GBMLongitudinalLib.followup.study import Measurement, Study
from GBMLongitudinalLib.followup.trends import growth_rates
from GBMLongitudinalLib.module import overlays, viewer
from GBMLongitudinalLib.module.choices import Choices
from GBMLongitudinalLib.module.session import Session

_LISTED_LESIONS = 4


def nextStep(session: Session, choices: Choices | None) -> str:
    if session.isMeasuring:
        return _("Measuring your change; the numbers below are from before it.")
    if not session.isFree:
        return _("Working in the background. You can go on using Slicer.")
    if session.proposal:
        return _("Check each study's date and scans, settle those marked '?', then press Open.")
    if choices is None:
        return _("Open a patient's folder, a table of volumes or a PACS export, or press Demo.")
    if (readAs := choices.case.value("Labels")) and session.labels not in (None, readAs):
        message = _("The numbers below come from labels read as {used}. To read them as {chosen}, press Folder… again.")
        return message.format(used=readAs, chosen=session.labels)
    if viewer.showsAnotherScan(choices):
        return _("The scan in view is not that of {visit}. Click the visit in the table to bring it back.").format(
            visit=choices.visit.label
        )
    if not choices.patient.raters:
        return _("Nothing is outlined yet. Press Segment again, or add an outline under Raters.")
    if choices.compared and choices.toCompared() is None:
        return _("These two visits are not aligned, so the views may show different places.")
    if choices.case.visits:
        return _("Click a cell to check that outline on the scan, correct it with Edit, then press Report.")
    return _("Click a cell for the reasons behind its category, then press Report.")


def volumeText(volumeMl: float | None) -> str:
    """A small volume never reads as none at all."""
    if volumeMl is None:
        return "–"
    return "<0.01" if 0 < volumeMl < 0.005 else f"{volumeMl:.{2 if 0 < volumeMl < 1 else 1}f}"


def visitHtml(choices: Choices) -> str:
    """The chosen rater's response with its reasons, then the numbers behind it."""
    visit, rater = choices.visit, choices.rater
    response = choices.case.assessment.response(visit.label, rater)
    if response is None or rater is None:
        text = _("{rater} has no measurement at {visit}.") if rater else _("Nothing is measured at {visit}.")
        return escape(text.format(rater=rater, visit=visit.label))
    category = _(CATEGORIES[response.category]) + (f", {_('preliminary')}" if response.status == "preliminary" else "")
    title = f"<b>{escape(category)}</b> &nbsp;{escape(rater)}, {escape(visit.label)}"
    numbers = " ".join([*_sizes(visit.measurements[rater]), *_course(choices, rater)])
    return _paragraphs(f"{title}<br>{escape(' '.join(response.reasons))}", escape(numbers))


def doubtsText(choices: Choices) -> str:
    doubts = [each.reason for each in choices.case.assessment.doubts if each.timepoint == choices.visit.label]
    return " ".join([*doubts, *choices.patient.notes])


def legendHtml(choices: Choices) -> str:
    legend = overlays.legend(choices.case)
    swatches = (
        f'<span style="background: #333; color: #{bytes(round(255 * part) for part in color).hex()}">■</span>&nbsp;'
        + escape(name).replace(" ", "&nbsp;")
        for name, color in legend.colors.items()
    )
    return "<br>".join(filter(None, [" &nbsp; ".join(swatches), escape(legend.remark)]))


def agreementRows(choices: Choices) -> Iterator[tuple[str, str, str, str]]:
    """For each pair: the raters, how many of their transitions are opposite, by how much, and their Dice here."""
    overlaps = {
        (each.compartment, frozenset((each.rater_a, each.rater_b))): each.dice for each in choices.visit.overlaps
    }
    for pair in pair_disagreements(Study((choices.patient,))):
        if pair.compartment == choices.compartment:
            dice = overlaps.get((pair.compartment, frozenset((pair.rater_a, pair.rater_b))))
            opposite = _("{count} of {all}").format(count=pair.disagreements, all=pair.transitions)
            yield (
                f"{pair.rater_a}, {pair.rater_b}",
                opposite,
                f"{pair.total:.2f}",
                "–" if dice is None else f"{dice:.2f}",
            )


def _paragraphs(*parts: str) -> str:
    return "".join(f'<p style="margin: 0 0 4px 0">{part}</p>' for part in parts)


def _sizes(measurement: Measurement) -> Iterator[str]:
    named = {_("Enhancing"): measurement.cet_ml, _("NCE-T2"): measurement.nce_t2_ml}
    volumes = (
        f"{name} {_('not measured') if each is None else volumeText(each) + ' mL'}" for name, each in named.items()
    )
    yield ", ".join(volumes) + "."
    for lesion in measurement.lesions[:_LISTED_LESIONS]:
        name = (_("New lesion {number}") if lesion.new else _("Lesion {number}")).format(number=lesion.identity)
        yield f"{name}: {lesion.longest_mm:.1f} × {lesion.perpendicular_mm:.1f} mm."
    if smaller := len(measurement.lesions[_LISTED_LESIONS:]):
        yield _("And {count} smaller.").format(count=smaller)


def _course(choices: Choices, rater: str) -> Iterator[str]:
    label = choices.visit.label
    for resection in resections(choices.patient):
        if (resection.rater, resection.after) == (rater, label):
            yield _("RANO-resect class {grade}.").format(grade=resection.resect_class)
            if resection.extent_percent is not None:
                yield _("Extent of resection {percent:.0f} %.").format(percent=resection.extent_percent)
            yield from resection.remarks
    for growth in growth_rates(choices.patient):
        if (growth.rater, growth.end) == (rater, label):
            yield _("{rate:+.2f} mL a week since {start}.").format(rate=7 * growth.ml_per_day, start=growth.start)
            if growth.doubling_days:
                text = (
                    _("Doubling time {days:.0f} days.")
                    if growth.doubling_days > 0
                    else _("Halving time {days:.0f} days.")
                )
                yield text.format(days=abs(growth.doubling_days))
