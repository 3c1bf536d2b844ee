"""What the user can change in a case besides painting: its raters, events and automatic results."""

from dataclasses import replace
from pathlib import Path

import slicer
from slicer.i18n import tr as _

from GBMCommonLib.errors import InputError
from GBMCommonLib.scene.geometry import Node
from GBMCommonLib.scene.segments import source_scan
from GBMLongitudinalLib.followup.cells import name_key
from GBMLongitudinalLib.followup.event_table import read_event_table, with_events
from GBMLongitudinalLib.followup.events import Event, make_event
from GBMLongitudinalLib.followup.limits import check_rater_count
from GBMLongitudinalLib.followup.measuring import with_alignments
from GBMLongitudinalLib.followup.programs import AUTOMATIC_RATER, looks_automatic
from GBMLongitudinalLib.followup.study import Patient
from GBMLongitudinalLib.followup.timepoints import parse_timepoint
from GBMLongitudinalLib.module.case import Case
from GBMLongitudinalLib.module.holdings import isHeld
from GBMLongitudinalLib.module.outline_nodes import Fingerprint, readOutline, sameFingerprint
from GBMLongitudinalLib.module.scene_scans import readScans
from GBMLongitudinalLib.module.segmenting import Automatic, SegmentRequest
from GBMLongitudinalLib.module.visit_nodes import VisitNodes


def visitNodes(case: Case, label: str) -> VisitNodes:
    case.patient.visit(label)
    if label not in case.visits:
        raise InputError(_("A table of volumes has no images; open the patient's folder to work on outlines."))
    return case.visits[label]


def addRater(case: Case, label: str, rater: str, node: Node) -> str:
    """Make a segmentation a rater of a visit, and return the rater's name as the other visits spell it."""
    visit = visitNodes(case, label)
    if not isinstance(node, slicer.vtkMRMLSegmentationNode) or not slicer.mrmlScene.IsNodePresent(node):
        raise InputError(_("No outline was given; choose a segmentation that is in the scene."))
    rater = {name_key(name): name for name in case.patient.raters}.get(name_key(rater), " ".join(rater.split()))
    if not rater:
        raise InputError(_("The rater has no name; give the name under which the outline is to appear."))
    if rater in visit.raterNodes:
        message = _("{visit} already has an outline by {rater}; remove that one, or give another name.")
        raise InputError(message.format(visit=label, rater=rater))
    check_rater_count(len({*case.patient.raters, rater}), case.patient.name)
    visit.checkScan()
    _checkBelongs(node, visit)
    visit.link(rater, node, readOutline(node, automatic=looks_automatic(rater)))
    return rater


def unavailableOutlines(case: Case) -> list[Node]:
    """The segmentations that are not offered as raters: our own, and those that are raters already."""
    taken = {node for visit in case.visits.values() for node in visit.raterNodes.values()}
    return [node for node in slicer.util.getNodesByClass("vtkMRMLSegmentationNode") if node in taken or isHeld(node)]


def removeRater(case: Case, label: str, rater: str) -> None:
    visit = visitNodes(case, label)
    if rater not in visit.raterNodes:
        raise InputError(
            _("{visit} has no outline by {rater}; choose one of its raters.").format(visit=label, rater=rater)
        )
    visit.dropRater(rater)


def addEvent(case: Case, timepoint: str, name: str, value: str = "") -> None:
    """The event takes the place of any of its kind at that time point."""
    event = make_event(parse_timepoint(timepoint), name, value, _("the new event"))
    if event is None:
        raise InputError(_("The value '{value}' says that this did not happen; leave it empty.").format(value=value))
    others = [
        each for each in case.patient.events if (each.timepoint.key, each.kind) != (event.timepoint.key, event.kind)
    ]
    case.storePatient(replace(case.patient, events=(*others, event)))


def removeEvent(case: Case, event: Event) -> None:
    case.storePatient(replace(case.patient, events=tuple(each for each in case.patient.events if each != event)))


def readEvents(case: Case, path: Path) -> None:
    """A table's rows replace the events of the patients that it names."""
    patients = {patient.name: patient for patient in with_events(case.study, read_event_table(path)).patients}
    for index, name in enumerate(case.names):
        case.storePatient(patients[name], index)
    case.store("Inputs", [*case.value("Inputs"), str(path.absolute())])


def segmentRequest(visit: VisitNodes, method: str) -> SegmentRequest:
    visit.checkScan()
    scans = readScans(visit.scanNodes, method)
    # The sources end up in notes, and a node's name could hold the patient's.
    return SegmentRequest(scans, method, dict.fromkeys([*scans, "brain_mask"], visit.label), visit.readBrain())


def isAutomaticEdited(visit: VisitNodes) -> bool:
    return AUTOMATIC_RATER in visit.editedRaters()


def automaticFingerprint(visit: VisitNodes) -> Fingerprint:
    return reading.fingerprint if (reading := visit.readings.get(AUTOMATIC_RATER)) else None


def takeAutomatic(case: Case, visit: VisitNodes, automatic: Automatic, replaced: Fingerprint) -> None:
    """Put a new automatic outline in place of the one that was there when the work began."""
    visit.checkScan()
    if not sameFingerprint(automaticFingerprint(visit), replaced):
        message = _(
            "The automatic outline of {visit} was edited meanwhile, so it was kept; segment again to replace it."
        )
        raise InputError(message.format(visit=visit.label))
    measured, outdated = case.patient.visit(visit.label), visit.value("AutomaticNotes", [])
    notes = (*(note for note in measured.notes if note not in outdated), *automatic.notes)
    visit.takeAutomatic(automatic)
    patient = case.patient.with_visit(replace(measured, notes=notes))
    case.storePatient(replace(patient, models={**patient.models, **automatic.models}))


def takeAlignments(case: Case, aligned: Patient) -> None:
    """Take only the alignments and their notes from `jobs.align`, since events may have changed meanwhile."""
    patient = case.patient
    for visit in aligned.visits:
        patient = patient.with_visit(replace(patient.visit(visit.label), notes=visit.notes))
    case.storePatient(with_alignments(patient, {visit.label: visit.to_reference for visit in aligned.visits}))
    case.showAlignments()


def _checkBelongs(node: Node, visit: VisitNodes) -> None:
    for other in VisitNodes.all():
        if node in other.raterNodes.values():
            message = _("{name} is already a rater of {visit}; choose another segmentation.")
            raise InputError(message.format(name=node.GetName(), visit=other.value("Title")))
        if source_scan(node) in other.scanNodes.values() and source_scan(node) not in visit.scanNodes.values():
            message = _("{name} was drawn on a scan of {visit}; add it to that visit.")
            raise InputError(message.format(name=node.GetName(), visit=other.value("Title")))
