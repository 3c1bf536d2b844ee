"""Checking an alignment by eye: a green copy of one scan over another, with handles to move it."""

import slicer
import vtk

from GBMCommonLib.scene import views
from GBMCommonLib.scene.geometry import Node
from GBMCommonLib.scene.volumes import add_node
from GBMLongitudinalLib.module import layouts
from GBMLongitudinalLib.module.case import Case
from GBMLongitudinalLib.module.choices import Choices

_GHOST_ROLE, _GHOST_OPACITY = "Ghost", 0.5


def show(choices: Choices) -> Node | None:
    """Lay the scan that this one should lie on over it, and return that scan if there is one."""
    source = _ghostSource(choices)
    if not source:
        remove(choices.case)
        return None
    alignment = movableAlignment(choices)
    ghost = choices.case.held(_GHOST_ROLE, lambda: _addGhost(choices))
    ghost.CopyOrientation(source)
    ghost.SetAndObserveImageData(source.GetImageData())
    ghost.SetAndObserveTransformNodeID(None)
    if parent := source.GetParentTransformNode():
        transform = vtk.vtkGeneralTransform()
        parent.GetTransformToWorld(transform)
        ghost.ApplyTransform(transform)
    ghost.SetAndObserveTransformNodeID(alignment.GetID() if alignment else None)
    for logic in views.slice_logics():
        views.show_overlay(logic, ghost, _GHOST_OPACITY)
    return source


def hide(case: Case) -> None:
    ghost = case.reference(_GHOST_ROLE)
    for logic in views.slice_logics():
        if ghost and logic.GetSliceCompositeNode().GetForegroundVolumeID() == ghost.GetID():
            views.show_overlay(logic, None, 0)


def remove(case: Case) -> None:
    case.release(_GHOST_ROLE)


def movableAlignment(choices: Choices) -> Node | None:
    """The transform that places the first visit's scan on this one, if this one's T1c is what is shown."""
    isT1c = choices.sequence(choices.visit) == "t1c"
    return choices.case.visits[choices.visit.label].reference("Alignment") if isT1c else None


def setHandles(case: Case, shown: Node | None) -> None:
    """Let the user drag and turn one alignment in the slice views, or none."""
    if shown:
        shown.CreateDefaultDisplayNodes()
    for node in filter(None, (visit.reference("Alignment") for visit in case.visits.values())):
        if display := node.GetDisplayNode():
            with slicer.util.NodeModify(display):
                display.SetEditorVisibility(node is shown)
                display.SetEditorSliceIntersectionVisibility(True)
                display.SetEditorRotationSliceEnabled(True)
                display.SetEditorTranslationSliceEnabled(True)
                display.SetEditorScalingEnabled(False)
                display.SetEditorScalingSliceEnabled(False)
                display.SetViewNodeIDs(layouts.viewIds(compare=False))


def _ghostSource(choices: Choices) -> Node | None:
    """The scan that this one should lie on: its own visit's T1c, or for a T1c the first visit's."""
    t1cNodes = choices.case.t1cNodes
    if choices.visit.label not in t1cNodes:
        return None
    if choices.sequence(choices.visit) != "t1c":
        return t1cNodes[choices.visit.label]
    first = next(iter(t1cNodes))
    # A first scan that has an alignment itself has become the first only because the user deleted another.
    isReference = not choices.case.visits[first].reference("Alignment")
    return t1cNodes[first] if isReference and movableAlignment(choices) else None


def _addGhost(choices: Choices) -> Node:
    """A second node for a scan's voxels, so that it can be tinted and moved while the scan itself stays as it is."""
    node = add_node("vtkMRMLScalarVolumeNode", f"{choices.patient.name} alignment check")
    node.CreateDefaultDisplayNodes()
    node.GetDisplayNode().SetAndObserveColorNodeID("vtkMRMLColorTableNodeGreen")
    return node
