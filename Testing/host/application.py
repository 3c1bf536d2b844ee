"""`slicer.app`, the main window and the modules, and their place in the `slicer` namespace."""

import importlib
import sys
import types
from pathlib import Path

import slicer
import vtk

from host import scripted, widgets
from host.pythonqt import QtCore, QtWidgets, qt, wrap, wrapper_class

_LOGICS = {
    "Colors": "vtkSlicerColorLogic",
    "Units": "vtkSlicerUnitsLogic",
    "SubjectHierarchy": "vtkSlicerSubjectHierarchyModuleLogic",
    "Volumes": "vtkSlicerVolumesLogic",
    "Terminologies": "vtkSlicerTerminologiesModuleLogic",
    "Segmentations": "vtkSlicerSegmentationsModuleLogic",
    "Markups": "vtkSlicerMarkupsLogic",
    "Tables": "vtkSlicerTablesLogic",
    "Plots": "vtkSlicerPlotsLogic",
    "Sequences": "vtkSlicerSequencesLogic",
    "Transforms": "vtkSlicerTransformLogic",
    "Texts": "vtkSlicerTextsLogic",
}
_IN_HIERARCHY = [
    f"vtkMRML{kind}Node" for kind in ("Volume", "Segmentation", "Markups", "Transform", "Table", "PlotChart")
]
_QObject = wrapper_class(QtCore.QObject)


class qSlicerScriptedLoadableModuleWidget(widgets.qMRMLWidget):
    _entered = False
    isEntered = property(lambda self: self._entered)

    def self(self):
        return self._python

    def _set_entered(self, entered):
        self._entered = entered
        getattr(self._python, "enter" if entered else "exit", lambda: None)()


class ScriptedModule:
    __slots__ = (
        *("_source", "_widget", "acknowledgementText", "categories", "contributors"),
        *("dependencies", "helpText", "name", "path", "title"),
    )

    def __init__(self, name, source):
        self.name, self.path, self._source, self._widget = name, source.__file__, source, None

    def widgetRepresentation(self):
        if self._widget is None:
            self._widget = parent = qSlicerScriptedLoadableModuleWidget()
            parent.setLayout(qt.QVBoxLayout())
            parent._python = getattr(self._source, f"{self.name}Widget")(parent)
            setattr(slicer.modules, f"{self.name}Widget", parent._python)
            parent._python.setup()
            parent.setMRMLScene(slicer.mrmlScene)
        return self._widget


class SegmentEditorWidget(scripted.ScriptedLoadableModuleWidget):
    def setup(self):
        self.editor = widgets.qMRMLSegmentEditorWidget()

    def enter(self):
        first = slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLSegmentationNode")
        if first and not self.editor.segmentationNode():
            self.editor.setSegmentationNode(first)


class ctkDICOMDatabase:
    isOpen = True

    def __init__(self):
        self._files = {}

    def fileForInstance(self, uid):
        return self._files.get(uid, "")


class ModuleManager:
    def module(self, name):
        return getattr(slicer.modules, name.lower(), None)


class ModuleSelector:
    def __init__(self, stack):
        self._stack, self.selectedModule = stack, ""

    def selectModule(self, name):
        if name == self.selectedModule:
            return
        if self.selectedModule:
            slicer.util.getModule(self.selectedModule).widgetRepresentation()._set_entered(False)
        widget = slicer.util.getModule(name).widgetRepresentation()
        self.selectedModule = name
        self._stack.addWidget(widget)
        self._stack.setCurrentWidget(widget)
        widget._set_entered(True)


class MainWindow(qt.QWidget):
    def __init__(self, view_area):
        super().__init__()
        self.objectName = "qSlicerMainWindow"
        self._panels = qt.QStackedWidget()
        self._panels.setFixedWidth(440)
        self._selector = ModuleSelector(self._panels)
        layout = qt.QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._panels)
        layout.addWidget(wrap(view_area), 1)

    def moduleSelector(self):
        return self._selector


class Application(_QObject):
    _signals = ("startupCompleted()", "aboutToQuit()")
    _layout_manager = None
    applicationName = property(lambda self: "Slicer")
    majorVersion = property(lambda self: 5)
    minorVersion = property(lambda self: 12)
    temporaryPath = property(lambda self: self._logic.GetTemporaryPath())

    def __init__(self, logic):
        super().__init__()
        self._logic = logic

    def applicationLogic(self):
        return self._logic

    def layoutManager(self):
        return self._layout_manager

    def moduleManager(self):
        return ModuleManager()

    def testingEnabled(self):
        return False

    def topLevelWidgets(self):
        return wrap(QtWidgets.QApplication.topLevelWidgets())

    def processEvents(self):
        QtWidgets.QApplication.processEvents()


def start_application(folder):
    """Make the scene and the module logics, and give `slicer` the names that it has on the desktop."""
    _remove_names_that_the_desktop_lacks()
    scene, logic = slicer.vtkMRMLScene(), slicer.vtkSlicerApplicationLogic()
    slicer.mrmlScene, slicer.app, slicer.selfTests = scene, Application(logic), {}
    slicer.dicomDatabase = ctkDICOMDatabase()
    logic.SetMRMLScene(scene)
    logic.SetTemporaryPath(str(folder))
    logic.SetSliceLogics(vtk.vtkCollection())
    logic.SetViewLogics(vtk.vtkCollection())
    scene.AddNewNodeByClass("vtkMRMLCrosshairNode")
    slicer.vtkMRMLSliceNode.AddDefaultSliceOrientationPresets(scene, True)
    files, cache = slicer.vtkDataIOManager(), slicer.vtkCacheManager()
    cache.SetRemoteCacheDirectory(str(folder / "cache"))
    files.SetCacheManager(cache)
    scene.SetDataIOManager(files)
    scene.SetCacheManager(cache)
    slicer.modules = _add_module("slicer.modules", sampleDataSources={}, _kept=(files, cache))
    for name, kind in _LOGICS.items():
        module_logic = getattr(slicer, kind)()
        module_logic.SetMRMLApplicationLogic(logic)
        logic.SetModuleLogic(name, module_logic)
        module_logic.SetMRMLScene(scene)
        setattr(slicer.modules, name.lower(), types.SimpleNamespace(logic=lambda found=module_logic: found))
    scene.AddObserver(scene.NodeAddedEvent, _add_hierarchy_item)
    scene.AddObserver(scene.NodeAboutToBeRemovedEvent, _remove_hierarchy_item)
    slicer.modules.segmenteditor = ScriptedModule("SegmentEditor", sys.modules[__name__])
    _add_python_modules()


def register_module(path):
    """Do with a module's file what Slicer does when it starts."""
    path = Path(path)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    source = importlib.import_module(path.stem)
    module = ScriptedModule(path.stem, source)
    setattr(slicer.modules, path.stem.lower(), module)
    setattr(slicer.modules, f"{path.stem}Instance", getattr(source, path.stem)(module))


@vtk.calldata_type(vtk.VTK_OBJECT)
def _add_hierarchy_item(scene, _event, node):
    """The desktop does this in a Qt class, for the nodes that one of its plugins claims."""
    if not scene.IsImporting() and not node.GetHideFromEditors() and any(map(node.IsA, _IN_HIERARCHY)):
        hierarchy = scene.GetSubjectHierarchyNode()
        hierarchy.CreateItem(hierarchy.GetSceneItemID(), node)


@vtk.calldata_type(vtk.VTK_OBJECT)
def _remove_hierarchy_item(scene, _event, node):
    """The desktop does this in a Qt class."""
    if not scene.IsClosing() and not node.IsA("vtkMRMLSubjectHierarchyNode"):
        hierarchy = scene.GetSubjectHierarchyNode()
        if item := hierarchy.GetItemByDataNode(node):
            hierarchy.RemoveItem(item, False, False)


def _remove_names_that_the_desktop_lacks():
    leaked = [name for name in vars(slicer.util) if not name.startswith("_") and hasattr(slicer, name)]
    for name in {*leaked, *(name for name in dir(slicer) if name.startswith("vtkITK"))}:
        delattr(slicer, name)
    del slicer.util.LazyImport


def _add_python_modules():
    qt.QFileDialog = widgets.QFileDialog
    sys.modules["qt"] = qt
    _add_module("ctk", ctkCollapsibleButton=widgets.ctkCollapsibleButton, ctkMessageBox=widgets.ctkMessageBox)
    _add_module("SampleData", SampleDataLogic=scripted.SampleDataLogic)
    slicer.i18n = _add_module("slicer.i18n", tr=scripted.tr, translate=scripted.translate)
    bases = {name: base for name, base in vars(scripted).items() if name.startswith("ScriptedLoadableModule")}
    slicer.ScriptedLoadableModule = _add_module("slicer.ScriptedLoadableModule", **bases)
    slicer.qMRMLWidget, slicer.qMRMLNodeComboBox = widgets.qMRMLWidget, widgets.qMRMLNodeComboBox
    slicer.qSlicerScriptedLoadableModuleWidget = qSlicerScriptedLoadableModuleWidget


def _add_module(name, **members):
    module = sys.modules[name] = types.ModuleType(name)
    vars(module).update(members)
    return module
