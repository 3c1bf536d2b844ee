"""What the panel's sections are made of."""

from collections.abc import Callable
from pathlib import Path

import ctk
import qt
from slicer.i18n import tr as _

from GBMCommonLib.scene.controls import Widget, label, row
from GBMCommonLib.scene.widget import PanelWidget
from GBMLongitudinalLib.module.choices import Choices
from GBMLongitudinalLib.module.session import Session

_CAPTION_PIXELS = 72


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


class CaseSection(Section):
    """A section about the open patient, which gives way to scans that await the user's word."""

    def refresh(self, choices: Choices | None) -> None:
        self.box.visible = choices is not None and self._session.proposal is None
        if choices:
            self._show(choices)

    def _show(self, choices: Choices) -> None:
        raise NotImplementedError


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
