"""Sorting the volumes that are already in the scene into visits, by the subject hierarchy."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from datetime import date

import slicer
from slicer.i18n import tr as _

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.dicom.headers import Acquisition
from GBMCommonLib.imaging.dicom.identity import Identity, short_hash
from GBMCommonLib.imaging.dicom.weighting import named_contrast, weighting_of
from GBMCommonLib.imaging.sequences import SEQUENCES
from GBMCommonLib.imaging.volume import Volume
from GBMCommonLib.scene.geometry import Node
from GBMCommonLib.scene.volumes import check_in_scene, grid_of_node, source_files, volume_from_node
from GBMEnsembleLib.module.display import isMap
from GBMLongitudinalLib.compartments.methods import check_request
from GBMLongitudinalLib.followup.folder import is_timepoint
from GBMLongitudinalLib.followup.study import check_timepoints
from GBMLongitudinalLib.followup.timepoints import parse_timepoint
from GBMLongitudinalLib.module.holdings import hierarchy, isHeld
from GBMLongitudinalLib.module.proposal import Candidate, Proposal, ProposedVisit

_EITHER_T1 = "t1 or t1c"
_UNDATED = (0, "")

Visits = Mapping[str, Mapping[str, Node]]
"""Volume nodes by time point and sequence."""


def proposeFromScene() -> Proposal:
    """A visit for each DICOM study, and for each folder that is named as a time point."""
    groups: dict[str, dict[tuple, list[Node]]] = defaultdict(lambda: defaultdict(list))
    for node in slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode"):
        isScan = node.GetClassName() == "vtkMRMLScalarVolumeNode" and node.GetImageData() and not isMap(node)
        if isScan and not node.GetHideFromEditors() and not isHeld(node):
            groups[_patientOf(node)][_studyOf(node)].append(node)
    if not groups:
        raise InputError(_("The scene has no scans of its own; load them with the DICOM module or Add Data first."))
    return Proposal(
        visit
        for patient, studies in sorted(groups.items())
        for study in sorted(studies, key=lambda study: study[1])
        for visit in _visits(patient, study, studies[study])
    )


def chosenVisits(visits: Visits | None, patient: str | None) -> tuple[str, Visits]:
    """The patient's name and scans by time point label: those given, or else what the scene leaves no doubt of."""
    if visits is None:
        proposal = proposeFromScene()
        if patient not in proposal.patients and (patient or len(proposal.patients) > 1):
            message = _("The scene holds scans of {patients}; name one of them with patient=.")
            raise InputError(message.format(patients=", ".join(proposal.patients)))
        patient = proposal.patient = patient or proposal.patient
        visits = proposal.settled()
    if not visits:
        raise InputError(_("No visit was given; give each time point's scans, as in {'pre': {'t1c': node}}."))
    for scans in visits.values():
        _checkNodes(scans, "network")
    check_timepoints(patient or _("Patient"), [parse_timepoint(label) for label in visits], ())
    name = patient or _patientOf(next(iter(visits.values()))["t1c"])
    return name, {parse_timepoint(label).label: scans for label, scans in visits.items()}


def readVisits(visits: Visits, method: str | None) -> dict[str, dict[str, Volume]]:
    _checkOnePatient([node for scans in visits.values() for node in scans.values()])
    return {label: readScans(scans, method or "network") for label, scans in visits.items()}


def readScans(nodes: Mapping[str, Node], method: str) -> dict[str, Volume]:
    """One visit's scans by sequence, provided that the method can work with them."""
    _checkNodes(nodes, method)
    _checkOnePatient(nodes.values())
    return {sequence: volume_from_node(node) for sequence, node in nodes.items()}


def _checkNodes(nodes: Mapping[str, Node], method: str) -> None:
    check_request(method, nodes)
    for node in nodes.values():
        grid_of_node(node)
        check_in_scene(node)


def _patientOf(node: Node) -> str:
    """A name that tells the node's patient from any other without giving away who it is."""
    identity = _identity(node)
    if not any(identity.key):
        paths = source_files(node)
        return paths[0].parents[1].name if paths and is_timepoint(paths[0].parent.name) else _("Patient")
    others = {_identity(other).key for other in slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")}
    isShared = any(key[0] == identity.key[0] and key != identity.key for key in others)
    if identity.key[0] and not isShared and not identity.is_given_away_by(identity.patient_id):
        return identity.patient_id
    return f"patient-{short_hash(*identity.key)}"


def _checkOnePatient(nodes: Collection[Node]) -> None:
    identities = [(node, _identity(node)) for node in nodes]
    for node, identity in identities:
        for other, otherIdentity in identities:
            if identity.contradicts(otherIdentity):
                message = _("{first} and {second} belong to different patients; give the scans of one patient.")
                first, second = identity.scrubbed(node.GetName()), otherIdentity.scrubbed(other.GetName())
                raise InputError(message.format(first=first, second=second))


def _visits(patient: str, study: tuple, nodes: list[Node]) -> Iterator[ProposedVisit]:
    kinds = {node.GetID(): _kind(node) for node in nodes}
    candidates = {
        node.GetID(): Candidate(_identity(node).scrubbed(node.GetName()), kinds[node.GetID()][1], node)
        for node in nodes
    }
    if study == _UNDATED:
        # Nothing says which of these belong together, so each possible T1c starts a visit.
        for key in [key for key, (kind, _reason) in kinds.items() if kind in ("t1c", _EITHER_T1, None)] or [*kinds][:1]:
            chosen: dict[str, str | None] = {"t1c": key} if kinds[key][0] == "t1c" else {}
            yield ProposedVisit(patient, "", candidates, dict.fromkeys(("t1", "t2", "flair")) | chosen)
        return
    found = defaultdict(list)
    for key, (kind, _reason) in kinds.items():
        found[kind].append(key)
    if len(found["t1c"]) == 1 and not found["t1"]:
        # Once the T1c is known, a T1 that shows no sign of contrast is taken to be without it.
        found["t1"], found[_EITHER_T1] = found[_EITHER_T1], []
    chosen = {}
    for sequence in SEQUENCES:
        unsure = {"t1c": found[_EITHER_T1] + found[None], "t1": found[_EITHER_T1][1:]}.get(sequence)
        if len(found[sequence]) == 1 or not (found[sequence] or unsure):
            chosen[sequence] = next(iter(found[sequence]), None)
    yield ProposedVisit(patient, study[1], candidates, chosen)


def _kind(node: Node) -> tuple[str | None, str]:
    """The sequence that the scan's name suggests, and why."""
    description = _attribute(node, "DICOM.SeriesDescription") or node.GetName()
    acquisition = Acquisition(description=description)
    weighting, contrast = weighting_of(acquisition), named_contrast(acquisition)
    if weighting.value != "t1":
        return weighting.value, weighting.reason
    return {"after": "t1c", "before": "t1"}.get(contrast.value or "", _EITHER_T1), contrast.reason or weighting.reason


def _studyOf(node: Node) -> tuple:
    """What sets the node's visit apart from others, and its time point if anything gives one."""
    for item in _ancestors(node):
        if day := hierarchy().GetItemAttribute(item, "DICOM.StudyDate"):
            try:
                return item, str(date.fromisoformat(day))
            except ValueError:
                return item, ""
        if is_timepoint(hierarchy().GetItemName(item)):
            return item, hierarchy().GetItemName(item)
        if hierarchy().GetItemLevel(item) == "Study":
            return item, ""
    folders = [path.parent for path in source_files(node) if is_timepoint(path.parent.name)]
    return (folders[0], folders[0].name) if folders else _UNDATED


def _identity(node: Node) -> Identity:
    return Identity(*(_attribute(node, f"DICOM.Patient{field}") for field in ("ID", "Name", "BirthDate")))


def _attribute(node: Node, name: str) -> str:
    own = hierarchy().GetItemByDataNode(node)
    values = (hierarchy().GetItemAttribute(item, name) for item in ([own, *_ancestors(node)] if own else []))
    return next(filter(None, values), "")


def _ancestors(node: Node) -> Iterator[int]:
    item = hierarchy().GetItemByDataNode(node)
    while item and (item := hierarchy().GetItemParent(item)) not in (0, hierarchy().GetSceneItemID()):
        yield item
