"""The test behind Slicer's Reload and Test, which needs no download and no first-use package."""

import slicer
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleTest

from GBMCommonLib.scene.selftest import open_panel, wait_for_tasks


class GBMLongitudinalTest(ScriptedLoadableModuleTest):
    def setUp(self) -> None:
        slicer.mrmlScene.Clear()

    def test_the_panel_follows_the_demo_patient_and_an_edit(self) -> None:
        self.delayDisplay("Opening the demo patient in the background")
        panel = open_panel("GBMLongitudinal")
        panel.patient.demoButton.click()
        wait_for_tasks(panel)
        assert not panel.tasks.error, panel.tasks.error
        assert panel.course.headline.text.startswith("Progressive disease at month-12"), panel.course.headline.text

        self.delayDisplay("Erasing one rater's outline of the recurrence")
        segmentation = panel.logic.update().segmentationNodes["month-12"]["Rater-1"].GetSegmentation()
        segmentation.ClearSegment(segmentation.GetSegmentIdBySegmentName("Enhancing tumor"))
        wait_for_tasks(panel)
        assert panel.course.headline.text == "The raters differ at month-12", panel.course.headline.text
        self.delayDisplay("Test passed")
