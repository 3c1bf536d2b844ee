"""The chosen visit: what its views show, and its response with the reasons."""

from slicer.i18n import tr as _

from GBMCommonLib.imaging.sequences import SEQUENCES
from GBMCommonLib.scene.controls import Choice, button, label
from GBMCommonLib.scene.widget import PanelWidget
from GBMLongitudinalLib.module import texts
from GBMLongitudinalLib.module.choices import Choices, overlayTitles
from GBMLongitudinalLib.module.sections import CaseSection, narrow, richLabel
from GBMLongitudinalLib.module.session import Session


class VisitSection(CaseSection):
    def __init__(self, panel: PanelWidget, session: Session) -> None:
        super().__init__(panel, session, _("Visit"))
        act = panel.action
        self.details = richLabel(_("The chosen rater's response at this visit, with its reasons"))
        self.doubts = label(_("What to check before trusting this visit's numbers"))
        self.doubts.styleSheet = "QLabel { background: rgba(230, 159, 0, 55); padding: 4px }"
        self.overlay = Choice(_("What is drawn over the scan"), act(lambda name: session.choose("Overlay", name)))
        self.sequence = Choice(_("The scan to show"), act(lambda name: session.choose("Sequence", name)))
        self.editButton = button(
            _("Edit"), _("Correct the outline, brain mask or alignment that is shown"), act(session.edit)
        )
        self.legend = richLabel(_("What the colors mean"))
        self.compare = Choice(
            _("A second visit to show on the left. The two views scroll, pan and zoom together."),
            act(lambda name: session.compareWith(name or None)),
        )
        self.diametersButton = button(
            _("Diameters"),
            _("Draw each lesion's longest and perpendicular diameters on the slice where they were measured"),
            act(lambda checked: session.choose("Diameters", checked)),
            checkable=True,
        )
        # The texts come last, so that no control moves when their length changes.
        self._add(narrow(self.overlay.box), self.sequence.box, self.editButton, title=_("Show:"))
        self._add(narrow(self.compare.box), self.diametersButton, title=_("Compare:"))
        for text in (self.legend, self.details, self.doubts):
            self._add(text)

    def _show(self, choices: Choices) -> None:
        visit = choices.case.visits.get(choices.visit.label)
        self.details.text = texts.visitHtml(choices)
        for control, text in ((self.doubts, texts.doubtsText(choices)), (self.legend, texts.legendHtml(choices))):
            control.text, control.visible = text, bool(text)
        self.overlay.show(overlayTitles(), choices.overlay)
        sequences = {name: SEQUENCES[name] for name in (visit.scanNodes if visit else ())}
        self.sequence.show(sequences, choices.sequence(choices.visit))
        self.sequence.box.visible = len(sequences) > 1
        others = {name: name for name in choices.case.visits if name != choices.visit.label}
        self.compare.show({"": _("With no other visit"), **others}, choices.compared.label if choices.compared else "")
        self.diametersButton.checked = choices.showsDiameters
        for control in (self.overlay.box, self.compare.box, self.diametersButton):
            control.enabled = visit is not None
        self.editButton.enabled = self._session.canEdit(choices)
