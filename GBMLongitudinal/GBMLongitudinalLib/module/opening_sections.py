"""The controls for opening a patient, and the options for doing so."""

import slicer
from slicer.i18n import tr as _

from GBMCommonLib.imaging.conventions import CONVENTIONS
from GBMCommonLib.scene.controls import Choice, button
from GBMCommonLib.scene.widget import PanelWidget
from GBMLongitudinalLib.compartments.methods import METHODS
from GBMLongitudinalLib.module.choices import Choices
from GBMLongitudinalLib.module.sections import Section, lineEdit, narrow
from GBMLongitudinalLib.module.session import NO_METHOD, Session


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
        self.patients = Choice(_("The patient to show"), act(session.selectPatient))
        self.closeButton = button(_("Close"), _("Remove this patient from the scene"), act(self._onClose))
        self._openers = (self.folderButton, self.tableButton, self.exportButton, self.sceneButton, self.demoButton)
        for opener in self._openers:
            opener.minimumWidth = 50
        self._add(*self._openers)
        self._add(self.labels.box, title=_("Label files:"))
        self._add(narrow(self.patients.box), self.closeButton, title=_("Patient:"))

    def refresh(self, choices: Choices | None) -> None:
        conventions = {"": _("Convention not chosen"), **{name: name for name in CONVENTIONS}}
        self.labels.show(conventions, self._session.labels or "")
        titles, isFree = self._session.patientTitles(), self._session.isFree
        self.patients.show(titles, self._session.currentPatient())
        for control in (*self._openers, self.labels.box):
            control.enabled = isFree
        self.patients.box.enabled, self.closeButton.enabled = isFree and bool(titles), isFree and bool(choices)

    def _onClose(self) -> None:
        question = _("Close {name} and discard your changes? Saving the scene would keep them.")
        case = self._session.case
        if not case.hasWork or slicer.util.confirmOkCancelDisplay(question.format(name=case.patient.name)):
            self._session.logic.closePatient()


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
