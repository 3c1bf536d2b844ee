"""GBMLongitudinal for Slicer's Python console and for other modules. It needs no panel and opens no dialogs.

Slicer imports this file when it starts, so the computation is imported where it is used.
"""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from slicer.i18n import tr as _

from GBMCommonLib.errors import InputError
from GBMCommonLib.progress import Progress, silent
from GBMCommonLib.scene.geometry import Node
from GBMCommonLib.scene.logic import ModuleLogic
from GBMCommonLib.scene.steps import Steps, finish, inevitably

if TYPE_CHECKING:
    from GBMLongitudinalLib.followup.criteria import Criteria
    from GBMLongitudinalLib.followup.response import Response
    from GBMLongitudinalLib.followup.study import Patient
    from GBMLongitudinalLib.module.case import Case
    from GBMLongitudinalLib.module.opening import Contents
    from GBMLongitudinalLib.module.visit_result import VisitResult


class Result(NamedTuple):
    """The open patient's nodes and numbers. What is by visit has the time point's label as its key."""

    tableNode: Node
    """Each rater's volumes and response at each visit."""
    chartNodes: dict[str, Node]
    """`trend` and `detail`: at first the volumes and the disagreement plot."""
    scanNodes: dict[str, dict[str, Node]]
    segmentationNodes: dict[str, dict[str, Node]]
    brainMaskNodes: dict[str, Node]
    alignmentNodes: dict[str, Node]
    patient: "Patient"
    responses: "list[Response]"


class GBMLongitudinalLogic(ModuleLogic):
    """Bad input raises `InputError`, with one sentence on what to do, and leaves the scene as it was.

    logic = GBMLongitudinalLogic()
    result = logic.loadPatient("Patient-002", labels="deepbratumia")
    logic.writeReport("report")

    Opening a patient closes the one before, unless that holds work which its files would not bring back.
    `settings` has the open Case, and how the panel reads folders: Labels, LabelsByRater and Method.
    """

    def __init__(self, parent: Any = None) -> None:
        super().__init__(parent)
        self._case: Case | None = None

    def loadPatient(
        self,
        folder: Path | str,
        labels: str | None = None,
        *,
        labelsByRater: Mapping[str, str] | None = None,
        method: str | None = "network",
        events: Path | str | None = None,
        progress: Progress = silent,
    ) -> Result:
        """Read, segment, align and show a patient folder. `labels` is the convention of its plain label files."""
        from GBMLongitudinalLib.followup.loading import Settings
        from GBMLongitudinalLib.module import opening

        settings = Settings(labels and labels.strip().lower(), dict(labelsByRater or {}), _known(method))
        arguments = _path(folder), settings, _path(events) if events else None
        self.requirePackages(opening.modules_for_folder(*arguments))
        return self.openContents(opening.read_folder(*arguments, progress=progress))

    def loadTable(self, path: Path | str, *, events: Path | str | None = None) -> Result:
        """Read a table of volumes and show its first patient."""
        from GBMLongitudinalLib.module import opening

        paths = _path(path), _path(events) if events else None
        self.requirePackages(opening.modules_for_tables(*paths))
        return self.openContents(opening.read_table(*paths))

    def loadVolumes(
        self,
        visits: Mapping[str, Mapping[str, Node]] | None = None,
        *,
        patient: str | None = None,
        method: str | None = "network",
        progress: Progress = silent,
    ) -> Result:
        """Follow scans that are in the scene, given as {time point: {"t1c": node, ...}}.

        Without `visits` they are sorted and dated by the subject hierarchy, where `patient` picks one of several.
        """
        from GBMLongitudinalLib.module import opening, scene_scans, segmenting

        self.requirePackages(segmenting.modules_for_method(_known(method)))
        name, nodes = scene_scans.chosenVisits(visits, patient)
        return self.openContents(
            opening.read_scans(name, scene_scans.readVisits(nodes, method), method, progress), nodes
        )

    def loadDemo(self) -> Result:
        """A synthetic patient with six visits and three simulated raters."""
        from GBMLongitudinalLib.module import opening

        return self.openContents(opening.demo())

    def segmentVisit(
        self,
        t1c: Node,
        t1: Node | None = None,
        t2: Node | None = None,
        flair: Node | None = None,
        *,
        method: str = "network",
        brainMask: Node | None = None,
        progress: Progress = silent,
    ) -> "VisitResult":
        """Segment one visit's volume nodes into new nodes. `brainMask` is a label map or a segmentation."""
        from GBMLongitudinalLib.module import segmenting, visit_result

        self.requirePackages(segmenting.modules_for_method(_known(method)))
        nodes = {"t1c": t1c, "t1": t1, "t2": t2, "flair": flair}
        return visit_result.segment({key: node for key, node in nodes.items() if node}, method, brainMask, progress)

    def update(self) -> Result:
        """Measure whatever has been edited and redraw. While the panel is open, this happens by itself."""
        from GBMLongitudinalLib.module import viewer

        case = self._openCase()
        if case.measure():
            viewer.followEdit(case)
        case.check()
        return self._result(case)

    def selectPatient(self, name: str) -> Result:
        """Show another patient of the table, or one that was kept open."""
        from GBMLongitudinalLib.module.case import Case

        for case in filter(None, [self.case(), *reversed(Case.all())]):
            if name in case.names:
                return self._result(self.select(case, case.names.index(name)))
        raise InputError(_("No patient '{name}' is open; spell the name as the table does.").format(name=name))

    def showVisit(self, timepoint: str, rater: str | None = None, *, compareWith: str | None = None) -> None:
        """Show a visit, beside another if `compareWith` names one."""
        from GBMLongitudinalLib.module import viewer

        case = self._openCase()
        for label in filter(None, (timepoint, compareWith)):
            case.patient.visit(label)
        if rater is not None and rater not in case.patient.raters:
            message = _("{patient} has no rater '{rater}'; choose one of {raters}.")
            raise InputError(
                message.format(patient=case.patient.name, rater=rater, raters=", ".join(case.patient.raters))
            )
        case.store("Visit", timepoint)
        case.store("Rater", rater or case.value("Rater"))
        if compareWith != case.value("Compare"):
            case.store("Compare", compareWith)
            viewer.showLayout(case)
        viewer.showVisit(case)

    def addRater(self, timepoint: str, rater: str, segmentationNode: Node) -> Result:
        """Count a segmentation as one more rater of a visit. Later edits to it count too."""
        from GBMLongitudinalLib.module import corrections

        case = self._openCase()
        case.store("Rater", corrections.addRater(case, timepoint, rater, segmentationNode))
        case.store("Visit", timepoint)
        return self._changed(case, showVisit=True)

    def removeRater(self, timepoint: str, rater: str) -> Result:
        """Take an outline out of a visit. No file is touched, and a segmentation that you added stays in the scene."""
        from GBMLongitudinalLib.module import corrections

        corrections.removeRater(self._openCase(), timepoint, rater)
        return self._changed(self._openCase())

    def addEvent(self, timepoint: str, event: str, value: str = "") -> Result:
        """As a row of events.csv."""
        from GBMLongitudinalLib.module import corrections

        corrections.addEvent(self._openCase(), timepoint, event, str(value))
        return self._changed(self._openCase())

    def setCriteria(self, criteria: "Criteria") -> Result:
        self._openCase().setCriteria(criteria)
        return self._changed(self._openCase())

    def segmentAgain(
        self, timepoint: str, *, method: str = "network", discardEdits: bool = False, progress: Progress = silent
    ) -> Result:
        """Make a visit's automatic outline anew, within its brain mask as that is now."""
        from GBMLongitudinalLib.module import corrections, segmenting

        self.requirePackages(segmenting.modules_for_method(_known(method)))
        case = self._openCase()
        visit = corrections.visitNodes(case, timepoint)
        if corrections.isAutomaticEdited(visit) and not discardEdits:
            message = _("The automatic outline of {visit} has been edited; pass discardEdits=True to replace it.")
            raise InputError(message.format(visit=timepoint))
        automatic = segmenting.segment(corrections.segmentRequest(visit, method), progress)
        corrections.takeAutomatic(case, visit, automatic, corrections.automaticFingerprint(visit))
        return self._changed(case, showVisit=True)

    def writeReport(self, folder: Path | str) -> Path:
        """Write the files of `gbm-longitudinal report`, edits included, and return the path of report.html."""
        from GBMLongitudinalLib.module import jobs

        self.requirePackages(["jinja2"])
        self.update()
        return jobs.write_report(self._openCase().reportRequest(), _path(folder))

    def closePatient(self) -> None:
        """Remove the open patient's nodes, with any edits. Your own volumes and segmentations stay."""
        from GBMLongitudinalLib.module import layouts
        from GBMLongitudinalLib.module.case import Case

        if case := self.case():
            case.remove()
        self.forget()
        if kept := Case.all():
            self.select(kept[-1])
        else:
            layouts.leaveLayouts()

    def case(self) -> "Case | None":
        from GBMLongitudinalLib.module.case import Case

        node = self.settings().reference("Case")
        if node is not (self._case and self._case.node):
            self._case = Case(node) if node else None
        return self._case

    def forget(self) -> None:
        """Let go of what has been read from the scene."""
        self._case = None

    def openContents(self, contents: "Contents", given: Mapping[str, Mapping[str, Node]] | None = None) -> Result:
        """Put a job's result in the scene and show it. `given` are those of its scans that are there already."""
        finish(self.openingSteps(contents, given))
        return self._result(self._openCase())

    def openingSteps(self, contents: "Contents", given: Mapping[str, Mapping[str, Node]] | None = None) -> Steps:
        """`openContents` in steps. Canceled, it leaves the patient before as it was, or else the new one whole."""
        from GBMLongitudinalLib.module import viewer
        from GBMLongitudinalLib.module.case import Case

        case = Case.begin(contents)
        try:
            yield from case.filling(contents, given or {})
            yield from viewer.reserving(case)
            previous = self.case()
            isReplaced = previous and not previous.hasWork and not case.borrowsFrom(previous)
        except BaseException:
            case.remove()
            raise
        for label, visit in contents.visits.items():
            if visit.automatic and not visit.automatic.outline:
                logging.warning("%s: %s", label, *visit.automatic.notes)
        case.complete()
        self.select(case)
        if previous and isReplaced:
            yield from inevitably(previous.removing())

    def select(self, case: "Case", index: int | None = None) -> "Case":
        """Open a case, at one of its patients."""
        from GBMLongitudinalLib.module import viewer

        if case.node is not self.settings().reference("Case") or self._case is None:
            self._case = case
            self.settings().refer("Case", case.node)
        case = self._openCase()
        if index is not None and index != case.value("Current", 0):
            case.store("Current", index)
            case.store("Visit", None)
        viewer.showCase(case)
        return case

    def _openCase(self) -> "Case":
        if case := self.case():
            return case
        raise InputError(_("No patient is open; load one first."))

    def _changed(self, case: "Case", *, showVisit: bool = False) -> Result:
        from GBMLongitudinalLib.module import viewer

        case.measure()
        (viewer.showVisit if showVisit else viewer.redraw)(case)
        return self._result(case)

    def _result(self, case: "Case") -> Result:
        from GBMLongitudinalLib.module.plots import chartNodes

        def byVisit(role: str) -> dict[str, Node]:
            return {label: node for label, visit in case.visits.items() if (node := visit.reference(role))}

        return Result(
            tableNode=case.reference("Volumes"),
            chartNodes=chartNodes(case),
            scanNodes={label: visit.scanNodes for label, visit in case.visits.items()},
            segmentationNodes={label: visit.raterNodes for label, visit in case.visits.items()},
            brainMaskNodes=byVisit("Brain"),
            alignmentNodes=byVisit("Alignment"),
            patient=case.patient,
            responses=case.assessment.responses,
        )


def _path(path: Path | str) -> Path:
    return Path(path).expanduser().absolute()


def _known(method: str | None) -> str | None:
    from GBMCommonLib.imaging.sequences import SEQUENCES
    from GBMLongitudinalLib.compartments.methods import check_request

    if method is not None:
        check_request(method, SEQUENCES)
    return method
