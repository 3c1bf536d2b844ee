"""What the panel's sections share."""

from collections.abc import Callable, Sequence
from html import escape
from pathlib import Path

import qt
from slicer.i18n import tr as _

from GBMCommonLib.scene.controls import Widget, label, section
from GBMCommonLib.scene.widget import PanelWidget
from GBMLongitudinalLib.module.session import Session

ROW_PIXELS = 23


class Section:
    def __init__(self, panel: PanelWidget, session: Session, title: str, *, collapsed: bool = False) -> None:
        self._panel, self._session = panel, session
        self.form = section(panel.layout, title, collapsed=collapsed)
        self.box = self.form.parentWidget()

    def _askFolder(self, title: str, then: Callable[[Path], None]) -> None:
        if chosen := qt.QFileDialog.getExistingDirectory(self._panel.parent, title):
            then(Path(chosen))

    def _askTable(self, title: str, then: Callable[[Path], None]) -> None:
        kinds = f"{_('Tables')} (*.csv *.tsv *.txt *.xlsx)"
        if chosen := qt.QFileDialog.getOpenFileName(self._panel.parent, title, "", kinds):
            then(Path(chosen))


def richLabel(toolTip: str) -> Widget:
    """A label for HTML, in which the caller escapes whatever users have named."""
    control = label(toolTip)
    control.setTextFormat(qt.Qt.RichText)
    return control


def lineEdit(placeholder: str, toolTip: str) -> Widget:
    control = qt.QLineEdit()
    control.placeholderText, control.toolTip = placeholder, toolTip
    return control


def narrow(box: Widget) -> Widget:
    """Keep a list's longest entry from widening the panel."""
    box.setSizeAdjustPolicy(qt.QComboBox.AdjustToMinimumContentsLengthWithIcon)
    box.minimumContentsLength = 4
    box.setSizePolicy(qt.QSizePolicy.Expanding, qt.QSizePolicy.Fixed)
    return box


def table(toolTip: str) -> Widget:
    control = qt.QTableWidget()
    control.toolTip = toolTip
    control.setEditTriggers(qt.QAbstractItemView.NoEditTriggers)
    control.setSelectionMode(qt.QAbstractItemView.SingleSelection)
    control.horizontalHeader().setSectionResizeMode(qt.QHeaderView.Stretch)
    control.horizontalHeader().minimumSectionSize = 60
    control.horizontalHeader().highlightSections = False
    control.verticalHeader().defaultSectionSize = ROW_PIXELS
    return control


def cell(text: str, toolTip: str = "") -> Widget:
    item = qt.QTableWidgetItem(text)
    item.setTextAlignment(qt.Qt.AlignCenter)
    item.setToolTip(asToolTip(toolTip or text))
    return item


def asToolTip(text: str) -> str:
    """Qt guesses whether a tooltip is markup, so users' text goes in as markup that shows it as it is."""
    return f"<p>{escape(text)}</p>"


def shape(control: Widget, columns: Sequence[str], rowCount: int, *, mostRows: int = 8) -> None:
    """Give a table its columns and as much height as its rows need, up to a limit beyond which it scrolls."""
    control.rowCount, control.columnCount = rowCount, len(columns)
    for index, title in enumerate(columns):
        control.setHorizontalHeaderItem(index, cell(title))
    rowPixels = control.verticalHeader().defaultSectionSize
    control.horizontalHeader().setFixedHeight(rowPixels)
    control.setFixedHeight((min(rowCount, mostRows) + 1) * rowPixels + 2 * control.frameWidth)
