"""A patient, or a table of patients, with all that has been measured and chosen, kept in the scene."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import slicer
from slicer.i18n import tr as _

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.volume import Volume
from GBMCommonLib.scene.geometry import Node
from GBMCommonLib.scene.segments import source_scan
from GBMCommonLib.scene.steps import Steps
from GBMCommonLib.scene.volumes import source_files, volume_from_node
from GBMLongitudinalLib.followup.conclusion import Conclusion, conclude
from GBMLongitudinalLib.followup.criteria import Criteria
from GBMLongitudinalLib.followup.response import Response, assess
from GBMLongitudinalLib.followup.review import Doubt, doubts
from GBMLongitudinalLib.followup.storage import from_json, to_json
from GBMLongitudinalLib.followup.study import Patient, Study
from GBMLongitudinalLib.module import jobs
from GBMLongitudinalLib.module.holdings import Holder, isHeld
from GBMLongitudinalLib.module.opening import Contents
from GBMLongitudinalLib.module.outline_nodes import Fingerprint
from GBMLongitudinalLib.module.visit_nodes import VisitNodes


@dataclass(frozen=True)
class Assessment:
    patient: Patient
    criteria: Criteria
    responses: list[Response]
    conclusion: Conclusion
    doubts: list[Doubt]

    def response(self, label: str, rater: str | None) -> Response | None:
        return next((each for each in self.responses if (each.timepoint, each.rater) == (label, rater)), None)


@dataclass(frozen=True, eq=False)
class Pending:
    """Changes that have yet to be measured, and the patient that they are changes to."""

    patient: Patient
    revision: jobs.Revision
    fingerprints: dict[str, dict[str, Fingerprint]]

    @property
    def key(self) -> tuple[Any, ...]:
        return self.fingerprints, {label: matrix.tolist() for label, matrix in self.revision.alignments.items()}


class Case(Holder):
    """Values: Names, Current (an index into them), Patient.INDEX, Criteria, Inputs, Labels (their convention),
    IsChanged, IsPartial (while its nodes are being made or removed) and those of `Choices`.

    References: Visit.NUMBER, and the nodes that show it.
    """

    KIND = "GBMLongitudinal.Case"

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self._parsed: tuple[str, Patient] | None = None
        self._assessment: Assessment | None = None
        self._visits: dict[str, VisitNodes] | None = None

    @classmethod
    def all(cls) -> list[Self]:
        return [case for case in super().all() if not case.value("IsPartial")]

    @classmethod
    def begin(cls, contents: Contents) -> Self:
        """An empty case. It is not among `all` until it has been filled and completed."""
        patients = contents.study.patients
        case = cls.createInFolder(patients[0].name if len(patients) == 1 else contents.inputs[0].stem)
        case.store("IsPartial", True)
        case._visits = {}
        return case

    def filling(self, contents: Contents, given: Mapping[str, Mapping[str, Node]]) -> Steps:
        """Put what was read in the scene. `given` are its scans that are there already, by time point label."""
        patients = contents.study.patients
        self.store("Names", [patient.name for patient in patients])
        self.store("Inputs", [str(path) for path in contents.inputs])
        self.store("Labels", contents.labels)
        for index, patient in enumerate(patients):
            self.node.SetParameter(f"Patient.{index}", to_json(patient))
            yield
        self._parsed = self.node.GetParameter("Patient.0"), patients[0]
        for number, label in enumerate(visit.label for visit in self.patient.visits if contents.visits):
            self.visits[label] = nodes = VisitNodes.createInFolder(label, self)
            nodes.store("Label", label)
            nodes.store("Title", f"{self.patient.name} {label}")
            self.refer(f"Visit.{number}", nodes.node)
            yield from nodes.filling(contents.visits[label], given.get(label, {}))
        self.showAlignments()

    def complete(self) -> None:
        self.store("IsPartial", None)

    @property
    def names(self) -> list[str]:
        return self.value("Names")

    @property
    def patient(self) -> Patient:
        """The same object for as long as the stored patient stays the same."""
        text = self.node.GetParameter(f"Patient.{self.value('Current', 0)}")
        if self._parsed is None or self._parsed[0] != text:
            self._parsed = text, from_json(text, _("The patient in this scene"))
        return self._parsed[1]

    @property
    def study(self) -> Study:
        return Study(tuple(from_json(self.node.GetParameter(f"Patient.{index}")) for index in range(len(self.names))))

    @property
    def criteria(self) -> Criteria:
        return Criteria(**self.value("Criteria", {}))

    @property
    def assessment(self) -> Assessment:
        patient, criteria, known = self.patient, self.criteria, self._assessment
        if known is None or known.patient is not patient or known.criteria != criteria:
            responses = assess(patient, criteria)
            known = Assessment(patient, criteria, responses, conclude(patient, responses), doubts(patient, responses))
        self._assessment = known
        return known

    @property
    def visits(self) -> dict[str, VisitNodes]:
        """By time point label, in order of time. A table has none."""
        if self._visits is None:
            nodes = (self.reference(f"Visit.{number}") for number in range(len(self.patient.visits)))
            self._visits = {visit.label: visit for visit in map(VisitNodes, filter(None, nodes))}
        return self._visits

    @property
    def t1cNodes(self) -> dict[str, Node]:
        return {label: node for label, visit in self.visits.items() if (node := visit.scanNodes.get("t1c"))}

    @property
    def hasWork(self) -> bool:
        """Whether it holds anything that opening its files again would not bring back."""
        if self.value("IsChanged") or any(visit.hasWork for visit in self.visits.values()):
            return True
        scans = {node for visit in self.visits.values() for node in visit.scanNodes.values() if isHeld(node)}
        segmentations = slicer.util.getNodesByClass("vtkMRMLSegmentationNode")
        return bool(self.pending()) or any(source_scan(node) in scans and not isHeld(node) for node in segmentations)

    def borrowsFrom(self, other: "Case") -> bool:
        """Whether any of its scans would leave the scene with the other case."""
        theirs = {node for visit in other.visits.values() for node in visit.heldNodes}
        return any(node in theirs for visit in self.visits.values() for node in visit.scanNodes.values())

    def setCriteria(self, criteria: Criteria) -> None:
        self.store("Criteria", asdict(criteria))

    def storePatient(self, patient: Patient, index: int | None = None) -> None:
        """Keep a change that the user has made."""
        self.store("IsChanged", True)
        text = to_json(patient)
        self.node.SetParameter(f"Patient.{self.value('Current', 0) if index is None else index}", text)
        self._parsed = text, patient

    def showAlignments(self) -> None:
        """Give each visit after the first with a scan its transform node."""
        labels = list(self.t1cNodes)
        for label in labels[:1]:
            self.visits[label].release("Alignment")
        for label in labels[1:]:
            self.visits[label].showAlignment(self.patient.visit(label).to_reference, labels[0])

    def pending(self) -> Pending | None:
        """What the user has changed in outlines and alignments since they were measured."""
        patient, visits = self.patient, self.visits
        fingerprints = {label: changed for label, visit in visits.items() if (changed := visit.unmeasured())}
        alignments = {label: matrix for label, matrix, _problem in self._alignments() if matrix is not None}
        if not (fingerprints or alignments):
            return None
        raters = {label: list(changed) for label, changed in fingerprints.items()}
        revision = jobs.Revision(raters, {label: visits[label].outlines for label in raters}, alignments)
        return Pending(patient, revision, fingerprints)

    def accept(self, pending: Pending, revised: Patient) -> None:
        """Keep the result of `jobs.revise`, unless the patient has been changed in another way meanwhile."""
        if pending.patient is self.patient:
            self.storePatient(revised)
            for label, fingerprints in pending.fingerprints.items():
                self.visits[label].noteMeasured(fingerprints)

    def measure(self) -> bool:
        """Measure the pending changes here and now, and say whether there were any."""
        if pending := self.pending():
            self.accept(pending, jobs.revise(pending.patient, pending.revision))
        return pending is not None

    def check(self) -> None:
        """Raise an `InputError` if a scan, an outline or an alignment cannot be used as it is."""
        problems = [visit.scanProblem for visit in self.visits.values()]
        problems += [reading.problem for visit in self.visits.values() for reading in visit.readings.values()]
        problems += [problem for _label, _matrix, problem in self._alignments()]
        if problem := next(filter(None, problems), None):
            raise InputError(problem)

    def readT1c(self) -> dict[str, Volume]:
        for visit in self.visits.values():
            visit.checkScan()
        return {label: volume_from_node(node) for label, node in self.t1cNodes.items()}

    def reportRequest(self) -> jobs.ReportRequest:
        """With every edit measured."""
        self.check()
        self.measure()
        study = self.study
        edits = [(label, rater) for label, visit in self.visits.items() for rater in visit.editedRaters()]
        if edits:
            notes = (f"The outline of {rater} at {label} was edited in Slicer." for label, rater in edits)
            study = Study((replace(self.patient, notes=(*self.patient.notes, *notes)),))
        nodes = [node for visit in self.visits.values() for node in (visit.scanNodes | visit.raterNodes).values()]
        inputs = [*map(Path, self.value("Inputs")), *source_files(*nodes)]
        outlines = {label: visit.outlines for label, visit in self.visits.items()}
        provenance = {label: visit.provenance for label, visit in self.visits.items()}
        return jobs.ReportRequest(study, self.readT1c(), outlines, provenance, self.criteria, inputs)

    def removing(self) -> Steps:
        self.store("IsPartial", True)
        for visit in self.visits.values():
            yield from visit.removing()
        yield from super().removing()

    def _alignments(self) -> Iterator[tuple[str, Any, str]]:
        """For each visit, the matrix that the user has given it if any, and what is wrong with it."""
        for visit in self.patient.visits if self.visits else ():
            try:
                yield visit.label, self.visits[visit.label].movedAlignment(visit.to_reference), ""
            except InputError as error:
                yield visit.label, None, str(error)
