"""Showing the chosen visit. It all goes through MRML nodes, so it is saved with the scene and needs no panel."""

import numpy as np
import slicer
from slicer.i18n import tr as _

from GBMCommonLib.imaging.picture import key_voxel
from GBMCommonLib.imaging.volume import Volume
from GBMCommonLib.scene import views
from GBMCommonLib.scene.geometry import Node, swap_ras_lps
from GBMCommonLib.scene.steps import Steps
from GBMCommonLib.scene.volumes import add_node, grid_of_node, write_volume_node
from GBMLongitudinalLib.followup.outlines import RaterOutline
from GBMLongitudinalLib.followup.study import Visit
from GBMLongitudinalLib.module import diameter_lines, layouts, overlays, plots
from GBMLongitudinalLib.module.case import Case
from GBMLongitudinalLib.module.choices import Choices
from GBMLongitudinalLib.module.view_link import alignViews

_ZOOMED_IN = 0.75
"""A view that shows less than this share of the scan is centered on the lesion, which could else lie outside it."""


def reserving(case: Case) -> Steps:
    """Make the nodes that showing a new case takes, so that showing it is quick."""
    choices = Choices(case)
    yield from diameter_lines.reserving(case)
    yield from plots.reserving(choices)
    if not choices.scanNode(choices.visit):
        _blankScan(choices, choices.visit, "Blank.main")
        yield


def showCase(case: Case) -> None:
    """Take over the views, and hide the other cases."""
    for other in Case.all():
        if other.node is not case.node:
            hide(other)
    showLayout(case)
    showVisit(case, keepZoom=False)


def hide(case: Case) -> None:
    overlays.hide(case)
    diameter_lines.hide(case)


def showLayout(case: Case) -> None:
    withImages = layouts.TWO_VISITS if Choices(case).compared else layouts.ONE_VISIT
    layouts.setLayout(withImages if case.visits else layouts.PLOTS_ONLY)


def showVisit(case: Case, *, keepZoom: bool = True) -> None:
    """Show the visit on the slice of its largest lesion's diameters."""
    choices = Choices(case)
    zooms = {logic: logic.GetSliceNode().GetFieldOfView() for logic in views.slice_logics()}
    showScans(case)
    point = _keyPoint(choices)
    for logic, zoom in zooms.items() if case.visits else ():
        node = logic.GetSliceNode()
        logic.FitSliceToBackground()
        isZoomedIn = keepZoom and zoom[1] < _ZOOMED_IN * node.GetFieldOfView()[1]
        if keepZoom:
            node.SetFieldOfView(*zoom)
        if point is not None:
            (node.JumpSliceByCentering if isZoomedIn else node.JumpSliceByOffsetting)(*swap_ras_lps(point))
    if choices.compared:
        alignViews(layouts.sliceNode(layouts.MAIN_VIEW), layouts.sliceNode(layouts.COMPARE_VIEW), choices.toCompared())
    redraw(case)


def showScans(case: Case) -> None:
    choices = Choices(case)
    sides = {"main": (choices.visit, views.slice_logics()), "compared": (choices.compared, layouts.compareLogics())}
    for side, (visit, logics) in sides.items():
        if not visit or visit.label not in case.visits:
            continue
        node = choices.scanNode(visit) or _blankScan(choices, visit, f"Blank.{side}")
        for logic in logics:
            logic.GetSliceCompositeNode().SetBackgroundVolumeID(node.GetID() if node else None)
            if side == "compared":
                # Slicer would else put each volume that is loaded in this view too, under another visit's outline.
                logic.GetSliceCompositeNode().SetDoPropagateVolumeSelection(False)
        if node and side == "main":
            # With the background already set, this turns the views to the scan's slices and leaves their zoom.
            views.show_scan(node)


def redraw(case: Case) -> None:
    """Bring what is drawn over the scans, and the plots, up to date without moving any view."""
    choices = Choices(case)
    overlays.show(choices)
    diameter_lines.show(choices)
    plots.show(choices)


def followEdit(case: Case) -> None:
    """Redraw only what is computed from outlines, so that what the user has shown or hidden while editing stays so."""
    choices = Choices(case)
    if choices.overlay in ("differences", "change"):
        overlays.show(choices)
    diameter_lines.show(choices)
    plots.show(choices)


def backgroundNode(choices: Choices) -> Node | None:
    return choices.scanNode(choices.visit) or choices.case.reference("Blank.main")


def showsAnotherScan(choices: Choices) -> bool:
    """Whether the visit's outlines lie over a scan that is not its own, as they do after Add Data."""
    visit = choices.case.visits.get(choices.visit.label)
    own = [None, choices.case.reference("Blank.main"), *(visit.scanNodes.values() if visit else ())]
    return bool(visit) and any(logic.GetBackgroundLayer().GetVolumeNode() not in own for logic in views.slice_logics())


def _outline(choices: Choices, visit: Visit) -> RaterOutline | None:
    """The chosen rater's, unless only another has something to show."""
    outlines = choices.case.visits[visit.label].outlines if visit.label in choices.case.visits else {}
    ordered = [outlines[rater] for rater in sorted(outlines, key=lambda rater: rater != choices.rater)]
    return next((outline for outline in ordered if not outline.is_empty), next(iter(ordered), None))


def _keyPoint(choices: Choices) -> np.ndarray | None:
    others = (lesion for measurement in choices.visit.measurements.values() for lesion in measurement.lesions)
    if lesion := next(iter(choices.lesions(choices.visit)), next(others, None)):
        return np.mean(lesion.longest_lps_mm, axis=0)
    outline = _outline(choices, choices.visit)
    return outline.block.grid.to_world(key_voxel(outline.block)) if outline and not outline.is_empty else None


def _blankScan(choices: Choices, visit: Visit, role: str) -> Node | None:
    """A black volume under labels that came without a scan, since neither scrolling nor editing works without one."""
    outline = _outline(choices, visit)
    if outline is None:
        return None
    node = choices.case.held(role, lambda: add_node("vtkMRMLScalarVolumeNode", role))
    node.SetName(_("{patient} {visit} (no scan)").format(patient=choices.patient.name, visit=visit.label))
    if not node.GetImageData() or not grid_of_node(node).matches(outline.grid):
        write_volume_node(node, Volume(np.zeros(outline.grid.shape, np.uint8), outline.grid))
        node.CreateDefaultDisplayNodes()
        with slicer.util.NodeModify(node.GetDisplayNode()):
            node.GetDisplayNode().SetAutoWindowLevel(False)
            node.GetDisplayNode().SetWindowLevelMinMax(0, 1)
    return node
