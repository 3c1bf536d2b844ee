"""The panel: its sections, and the nodes that they depend on."""

from collections.abc import Iterator
from typing import Any

import slicer
import vtk

from GBMCommonLib.errors import InputError
from GBMCommonLib.scene import views
from GBMCommonLib.scene.widget import PanelWidget
from GBMEnsembleLib.module import display
from GBMEnsembleLib.module.logic import GBMEnsembleLogic


class GBMEnsembleWidget(PanelWidget):
    def setup(self) -> None:
        # Slicer imports this file when it starts, and these bring in scipy and SimpleITK.
        from GBMEnsembleLib.module.input_sections import OptionsSection, ScanSection, SeedsSection
        from GBMEnsembleLib.module.result_sections import ResultSection, ReviewSection
        from GBMEnsembleLib.module.session import Session

        super().setup()
        self.logic = GBMEnsembleLogic()
        self.session = Session(self.logic, self.tasks, self.withPackages)
        self.scan = ScanSection(self, self.session)
        self.seeds = SeedsSection(self, self.session)
        self.result = ResultSection(self, self.session)
        self.review = ReviewSection(self, self.session)
        self.options = OptionsSection(self, self.session)
        self.layout.addStretch(1)

    def exit(self) -> None:
        self.session.selectTool(None)
        super().exit()

    def cleanup(self) -> None:
        super().cleanup()
        self.session.forget()

    def forgetScene(self) -> None:
        self.session.forget()

    def refresh(self) -> str:
        from GBMEnsembleLib.module.guidance import nextStep

        try:
            self.session.follow(mayChoose=self.isEntered)
        except InputError:
            # Nothing of the previous scan may stay on show beside one that cannot be used.
            self.session.forget()
            raise
        finally:
            self.watch(self._events())
            if self.isEntered:
                for section in (self.scan, self.seeds, self.options, self.result, self.review):
                    section.refresh()
        return nextStep(self.session, isBusy=self.tasks.busy)

    def _events(self) -> Iterator[tuple[Any, int]]:
        modified, moved = vtk.vtkCommand.ModifiedEvent, slicer.vtkMRMLTransformableNode.TransformModifiedEvent
        application = slicer.app.applicationLogic()
        shared = [application.GetInteractionNode(), application.GetSelectionNode(), views.layout_node()]
        yield from ((node, modified) for node in [*shared, *display.compositeNodes()])
        if case := self.session.case:
            points, segments = slicer.vtkMRMLMarkupsNode, slicer.vtkSegmentation
            pointEvents = (points.PointAddedEvent, points.PointModifiedEvent, points.PointRemovedEvent)
            listEvents = (segments.SegmentAdded, segments.SegmentRemoved)
            segmentEvents = (segments.SourceRepresentationModified, segments.SegmentModified, *listEvents)
            events = (
                (case.scanNode, (modified, moved, slicer.vtkMRMLVolumeNode.ImageDataModifiedEvent)),
                (case.seedsNode, (moved, points.PointEndInteractionEvent, *pointEvents)),
                (case.segment.node, (modified, moved, segments.ContainedRepresentationNamesModified, *segmentEvents)),
            )
            yield from ((node, event) for node, kinds in events for event in kinds)
