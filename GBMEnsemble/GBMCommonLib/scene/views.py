"""What the views show. Everything goes through MRML nodes, so it also works with no main window."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np
import slicer
from numpy.typing import ArrayLike

from GBMCommonLib.imaging.volume import Grid
from GBMCommonLib.scene.geometry import Node, is_warped, swap_ras_lps

_SURROUNDINGS_MM = 35
_COLOR_TABLE_TAG = "GBMVolumetry.Viridis"
# Nine even steps of viridis, which readers with any common color blindness see in the same order.
_VIRIDIS = ("440154", "472d7b", "3b528b", "2c728e", "21918c", "28ae80", "5ec962", "addc30", "fde725")


def layout_node() -> Node | None:
    return slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLLayoutNode")


def set_layout(layout_id: int) -> None:
    if layout := layout_node():
        # A view that was maximized by a double click would go on covering the new layout.
        layout.RemoveAllMaximizedViewNodes()
        layout.SetViewArrangement(layout_id)


def slice_logics() -> list[Node]:
    """Slicer's own slice views. Find others by name: a saved scene keeps of a view's group only whether it is 0."""
    return [logic for logic in _all_slice_logics() if logic.GetSliceNode().GetViewGroup() == 0]


def show_scan(node: Node, logics: Sequence[Node] | None = None) -> None:
    """Show a scan along its own slices, by default in Slicer's views. One that has it keeps its place and zoom."""
    for logic in slice_logics() if logics is None else logics:
        is_new = logic.GetSliceCompositeNode().GetBackgroundVolumeID() != node.GetID()
        logic.GetSliceCompositeNode().SetBackgroundVolumeID(node.GetID())
        if not is_warped(node):
            logic.RotateSliceToLowestVolumeAxes(False)
        if is_new:
            logic.FitSliceToBackground()
        logic.SnapSliceOffsetToIJK()


@contextmanager
def keeping_layers(scan_node: Node | None) -> Iterator[None]:
    """Afterward, give the views that showed the scan, and the views of our own layouts, their volumes back."""
    composites = [
        logic.GetSliceCompositeNode()
        for logic in _all_slice_logics()
        if logic.GetSliceNode().GetViewGroup() or logic.GetBackgroundLayer().GetVolumeNode() is scan_node
    ]
    kept = [(node, node.GetBackgroundVolumeID(), node.GetForegroundVolumeID()) for node in composites]
    yield
    for composite, background_id, foreground_id in kept:
        composite.SetBackgroundVolumeID(background_id)
        composite.SetForegroundVolumeID(foreground_id)


def jump_to(point_lps_mm: ArrayLike) -> None:
    """Scroll every slice view to a point."""
    slice_node = slicer.vtkMRMLSliceNode
    slice_node.JumpAllSlices(slicer.mrmlScene, *swap_ras_lps(point_lps_mm), slice_node.OffsetJumpSlice)


def zoom_to(block: Grid, logics: Sequence[Node]) -> None:
    """Center views on a block, with some of its surroundings."""
    corners = swap_ras_lps(block.corners_lps_mm)
    for logic in logics:
        logic.GetSliceNode().JumpSliceByCentering(*corners.mean(axis=0))
        logic.FitFOVToBackground(np.ptp(corners, axis=0).max() + 2 * _SURROUNDINGS_MM)
        logic.SnapSliceOffsetToIJK()


def style_as_map(node: Node) -> None:
    """Draw a volume of values from 0 to 1 in viridis, with the lowest left clear."""
    node.CreateDefaultDisplayNodes()
    display = node.GetDisplayNode()
    with slicer.util.NodeModify(display):
        display.SetAndObserveColorNodeID(_viridis().GetID())
        display.SetAutoWindowLevel(False)
        display.SetWindowLevelMinMax(0, 1)
        display.SetThreshold(0.05, 2)
        display.SetApplyThreshold(True)


def renew_legend(node: Node, title: str) -> None:
    """Give a volume a color scale in each view that shows it. Call this after changing which views do.

    A view notices a legend only when it is added, and not when a script changes the view's layers.
    """
    logic = slicer.modules.colors.logic()
    if old := logic.GetColorLegendDisplayNode(node):
        slicer.mrmlScene.RemoveNode(old)
    legend = logic.AddDefaultColorLegendDisplayNode(node)
    with slicer.util.NodeModify(legend):
        legend.SetTitleText(title)
        legend.SetLabelFormat("%.1f")
        legend.SetNumberOfLabels(3)
        # The width also sets the size of the text.
        legend.SetSize(0.09, 0.8)
        legend.SetPosition(0.98, 0.5)


def show_overlay(logic: Node, node: Node | None, opacity: float) -> None:
    composite = logic.GetSliceCompositeNode()
    composite.SetForegroundVolumeID(node.GetID() if node else None)
    composite.SetForegroundOpacity(opacity)


def show_in_3d(segmentation_node: Node, center_lps_mm: ArrayLike) -> None:
    """Make the surfaces, switch to a layout with a 3D view if need be, and aim its camera."""
    # Surface nets are quick enough to follow the threshold slider.
    for parameter in ("Conversion method", "SurfaceNets smoothing"):
        segmentation_node.GetSegmentation().SetConversionParameter(parameter, "1")
    segmentation_node.CreateClosedSurfaceRepresentation()
    segmentation_node.GetDisplayNode().SetVisibility3D(True)
    layout = layout_node()
    if layout:
        has_3d_view = "vtkMRMLViewNode" in (layout.GetCurrentLayoutDescription() or "")
        set_layout(layout.GetViewArrangement() if has_3d_view else layout.SlicerLayoutFourUpView)
    center = swap_ras_lps(center_lps_mm)
    for camera in slicer.util.getNodesByClass("vtkMRMLCameraNode"):
        camera.SetPosition(*(center + np.subtract(camera.GetPosition(), camera.GetFocalPoint())))
        camera.SetFocalPoint(*center)
        camera.ResetClippingRange()


def register_grid_layout(layout_id: int, rows: Sequence[Mapping[str, str]]) -> None:
    """Describe a layout of axial views, given as {view name: label}, whose view group is the layout's ID."""
    layout = layout_node()
    if layout is None or layout.IsLayoutDescription(layout_id):
        return
    shared = {"orientation": "Axial", "viewcolor": "#8c8c8c", "viewgroup": layout_id}
    views = [[view_xml("vtkMRMLSliceNode", name, **shared, viewlabel=row[name]) for name in row] for row in rows]
    cells = ["".join(f"<item>{view}</item>" for view in row) for row in views]
    items = "".join(f'<item><layout type="horizontal">{row}</layout></item>' for row in cells)
    layout.AddLayoutDescription(layout_id, f'<layout type="vertical">{items}</layout>')


def view_xml(class_name: str, name: str, **defaults: object) -> str:
    """One view in a layout's description."""
    properties = (f'<property name="{key}" action="default">{value}</property>' for key, value in defaults.items())
    return f'<view class="{class_name}" singletontag="{name}">{"".join(properties)}</view>'


def _all_slice_logics() -> list[Node]:
    return [logic for logic in slicer.app.applicationLogic().GetSliceLogics() or [] if logic.GetSliceNode()]


def _viridis() -> Node:
    for table in slicer.util.getNodesByClass("vtkMRMLColorTableNode"):
        if table.GetAttribute(_COLOR_TABLE_TAG):
            return table
    table = slicer.vtkMRMLColorTableNode()
    table.SetName("GBMVolumetry viridis")
    table.SetAttribute(_COLOR_TABLE_TAG, "1")
    # Save Data leaves hidden nodes out.
    table.SetHideFromEditors(False)
    table.SetTypeToUser()
    table.SetNumberOfColors(64)
    steps = np.array([list(bytes.fromhex(color)) for color in _VIRIDIS]) / 255
    ramps = [np.interp(np.linspace(0, 1, 64), np.linspace(0, 1, len(steps)), channel) for channel in steps.T]
    for index, color in enumerate(zip(*ramps, strict=True)):
        table.SetColor(index, str(index), *color, 1.0)
    return slicer.mrmlScene.AddNode(table)
