"""The controls that panels are made of. Each takes its tooltip, so that none goes without."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import ctk
import qt
import slicer
from slicer.i18n import tr as _

from GBMCommonLib.scene.tasks import Tasks

Widget = Any
"""A Qt object; PythonQt's wrappers carry no types."""


def section(layout: Widget, title: str, *, collapsed: bool = False) -> Widget:
    """Add a collapsible section and return its form layout."""
    box = ctk.ctkCollapsibleButton()
    box.text = title
    layout.addWidget(box)
    form = qt.QFormLayout(box)
    box.collapsed = collapsed
    return form


def row(*widgets: Widget) -> Widget:
    layout = qt.QHBoxLayout()
    for widget in widgets:
        layout.addWidget(widget)
    return layout


def button(text: str, toolTip: str, onClick: Callable[..., None], *, checkable: bool = False) -> Widget:
    """A push button. The slot of a checkable one is told whether it is now checked. Only the user's clicks count."""
    control = qt.QPushButton(text)
    control.toolTip, control.checkable = toolTip, checkable
    control.connect("clicked(bool)" if checkable else "clicked()", onClick)
    return control


def label(toolTip: str = "") -> Widget:
    """Wrapping text that can be copied. Names that users chose are never read as markup."""
    control = qt.QLabel()
    control.toolTip, control.wordWrap = toolTip, True
    control.setTextFormat(qt.Qt.PlainText)
    control.setTextInteractionFlags(qt.Qt.TextSelectableByMouse)
    return control


def slider(toolTip: str, onChange: Callable[[int], None], minimum: int = 0, maximum: int = 100) -> Widget:
    control = qt.QSlider(qt.Qt.Horizontal)
    control.toolTip = toolTip
    control.setRange(minimum, maximum)
    control.connect("valueChanged(int)", onChange)
    return control


def nodeSelector(className: str, toolTip: str, onChoose: Callable[[Any], None], *, noneText: str = "") -> Widget:
    """A list of the scene's nodes of exactly one class. Only the user's choices reach the slot."""
    control = slicer.qMRMLNodeComboBox()
    control.nodeTypes = [className]
    control.showChildNodeTypes = control.addEnabled = control.removeEnabled = False
    control.noneEnabled, control.noneDisplay, control.toolTip = bool(noneText), noneText, toolTip
    control.setMRMLScene(slicer.mrmlScene)
    control.connect("nodeActivated(vtkMRMLNode*)", onChoose)
    return control


@contextmanager
def quietly(control: Widget) -> Iterator[Widget]:
    """Change a control without its slots taking that for the user's doing."""
    wasBlocked = control.blockSignals(True)
    try:
        yield control
    finally:
        control.blockSignals(wasBlocked)


class Choice:
    """A combo box whose entries have a key and a title. Only the user's choices reach the slot."""

    def __init__(self, toolTip: str, onChoose: Callable[[str], None]) -> None:
        self._titles: dict[str, str] = {}
        self.box = qt.QComboBox()
        self.box.toolTip = toolTip
        self.box.connect("activated(int)", lambda index: onChoose(list(self._titles)[index]))

    def show(self, titles: Mapping[str, str], current: str | None) -> None:
        if list(titles.items()) != list(self._titles.items()):
            self._titles = dict(titles)
            self.box.clear()
            self.box.addItems(list(titles.values()))
        self.box.currentIndex = list(titles).index(current) if current is not None and current in titles else -1


class StatusArea:
    """The line that says what to do next or what went wrong, and below it the progress of background work."""

    def __init__(self, layout: Widget, onCancel: Callable[[], None]) -> None:
        self.line = label(_("What to do next"))
        self.line.minimumHeight = 62
        self.progressBar = qt.QProgressBar()
        self.progressBar.toolTip = _("Progress of the work in the background")
        self.cancelButton = button(_("Cancel"), _("Stop the work in the background"), onCancel)
        layout.addWidget(self.line)
        layout.addLayout(row(self.progressBar, self.cancelButton))

    def show(self, text: str, *, isError: bool = False) -> None:
        # Translucent colors suit both of Slicer's themes.
        color = "213, 94, 0" if isError else "0, 114, 178"
        style = f"QLabel {{ background: rgba({color}, 40); border-left: 4px solid rgb({color}); padding: 6px }}"
        self.line.text = text
        if self.line.styleSheet != style:
            self.line.styleSheet = style

    def showProgress(self, tasks: Tasks) -> None:
        # The bar stays in place when idle, so that the controls below it do not jump under the pointer.
        self.progressBar.value = round(100 * tasks.fraction) if tasks.busy else 0
        self.progressBar.format = tasks.step if tasks.busy else ""
        self.cancelButton.enabled = tasks.busy
