"""Segmenting one visit's volume nodes, apart from any patient."""

from collections.abc import Mapping
from typing import NamedTuple

import slicer
from slicer.i18n import tr as _

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.compartments import Compartment
from GBMCommonLib.imaging.volume import Volume
from GBMCommonLib.progress import Progress
from GBMCommonLib.scene.geometry import Node, share_parent
from GBMCommonLib.scene.segments import add_segmentation_node, set_source_scan, write_compartments
from GBMCommonLib.scene.volumes import add_node, volume_from_node, write_volume_node
from GBMLongitudinalLib.module.outline_nodes import readBrain, writeBrain
from GBMLongitudinalLib.module.scene_scans import readScans
from GBMLongitudinalLib.module.segmenting import SegmentRequest, segmentation


class VisitResult(NamedTuple):
    """The nodes that `segmentVisit` made, all on the T1c's grid, and what it measured."""

    segmentationNode: Node
    brainMaskNode: Node
    confidenceNode: Node
    volumesMl: Mapping[str, float]
    rangesMl: Mapping[str, tuple[float, float]]
    notes: tuple[str, ...]


def segment(scanNodes: Mapping[str, Node], method: str, maskNode: Node | None, progress: Progress) -> VisitResult:
    scans = readScans(scanNodes, method)
    sources = {key: node.GetName() for key, node in {**scanNodes, "brain_mask": maskNode}.items() if node}
    found = segmentation(SegmentRequest(scans, method, sources, _readMask(maskNode) if maskNode else None), progress)
    t1cNode, name = scanNodes["t1c"], scanNodes["t1c"].GetName()
    tumorNode, brainNode = (add_segmentation_node(f"{name} {what}") for what in (_("tumor"), _("brain mask")))
    confidenceNode = add_node("vtkMRMLScalarVolumeNode", f"{name} {_('confidence')}")
    for node in (tumorNode, brainNode, confidenceNode):
        share_parent(node, t1cNode)
    write_compartments(tumorNode, found.labels, Compartment)
    writeBrain(brainNode, found.brain_mask, found.labels.grid)
    brainNode.SetDisplayVisibility(False)
    for node in (tumorNode, brainNode):
        set_source_scan(node, t1cNode)
    write_volume_node(confidenceNode, found.confidence)
    confidenceNode.CreateDefaultDisplayNodes()
    return VisitResult(tumorNode, brainNode, confidenceNode, found.volumes_ml, found.ranges_ml, found.notes)


def _readMask(node: Node) -> Volume:
    if not isinstance(node, slicer.vtkMRMLSegmentationNode):
        return volume_from_node(node)
    if mask := readBrain(node):
        return mask
    raise InputError(_("{name} is empty; draw the brain in it, or give no brain mask.").format(name=node.GetName()))
