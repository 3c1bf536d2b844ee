"""The main window with its plot views, laid out as the scene's layout description says.

Slicer draws plots with Qt code that slicer-core lacks. This sets up VTK's chart from the plot nodes as that code does.
"""

from xml.etree import ElementTree

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import vtk_to_numpy

from host.pythonqt import QtCore, QtGui

_PENS = {"None": vtk.vtkPen.NO_PEN, "Solid": vtk.vtkPen.SOLID_LINE, "Dash": vtk.vtkPen.DASH_LINE}
_MARKERS = ("None", "Cross", "Plus", "Square", "Circle", "Diamond")
_GAP = 3


def panel_height(panel):
    """The height at which the panel needs no scroll bar."""
    return panel.parent.heightForWidth(panel.parent.width)


def screenshot(desktop, path, width, height):
    """Save a picture of the panel beside the slice and plot views."""
    desktop.views.widget.setPixmap(QtGui.QPixmap.fromImage(_image(draw_views(desktop, width, height))))
    desktop.window.resize(QtCore.QSize(1, height))
    desktop.settle()
    assert desktop.window.grab().save(str(path))


def draw_views(desktop, width, height):
    layout = desktop.views.layout_logic.GetLayoutNode().GetCurrentLayoutDescription()
    canvas = np.full((height, width, 3), 200, np.uint8)
    cells = list(_cells(ElementTree.fromstring(layout), canvas))
    # Linked views follow each other's size, so none is drawn until all have theirs.
    for view, cell in cells:
        if view.get("class") == "vtkMRMLSliceNode":
            desktop.views[view.get("singletontag")].resize(*cell.shape[1::-1])
    for view, cell in cells:
        node = slicer.mrmlScene.GetSingletonNode(view.get("singletontag"), view.get("class"))
        if node.IsA("vtkMRMLSliceNode"):
            cell[:] = desktop.views[node.GetLayoutName()].picture()
        elif node.IsA("vtkMRMLPlotViewNode") and node.GetPlotChartNode():
            cell[:] = plot_picture(node.GetPlotChartNode(), *cell.shape[1::-1])
    return canvas


def plot_picture(chart_node, width, height):
    """RGB rows from the top."""
    chart, view = vtk.vtkChartXY(), vtk.vtkContextView()
    chart.GetBackgroundBrush().SetColor(255, 253, 246, 255)
    for index in range(chart_node.GetNumberOfPlotSeriesNodes()):
        _add_series(chart, chart_node.GetNthPlotSeriesNode(index))
    chart.SetTitle(chart_node.GetTitle())
    chart.GetTitleProperties().SetFontSize(chart_node.GetTitleFontSize())
    chart.SetShowLegend(chart_node.GetLegendVisibility())
    chart.GetLegend().GetLabelProperties().SetFontSize(chart_node.GetLegendFontSize())
    for side, letter in ((vtk.vtkAxis.BOTTOM, "X"), (vtk.vtkAxis.LEFT, "Y")):
        axis = chart.GetAxis(side)
        axis.SetTitle(getattr(chart_node, f"Get{letter}AxisTitle")())
        if not getattr(chart_node, f"Get{letter}AxisRangeAuto")():
            axis.SetBehavior(vtk.vtkAxis.FIXED)
            axis.SetUnscaledRange(*getattr(chart_node, f"Get{letter}AxisRange")())
        axis.SetGridVisible(chart_node.GetGridVisibility())
        axis.GetTitleProperties().SetBold(False)
        axis.GetTitleProperties().SetFontSize(chart_node.GetAxisTitleFontSize())
        axis.GetLabelProperties().SetFontSize(chart_node.GetAxisLabelFontSize())
    view.GetScene().AddItem(chart)
    window = view.GetRenderWindow()
    window.SetOffScreenRendering(True)
    window.SetSize(width, height)
    window.Render()
    grabber = vtk.vtkWindowToImageFilter()
    grabber.SetInput(window)
    grabber.ReadFrontBufferOff()
    grabber.Update()
    return vtk_to_numpy(grabber.GetOutput().GetPointData().GetScalars()).reshape(height, width, 3)[::-1].copy()


def _add_series(chart, series):
    assert series.GetPlotType() == series.PlotTypeScatter
    plot = chart.AddPlot(vtk.vtkChart.LINE)
    plot.SetInputData(series.GetTableNode().GetTable(), series.GetXColumnName(), series.GetYColumnName())
    plot.SetLabel(series.GetName())
    plot.SetWidth(series.GetLineWidth())
    plot.SetColorF(*series.GetColor())
    pens = {getattr(series, f"LineStyle{name}"): pen for name, pen in _PENS.items()}
    plot.GetPen().SetLineType(pens[series.GetLineStyle()])
    plot.SetMarkerSize(series.GetMarkerSize())
    plot.SetMarkerStyle([getattr(series, f"MarkerStyle{name}") for name in _MARKERS].index(series.GetMarkerStyle()))


def _cells(element, canvas):
    """Each view's element, with its part of the canvas."""
    if element.tag == "view":
        yield element, canvas[:-_GAP, :-_GAP]
        return
    axis = int(element.get("type") == "horizontal")
    shares = np.cumsum([int(item.get("splitSize", 500)) for item in element])
    parts = np.split(canvas, shares[:-1] * canvas.shape[axis] // shares[-1], axis)
    for item, part in zip(element, parts, strict=True):
        yield from _cells(item[0], part)


def _image(canvas):
    height, width = canvas.shape[:2]
    return QtGui.QImage(canvas.tobytes(), width, height, 3 * width, QtGui.QImage.Format.Format_RGB888).copy()
