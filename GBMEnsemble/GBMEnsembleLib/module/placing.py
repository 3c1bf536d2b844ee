"""Slicer's place mode, as the seed tools."""

import slicer

from GBMCommonLib.scene.geometry import Node
from GBMEnsembleLib.module.seed_list import BACKGROUND_COLOR, END_KINDS, TUMOR_COLOR
from GBMEnsembleLib.segmentation.seeds import seed_kind


def currentTool(node: Node | None) -> str | None:
    """The kind of point that a click in a view would add to this list."""
    logic = slicer.app.applicationLogic()
    interaction = logic.GetInteractionNode()
    placing = interaction.GetCurrentInteractionMode() == interaction.Place
    if node is None or not placing or logic.GetSelectionNode().GetActivePlaceNodeID() != node.GetID():
        return None
    return seed_kind(node.GetControlPointLabelFormat())


def startPlacing(node: Node, kind: str) -> None:
    node.SetControlPointLabelFormat(kind if kind in END_KINDS else f"{kind}-%d")
    node.GetDisplayNode().SetVisibility(True)
    node.GetDisplayNode().SetActiveColor(BACKGROUND_COLOR if kind == "background" else TUMOR_COLOR)
    # The point under the pointer was labeled for the previous tool.
    for index in range(node.GetNumberOfControlPoints()):
        if node.GetNthControlPointPositionStatus(index) == node.PositionPreview:
            node.SetNthControlPointLabel(index, kind)
    logic = slicer.app.applicationLogic()
    logic.GetSelectionNode().SetReferenceActivePlaceNodeClassName(node.GetClassName())
    logic.GetSelectionNode().SetActivePlaceNodeID(node.GetID())
    logic.GetInteractionNode().SwitchToPersistentPlaceMode()


def stopPlacing(node: Node | None) -> None:
    if currentTool(node):
        slicer.app.applicationLogic().GetInteractionNode().SwitchToViewTransformMode()
