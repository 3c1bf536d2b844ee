"""What a test does in the user's place: open modules, click, type, wait, save and look."""

import ctypes
import os
import tempfile
import time
from pathlib import Path

import slicer
import vtk

from host import application, failures, widgets
from host.pythonqt import QtCore, QtGui, QtTest, QtWidgets, native
from host.views import Views, qSlicerLayoutManager


def _idle(milliseconds):
    """Wait as Slicer's idle event loop does, without letting go of the GIL, so that Python threads stall."""
    if os.name == "nt":
        ctypes.PyDLL("kernel32").Sleep(milliseconds)
    else:
        ctypes.PyDLL(None).usleep(1000 * milliseconds)


class Desktop:
    answers, questions = widgets.answers, widgets.questions
    choose = staticmethod(widgets.choose)

    def __init__(self):
        self._qt = QtWidgets.QApplication.instance() or QtWidgets.QApplication([])
        QtCore.qInstallMessageHandler(failures.record_qt_warning)
        self._qt.setStyle("Fusion")
        self._qt.setFont(QtGui.QFont("DejaVu Sans", 9))
        self._folder = tempfile.TemporaryDirectory(prefix="slicer-host-")
        vtk.vtkLogger.SetStderrVerbosity(vtk.vtkLogger.VERBOSITY_OFF)
        failures.take()
        application.start_application(Path(self._folder.name))
        self.views = Views(slicer.app.applicationLogic())
        slicer.app._layout_manager = qSlicerLayoutManager(self.views)
        self.window = application.MainWindow(self.views.widget)
        self.window.show()

    def register(self, *module_files):
        """Register modules, in the order of their dependencies, and finish starting up."""
        for path in module_files:
            if not hasattr(slicer.modules, Path(path).stem.lower()):
                application.register_module(path)
        slicer.app._emit("startupCompleted()")
        slicer.app._connections.clear()

    def open_module(self, name):
        """Switch to a module and return its Python widget."""
        slicer.util.selectModule(name)
        self.settle()
        return slicer.util.getModuleWidget(name)

    def load_volume(self, path, name="scan"):
        """Load a file and show it, as Add Data does."""
        node = slicer.modules.volumes.logic().AddArchetypeVolume(str(path), name, 0)
        assert node, f"Slicer cannot read {path}"
        slicer.util.setSliceViewerLayers(background=node, fit=True)
        self.settle()
        return node

    def load_from_dicom_database(self, files_by_uid, name="scan"):
        """Load a series as the DICOM module does: the volume names its instances and has no storage node."""
        node = self.load_volume(next(iter(files_by_uid.values())), name)
        slicer.mrmlScene.RemoveNode(node.GetStorageNode())
        node.SetAttribute("DICOM.instanceUIDs", " ".join(files_by_uid))
        slicer.dicomDatabase._files |= {uid: str(path) for uid, path in files_by_uid.items()}
        return node

    def click(self, button):
        assert button.enabled, f"{button.text} is disabled"
        assert button.visible, f"{button.text} is hidden"
        button.click()
        self.settle()

    def press(self, keys):
        """Type a shortcut, such as "Ctrl+Z", into the main window."""
        self.window.activateWindow()
        self.settle()
        QtTest.QTest.keySequence(native(self.window), QtGui.QKeySequence(keys))
        self.settle()

    def settle(self):
        """Let the timers that are due run, and those that they start."""
        for _turn in range(3):
            self._qt.processEvents()

    def wait_until(self, condition, timeout_s=120):
        """Run the event loop until the condition holds, and return its longest turn in seconds."""
        deadline, longest_s = time.monotonic() + timeout_s, 0.0
        while True:
            start = time.perf_counter()
            self._qt.processEvents()
            longest_s = max(longest_s, time.perf_counter() - start)
            if condition():
                return longest_s
            assert time.monotonic() < deadline, "the condition did not come true"
            _idle(5)

    def close_scene(self):
        slicer.mrmlScene.Clear(0)
        self.settle()

    def save_and_reopen(self, path):
        assert slicer.mrmlScene.WriteToMRB(str(path))
        self.close_scene()
        assert slicer.mrmlScene.ReadFromMRB(str(path), True)
        self.settle()

    def reset(self):
        self.close_scene()
        self.answers.clear()
        self.questions.clear()
        slicer.app.layoutManager().setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)

    def screenshot(self, path, view_size=(800, 800)):
        """Save a picture of the panel beside the slice views."""
        self.views.draw(*view_size)
        self.window.resize(QtCore.QSize(1, view_size[1]))
        self.settle()
        assert self.window.grab().save(str(path))
