"""The controls for sorting scans into visits."""

from collections.abc import Callable
from typing import Any

from slicer.i18n import tr as _

from GBMCommonLib.imaging.sequences import SEQUENCES
from GBMCommonLib.scene.controls import Choice, button
from GBMCommonLib.scene.widget import PanelWidget
from GBMLongitudinalLib.module.choices import Choices
from GBMLongitudinalLib.module.proposal import Proposal, ProposedVisit
from GBMLongitudinalLib.module.sections import Section, lineEdit, narrow
from GBMLongitudinalLib.module.session import Session
from GBMLongitudinalLib.module.tables import asToolTip, cell, sizeTable, table

_OPEN, _NO_SCAN = "?", ""


class ProposalSection(Section):
    """It shows only while scans await the user's word."""

    def __init__(self, panel: PanelWidget, session: Session) -> None:
        super().__init__(panel, session, _("Studies found"))
        act = panel.action
        self.patients = Choice(_("Whose studies to open. Two patients are never mixed."), act(self._onPatient))
        self.table = table(_("Each study's scans, and why they were proposed. A study without a T1c is left out."))
        self.openButton = button(_("Open"), _("Segment, align and measure these visits"), act(session.acceptProposal))
        self.dismissButton = button(_("Dismiss"), _("Open none of these"), act(self._onDismiss))
        self._add(narrow(self.patients.box), title=_("Patient:"))
        self._add(self.table)
        self._add(self.openButton, self.dismissButton)
        self.dates: list[Any] = []
        self.scans: list[dict[str, Choice]] = []
        self._shown: tuple[Proposal, str] | None = None
        self.box.visible = False

    def refresh(self, _choices: Choices | None) -> None:
        proposal = self._session.proposal
        self.box.visible, self.box.enabled = proposal is not None, not self._panel.tasks.busy
        if self._shown != (proposal and (proposal, proposal.patient)):
            self._shown = (proposal, proposal.patient) if proposal else None
            self._rebuild(proposal.shown if proposal else [])
        if not proposal:
            return
        self.patients.show({name: name for name in proposal.patients}, proposal.patient)
        for visit, lists in zip(proposal.shown, self.scans, strict=True):
            for sequence, choice in lists.items():
                self._showCandidates(choice, visit, sequence)

    def _rebuild(self, visits: list[ProposedVisit]) -> None:
        self.table.rowCount, self.dates, self.scans = 0, [], []
        rowsPerStudy = 1 + len(SEQUENCES)
        sizeTable(
            self.table, [_("Time point and scans")], rowsPerStudy * len(visits), mostRows=rowsPerStudy * len(visits)
        )
        for number, visit in enumerate(visits):
            date = lineEdit("?", _("A date such as 2024-03-05, or week-12, month-3, pre or post"))
            date.text, date.styleSheet = visit.timepoint, "QLineEdit { font-weight: bold }"
            date.connect("textChanged(QString)", self._panel.action(self._dateSetter(visit)))
            lists = {key: Choice("", self._panel.action(self._scanSetter(visit, key))) for key in SEQUENCES}
            rows = {_("Study {number}").format(number=number + 1): date}
            rows |= {SEQUENCES[sequence]: choice.box for sequence, choice in lists.items()}
            for index, (title, control) in enumerate(rows.items(), rowsPerStudy * number):
                self.table.setVerticalHeaderItem(index, cell(title))
                self.table.setCellWidget(index, 0, control)
            self.dates.append(date)
            self.scans.append(lists)

    @staticmethod
    def _showCandidates(choice: Choice, visit: ProposedVisit, sequence: str) -> None:
        key = visit.chosen.get(sequence, _OPEN) or _NO_SCAN
        titles = {
            each: f"{one.title} ({one.reason})" if one.reason else one.title for each, one in visit.candidates.items()
        }
        choice.show({**({_OPEN: _OPEN} if key == _OPEN else {}), _NO_SCAN: _("none"), **titles}, key)
        choice.box.toolTip = asToolTip(titles.get(key) or _("Choose the {name}").format(name=SEQUENCES[sequence]))

    @staticmethod
    def _dateSetter(visit: ProposedVisit) -> Callable[[str], None]:
        return lambda text: setattr(visit, "timepoint", text)

    @staticmethod
    def _scanSetter(visit: ProposedVisit, sequence: str) -> Callable[[str], None]:
        return lambda key: visit.chosen.update({} if key == _OPEN else {sequence: key or None})

    def _onPatient(self, name: str) -> None:
        assert self._session.proposal
        self._session.proposal.patient = name

    def _onDismiss(self) -> None:
        self._session.proposal = None
