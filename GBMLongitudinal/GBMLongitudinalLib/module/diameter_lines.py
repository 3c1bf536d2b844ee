"""Each lesion's longest and perpendicular diameters, as locked line markups that are reused from visit to visit."""

from collections.abc import Iterator
from itertools import count

import numpy as np
import slicer
from slicer.i18n import tr as _

from GBMCommonLib.scene.geometry import Node, swap_ras_lps
from GBMCommonLib.scene.steps import Steps
from GBMCommonLib.scene.volumes import add_node
from GBMLongitudinalLib.followup.study import Lesion, Line
from GBMLongitudinalLib.module import layouts
from GBMLongitudinalLib.module.case import Case
from GBMLongitudinalLib.module.choices import Choices

_COLOR, _NEW_COLOR = (0.2, 0.8, 1.0), (1.0, 0.4, 0.85)


def lineNodes(case: Case) -> list[Node]:
    return [node for node in case.heldNodes if node.IsA("vtkMRMLMarkupsLineNode")]


def reserving(case: Case) -> Steps:
    """Make the nodes that the most lesions need, since adding markups would slow a change of visit."""
    counts = (len(each.lesions) for visit in case.patient.visits for each in visit.measurements.values())
    for number in range(2 * max(counts, default=0)):
        _lineNode(case, number)
        yield


def hide(case: Case) -> None:
    for node in lineNodes(case):
        node.SetDisplayVisibility(False)


def show(choices: Choices) -> None:
    used, numbers = [], count()
    isWanted = choices.showsDiameters and choices.overlay in ("outline", "none")
    for visit, compare in ((choices.visit, False), (choices.compared, True)):
        viewIds = layouts.viewIds(compare=compare)
        for lesion in choices.lesions(visit) if visit and isWanted and (viewIds or not compare) else ():
            for line, text in _lines(lesion):
                used.append(_lineNode(choices.case, next(numbers)))
                _draw(used[-1], line, text, _NEW_COLOR if lesion.new else _COLOR, viewIds)
    for node in lineNodes(choices.case):
        node.SetDisplayVisibility(node in used)


def _lines(lesion: Lesion) -> Iterator[tuple[Line, str]]:
    """One label gives both lengths, because two would collide on a small lesion."""
    text = _("New: {longest:.0f} × {across:.0f} mm") if lesion.new else _("{longest:.0f} × {across:.0f} mm")
    yield lesion.longest_lps_mm, text.format(longest=lesion.longest_mm, across=lesion.perpendicular_mm)
    yield lesion.perpendicular_lps_mm, ""


def _draw(node: Node, line: Line, text: str, color: tuple[float, ...], viewIds: list[str]) -> None:
    # A label stands to the right of its point and above it, so it goes on the end that lies furthest that way.
    ends = swap_ras_lps(sorted(line, key=lambda point: point[0] - point[1]))
    with slicer.util.NodeModify(node):
        slicer.util.updateMarkupsControlPointsFromArray(node, np.array(ends))
        node.SetNthControlPointLabel(0, "")
        node.SetNthControlPointLabel(1, text)
    display = node.GetDisplayNode()
    with slicer.util.NodeModify(display):
        display.SetSelectedColor(*color)
        display.SetViewNodeIDs(viewIds)


def _lineNode(case: Case, number: int) -> Node:
    return case.held(f"Diameter.{number}", lambda: _addLineNode(f"{case.patient.name} diameter {number + 1}"))


def _addLineNode(name: str) -> Node:
    node = add_node("vtkMRMLMarkupsLineNode", name)
    node.SetLocked(True)
    node.CreateDefaultDisplayNodes()
    display = node.GetDisplayNode()
    with slicer.util.NodeModify(display):
        display.SetVisibility(False)
        display.SetPropertiesLabelVisibility(False)
        display.SetPointLabelsVisibility(True)
        display.SetGlyphScale(0.8)
        display.SetLineThickness(0.5)
        display.SetTextScale(2.6)
    return node
