"""What is drawn over the scans: outlines, the maps of differences and of change, the brain mask or the alignment."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import slicer
from slicer.i18n import tr as _

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.measures import volume_ml
from GBMCommonLib.imaging.volume import Volume
from GBMCommonLib.scene.geometry import Node
from GBMCommonLib.scene.segments import Look, add_segmentation_node, segment_ids, write_labels
from GBMLongitudinalLib.followup.maps import CHANGES, DIFFERENCES, change_between, consensus
from GBMLongitudinalLib.followup.outlines import LABELS, RaterOutline
from GBMLongitudinalLib.followup.study import Visit
from GBMLongitudinalLib.module import alignment_overlay, layouts
from GBMLongitudinalLib.module.case import Case
from GBMLongitudinalLib.module.choices import Choices, rgb
from GBMLongitudinalLib.module.outline_nodes import compartmentOf
from GBMLongitudinalLib.module.visit_nodes import VisitNodes
from GBMLongitudinalLib.report.pictures import LEGENDS

_FILL, _FILL_WITHOUT_SCAN, _MAP_FILL = 0.12, 0.6, 0.55
_MAP_ROLE = "Map"

Color = tuple[float, ...]


class Legend(NamedTuple):
    """What the colors mean, and one sentence on what the overlay shows or why it cannot."""

    colors: Mapping[str, Color] = {}
    remark: str = ""


def show(choices: Choices) -> None:
    case = choices.case
    hide(case)
    if not case.visits:
        case.store("Legend", None)
        return
    painters: dict[str, Callable[[Choices], Legend]] = {
        "outline": _outline,
        "raters": _allRaters,
        "differences": _differences,
        "change": _change,
        "brain": _brain,
        "alignment": _alignment,
    }
    case.store("Legend", painters[choices.overlay](choices) if choices.overlay in painters else None)
    if choices.overlay != "alignment":
        alignment_overlay.remove(case)
    if choices.compared and choices.overlay in ("outline", "differences", "change"):
        _showOutline(choices, choices.compared, compare=True)
    elif choices.compared and choices.overlay == "raters":
        _showAllRaters(choices, choices.compared, compare=True)


def legend(case: Case) -> Legend:
    """Of what `show` drew last."""
    return Legend(*case.value("Legend", ()))


def hide(case: Case) -> None:
    nodes = [case.reference(_MAP_ROLE)]
    for visit in case.visits.values():
        nodes += [*visit.raterNodes.values(), visit.reference("Brain")]
    for node in filter(None, nodes):
        node.SetDisplayVisibility(False)
    alignment_overlay.hide(case)


def showBrain(visit: VisitNodes) -> Node:
    node = visit.brainNode()
    _reveal(node, _FILL)
    return node


def _reveal(node: Node, fill: float, *, compare: bool = False, recolored: Mapping[str, Color] | None = None) -> None:
    """Show all segments in their own colors, or only the `recolored` ones."""
    node.CreateDefaultDisplayNodes()
    display, viewIds = node.GetDisplayNode(), layouts.viewIds(compare=compare)
    with slicer.util.NodeModify(display):
        for segmentId in segment_ids(node):
            display.SetSegmentVisibility(segmentId, recolored is None or segmentId in recolored)
            if recolored and segmentId in recolored:
                display.SetSegmentOverrideColor(segmentId, *recolored[segmentId])
            else:
                display.UnsetSegmentOverrideColor(segmentId)
        display.SetOpacity2DFill(fill)
        display.SetViewNodeIDs(viewIds)
        # To Slicer, no view at all means every view.
        display.SetVisibility(bool(viewIds) or not compare)


def _showOutline(choices: Choices, visit: Visit, *, compare: bool = False) -> Node | None:
    node = choices.case.visits[visit.label].raterNodes.get(choices.rater or "")
    if node:
        _reveal(node, _FILL if choices.scanNode(visit) else _FILL_WITHOUT_SCAN, compare=compare)
    return node


def _showAllRaters(choices: Choices, visit: Visit, *, compare: bool = False) -> dict[str, Color]:
    colors = {}
    for rater, node in choices.case.visits[visit.label].raterNodes.items():
        if rater in visit.measurements:
            colors[rater] = rgb(choices.style(rater).color)
            shown = [each for each in segment_ids(node) if compartmentOf(node, each) in LABELS[choices.compartment]]
            _reveal(node, 0, compare=compare, recolored=dict.fromkeys(shown, colors[rater]))
    return colors


def _outline(choices: Choices) -> Legend:
    node = _showOutline(choices, choices.visit)
    outline = choices.case.visits[choices.visit.label].outlines.get(choices.rater or "")
    if not node or not outline:
        return Legend()
    drawn = {part for part in outline.compartments if (outline.block.array == part.value).any()}
    segments = [
        node.GetSegmentation().GetSegment(each) for each in segment_ids(node) if compartmentOf(node, each) in drawn
    ]
    return Legend({segment.GetName(): segment.GetColor() for segment in segments})


def _allRaters(choices: Choices) -> Legend:
    return Legend(_showAllRaters(choices, choices.visit))


def _differences(choices: Choices) -> Legend:
    agreed = consensus(choices.case.visits[choices.visit.label].outlines, choices.compartment)
    if agreed is None:
        return Legend(remark=_("Fewer than two raters outlined this compartment at this visit."))
    remark = _("The STAPLE consensus is {consensus:.1f} mL; {disputed:.1f} mL are disputed.")
    colors = _showMap(choices, agreed.differences, DIFFERENCES, LEGENDS["differences"])
    return Legend(colors, remark.format(consensus=volume_ml(agreed.mask), disputed=agreed.disputed_ml))


def _change(choices: Choices) -> Legend:
    earlier, visit, rater = choices.earlier, choices.visit, choices.rater or ""
    before, after = (_measuredOutline(choices, each) for each in (earlier, visit))
    if not (earlier and before and after):
        return Legend(remark=_("Growth needs this rater's outline at this visit and at an earlier one."))
    change = change_between(earlier, visit, rater, before, after, choices.compartment)
    if change is None:
        return Legend(remark=_("The two visits are not aligned, or this rater did not outline this compartment."))
    remark = _("Since {earlier}: {gained:.1f} mL gained, {lost:.1f} mL lost.")
    colors = _showMap(choices, change.labels, CHANGES, LEGENDS["changes"])
    return Legend(colors, remark.format(earlier=earlier.label, gained=change.growth_ml, lost=change.shrinkage_ml))


def _measuredOutline(choices: Choices, visit: Visit | None) -> RaterOutline | None:
    if visit is None or choices.rater not in visit.measurements:
        return None
    return choices.case.visits[visit.label].outlines.get(choices.rater or "")


def _showMap(choices: Choices, labels: Volume, titles: Mapping[int, str], palette: Mapping[str, Color]) -> dict:
    """Draw a map as the segments of one node, in the report's colors, and return those."""
    node = choices.case.held(_MAP_ROLE, lambda: add_segmentation_node(f"{choices.patient.name} map"))
    colors = {_(title): tuple(part / 255 for part in palette[title]) for title in titles.values()}
    node.GetSegmentation().RemoveAllSegments()
    write_labels(node, labels, {code: Look(*look) for code, look in zip(titles, colors.items(), strict=True)})
    node.GetDisplayNode().SetVisibility2DOutline(False)
    _reveal(node, _MAP_FILL)
    return colors


def _brain(choices: Choices) -> Legend:
    visit = choices.case.visits[choices.visit.label]
    try:
        brain = visit.readBrain()
    except InputError as error:
        showBrain(visit)
        return Legend(remark=str(error))
    if not brain:
        return Legend(remark=_("This visit has no brain mask. Segment it, or press Edit to draw one."))
    showBrain(visit)
    remark = _("The brain mask is {size:.0f} mL. To correct it, press Edit and then Segment again.")
    return Legend(remark=remark.format(size=volume_ml(brain)))


def _alignment(choices: Choices) -> Legend:
    source = alignment_overlay.show(choices)
    if not source:
        return Legend(remark=_("Later visits are aligned with the first T1c; choose one of them, or another sequence."))
    remark = _("The brain's edge and the ventricles of the two scans should coincide.")
    if alignment_overlay.movableAlignment(choices):
        remark += " " + _("If not, press Edit and drag the green scan into place.")
    return Legend({source.GetName(): (0, 0.8, 0)}, remark)
