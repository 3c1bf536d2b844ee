"""Slice views that follow the scene's layout node, drawn off screen by Slicer's own displayable managers."""

import math

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import vtk_to_numpy

from host.pythonqt import QtCore, QtGui, QtWidgets, wrapper_class

_MANAGERS = ("Markups", "ColorLegend")


class SliceView:
    def __init__(self, node, application_logic):
        self.node, self.logic = node, slicer.vtkMRMLSliceLogic()
        self.logic.SetMRMLApplicationLogic(application_logic)
        self.logic.SetSliceNode(node)
        self.logic.SetMRMLScene(slicer.mrmlScene)
        application_logic.GetSliceLogics().AddItem(self.logic)
        self.resize(400, 400)
        self._interactor = self._make_interactor()

    def resize(self, width, height):
        self._size = (width, height)
        self.logic.ResizeSliceNode(width, height)

    def _make_interactor(self):
        renderer, window = vtk.vtkRenderer(), vtk.vtkRenderWindow()
        window.SetOffScreenRendering(True)
        window.SetMultiSamples(0)
        window.SetSize(*self._size)
        window.AddRenderer(renderer)
        renderer.GetActiveCamera().ParallelProjectionOn()
        self._mapper, actor = vtk.vtkImageMapper(), vtk.vtkActor2D()
        self._mapper.SetColorWindow(255)
        self._mapper.SetColorLevel(127.5)
        actor.SetMapper(self._mapper)
        renderer.AddViewProp(actor)
        self._actor = actor
        interactor = vtk.vtkGenericRenderWindowInteractor()
        interactor.SetRenderWindow(window)
        interactor.SetInteractorStyle(vtk.vtkInteractorStyleUser())
        interactor.Enable()
        self._managers = slicer.vtkMRMLDisplayableManagerGroup()
        self._managers.Initialize(slicer.vtkMRMLSliceViewDisplayableManagerFactory.GetInstance(), renderer)
        self._managers.SetMRMLDisplayableNode(self.node)
        self._style = slicer.vtkMRMLSliceViewInteractorStyle()
        self._style.SetSliceLogic(self.logic)
        self._style.SetDisplayableManagers(self._managers)
        self._style.SetInteractor(interactor)
        return interactor

    def picture(self):
        """The view as RGB rows from the top."""
        window = self._interactor.GetRenderWindow()
        window.SetSize(*self._size)
        connection = self.logic.GetImageDataConnection()
        self._mapper.SetInputConnection(connection)
        self._actor.SetVisibility(connection is not None)
        window.Render()
        grabber = vtk.vtkWindowToImageFilter()
        grabber.SetInput(window)
        grabber.ReadFrontBufferOff()
        grabber.ShouldRerenderOff()
        grabber.Update()
        return vtk_to_numpy(grabber.GetOutput().GetPointData().GetScalars()).reshape(*self._size[::-1], 3)[::-1].copy()

    def pixel_of(self, point_ras):
        """x and y, counted from the bottom left, and the distance from the slice."""
        return np.linalg.solve(slicer.util.arrayFromVTKMatrix(self.node.GetXYToRAS()), [*point_ras, 1])[:3]

    def scroll_to(self, point_ras):
        self.node.JumpSliceByOffsetting(*point_ras)

    def hover(self, point_ras):
        x, y, depth = np.rint(self.pixel_of(point_ras)).astype(int)
        assert 0 <= x < self._size[0], "the point is out of view"
        assert 0 <= y < self._size[1], "the point is out of view"
        assert depth == 0, "the point is on another slice"
        self._interactor.SetEventPosition(x, y)
        self._interactor.MouseMoveEvent()

    def click(self, point_ras):
        self.drag(point_ras, None)

    def drag(self, start_ras, end_ras):
        self.hover(start_ras)
        self._interactor.LeftButtonPressEvent()
        if end_ras is not None:
            self.hover(end_ras)
        self._interactor.LeftButtonReleaseEvent()

    def type(self, key_name):
        """Press a key, such as "Delete", with the pointer where it is."""
        self._interactor.SetKeySym(key_name)
        self._interactor.SetRepeatCount(1)
        self._interactor.KeyPressEvent()
        self._interactor.KeyReleaseEvent()


class Views:
    """The view area of the main window. Views other than slice views have their nodes but are not drawn."""

    def __init__(self, application_logic):
        self._application_logic, self._views, self._is_adding = application_logic, {}, False
        self.widget = QtWidgets.QLabel()
        factory = slicer.vtkMRMLSliceViewDisplayableManagerFactory.GetInstance()
        factory.SetMRMLApplicationLogic(application_logic)
        factory.RegisterDisplayableManager("vtkMRMLSegmentationsDisplayableManager2D")
        for name in _MANAGERS:
            factory.RegisterDisplayableManager(f"vtkMRML{name}DisplayableManager")
        self.layout_logic = slicer.vtkMRMLLayoutLogic()
        self.layout_logic.SetMRMLScene(slicer.mrmlScene)
        self.layout_logic.GetLayoutNode().SetViewArrangement(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
        for event in (slicer.mrmlScene.NodeAddedEvent, slicer.mrmlScene.EndBatchProcessEvent):
            slicer.mrmlScene.AddObserver(event, self._add_views)
        self._add_views()

    def _add_views(self, *_event):
        # A view adds nodes of its own, which brings us here again.
        if slicer.mrmlScene.IsBatchProcessing() or self._is_adding:
            return
        self._is_adding = True
        for node in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
            if node.GetLayoutName() not in self._views:
                self._views[node.GetLayoutName()] = SliceView(node, self._application_logic)
        self._is_adding = False

    def __getitem__(self, name):
        return self._views[name]

    @property
    def shown(self):
        layout = self.layout_logic.GetLayoutNode()
        maximized = [layout.GetMaximizedViewNode(index) for index in range(layout.GetNumberOfMaximizedViewNodes())]
        nodes = maximized or self.layout_logic.GetViewNodes()
        return [self[node.GetLayoutName()] for node in nodes if node.IsA("vtkMRMLSliceNode")]

    def draw(self, width, height):
        """Lay the slice views out in a grid and paint them into the main window."""
        shown = self.shown
        rows = math.isqrt(len(shown))
        columns = math.ceil(len(shown) / rows)
        cell_width, cell_height = width // columns, height // rows
        canvas = np.zeros((height, width, 3), np.uint8)
        for number, view in enumerate(shown):
            view.resize(cell_width - 2, cell_height - 2)
            top, left = number // columns * cell_height, number % columns * cell_width
            canvas[top : top + cell_height - 2, left : left + cell_width - 2] = view.picture()
        image = QtGui.QImage(canvas.tobytes(), width, height, 3 * width, QtGui.QImage.Format.Format_RGB888)
        self.widget.setPixmap(QtGui.QPixmap.fromImage(image.copy()))


class qSlicerLayoutManager(wrapper_class(QtCore.QObject)):
    def __init__(self, views):
        super().__init__()
        self._views = views

    layout = property(lambda self: self.layoutLogic().GetLayoutNode().GetViewArrangement())

    def setLayout(self, layout):
        self.layoutLogic().GetLayoutNode().RemoveAllMaximizedViewNodes()
        self.layoutLogic().GetLayoutNode().SetViewArrangement(layout)

    def layoutLogic(self):
        return self._views.layout_logic

    def mrmlSliceLogics(self):
        return slicer.app.applicationLogic().GetSliceLogics()
