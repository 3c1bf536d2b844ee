"""The panel's controls for what goes in: the scan, the seeds and the method."""

from functools import partial

import qt
import slicer
from slicer.i18n import tr as _

from GBMCommonLib.scene.controls import Choice, Widget, button, nodeSelector, row, section
from GBMCommonLib.scene.widget import PanelWidget
from GBMEnsembleLib.module.display import isMap
from GBMEnsembleLib.module.seed_list import BACKGROUND_COLOR, END_KINDS, TUMOR_COLOR
from GBMEnsembleLib.module.session import Session
from GBMEnsembleLib.segmentation.methods import METHODS


class ScanSection:
    def __init__(self, panel: PanelWidget, session: Session) -> None:
        self._panel, self._session = panel, session
        self.selector = nodeSelector(
            "vtkMRMLScalarVolumeNode",
            _("The T1-weighted scan after contrast. Each scan keeps its own seeds and outline."),
            panel.action(session.selectScan),
            noneText=_("Choose a scan"),
        )
        self.demoButton = button(_("Demo"), _("Load a synthetic scan and outline it"), panel.action(session.loadDemo))
        line = row(self.selector, self.demoButton)
        line.setStretch(0, 1)
        section(panel.layout, _("Scan")).addRow(_("Contrast T1:"), line)

    def refresh(self) -> None:
        maps = filter(isMap, slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode"))
        self.selector.sortFilterProxyModel().hiddenNodeIDs = [node.GetID() for node in maps]
        self.selector.setCurrentNode(self._session.case.scanNode if self._session.case else None)
        self.demoButton.enabled = not self._panel.tasks.busy


class SeedsSection:
    def __init__(self, panel: PanelWidget, session: Session) -> None:
        self._session = session
        moving = _("With no tool active (Esc), drag a seed to move it, or right-click it to delete it.")
        optional = _("Optional: marking both ends keeps the outline between them.")
        tools = {
            "tumor": (_("Tumor"), _("Click in enhancing tumor, on any slice."), moving),
            "background": (_("Background"), _("Click in necrosis, a vessel or anything else to leave out."), moving),
            "first": (_("First slice"), _("Click in the tumor on the first slice that enhances."), optional),
            "last": (_("Last slice"), _("Click in the tumor on the last slice that enhances."), optional),
        }
        self.toolButtons: dict[str, Widget] = {}
        self._titles: dict[str, str] = {}
        # Digits, as in Segment Editor; the slice views have uses for T, B and F.
        for key, (kind, (title, *toolTip)) in enumerate(tools.items(), 1):
            self._titles[kind] = f"{title} ({key})"
            onClick = panel.action(partial(self._onTool, kind))
            self.toolButtons[kind] = button(self._titles[kind], " ".join(toolTip), onClick, checkable=True)
            panel.addShortcut(str(key), partial(session.selectTool, kind))
        for kind, color in (("tumor", TUMOR_COLOR), ("background", BACKGROUND_COLOR)):
            self.toolButtons[kind].setIcon(_swatch(color))
            self.toolButtons[kind].minimumHeight = 36
        self.undoButton = button(_("Undo"), _("Undo the last change to the seeds (Ctrl+Z)"), panel.action(self._undo))
        self.redoButton = button(_("Redo"), _("Redo it (Ctrl+Y)"), panel.action(self._redo))
        self.clearEndsButton = button(
            _("Clear ends"), _("Forget the first and last slice"), panel.action(partial(session.removeSeeds, END_KINDS))
        )
        self.clearButton = button(_("Clear all"), _("Remove all seeds"), panel.action(session.removeSeeds))
        panel.addShortcut("Esc", partial(session.selectTool, None))
        panel.addShortcut("Ctrl+Z", self._undo)
        panel.addShortcut("Ctrl+Y", self._redo)

        form = section(panel.layout, _("Seeds"))
        form.addRow(row(self.toolButtons["tumor"], self.toolButtons["background"]))
        form.addRow(row(self.toolButtons["first"], self.toolButtons["last"]))
        form.addRow(row(self.undoButton, self.redoButton, self.clearEndsButton, self.clearButton))

    def refresh(self) -> None:
        session, tool = self._session, self._session.tool
        for kind, control in self.toolButtons.items():
            control.enabled, control.checked = bool(session.case), kind == tool
        for kind in END_KINDS:
            self.toolButtons[kind].text = self._titles[kind] + " ✓" * bool(session.count(kind))
        self.undoButton.enabled, self.redoButton.enabled = session.history.canUndo, session.history.canRedo
        self.clearEndsButton.enabled = bool(session.count(*END_KINDS))
        self.clearButton.enabled = bool(session.history.current)

    def _onTool(self, kind: str, checked: bool) -> None:
        self._session.selectTool(kind if checked else None)

    def _undo(self) -> None:
        self._session.history.undo()

    def _redo(self) -> None:
        self._session.history.redo()


class OptionsSection:
    def __init__(self, panel: PanelWidget, session: Session) -> None:
        self._session = session
        self.method = Choice(
            _("The weighted ensemble is the default. The others are the published method and each member alone."),
            panel.action(self._onMethod),
        )
        self.seedsSelector = nodeSelector(
            "vtkMRMLMarkupsFiducialNode",
            _("Use seeds that you have loaded. Their labels begin with tumor, background, first or last."),
            panel.action(session.selectSeeds),
            noneText=_("New list"),
        )
        form = section(panel.layout, _("Options"))
        form.addRow(_("Method:"), self.method.box)
        form.addRow(_("Point list:"), self.seedsSelector)

    def refresh(self) -> None:
        case = self._session.case
        self.method.show({name: _(method.title) for name, method in METHODS.items()}, case.method if case else None)
        self.seedsSelector.setCurrentNode(case.seedsNode if case else None)
        self.method.box.enabled = self.seedsSelector.enabled = bool(case)

    def _onMethod(self, method: str) -> None:
        assert self._session.case
        self._session.case.setMethod(method)


def _swatch(color: tuple[float, float, float]) -> Widget:
    pixmap = qt.QPixmap(16, 16)
    pixmap.fill(qt.QColor(*(round(255 * part) for part in color)))
    return qt.QIcon(pixmap)
