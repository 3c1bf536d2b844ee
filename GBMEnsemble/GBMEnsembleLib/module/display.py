"""The confidence maps in the slice views: one over the scan, or all side by side.

The views' own nodes are the only state, so it is saved with the scene and agrees with Slicer's view controls.
"""

from collections.abc import Mapping

import slicer
from slicer.i18n import tr as _

from GBMCommonLib.scene import views
from GBMCommonLib.scene.geometry import Node
from GBMEnsembleLib.segmentation.methods import MEMBERS, METHODS

MAP_NAMES = ("confidence", *MEMBERS, "disagreement")
MAP_ATTRIBUTE = "GBMVolumetry.Map"
SIDE_BY_SIDE = 7013
"""The layout's ID and its views' group. Saved scenes hold it, so it must not change."""

_DEFAULT_OPACITY = 0.6


def mapTitle(name: str) -> str:
    titles = {"confidence": _("Confidence"), "disagreement": _("Disagreement")}
    return titles.get(name) or _(METHODS[name].title)


def isMap(node: Node | None) -> bool:
    return bool(node and node.GetAttribute(MAP_ATTRIBUTE))


def compositeNodes() -> list[Node]:
    return [logic.GetSliceCompositeNode() for logic in _logicsInUse()]


def shownScan() -> Node | None:
    """The scan that the views in use show."""
    backgrounds = (logic.GetBackgroundLayer().GetVolumeNode() for logic in _logicsInUse())
    return next((node for node in backgrounds if node), None)


def shownMap(maps: Mapping[str, Node]) -> str:
    """The name of the map over Slicer's own views, or an empty string."""
    shown = {logic.GetSliceCompositeNode().GetForegroundVolumeID() for logic in views.slice_logics()}
    return next((name for name, node in maps.items() if node.GetID() in shown), "")


def showMap(node: Node | None) -> None:
    """Lay a map over the scan. None removes a map of ours, but leaves any other foreground volume."""
    _overlay({logic: node for logic in views.slice_logics() if node or isMap(_foreground(logic))})


def opacity() -> float:
    return max((node.GetForegroundOpacity() for node in compositeNodes()), default=0.0)


def setOpacity(level: float) -> None:
    for node in compositeNodes():
        node.SetForegroundOpacity(level)


def registerSideBySide() -> None:
    names = [*MEMBERS, "confidence", "disagreement"]
    half = (len(names) + 1) // 2
    rows = [{_viewName(name): name for name in row} for row in (names[:half], names[half:])]
    views.register_grid_layout(SIDE_BY_SIDE, rows)


def currentLayout() -> int | None:
    layout = views.layout_node()
    return layout.GetViewArrangement() if layout else None


def setLayout(layoutId: int) -> None:
    registerSideBySide()
    views.set_layout(layoutId)


def fillSideBySide(scanNode: Node, maps: Mapping[str, Node]) -> None:
    """Give each view of the layout its map, and link them so that they scroll and zoom together."""
    logics = sideBySideLogics()
    composites = [logic.GetSliceCompositeNode() for logic in logics.values()]
    if any(composite.GetBackgroundVolumeID() != scanNode.GetID() for composite in composites):
        views.show_scan(scanNode, list(logics.values()))
    for composite in composites:
        composite.SetLinkedControl(True)
        composite.SetHotLinkedControl(True)
    for logic in logics.values():
        # Reopening a scene puts them in group 1, where the link would drag other layouts' views along.
        logic.GetSliceNode().SetViewGroup(SIDE_BY_SIDE)
    _overlay({logic: maps.get(name) for name, logic in logics.items()})


def sideBySideLogics() -> dict[str, Node]:
    """The layout's views, by the name of their map."""
    find = slicer.app.applicationLogic().GetSliceLogicByLayoutName
    return {name: logic for name in MAP_NAMES if (logic := find(_viewName(name)))}


def _overlay(mapsByView: Mapping[Node, Node | None]) -> None:
    level, changed = opacity() or _DEFAULT_OPACITY, set()
    for logic, node in mapsByView.items():
        changed |= {node} ^ {_foreground(logic)}
        views.show_overlay(logic, node, level)
    for changedMap in slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode"):
        if changedMap in changed and isMap(changedMap):
            views.renew_legend(changedMap, mapTitle(changedMap.GetAttribute(MAP_ATTRIBUTE)))


def _foreground(logic: Node) -> Node | None:
    return logic.GetForegroundLayer().GetVolumeNode()


def _logicsInUse() -> list[Node]:
    return list(sideBySideLogics().values()) if currentLayout() == SIDE_BY_SIDE else views.slice_logics()


def _viewName(mapName: str) -> str:
    return f"GBM{mapName.capitalize()}"
