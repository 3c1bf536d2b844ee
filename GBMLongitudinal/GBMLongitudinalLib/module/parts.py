"""What the panel's sections share."""

from collections.abc import Callable, Sequence
from html import escape
from pathlib import Path

import ctk
import qt
from slicer.i18n import tr as _

from GBMCommonLib.scene.controls import Widget, label, row
from GBMCommonLib.scene.widget import PanelWidget
from GBMLongitudinalLib.module.session import Session

_ROW_PIXELS, _CAPTION_PIXELS = 23, 72
_FITTING_COLUMNS = 3


class Section:
    def __init__(self, panel: PanelWidget, session: Session, title: str, *, collapsed: bool = False) -> None:
        self._panel, self._session = panel, session
        self.box = ctk.ctkCollapsibleButton()
        panel.layout.addWidget(self.box)
        # A form layout would let tables overlap their neighbors, and clip wrapped text, when their sizes change.
        self._layout = qt.QVBoxLayout(self.box)
        self.box.text, self.box.collapsed = title, collapsed

    def _add(self, *controls: Widget, title: str = "") -> None:
        """Add a row."""
        if title:
            caption = qt.QLabel(title)
            caption.minimumWidth = _CAPTION_PIXELS
            caption.setSizePolicy(qt.QSizePolicy.Fixed, qt.QSizePolicy.Fixed)
            controls = caption, *controls
        if len(controls) == 1:
            self._layout.addWidget(*controls)
        else:
            self._layout.addLayout(row(*controls))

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


def shape(control: Widget, columns: Sequence[str], rowCount: int, *, mostRows: int = 8) -> None:
    """Give a table its columns and as much height as its rows need, up to a limit beyond which it scrolls."""
    control.rowCount, control.columnCount = rowCount, len(columns)
    for index, title in enumerate(columns):
        control.setHorizontalHeaderItem(index, cell(title))
    rowPixels = control.verticalHeader().defaultSectionSize
    control.horizontalHeader().setFixedHeight(rowPixels)
    # Many columns keep a width that can be read, and scroll sideways.
    isWide = len(columns) > _FITTING_COLUMNS
    control.horizontalHeader().minimumSectionSize = 96 if isWide else 60
    control.setFixedHeight((min(rowCount, mostRows) + 1 + isWide) * rowPixels + 2 * control.frameWidth)
