"""The raters' agreement, and the controls for adding, removing and redoing a rater."""

from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from GBMCommonLib.scene.controls import button, nodeSelector
from GBMCommonLib.scene.widget import PanelWidget
from GBMLongitudinalLib.module import corrections, texts
from GBMLongitudinalLib.module.choices import Choices
from GBMLongitudinalLib.module.sections import CaseSection, lineEdit
from GBMLongitudinalLib.module.session import Session
from GBMLongitudinalLib.module.tables import cell, sizeTable, table


class RatersSection(CaseSection):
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

    def _show(self, choices: Choices) -> None:
        self._showAgreement(list(texts.agreementRows(choices)))
        visit, isFree = choices.case.visits.get(choices.visit.label), self._session.isFree
        hidden = [node.GetID() for node in corrections.unavailableOutlines(choices.case)]
        proxy = self.selector.sortFilterProxyModel()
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
        sizeTable(self.agreement, [_("Opposite"), _("Size"), _("Dice here")], len(rows), mostRows=6)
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
