"""The panel's tables."""

from collections.abc import Sequence
from html import escape

import qt

from GBMCommonLib.scene.controls import Widget

_ROW_PIXELS = 23
_FITTING_COLUMNS = 3


def table(toolTip: str) -> Widget:
    control = qt.QTableWidget()
    control.toolTip = toolTip
    control.setEditTriggers(qt.QAbstractItemView.NoEditTriggers)
    control.setSelectionMode(qt.QAbstractItemView.SingleSelection)
    control.horizontalHeader().setSectionResizeMode(qt.QHeaderView.Stretch)
    control.horizontalHeader().highlightSections = False
    control.verticalHeader().defaultSectionSize = _ROW_PIXELS
    return control


def cell(text: str, toolTip: str = "") -> Widget:
    item = qt.QTableWidgetItem(text)
    item.setTextAlignment(qt.Qt.AlignCenter)
    item.setToolTip(asToolTip(toolTip or text))
    return item


def asToolTip(text: str) -> str:
    """Qt guesses whether a tooltip is markup, so users' text goes in as markup that shows it as it is."""
    return f"<p>{escape(text)}</p>"


def sizeTable(control: Widget, columns: Sequence[str], rowCount: int, *, mostRows: int = 8) -> None:
    """Give a table its columns and as much height as its rows need, up to a limit beyond which it scrolls."""
    control.rowCount, control.columnCount = rowCount, len(columns)
    for index, title in enumerate(columns):
        control.setHorizontalHeaderItem(index, cell(title))
    rowPixels = control.verticalHeader().defaultSectionSize
    control.horizontalHeader().setFixedHeight(rowPixels)
    # Many columns keep a width that can be read, and scroll sideways.
    isWide = len(columns) > _FITTING_COLUMNS
    control.horizontalHeader().minimumSectionSize = 116 if isWide else 60
    control.setFixedHeight((min(rowCount, mostRows) + 1 + isWide) * rowPixels + 2 * control.frameWidth)
