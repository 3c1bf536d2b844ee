"""The panel's controls for what comes out: the volume, the files and the maps."""

from pathlib import Path

import qt
import slicer
from slicer.i18n import tr as _

from GBMCommonLib.scene import views
from GBMCommonLib.scene.controls import Choice, button, label, quietly, row, section, slider
from GBMCommonLib.scene.segments import open_in_segment_editor
from GBMCommonLib.scene.widget import PanelWidget
from GBMEnsembleLib.export import holds_results
from GBMEnsembleLib.module import display, guidance
from GBMEnsembleLib.module.case import Case
from GBMEnsembleLib.module.session import Session


class _Section:
    def __init__(self, panel: PanelWidget, session: Session) -> None:
        self._panel, self._session = panel, session

    @property
    def _case(self) -> Case:
        """For slots, whose controls are disabled while there is no case."""
        assert self._session.case
        return self._session.case


class ResultSection(_Section):
    def __init__(self, panel: PanelWidget, session: Session) -> None:
        super().__init__(panel, session)
        act = panel.action
        self.total = label(_("The number of outlined voxels times the voxel volume"))
        self.total.styleSheet = "QLabel { font-size: 15pt; font-weight: bold }"
        self.lesions = label()
        self.updateButton = button(_("Update"), _("Compute the outline from the present seeds"), act(session.run))
        self.threshold = slider(
            _("Voxels above this confidence are tumor. Lower it to grow the outline."), act(self._onThreshold), 1, 99
        )
        self.thresholdValue = label(_("The threshold in use"))
        self.automaticButton = button(_("Auto"), _("Return to the automatic threshold"), act(self._onAutomatic))
        self.show3dButton = button(_("Show 3D"), _("Show the tumor's surface"), act(self._on3d), checkable=True)
        self.editButton = button(_("Edit"), _("Correct the outline by hand in Segment Editor"), act(self._onEdit))
        self.discardButton = button(_("Discard edits"), _("Return to the computed outline"), act(self._onDiscard))
        self.exportButton = button(
            _("Export…"), _("Write the labels, maps, measurements and a picture to a folder"), act(self._onExport)
        )
        form = section(panel.layout, _("Result"))
        headline = row(self.total, self.updateButton)
        headline.setStretch(0, 1)
        form.addRow(headline)
        form.addRow(self.lesions)
        form.addRow(_("Threshold:"), row(self.threshold, self.thresholdValue, self.automaticButton))
        form.addRow(row(self.show3dButton, self.editButton, self.discardButton, self.exportButton))

    def refresh(self) -> None:
        session, case, isIdle = self._session, self._session.case, not self._panel.tasks.busy
        outline = case.outline if case else None
        measurement = case.segment.measure(case.scan.grid) if case else None
        self.total.text = guidance.totalText(session, measurement)
        self.lesions.text = guidance.detailText(measurement)
        self.lesions.toolTip = guidance.detailText(measurement, limit=None) or _("The volume of each lesion")
        self.updateButton.enabled = isIdle and outline is None and bool(session.count("tumor"))
        self.threshold.enabled = self.exportButton.enabled = isIdle and outline is not None
        self.automaticButton.enabled = bool(isIdle and case and outline and case.hasOwnThreshold)
        self.thresholdValue.text = f"{outline.threshold:.2f}" if outline else "–"
        if outline:
            with quietly(self.threshold):
                self.threshold.value = round(100 * outline.threshold)
        self.show3dButton.enabled = self.editButton.enabled = measurement is not None
        self.show3dButton.checked = bool(case and case.segment.hasSurface)
        self.discardButton.enabled = bool(isIdle and measurement and measurement.isEdited)

    def _onThreshold(self, percent: int) -> None:
        self._case.setThreshold(percent / 100)

    def _onAutomatic(self) -> None:
        self._case.setThreshold(None)

    def _on3d(self, checked: bool) -> None:
        segment = self._case.segment
        if checked:
            views.show_in_3d(segment.node, segment.centerLpsMm(self._case.scan.grid))
        else:
            segment.node.RemoveClosedSurfaceRepresentation()

    def _onEdit(self) -> None:
        open_in_segment_editor(self._case.segment.node, self._case.segment.id, self._case.scanNode)

    def _onDiscard(self) -> None:
        if slicer.util.confirmOkCancelDisplay(_("Discard your manual edits to the outline? This cannot be undone.")):
            self._case.discardEdits()

    def _onExport(self) -> None:
        chosen = qt.QFileDialog.getExistingDirectory(self._panel.parent, _("Export the results to a folder"))
        if not chosen:
            return
        folder = Path(chosen)
        question = _("{folder} already holds results. Replace them?").format(folder=folder)
        if holds_results(folder) and not slicer.util.confirmOkCancelDisplay(question):
            return

        def onDone(_result: None) -> None:
            self._panel.announce(_("The results are in {folder}.").format(folder=folder))

        self._session.export(folder, onDone)


class ReviewSection(_Section):
    def __init__(self, panel: PanelWidget, session: Session) -> None:
        super().__init__(panel, session)
        act = panel.action
        self.overlay = Choice(
            _("Color the scan by the combined confidence, by one member's, or by how much the members disagree"),
            act(lambda name: display.showMap(self._case.mapNodes.get(name))),
        )
        self.opacity = slider(
            _("How strongly the overlay shows"), act(lambda percent: display.setOpacity(percent / 100))
        )
        self.uncertainButton = button(
            _("Most uncertain slice"), _("Jump to where the outline most needs a look"), act(self._onUncertain)
        )
        self.sideBySideButton = button(
            _("Side by side"),
            _("Show each member's map in a view of its own. It needs a method that has several members."),
            act(session.showSideBySide),
            checkable=True,
        )
        form = section(panel.layout, _("Review"))
        form.addRow(_("Overlay:"), self.overlay.box)
        form.addRow(_("Opacity:"), self.opacity)
        form.addRow(row(self.uncertainButton, self.sideBySideButton))

    def refresh(self) -> None:
        case = self._session.case
        maps = case.mapNodes if case else {}
        shown, layout = display.shownMap(maps), display.currentLayout()
        isSideBySide = layout == display.SIDE_BY_SIDE
        self.overlay.show({"": _("None"), **{name: display.mapTitle(name) for name in maps}}, shown)
        self.overlay.box.enabled = bool(maps) and not isSideBySide
        self.opacity.enabled = bool(shown) or isSideBySide
        with quietly(self.opacity):
            self.opacity.value = round(100 * display.opacity())
        self.uncertainButton.enabled = bool(case and case.outline)
        self.sideBySideButton.enabled = isSideBySide or (len(maps) > 1 and layout is not None)
        self.sideBySideButton.checked = isSideBySide

    def _onUncertain(self) -> None:
        if outline := self._case.outline:
            views.jump_to(outline.most_uncertain_lps_mm)
