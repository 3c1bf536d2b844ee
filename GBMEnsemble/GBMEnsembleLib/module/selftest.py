"""The test behind Slicer's Reload and Test, which needs no download but for the first-use packages."""

import math

import slicer
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleTest

from GBMCommonLib.scene.selftest import open_panel, wait_for_tasks


class GBMEnsembleTest(ScriptedLoadableModuleTest):
    def setUp(self) -> None:
        slicer.mrmlScene.Clear()

    def test_the_panel_and_the_console_measure_the_demo_tumor(self) -> None:
        from GBMCommonLib.imaging.phantom import Tumor

        self.delayDisplay("Outlining the demo case in the background")
        panel = open_panel("GBMEnsemble")
        panel.scan.demoButton.click()
        wait_for_tasks(panel)
        assert not panel.tasks.error, panel.tasks.error
        case, tumor = panel.session.case, Tumor()
        volumeMl = panel.logic.measure(case.segment.node)
        rimMl = 4 / 3 * math.pi * (tumor.radius_mm**3 - (tumor.radius_mm - tumor.rim_mm) ** 3) / 1000
        assert math.isclose(volumeMl, rimMl, rel_tol=0.3), f"measured {volumeMl:.2f} mL in a rim of {rimMl:.2f} mL"
        assert f"{volumeMl:.2f}" in panel.result.total.text

        self.delayDisplay("Outlining it again from the console")
        assert math.isclose(panel.logic.segment(case.scanNode, case.seedsNode).volumeMl, volumeMl, rel_tol=1e-3)
        self.delayDisplay("Test passed")
