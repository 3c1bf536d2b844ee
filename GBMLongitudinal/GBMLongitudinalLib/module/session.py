"""What the panel's controls set in motion, and keeping up with the user's edits in the background."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import slicer
from slicer.i18n import tr as _

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.compartments import Compartment
from GBMCommonLib.scene.packages import WithPackages
from GBMCommonLib.scene.segments import open_in_segment_editor, segment_ids
from GBMCommonLib.scene.tasks import Tasks
from GBMLongitudinalLib.followup.loading import Settings
from GBMLongitudinalLib.module import (
    alignment_overlay,
    corrections,
    jobs,
    layouts,
    opening,
    overlays,
    scene_scans,
    segmenting,
    viewer,
)
from GBMLongitudinalLib.module.case import Case
from GBMLongitudinalLib.module.choices import Choices
from GBMLongitudinalLib.module.logic import GBMLongitudinalLogic
from GBMLongitudinalLib.module.outline_nodes import BRAIN_ID, compartmentOf
from GBMLongitudinalLib.module.proposal import Proposal, propose_export
from GBMLongitudinalLib.module.view_link import ViewLink

NO_METHOD = "none"


class Session:
    """Everything here but a proposal that awaits the user's word can be had again from the scene."""

    def __init__(self, logic: GBMLongitudinalLogic, tasks: Tasks, withPackages: WithPackages) -> None:
        self.logic, self._tasks, self._withPackages = logic, tasks, withPackages
        self.proposal: Proposal | None = None
        self.isMeasuring = False
        self._link = ViewLink()
        self._attempted: tuple[Any, ...] | None = None
        self._unopened: Path | None = None

    @property
    def case(self) -> Case:
        """For slots, whose controls are disabled while there is no case."""
        case = self.logic.case()
        assert case
        return case

    @property
    def isFree(self) -> bool:
        """Whether a task may be started. Measuring an edit gives way, and is taken up again afterward."""
        return not self._tasks.busy or self.isMeasuring

    @property
    def labels(self) -> str | None:
        """The convention by which the next folder's plain label files will be read."""
        return self.logic.settings().value("Labels")

    @property
    def method(self) -> str | None:
        method = self.logic.settings().value("Method", "network")
        return None if method == NO_METHOD else method

    def forget(self) -> None:
        self._link.part()
        self.logic.forget()
        self.proposal = self._attempted = self._unopened = None

    def follow(self) -> None:
        """Catch up with the scene: link the views, and measure what has been edited."""
        case = self.logic.case()
        self.isMeasuring &= self._tasks.busy
        self._linkViews()
        if not case or self._tasks.busy or not (pending := case.pending()):
            return
        if pending.key == self._attempted:
            # It was canceled or overtaken, and numbers that no longer match the outlines must not stay.
            case.measure()
            self._onMeasured(case)
            return

        def onDone(revised: Any) -> None:
            if case is self.logic.case():
                case.accept(pending, revised)
                self._onMeasured(case)

        error, self._attempted = self._tasks.error, pending.key
        self._tasks.start(jobs.revise, pending.patient, pending.revision, on_done=onDone)
        self._tasks.error, self.isMeasuring = error, True

    def warmUp(self) -> None:
        self._tasks.prepare(opening.warm_up)

    def openFolder(self, folder: Path) -> None:
        self._unopened = folder = folder.absolute()
        settings = Settings(self.labels, self.logic.settings().value("LabelsByRater", {}), self.method)
        self._run(
            opening.modules_for_folder(folder, settings), opening.read_folder, folder, settings, onDone=self._open
        )

    def setLabels(self, convention: str | None) -> None:
        """A folder that could not be opened is tried again, since a missing convention is the usual cause."""
        self.logic.settings().store("Labels", convention)
        if self._unopened:
            self.openFolder(self._unopened)

    def setLabelsByRater(self, text: str) -> None:
        pairs = [part.rpartition("=") for part in text.split(",") if part.strip()]
        if any(not rater.strip() for rater, _sign, _convention in pairs):
            raise InputError(_("An exception names no rater; write each as RATER=CONVENTION, with commas between."))
        conventions = {rater.strip(): convention.strip().lower() for rater, _sign, convention in pairs}
        self.logic.settings().store("LabelsByRater", dict(Settings(labels_by_rater=conventions).labels_by_rater))

    def openTable(self, path: Path) -> None:
        self._run(opening.modules_for_tables(path), opening.read_table, path.absolute(), onDone=self._open)

    def openDemo(self) -> None:
        self._run([], opening.demo, onDone=self._open)

    def proposeExport(self, folder: Path) -> None:
        self._run([], propose_export, folder.absolute(), onDone=self._propose)

    def proposeScene(self) -> None:
        self._propose(scene_scans.proposeFromScene())

    def acceptProposal(self) -> None:
        assert self.proposal
        name, sources, given = self.proposal.patient, self.proposal.settled(), None
        if all(isinstance(source, slicer.vtkMRMLNode) for scans in sources.values() for source in scans.values()):
            name, given = scene_scans.chosenVisits(sources, name)
            sources = scene_scans.readVisits(given, self.method)

        def onDone(contents: opening.Contents) -> None:
            if any(not node.GetScene() for scans in (given or {}).values() for node in scans.values()):
                raise InputError(_("A scan was deleted while it was being measured; open the scans again."))
            self._open(contents, given)

        self._run(
            segmenting.modules_for_method(self.method), opening.read_scans, name, sources, self.method, onDone=onDone
        )

    def patientTitles(self) -> dict[str, str]:
        """The patients in the scene, by the keys that `selectPatient` takes."""
        titles, openCase = dict[str, str](), self.logic.case()
        for case in Case.all():
            # Only a case with changes stays in the scene beside the open one.
            title = "{name}" if openCase and case.node is openCase.node else _("{name} (kept)")
            titles |= {_patientKey(case, index): title.format(name=name) for index, name in enumerate(case.names)}
        return titles

    def currentPatient(self) -> str | None:
        return _patientKey(case, case.value("Current", 0)) if (case := self.logic.case()) else None

    def selectPatient(self, key: str) -> None:
        nodeId, index = key.split()
        self.logic.select(Case(slicer.mrmlScene.GetNodeByID(nodeId)), int(index))

    def setBasis(self, basis: str) -> None:
        self.logic.setCriteria(replace(self.case.criteria, basis=basis))

    def selectVisit(self, label: str, rater: str | None = None) -> None:
        """Compared with itself a visit would show nothing, so the two views then trade places."""
        case = self.case
        shown, compared = Choices(case).visit.label, case.value("Compare")
        self._link.part()
        alignment_overlay.setHandles(case, None)
        self.logic.showVisit(label, rater, compareWith=shown if compared == label != shown else compared)

    def stepVisit(self, step: int) -> None:
        if case := self.logic.case():
            visits = case.patient.visits
            index = visits.index(Choices(case).visit) + step
            if 0 <= index < len(visits):
                self.selectVisit(visits[index].label)

    def compareWith(self, label: str | None) -> None:
        self._link.part()
        self.logic.showVisit(Choices(self.case).visit.label, compareWith=label)

    def choose(self, choice: str, value: Any) -> None:
        """Change one of the `Choices` that leave the views where they are."""
        self.case.store(choice, value)
        alignment_overlay.setHandles(self.case, None)
        if choice == "Sequence":
            viewer.showScans(self.case)
        viewer.redraw(self.case)

    def canEdit(self, choices: Choices) -> bool:
        visit = choices.case.visits.get(choices.visit.label)
        if visit and choices.overlay == "alignment":
            return bool(alignment_overlay.movableAlignment(choices))
        return bool(
            visit and ("t1c" in visit.scanNodes if choices.overlay == "brain" else choices.rater in visit.raterNodes)
        )

    def edit(self) -> None:
        """Hand what is shown to the tool that corrects it."""
        choices = Choices(self.case)
        visit = self.case.visits[choices.visit.label]
        if choices.overlay == "alignment":
            alignment_overlay.setHandles(self.case, alignment_overlay.movableAlignment(choices))
        elif choices.overlay == "brain":
            open_in_segment_editor(overlays.showBrain(visit), BRAIN_ID, visit.scanNodes["t1c"])
        else:
            self.choose("Overlay", "outline")
            node = visit.raterNodes[choices.rater or ""]
            wanted = Compartment.ENHANCING if choices.compartment == "cet" else Compartment.EDEMA
            ordered = sorted(segment_ids(node), key=lambda each: compartmentOf(node, each) != wanted)
            open_in_segment_editor(node, next(iter(ordered), ""), viewer.backgroundNode(choices))

    def segmentAgain(self) -> None:
        case, method = self.case, self.method or "network"
        visit = case.visits[Choices(case).visit.label]
        replaced = corrections.automaticFingerprint(visit)

        def onDone(automatic: segmenting.Automatic) -> None:
            if case is self.logic.case():
                corrections.takeAutomatic(case, visit, automatic, replaced)
                case.measure()
                viewer.showScans(case)
                viewer.redraw(case)

        self._run(
            segmenting.modules_for_method(method),
            segmenting.segment,
            corrections.segmentRequest(visit, method),
            onDone=onDone,
        )

    def alignAgain(self) -> None:
        case = self.case

        def onDone(aligned: Any) -> None:
            if case is self.logic.case():
                corrections.takeAlignments(case, aligned)
                viewer.redraw(case)

        self._run([], jobs.align, case.patient, case.readT1c(), onDone=onDone)

    def readEvents(self, path: Path) -> None:
        def read() -> None:
            corrections.readEvents(self.case, path)
            viewer.redraw(self.case)

        self._withPackages(opening.modules_for_tables(path), read)

    def removeEvent(self, index: int) -> None:
        corrections.removeEvent(self.case, self.case.patient.events[index])
        viewer.redraw(self.case)

    def writeReport(self, folder: Path, onDone: Callable[[Path], None]) -> None:
        self.logic.update()
        self._run(["jinja2"], jobs.write_report, self.case.reportRequest(), folder.absolute(), onDone=onDone)

    def _run(self, modules: list[str], job: Callable[..., Any], *arguments: Any, onDone: Callable[[Any], None]) -> None:
        def start() -> None:
            self.isMeasuring = False
            self._tasks.start(job, *arguments, on_done=onDone)

        self._withPackages(modules, start)

    def _propose(self, proposal: Proposal) -> None:
        self.proposal, self._unopened = proposal, None

    def _open(self, contents: opening.Contents, given: scene_scans.Visits | None = None) -> None:
        self._tasks.spread(_("Showing the patient"), self.logic.openingSteps(contents, given))
        self.proposal = self._attempted = self._unopened = None

    def _onMeasured(self, case: Case) -> None:
        self._attempted = None
        viewer.followEdit(case)
        self._linkViews()

    def _linkViews(self) -> None:
        main, other = layouts.sliceNode(layouts.MAIN_VIEW), layouts.sliceNode(layouts.COMPARE_VIEW)
        choices = Choices(case) if (case := self.logic.case()) else None
        if main and other and choices and choices.compared:
            self._link.join(main, other, choices.toCompared())
        else:
            self._link.part()


def _patientKey(case: Case, index: int) -> str:
    return f"{case.node.GetID()} {index}"
