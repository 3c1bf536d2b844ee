"""The conclusion, the table of visits and raters, and the report."""

from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from GBMCommonLib.scene.controls import Choice, button, label, quietly
from GBMCommonLib.scene.widget import PanelWidget
from GBMLongitudinalLib.followup.response import Response
from GBMLongitudinalLib.followup.study import Measurement
from GBMLongitudinalLib.module import jobs, texts, viewer
from GBMLongitudinalLib.module.choices import Choices, plotTitles
from GBMLongitudinalLib.module.sections import CaseSection, narrow
from GBMLongitudinalLib.module.session import Session
from GBMLongitudinalLib.module.tables import cell, sizeTable, table

# Translucent, to suit both of Slicer's themes. The letters carry the meaning too.
_CATEGORY_COLORS = {"PD": (213, 94, 0, 95), "PR": (0, 158, 115, 70), "CR": (0, 158, 115, 130), "SD": (240, 200, 60, 70)}


class CourseSection(CaseSection):
    def __init__(self, panel: PanelWidget, session: Session) -> None:
        super().__init__(panel, session, _("Course"))
        act = panel.action
        self.headline = label(_("The response under RANO 2.0 at the latest visit"))
        self.headline.styleSheet = "QLabel { font-size: 13pt; font-weight: bold }"
        self.summary = label(_("The trend, and whether the raters agree"))
        self.table = table(
            _("Volumes with their response: ? is preliminary, and ! marks a visit to check. Page Up and Down step.")
        )
        self.table.connect("currentCellChanged(int,int,int,int)", act(self._onCell))
        self.table.connect("cellClicked(int,int)", act(self._onClick))
        self.compartment = Choice(
            _("The compartment in the table, the plots and the maps. Response always goes by the enhancing tumor."),
            act(lambda compartment: session.choose("Compartment", compartment)),
        )
        self.basis = Choice(_("What response is assessed by"), act(session.setBasis))
        self.plots = Choice(_("What the two plots show"), act(lambda plots: session.choose("Plots", plots)))
        self.reportButton = button(
            _("Report…"),
            _("Write report.html and its tables to a folder, with your edits"),
            act(lambda: self._askFolder(_("Write the report to a folder"), self._onReport)),
        )
        for control in (self.headline, self.summary, self.table):
            self._add(control)
        self._add(narrow(self.compartment.box), narrow(self.basis.box), title=_("Measure:"))
        self._add(narrow(self.plots.box), self.reportButton, title=_("Plots:"))
        self._filledFrom: tuple[Any, ...] = ()
        panel.addShortcut("PgUp", lambda: session.stepVisit(-1))
        panel.addShortcut("PgDown", lambda: session.stepVisit(1))

    def _show(self, choices: Choices) -> None:
        assessment, patient = choices.case.assessment, choices.patient
        self.headline.text = assessment.conclusion.headline
        self.summary.text = f"{assessment.conclusion.trend} {assessment.conclusion.agreement}".strip()
        self.compartment.show({"cet": _("Enhancing"), "nce_t2": _("NCE-T2")}, choices.compartment)
        self.basis.show({"volume": _("RANO by volume"), "diameters": _("RANO by diameters")}, assessment.criteria.basis)
        self.plots.show(plotTitles(), choices.plots)
        self.reportButton.enabled = bool(patient.raters) and self._session.isFree
        with quietly(self.table):
            if self._filledFrom != (assessment, choices.compartment):
                self._filledFrom = assessment, choices.compartment
                self._fill(choices)
            column = patient.raters.index(choices.rater) if choices.rater else 0
            self.table.setCurrentCell(patient.visits.index(choices.visit), column)

    def _fill(self, choices: Choices) -> None:
        patient, assessment = choices.patient, choices.case.assessment
        raters = patient.raters or ("",)
        sizeTable(self.table, raters, len(patient.visits))
        for column, rater in enumerate(patient.raters):
            self.table.horizontalHeaderItem(column).setForeground(qt.QBrush(qt.QColor(choices.style(rater).color)))
        responses = {(each.timepoint, each.rater): each for each in assessment.responses}
        for number, visit in enumerate(patient.visits):
            doubts = " ".join(doubt.reason for doubt in assessment.doubts if doubt.timepoint == visit.label)
            self.table.setVerticalHeaderItem(number, cell(f"{visit.label} !" if doubts else visit.label, doubts))
            for column, rater in enumerate(raters):
                item = _volumeCell(
                    visit.measurements.get(rater), responses.get((visit.label, rater)), choices.compartment
                )
                self.table.setItem(number, column, item)

    def _onCell(self, number: int, column: int, *_previous: int) -> None:
        patient = self._session.case.patient
        if 0 <= number < len(patient.visits):
            rater = patient.raters[column] if 0 <= column < len(patient.raters) else None
            self._session.selectVisit(patient.visits[number].label, rater)

    def _onClick(self, number: int, column: int) -> None:
        """A click on the cell that is chosen already brings its scan back."""
        if viewer.showsAnotherScan(Choices(self._session.case)):
            self._onCell(number, column)

    def _onReport(self, folder: Path) -> None:
        question = _("{folder} already holds a report. Replace it?").format(folder=folder)
        if jobs.holds_report(folder) and not slicer.util.confirmOkCancelDisplay(question):
            return

        def onDone(page: Path) -> None:
            self._panel.announce(_("The report is {page}; its tables are beside it.").format(page=page))

        self._session.writeReport(folder, onDone)


def _volumeCell(measurement: Measurement | None, response: Response | None, compartment: str) -> Any:
    if measurement is None or response is None:
        return cell("–", _("Not measured"))
    category = {"baseline": _("base")}.get(response.category, response.category)
    mark = "?" if response.status == "preliminary" else ""
    volumeMl = measurement.volume_ml(compartment)
    volume = texts.volumeText(volumeMl) + ("" if volumeMl is None else " mL")
    item = cell(f"{volume}  {category}{mark}", " ".join(response.reasons))
    if color := _CATEGORY_COLORS.get(response.category):
        item.setBackground(qt.QBrush(qt.QColor(*color)))
    return item
