"""The controls for the events that the response depends on."""

import qt
from slicer.i18n import tr as _

from GBMCommonLib.scene.controls import Choice, button
from GBMCommonLib.scene.widget import PanelWidget
from GBMLongitudinalLib.followup.events import EVENT_KINDS
from GBMLongitudinalLib.module.choices import Choices
from GBMLongitudinalLib.module.sections import CaseSection, lineEdit, narrow
from GBMLongitudinalLib.module.session import Session


class EventsSection(CaseSection):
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

    def _show(self, choices: Choices) -> None:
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
