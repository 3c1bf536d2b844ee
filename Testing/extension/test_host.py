"""The host must refuse what desktop Slicer would, or the other tests prove little."""

import functools

import pytest
import qt
import slicer
import vtk

from host import failures


def test_a_property_is_an_attribute_that_hides_its_getter():
    label = qt.QLabel("before")
    label.text = "after"

    assert label.text == "after"
    assert qt.QTableWidgetItem("item").text() == "item"


@pytest.mark.parametrize(
    "misuse",
    [
        lambda: setattr(qt.QLabel(), "txet", "x"),
        lambda: setattr(qt.QComboBox(), "count", 3),
        lambda: setattr(qt.QTimer(), "singleShot", True),
        lambda: qt.QPushButton().connect("clicked(int)", print),
        lambda: qt.Qt.Orientation,
        lambda: slicer.qMRMLNodeComboBox().currentText,
        lambda: slicer.arrayFromVolume,
        lambda: slicer.util.LazyImport,
    ],
)
def test_what_the_desktop_lacks_is_refused(misuse):
    with pytest.raises(AttributeError):
        misuse()


def test_surplus_signal_arguments_are_dropped_for_plain_functions_only():
    button, received = qt.QPushButton(), []
    button.connect("clicked(bool)", lambda: received.append("dropped"))
    button.connect("clicked(bool)", lambda default="default": received.append(default))
    button.connect("clicked(bool)", functools.partial(lambda *arguments: received.append(arguments)))
    button.click()

    assert received == ["dropped", False, (False,)]


def test_exceptions_in_slots_and_observers_and_vtk_errors_are_caught():
    button, observed = qt.QPushButton(), vtk.vtkObject()
    button.connect("clicked()", lambda: 1 / 0)
    observed.AddObserver("ModifiedEvent", lambda *event: [][0])
    button.click()
    observed.Modified()
    slicer.vtkMRMLSegmentationNode().GetBinaryLabelmapInternalRepresentation("absent")

    in_slot, in_observer, in_vtk = failures.take()
    assert "ZeroDivisionError" in in_slot
    assert "IndexError" in in_observer
    assert "Invalid segment" in in_vtk
