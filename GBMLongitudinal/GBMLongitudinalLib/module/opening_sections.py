"""The panel's controls for what goes in: the patient, the sorting of scans into visits, and the options."""

from collections.abc import Callable
from typing import Any

import slicer
from slicer.i18n import tr as _

from GBMCommonLib.imaging.conventions import CONVENTIONS
from GBMCommonLib.scene.controls import Choice, button
from GBMCommonLib.scene.widget import PanelWidget
from GBMLongitudinalLib.compartments.methods import METHODS, SEQUENCES
from GBMLongitudinalLib.module.case import Case
from GBMLongitudinalLib.module.choices import Choices
from GBMLongitudinalLib.module.parts import Section, asToolTip, cell, lineEdit, narrow, shape, table
from GBMLongitudinalLib.module.proposal import Proposal, ProposedVisit
from GBMLongitudinalLib.module.session import NO_METHOD, Session

_OPEN, _NO_SCAN = "?", ""


class PatientSection(Section):
    def __init__(self, panel: PanelWidget, session: Session) -> None:
        super().__init__(panel, session, _("Patient"))
        act = panel.action
        self.folderButton = button(
            _("Folder…"),
            _("Open a patient's folder, which has a folder of scans or labels for each visit"),
            act(lambda: self._askFolder(_("Open a patient's folder"), session.openFolder)),
        )
        self.tableButton = button(
            _("Table…"),
            _("Open a table of volumes, of one patient or many"),
            act(lambda: self._askTable(_("Open a table of volumes"), session.openTable)),
        )
        self.exportButton = button(
            _("PACS…"),
            _("Sort a folder of DICOM files, as exported from a PACS, into visits"),
            act(lambda: self._askFolder(_("Open a PACS export"), session.proposeExport)),
        )
        self.sceneButton = button(
            _("Scene"), _("Sort the scans that are already in the scene into visits"), act(session.proposeScene)
        )
        self.demoButton = button(_("Demo"), _("Open a synthetic patient with three raters"), act(session.openDemo))
        self.labels = Choice(
            _("What the values of plain label files mean. It is never guessed; named segments need none."),
            act(lambda convention: session.setLabels(convention or None)),
        )
        self.patients = Choice(_("The patient to show"), act(self._onPatient))
        self.closeButton = button(_("Close"), _("Remove this patient from the scene"), act(self._onClose))
        self._openers = (self.folderButton, self.tableButton, self.exportButton, self.sceneButton, self.demoButton)
        for opener in self._openers:
            opener.minimumWidth = 50
        self._add(*self._openers)
        self._add(self.labels.box, title=_("Label files:"))
        self._add(narrow(self.patients.box), self.closeButton, title=_("Patient:"))

    def refresh(self, choices: Choices | None) -> None:
        conventions = {"": _("Convention not chosen"), **{name: name for name in CONVENTIONS}}
        self.labels.show(conventions, self._session.logic.settings().value("Labels", ""))
        cases, titles = Case.all(), {}
        for case in cases:
            # Only a case with changes stays in the scene beside the open one.
            isOpen = choices and case.node is choices.case.node
            for index, name in enumerate(case.names):
                titles[f"{case.node.GetID()} {index}"] = name if isOpen else _("{name} (kept)").format(name=name)
        current = f"{choices.case.node.GetID()} {choices.case.value('Current', 0)}" if choices else None
        self.patients.show(titles, current)
        isFree = not self._panel.tasks.busy or self._session.isMeasuring
        for control in (*self._openers, self.labels.box):
            control.enabled = isFree
        self.patients.box.enabled, self.closeButton.enabled = isFree and bool(titles), isFree and bool(choices)

    def _onPatient(self, key: str) -> None:
        nodeId, index = key.split()
        self._session.logic.select(Case(slicer.mrmlScene.GetNodeByID(nodeId)), int(index))

    def _onClose(self) -> None:
        question = _("Close {name} and discard your changes? Saving the scene would keep them.")
        case = self._session.case
        if not case.hasWork or slicer.util.confirmOkCancelDisplay(question.format(name=case.patient.name)):
            self._session.logic.closePatient()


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
        shape(self.table, [_("Time point and scans")], rowsPerStudy * len(visits), mostRows=rowsPerStudy * len(visits))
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


class OptionsSection(Section):
    def __init__(self, panel: PanelWidget, session: Session) -> None:
        super().__init__(panel, session, _("Options"), collapsed=True)
        self.method = Choice(
            _("How visits with scans are segmented, as one more rater, when a patient is opened"),
            panel.action(lambda method: session.logic.settings().store("Method", method)),
        )
        self.exceptions = lineEdit(
            _("RATER=CONVENTION, …"), _("Raters whose label files follow another convention than the rest")
        )
        self.exceptions.connect(
            "editingFinished()", panel.action(lambda: session.setLabelsByRater(self.exceptions.text))
        )
        self._add(narrow(self.method.box), title=_("Automatic rater:"))
        self._add(self.exceptions, title=_("Label exceptions:"))

    def refresh(self, _choices: Choices | None) -> None:
        titles = {**{name: _(title) for name, title in METHODS.items()}, NO_METHOD: _("None")}
        self.method.show(titles, self._session.method or NO_METHOD)
        if not self.exceptions.hasFocus():
            exceptions = self._session.logic.settings().value("LabelsByRater", {})
            self.exceptions.text = ", ".join(f"{rater}={convention}" for rater, convention in exceptions.items())
