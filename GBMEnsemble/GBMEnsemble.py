"""Registers GBMEnsemble with Slicer. The work is in GBMEnsembleLib."""

import slicer
from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import ScriptedLoadableModule

from GBMCommonLib.scene.startup import register_sample, register_terminology
from GBMEnsembleLib.module.display import registerSideBySide
from GBMEnsembleLib.module.logic import GBMEnsembleLogic
from GBMEnsembleLib.module.selftest import GBMEnsembleTest
from GBMEnsembleLib.module.widget import GBMEnsembleWidget

__all__ = ["GBMEnsemble", "GBMEnsembleLogic", "GBMEnsembleTest", "GBMEnsembleWidget"]


class GBMEnsemble(ScriptedLoadableModule):
    def __init__(self, parent: object) -> None:
        super().__init__(parent)
        self.parent.title = _("GBM Ensemble")
        self.parent.categories = [translate("qSlicerAbstractCoreModule", "Segmentation")]
        self.parent.dependencies = ["Colors", "Markups", "SampleData", "Segmentations", "Terminologies"]
        self.parent.contributors = ["The GBMVolumetry developers"]
        self.parent.helpText = _(
            "Measures the enhancing part of a glioblastoma on a contrast T1. Press Tumor and click in the enhancement; "
            "correct the outline with more tumor and background seeds. For research only; not a medical device."
        )
        self.parent.acknowledgementText = _(
            "The ensemble builds on Huo et al., Ensemble segmentation for GBM brain tumors on MR images using "
            "confidence-based averaging, Medical Physics, 2013."
        )
        slicer.app.connect("startupCompleted()", self.onStartupCompleted)

    def onStartupCompleted(self) -> None:
        register_terminology()
        # A saved scene may open in this layout before the panel has ever been shown.
        registerSideBySide()
        register_sample("GBMEnsembleDemo", self.resourcePath("Icons/GBMEnsemble.png"), GBMEnsembleLogic().loadDemo)
