"""The plots and the table of volumes, as Slicer's own nodes, which are rewritten in place."""

from collections.abc import Mapping, Sequence
from itertools import count

import slicer
import vtk

from GBMCommonLib.scene.geometry import Node
from GBMCommonLib.scene.steps import Steps
from GBMCommonLib.scene.volumes import add_node
from GBMLongitudinalLib.module import layouts
from GBMLongitudinalLib.module.case import Case
from GBMLongitudinalLib.module.choices import Choices, rgb
from GBMLongitudinalLib.module.graphs import Curve, Graph, Graphs

CHARTS = ("trend", "detail")

_STAND_IN_MARKERS = {"triangle": "diamond", "diamond": "plus"}
"""Slicer lacks the report's triangle, and its plus is too faint to come third."""


def show(choices: Choices) -> None:
    case = choices.case
    for name, viewName, graph in zip(CHARTS, layouts.PLOT_VIEWS, Graphs(choices).chosen(), strict=True):
        chart = _writeChart(case, name, graph)
        if view := slicer.mrmlScene.GetSingletonNode(viewName, "vtkMRMLPlotViewNode"):
            view.SetPlotChartNodeID(chart.GetID())
    _writeVolumes(case)


def reserving(choices: Choices) -> Steps:
    """Make the charts' nodes without putting them in a view."""
    for name, graph in zip(CHARTS, Graphs(choices).chosen(), strict=True):
        _writeChart(choices.case, name, graph)
        yield


def chartNodes(case: Case) -> dict[str, Node]:
    return {name: case.reference(f"Chart.{name}") for name in CHARTS}


def _held(case: Case, role: str, className: str, what: str) -> Node:
    return case.held(role, lambda: add_node(className, f"{case.names[0] if len(case.names) == 1 else 'Study'} {what}"))


def _writeChart(case: Case, name: str, graph: Graph) -> Node:
    chart = _held(case, f"Chart.{name}", "vtkMRMLPlotChartNode", f"{name} plot")
    with slicer.util.NodeModify(chart):
        series = [_writeSeries(case, f"{name}.{number}", curve) for number, curve in enumerate(graph.curves)]
        for number in count(len(series)):
            if not case.reference(f"Series.{name}.{number}"):
                break
            case.release(f"Series.{name}.{number}")
            case.release(f"Points.{name}.{number}")
        if [chart.GetNthPlotSeriesNode(index) for index in range(chart.GetNumberOfPlotSeriesNodes())] != series:
            chart.RemoveAllPlotSeriesNodeIDs()
            for node in series:
                chart.AddAndObservePlotSeriesNodeID(node.GetID())
        chart.SetTitle(graph.title)
        chart.SetXAxisTitle(graph.xTitle)
        chart.SetYAxisTitle(graph.yTitle)
        chart.SetXAxisRangeAuto(False)
        chart.SetYAxisRangeAuto(False)
        chart.SetXAxisRange(*graph.xRange)
        chart.SetYAxisRange(*graph.yRange)
        chart.SetTitleFontSize(16)
        chart.SetAxisTitleFontSize(13)
        chart.SetLegendFontSize(12)
        # A dragged point would look like a measurement.
        chart.SetEnablePointMoveAlongX(False)
        chart.SetEnablePointMoveAlongY(False)
    return chart


def _writeSeries(case: Case, key: str, curve: Curve) -> Node:
    table = _held(case, f"Points.{key}", "vtkMRMLTableNode", f"points {key.replace('.', ' ')}")
    _writeTable(table, dict(zip(("x", "y", "timepoint"), zip(*curve.points, strict=True), strict=True)))
    series = _held(case, f"Series.{key}", "vtkMRMLPlotSeriesNode", "series")
    with slicer.util.NodeModify(series):
        series.SetName(curve.name)
        series.SetAndObserveTableNodeID(table.GetID())
        series.SetPlotType(series.PlotTypeScatter)
        series.SetXColumnName("x")
        series.SetYColumnName("y")
        series.SetLabelColumnName("timepoint")
        series.SetColor(*rgb(curve.style.color))
        marker = _STAND_IN_MARKERS.get(curve.style.marker, curve.style.marker)
        series.SetMarkerStyle(getattr(series, f"MarkerStyle{marker.capitalize()}"))
        series.SetMarkerSize(curve.markerSize)
        series.SetLineStyle(getattr(series, f"LineStyle{curve.line.capitalize()}"))
        series.SetLineWidth(1 if curve.style.marker == "none" else 2)
    return series


def _writeVolumes(case: Case) -> None:
    """As text, so that a volume that was not measured is an empty cell and never a zero."""
    patient, columns = case.patient, ("timepoint", "rater", "cet_ml", "nce_t2_ml", "spd_mm2", "category", "status")
    rows = []
    for response in case.assessment.responses:
        measurement = patient.visit(response.timepoint).measurements[response.rater]
        numbers = (
            "" if value is None else repr(value) for value in (getattr(measurement, each) for each in columns[2:5])
        )
        rows.append((response.timepoint, response.rater, *numbers, response.category, response.status))
    table = _held(case, "Volumes", "vtkMRMLTableNode", "volumes")
    _writeTable(table, {name: [row[index] for row in rows] for index, name in enumerate(columns)})


def _writeTable(node: Node, columns: Mapping[str, Sequence[float | str]]) -> None:
    with slicer.util.NodeModify(node):
        node.RemoveAllColumns()
        for name, values in columns.items():
            column = vtk.vtkDoubleArray() if values and not isinstance(values[0], str) else vtk.vtkStringArray()
            column.SetName(name)
            for value in values:
                column.InsertNextValue(value)
            node.GetTable().AddColumn(column)
        node.GetTable().Modified()
        node.SetUseColumnTitleAsColumnHeader(True)
        node.SetLocked(True)
