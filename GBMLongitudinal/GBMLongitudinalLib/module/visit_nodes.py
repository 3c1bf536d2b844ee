"""One visit's scans, outlines, brain mask and alignment in the scene."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
import slicer
from slicer.i18n import tr as _

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.dicom.origin import Origin
from GBMCommonLib.imaging.sequences import SEQUENCES
from GBMCommonLib.imaging.volume import Volume
from GBMCommonLib.scene.geometry import Node, swap_ras_lps_matrix
from GBMCommonLib.scene.segments import add_segmentation_node, segment_ids, set_source_scan
from GBMCommonLib.scene.steps import Steps
from GBMCommonLib.scene.volumes import add_node, add_volume_node, grid_of_node, source_files
from GBMLongitudinalLib.followup.outlines import RaterOutline
from GBMLongitudinalLib.followup.programs import AUTOMATIC_RATER
from GBMLongitudinalLib.module import outline_nodes
from GBMLongitudinalLib.module.holdings import Holder, isHeld
from GBMLongitudinalLib.module.jobs import Provenance
from GBMLongitudinalLib.module.opening import VisitContents
from GBMLongitudinalLib.module.outline_nodes import Fingerprint, fingerprintOf, sameFingerprint
from GBMLongitudinalLib.module.segmenting import Automatic

_SAME_PLACE_MM = 0.05


class Reading(NamedTuple):
    """A rater's node as it is now. There is no outline if the node is gone, or has a `problem`."""

    stamp: tuple[Any, ...]
    outline: RaterOutline | None
    fingerprint: Fingerprint
    problem: str = ""


class VisitNodes(Holder):
    """Every visit stays in its scanner's space, so an outline fits its scan wherever it was drawn or is saved.

    Values: Label, Title, AutomaticNotes, BrainVoxels, and Raters, which gives each one's role, whether it is automatic,
    and the fingerprints of its outline as it came (`original`) and as it was last measured (`measured`). A scene may
    lack AutomaticMethod, ScanCorners (where the T1c lay when it was opened) and Origin (its DICOM series).
    References: Scan.SEQUENCE, Rater.NUMBER, Brain, and Alignment, which takes the first scan's space to this one's.
    """

    KIND = "GBMLongitudinal.Visit"

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self._readings: dict[str, Reading] = {}
        self._writtenBrainStamp: tuple[Any, ...] = ()

    @property
    def label(self) -> str:
        return self.value("Label")

    @property
    def scanNodes(self) -> dict[str, Node]:
        return {sequence: node for sequence in SEQUENCES if (node := self.reference(f"Scan.{sequence}"))}

    @property
    def raterNodes(self) -> dict[str, Node]:
        return {rater: node for rater, entry in self._raters.items() if (node := self.reference(entry["role"]))}

    @property
    def readings(self) -> dict[str, Reading]:
        if problem := self.scanProblem:
            return dict.fromkeys(self._raters, Reading((), None, None, problem))
        self._readings = {rater: self._read(rater, entry) for rater, entry in self._raters.items()}
        return self._readings

    @property
    def outlines(self) -> dict[str, RaterOutline]:
        return {rater: reading.outline for rater, reading in self.readings.items() if reading.outline}

    @property
    def scanProblem(self) -> str:
        """A T1c that has moved has left its outlines behind, or else taken them away from its alignment."""
        node, opened = self.reference("Scan.t1c"), self.value("ScanCorners")
        if not (opened and node and node.GetImageData()):
            return ""
        # In any order, since Slicer may reverse the slices when it reopens a scene.
        distancesMm = np.linalg.norm(grid_of_node(node).corners_lps_mm[:, None] - opened, axis=2)
        if distancesMm.min(axis=0).max() < _SAME_PLACE_MM:
            return ""
        message = _(
            "The T1c of {visit} has been moved or resized, so its outlines and alignment no longer fit; "
            "undo that, or open the patient again."
        )
        return message.format(visit=self.label)

    @property
    def hasWork(self) -> bool:
        """Whether the user has drawn or erased anything in a node of ours."""
        ours = filter(isHeld, self.raterNodes.values())
        return bool(self.editedRaters()) or self._isBrainEdited or any(map(outline_nodes.hasUncountedSegment, ours))

    @property
    def provenance(self) -> Provenance:
        stored, node = self.value("Origin"), self.raterNodes.get(AUTOMATIC_RATER)
        isUntouched = node and isHeld(node) and AUTOMATIC_RATER not in self.editedRaters()
        return Provenance(
            stored and Origin.from_stored(stored),
            source_files(self.reference("Scan.t1c")),
            self.value("AutomaticMethod") if isUntouched else None,
        )

    @property
    def _isBrainEdited(self) -> bool:
        node = self.reference("Brain")
        if not node or outline_nodes.stampOf(node) == self._writtenBrainStamp:
            return False
        voxels = [np.count_nonzero(mask.array) for mask in outline_nodes.drawnMasks(node)]
        return voxels not in ([], [self.value("BrainVoxels")])

    @property
    def _raters(self) -> dict[str, dict[str, Any]]:
        return self.value("Raters", {})

    def checkScan(self) -> None:
        if problem := self.scanProblem:
            raise InputError(problem)

    def filling(self, contents: VisitContents, given: Mapping[str, Node]) -> Steps:
        """Make the nodes of a measured visit. `given` are the scans that are in the scene already."""
        moved = contents.automatic.moved if contents.automatic else {}
        for sequence, scan in contents.scans.items():
            if sequence in given:
                self.refer(f"Scan.{sequence}", given[sequence])
            elif sequence not in moved:
                self._addScan(sequence, scan)
                yield
        for rater, outline in contents.outlines.items():
            self._addOutline(rater, outline)
            yield
        if contents.automatic:
            self._keepPreparation(contents.automatic)
            yield
        self.noteMeasured({rater: entry["original"] for rater, entry in self._raters.items()})
        self.store("Origin", contents.origin and asdict(contents.origin))
        if "t1c" in contents.scans:
            self.store("ScanCorners", contents.scans["t1c"].grid.corners_lps_mm.tolist())

    def takeAutomatic(self, automatic: Automatic) -> None:
        assert automatic.outline
        self._addOutline(AUTOMATIC_RATER, automatic.outline)
        self._keepPreparation(automatic)

    def link(self, rater: str, node: Node, outline: RaterOutline) -> None:
        """Make the user's own segmentation a rater."""
        self.refer(self._enroll(rater, node, outline), node)

    def dropRater(self, rater: str) -> None:
        _showEverywhere(self.raterNodes[rater])
        self.release(self._raters[rater]["role"])

    def unmeasured(self) -> dict[str, Fingerprint]:
        """The raters whose outlines are not the ones that were last measured."""
        entries = self._raters
        return {
            rater: reading.fingerprint
            for rater, reading in self.readings.items()
            if not sameFingerprint(reading.fingerprint, entries[rater]["measured"])
        }

    def noteMeasured(self, fingerprints: Mapping[str, Fingerprint]) -> None:
        entries = self._raters
        for rater, fingerprint in fingerprints.items():
            entries[rater]["measured"] = fingerprint
        self.store("Raters", entries)

    def editedRaters(self) -> list[str]:
        """Those whose node of ours the user has changed."""
        entries, readings = self._raters, self.readings
        return [
            rater
            for rater, node in self.raterNodes.items()
            if isHeld(node) and not sameFingerprint(readings[rater].fingerprint, entries[rater]["original"])
        ]

    def brainNode(self) -> Node:
        """The brain mask, or an empty one to draw in."""
        node = self.held("Brain", lambda: add_segmentation_node(self._name(_("brain mask"))))
        outline_nodes.addBrainSegment(node)
        set_source_scan(node, self.scanNodes.get("t1c"))
        return node

    def readBrain(self) -> Volume | None:
        return outline_nodes.readBrain(node) if (node := self.reference("Brain")) else None

    def showAlignment(self, toReference: Any, firstLabel: str) -> None:
        """Put a visit's `to_reference` in its transform node, where the user can change it."""
        name = self._name(_("from {first}").format(first=firstLabel))
        node = self.held("Alignment", lambda: add_node("vtkMRMLLinearTransformNode", name))
        matrix = np.eye(4) if toReference is None else swap_ras_lps_matrix(np.linalg.inv(toReference))
        slicer.util.updateTransformMatrixFromArray(node, matrix)

    def movedAlignment(self, toReference: Any) -> np.ndarray | None:
        """The `to_reference` that the transform node stands for, if the user has made it another."""
        node = self.reference("Alignment")
        if not node:
            return None
        matrix = (
            swap_ras_lps_matrix(slicer.util.arrayFromTransformMatrix(node)) if node.IsLinear() else np.zeros((4, 4))
        )
        if not np.allclose(matrix[:3, :3] @ matrix[:3, :3].T, np.eye(3), atol=1e-3) or np.linalg.det(matrix) < 0:
            message = _("{name} stretches or mirrors the head; only move and turn it, or press Align again.")
            raise InputError(message.format(name=node.GetName()))
        known = np.eye(4) if toReference is None else np.linalg.inv(toReference)
        return None if np.allclose(matrix, known, rtol=0, atol=1e-4) else np.linalg.inv(matrix)

    def removing(self) -> Steps:
        for node in self.raterNodes.values():
            if not isHeld(node):
                _showEverywhere(node)
        yield from super().removing()

    def _name(self, what: str) -> str:
        return f"{self.value('Title')} {what}"

    def _addScan(self, sequence: str, scan: Volume) -> None:
        self.hold(f"Scan.{sequence}", add_volume_node(scan, self._name(SEQUENCES[sequence])))

    def _addOutline(self, rater: str, outline: RaterOutline) -> None:
        if rater in self.raterNodes:
            self.dropRater(rater)
        node = outline_nodes.addOutlineNode(outline, self._name(rater), self.scanNodes.get("t1c"))
        node.SetDisplayVisibility(False)
        self.hold(self._enroll(rater, node, outline), node)

    def _enroll(self, rater: str, node: Node, outline: RaterOutline) -> str:
        """Note a rater and what its node holds, and return its role. Names may hold signs that roles may not."""
        entries, fingerprint = self._raters, fingerprintOf(outline)
        entry = entries.setdefault(rater, {"role": f"Rater.{len(entries)}", "measured": None})
        entry |= {"automatic": outline.automatic, "original": fingerprint}
        self.store("Raters", entries)
        self._readings[rater] = Reading(outline_nodes.stampOf(node), outline, fingerprint)
        return entry["role"]

    def _keepPreparation(self, automatic: Automatic) -> None:
        self.store("AutomaticNotes", list(automatic.notes))
        self.store("AutomaticMethod", automatic.method)
        for sequence, scan in automatic.moved.items():
            self.release(f"Scan.{sequence}")
            self._addScan(sequence, scan)
        node = self.reference("Brain")
        if automatic.brain and automatic.outline and not (node and outline_nodes.drawnMasks(node)):
            node = self.brainNode()
            node.SetDisplayVisibility(False)
            outline_nodes.writeBrain(node, automatic.brain, automatic.outline.grid)
            self.store("BrainVoxels", int(np.count_nonzero(automatic.brain.array)))
            self._writtenBrainStamp = outline_nodes.stampOf(node)

    def _read(self, rater: str, entry: Mapping[str, Any]) -> Reading:
        node = self.reference(entry["role"])
        if not node:
            return Reading((), None, None)
        known = self._readings.get(rater)
        if known and known.stamp == outline_nodes.stampOf(node):
            return known
        try:
            outline = outline_nodes.readOutline(node, automatic=entry["automatic"])
        except InputError as error:
            return Reading(outline_nodes.stampOf(node), None, None, str(error))
        return Reading(outline_nodes.stampOf(node), outline, fingerprintOf(outline))


def _showEverywhere(node: Node) -> None:
    """Undo what showing one visit at a time did to a segmentation's display."""
    if display := node.GetDisplayNode():
        display.RemoveAllViewNodeIDs()
        display.SetVisibility(True)
        for segmentId in segment_ids(node):
            display.SetSegmentVisibility(segmentId, True)
            display.UnsetSegmentOverrideColor(segmentId)
