"""The panel's controls for one visit, for its raters and for the events between visits."""

from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from GBMCommonLib.scene.controls import Choice, button, label, nodeSelector
from GBMCommonLib.scene.widget import PanelWidget
from GBMLongitudinalLib.compartments.methods import SEQUENCES
from GBMLongitudinalLib.followup.events import EVENT_KINDS
from GBMLongitudinalLib.module import corrections, texts
from GBMLongitudinalLib.module.choices import Choices, overlayTitles
from GBMLongitudinalLib.module.holdings import isHeld
from GBMLongitudinalLib.module.parts import Section, cell, lineEdit, narrow, richLabel, shape, table
from GBMLongitudinalLib.module.session import Session


class VisitSection(Section):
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

    def refresh(self, choices: Choices | None) -> None:
        self.box.visible = choices is not None and self._session.proposal is None
        if choices is None:
            return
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


class RatersSection(Section):
    def __init__(self, panel: PanelWidget, session: Session) -> None:
        super().__init__(panel, session, _("Raters"), collapsed=True)
        act = panel.action
        self.agreement = table(
            _(
                "For each pair: at how many transitions their volumes moved in opposite directions, the summed size "
                "of those disagreements in log10, and their overlap at this visit"
            )
        )
        self.agreement.setSelectionMode(qt.QAbstractItemView.NoSelection)
        self.selector = nodeSelector(
            "vtkMRMLSegmentationNode",
            _("An outline of this visit from GBM Ensemble, Segment Editor or a file"),
            act(lambda _node: None),
            noneText=_("Choose an outline"),
        )
        self.name = lineEdit(_("Rater's name"), _("The same name at each visit makes one curve"))
        self.addButton = button(_("Add"), _("Count the outline as one more rater of this visit"), act(self._onAdd))
        self.removeButton = button(_("Remove"), _("Take the chosen rater out of this visit"), act(self._onRemove))
        self.segmentButton = button(
            _("Segment again"), _("Outline this visit automatically, within its brain mask"), act(self._onSegment)
        )
        self.alignButton = button(
            _("Align again"),
            _("Register every visit to the first, in place of any correction"),
            act(session.alignAgain),
        )
        self._add(self.agreement)
        self._add(self.selector, self.name, self.addButton)
        self._add(self.removeButton, self.segmentButton, self.alignButton)
        self._rows: list[tuple[str, ...]] = []

    def refresh(self, choices: Choices | None) -> None:
        self.box.visible = choices is not None and self._session.proposal is None
        if choices is None:
            return
        self._showAgreement(list(texts.agreementRows(choices)))
        visits = choices.case.visits
        visit, isFree = visits.get(choices.visit.label), not self._panel.tasks.busy or self._session.isMeasuring
        taken = {node for each in visits.values() for node in each.raterNodes.values()}
        nodes = slicer.util.getNodesByClass("vtkMRMLSegmentationNode")
        hidden, proxy = (
            [each.GetID() for each in nodes if each in taken or isHeld(each)],
            self.selector.sortFilterProxyModel(),
        )
        if list(proxy.hiddenNodeIDs) != hidden:
            proxy.hiddenNodeIDs = hidden
        self.selector.enabled = self.name.enabled = self.addButton.enabled = visit is not None
        self.removeButton.enabled = bool(visit and choices.rater in visit.raterNodes)
        self.segmentButton.enabled = bool(isFree and visit and "t1c" in visit.scanNodes)
        self.alignButton.enabled = isFree and len(choices.case.t1cNodes) > 1

    def _showAgreement(self, rows: list[Any]) -> None:
        self.agreement.visible = bool(rows)
        if rows == self._rows:
            return
        self._rows = rows
        shape(self.agreement, [_("Opposite"), _("Size"), _("Dice here")], len(rows), mostRows=6)
        for number, (pair, *values) in enumerate(rows):
            self.agreement.setVerticalHeaderItem(number, cell(pair))
            for column, value in enumerate(values):
                self.agreement.setItem(number, column, cell(value))

    def _onAdd(self) -> None:
        label = Choices(self._session.case).visit.label
        self._session.logic.addRater(label, self.name.text, self.selector.currentNode())
        self.selector.setCurrentNode(None)

    def _onRemove(self) -> None:
        choices = Choices(self._session.case)
        question = _("Remove the outline of {rater} at {visit} from the measurements? No file is changed.")
        if slicer.util.confirmOkCancelDisplay(question.format(rater=choices.rater, visit=choices.visit.label)):
            self._session.logic.removeRater(choices.visit.label, choices.rater or "")

    def _onSegment(self) -> None:
        visit = self._session.case.visits[Choices(self._session.case).visit.label]
        question = _("Replace the automatic outline of {visit}, and your edits to it?").format(visit=visit.label)
        if not corrections.isAutomaticEdited(visit) or slicer.util.confirmOkCancelDisplay(question):
            self._session.segmentAgain()


class EventsSection(Section):
    def __init__(self, panel: PanelWidget, session: Session) -> None:
        super().__init__(panel, session, _("Events"), collapsed=True)
        act = panel.action
        self.list = qt.QListWidget()
        self.list.toolTip = _("Surgery, radiotherapy, steroids and clinical status, which the response depends on")
        self.list.setFixedHeight(96)
        self.timepoint = lineEdit("", _("When it happened, as a time point. If empty, at the chosen visit."))
        self._kind = next(iter(EVENT_KINDS))
        self.kind = Choice(_("What happened"), act(lambda kind: setattr(self, "_kind", kind)))
        self.kind.box.minimumWidth = 170
        self.value = lineEdit(
            _("Value"), _("For steroids, mg of dexamethasone a day; for clinical status, stable, improved or worse")
        )
        self.addButton = button(_("Add"), _("Add this event and assess the response again"), act(self._onAdd))
        self.removeButton = button(_("Remove"), _("Remove the selected event"), act(self._onRemove))
        self.fileButton = button(
            _("From file…"),
            _("Replace the events by those of a table with patient, timepoint, event and value"),
            act(lambda: self._askTable(_("Open a table of events"), session.readEvents)),
        )
        self._add(self.list)
        self._add(self.timepoint, narrow(self.kind.box), self.value)
        self._add(self.addButton, self.removeButton, self.fileButton)
        self._lines: list[str] = []

    def refresh(self, choices: Choices | None) -> None:
        self.box.visible = choices is not None and self._session.proposal is None
        if choices is None:
            return
        lines = [f"{event.timepoint.label}   {event.description}" for event in choices.patient.events]
        if lines != self._lines:
            self._lines = lines
            self.list.clear()
            self.list.addItems(lines)
        self.kind.show({kind: _(title) for kind, title in EVENT_KINDS.items()}, self._kind)
        self.timepoint.placeholderText = choices.visit.label
        self.removeButton.enabled = bool(lines)

    def _onAdd(self) -> None:
        self._session.logic.addEvent(self.timepoint.text or self.timepoint.placeholderText, self._kind, self.value.text)
        self.timepoint.text = self.value.text = ""

    def _onRemove(self) -> None:
        if self.list.currentRow < 0:
            self._panel.announce(_("Select the event to remove in the list."))
        else:
            self._session.removeEvent(self.list.currentRow)
