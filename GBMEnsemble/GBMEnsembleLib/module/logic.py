"""GBMEnsemble for Slicer's Python console and for other modules. It needs no panel and opens no dialogs.

Slicer imports this file when it starts, so the computation is imported where it is used.
"""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import slicer
from slicer.i18n import tr as _

from GBMCommonLib.errors import InputError
from GBMCommonLib.progress import Progress, silent
from GBMCommonLib.scene import views
from GBMCommonLib.scene.geometry import Node
from GBMCommonLib.scene.logic import ModuleLogic
from GBMCommonLib.scene.volumes import add_volume_node, check_in_scene
from GBMEnsembleLib.module.seed_list import addSeedsNode, readSeeds, worldPoints
from GBMEnsembleLib.segmentation.methods import DEFAULT_METHOD, MEMBERS

if TYPE_CHECKING:
    from GBMCommonLib.imaging.volume import Volume
    from GBMEnsembleLib.module.case import Case
    from GBMEnsembleLib.segmentation.seeds import Seeds


class Result(NamedTuple):
    """The nodes that `segment` made, and what it measured."""

    segmentationNode: Node
    confidenceNode: Node
    memberNodes: dict[str, Node]
    """Each member's confidence map. Empty for a single method, whose map is `confidenceNode`."""
    disagreementNode: Node | None
    segmentId: str
    volumeMl: float
    lesionsMl: list[float]
    warnings: tuple[str, ...]


class GBMEnsembleLogic(ModuleLogic):
    """Bad input raises `InputError`, with one sentence on what to do, and leaves the scene as it was.

    logic = GBMEnsembleLogic()
    result = logic.segment(*logic.loadDemo())
    logic.export(result.segmentationNode, "results")
    """

    def segment(
        self, volumeNode: Node, seedsNode: Node, method: str = DEFAULT_METHOD, progress: Progress = silent
    ) -> Result:
        """Outline the enhancing tumor. Each call makes new nodes, so that no earlier result changes."""
        from GBMEnsembleLib.module import jobs
        from GBMEnsembleLib.module.case import Case
        from GBMEnsembleLib.module.scan_state import ScanState

        scan = ScanState(volumeNode)
        if not isinstance(seedsNode, slicer.vtkMRMLMarkupsNode):
            raise InputError(_("The seeds must be a point list; give a vtkMRMLMarkupsFiducialNode."))
        for node in (volumeNode, seedsNode):
            check_in_scene(node)
        self.requirePackages(jobs.REQUIRED_MODULES)
        # `progress` may let Slicer handle events, and so let the seeds change meanwhile.
        seeds, inputs = readSeeds(seedsNode), scan.describe(worldPoints(seedsNode), method)
        outline = jobs.outline(scan.prepared.value, seeds, method, progress)
        case = Case.start(volumeNode, seedsNode)
        case.setMethod(method)
        case.storeOutline(outline, inputs)
        maps = case.mapNodes
        return Result(
            segmentationNode=case.segment.node,
            confidenceNode=maps["confidence"],
            memberNodes={name: maps[name] for name in MEMBERS if name in maps},
            disagreementNode=maps.get("disagreement"),
            segmentId=case.segment.id,
            volumeMl=outline.volume_ml,
            lesionsMl=outline.lesions_ml,
            warnings=outline.warnings,
        )

    def measure(self, segmentationNode: Node) -> float:
        """The volume of a result in mL as it is now, manual edits included."""
        case = self._caseOf(segmentationNode)
        measurement = case.segment.measure(case.scan.grid)
        if measurement is None:
            message = _("The tumor segment of {name} has been deleted; segment the scan again.")
            raise InputError(message.format(name=segmentationNode.GetName()))
        return measurement.volumeMl

    def export(self, segmentationNode: Node, folder: Path | str) -> None:
        """Write the files of `gbm-ensemble segment` for a result, manual edits included."""
        from GBMEnsembleLib.module import jobs

        case = self._caseOf(segmentationNode)
        jobs.export(case.scan.prepared.value, case.exportOrder(Path(folder)))

    def loadDemo(self, demo: "tuple[Volume, Seeds] | None" = None) -> tuple[Node, Node]:
        """Add a synthetic scan and its seeds, make them the panel's, and return their nodes."""
        from GBMEnsembleLib.module import jobs
        from GBMEnsembleLib.module.case import SYNTHETIC_ATTRIBUTE, Case

        scan, seeds = demo or jobs.demo()
        volumeNode = add_volume_node(scan, "Synthetic demo T1c")
        volumeNode.SetAttribute(SYNTHETIC_ATTRIBUTE, "true")
        seedsNode = addSeedsNode(volumeNode, seeds)
        Case.start(volumeNode, seedsNode)
        self.settings().refer("Scan", volumeNode)
        views.show_scan(volumeNode)
        views.jump_to(seeds.tumor_lps_mm.mean(axis=0))
        return volumeNode, seedsNode

    def _caseOf(self, segmentationNode: Node) -> "Case":
        from GBMEnsembleLib.module.case import Case

        for case in Case.all():
            if segmentationNode and case.segment.node is segmentationNode and case.scanNode:
                return case
        raise InputError(
            _("That is not a GBMEnsemble result whose scan is in the scene; give a result's segmentationNode.")
        )
