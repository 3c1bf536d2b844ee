"""The panel: its sections, and the nodes that they depend on."""

from collections.abc import Iterator
from typing import Any

import slicer
import vtk

from GBMCommonLib.scene import views
from GBMCommonLib.scene.widget import PanelWidget
from GBMLongitudinalLib.module.logic import GBMLongitudinalLogic


class GBMLongitudinalWidget(PanelWidget):
    def setup(self) -> None:
        # Slicer imports this file when it starts, and these bring in scipy and SimpleITK.
        from GBMLongitudinalLib.module.course_section import CourseSection
        from GBMLongitudinalLib.module.events_section import EventsSection
        from GBMLongitudinalLib.module.opening_sections import OptionsSection, PatientSection
        from GBMLongitudinalLib.module.proposal_section import ProposalSection
        from GBMLongitudinalLib.module.raters_section import RatersSection
        from GBMLongitudinalLib.module.session import Session
        from GBMLongitudinalLib.module.visit_section import VisitSection

        super().setup()
        self.logic = GBMLongitudinalLogic()
        self.session = Session(self.logic, self.tasks, self.withPackages)
        self.patient = PatientSection(self, self.session)
        self.proposal = ProposalSection(self, self.session)
        self.course = CourseSection(self, self.session)
        self.visit = VisitSection(self, self.session)
        self.raters = RatersSection(self, self.session)
        self.events = EventsSection(self, self.session)
        self.options = OptionsSection(self, self.session)
        self.layout.addStretch(1)

    def enter(self) -> None:
        super().enter()
        self.session.warmUp()

    def cleanup(self) -> None:
        super().cleanup()
        self.session.forget()

    def forgetScene(self) -> None:
        self.session.forget()

    def refresh(self) -> str:
        from GBMLongitudinalLib.module.choices import Choices
        from GBMLongitudinalLib.module.texts import nextStep

        session, choices = self.session, None
        try:
            # Also while another module is open, so that the plots follow the brush in Segment Editor.
            session.follow()
            self.watch(self._events())
            choices = Choices(case) if (case := self.logic.case()) else None
        finally:
            if self.isEntered:
                for section in (self.proposal, self.course, self.visit, self.raters, self.events, self.options):
                    section.refresh(choices)
                self.patient.refresh(choices)
        if case and not self.tasks.busy and not self.tasks.error:
            case.check()
        return nextStep(session, choices)

    def _events(self) -> Iterator[tuple[Any, int]]:
        modified, moved = vtk.vtkCommand.ModifiedEvent, slicer.vtkMRMLTransformableNode.TransformModifiedEvent
        yield self.logic.settings().node, modified
        if case := self.logic.case():
            segments = slicer.vtkSegmentation
            edits = (segments.SourceRepresentationModified, segments.SegmentModified, segments.SegmentAdded)
            yield case.node, modified
            yield from ((logic.GetSliceCompositeNode(), modified) for logic in views.slice_logics())
            for visit in case.visits.values():
                yield visit.reference("Alignment"), moved
                yield from ((visit.reference("Scan.t1c"), event) for event in (moved, modified))
                for node in visit.raterNodes.values():
                    yield from ((node, event) for event in (moved, segments.SegmentRemoved, *edits))
