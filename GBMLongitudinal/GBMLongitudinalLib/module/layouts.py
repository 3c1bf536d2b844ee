"""The module's arrangements of slice and plot views. Saved scenes hold their IDs and names, so none may change."""

import slicer

from GBMCommonLib.scene import views
from GBMCommonLib.scene.geometry import Node

ONE_VISIT, TWO_VISITS, PLOTS_ONLY = 7016, 7017, 7018
MAIN_VIEW, COMPARE_VIEW = "Red", "GBMCompare"
PLOT_VIEWS = ("GBMTrend", "GBMDetail")


def registerLayouts() -> None:
    layout = views.layout_node()
    if layout is None or layout.IsLayoutDescription(ONE_VISIT):
        return
    axial = {"orientation": "Axial"}
    main = views.view_xml("vtkMRMLSliceNode", MAIN_VIEW, **axial, viewlabel="R", viewcolor="#F34A33")
    compare = views.view_xml("vtkMRMLSliceNode", COMPARE_VIEW, **axial, viewlabel="C", viewcolor="#8c8c8c", viewgroup=1)
    plots = [
        views.view_xml("vtkMRMLPlotViewNode", name, viewlabel=f"P{number}") for number, name in enumerate(PLOT_VIEWS, 1)
    ]
    descriptions = {
        ONE_VISIT: _split("horizontal", [main, _split("vertical", plots)]),
        TWO_VISITS: _split(
            "vertical", [_split("horizontal", [compare, main]), _split("horizontal", plots)], (600, 400)
        ),
        PLOTS_ONLY: _split("vertical", plots),
    }
    for layoutId, description in descriptions.items():
        layout.AddLayoutDescription(layoutId, description)


def setLayout(layoutId: int) -> None:
    registerLayouts()
    views.set_layout(layoutId)


def leaveLayouts() -> None:
    layout = views.layout_node()
    if layout and layout.GetViewArrangement() in (ONE_VISIT, TWO_VISITS, PLOTS_ONLY):
        views.set_layout(layout.SlicerLayoutFourUpView)


def sliceNode(name: str) -> Node | None:
    return slicer.mrmlScene.GetSingletonNode(name, "vtkMRMLSliceNode")


def compareLogics() -> list[Node]:
    """By name, since a saved scene keeps of a view's group only whether it is 0."""
    logic = slicer.app.applicationLogic().GetSliceLogicByLayoutName(COMPARE_VIEW)
    return [logic] if logic else []


def viewIds(*, compare: bool) -> list[str]:
    """The view of the visit that is compared with, or else all others that can show an outline."""
    nodes = [*slicer.util.getNodesByClass("vtkMRMLSliceNode"), *slicer.util.getNodesByClass("vtkMRMLViewNode")]
    return [node.GetID() for node in nodes if (node.GetLayoutName() == COMPARE_VIEW) == compare]


def _split(direction: str, parts: list[str], sizes: tuple[int, int] = (500, 500)) -> str:
    items = "".join(f'<item splitSize="{size}">{part}</item>' for part, size in zip(parts, sizes, strict=True))
    return f'<layout type="{direction}" split="true">{items}</layout>'
