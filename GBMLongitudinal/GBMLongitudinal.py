"""Registers GBMLongitudinal with Slicer. The work is in GBMLongitudinalLib."""

import slicer
from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import ScriptedLoadableModule

from GBMCommonLib.scene.startup import register_sample
from GBMLongitudinalLib.module.layouts import registerLayouts
from GBMLongitudinalLib.module.logic import GBMLongitudinalLogic
from GBMLongitudinalLib.module.selftest import GBMLongitudinalTest
from GBMLongitudinalLib.module.widget import GBMLongitudinalWidget

__all__ = ["GBMLongitudinal", "GBMLongitudinalLogic", "GBMLongitudinalTest", "GBMLongitudinalWidget"]


class GBMLongitudinal(ScriptedLoadableModule):
    def __init__(self, parent: object) -> None:
        super().__init__(parent)
        self.parent.title = _("GBM Longitudinal")
        self.parent.categories = [translate("qSlicerAbstractCoreModule", "Quantification")]
        self.parent.dependencies = ["GBMEnsemble", "Markups", "Plots", "Segmentations", "Tables", "Transforms"]
        self.parent.contributors = ["The GBMVolumetry developers"]
        self.parent.helpText = _(
            "Follows a glioblastoma over a patient's visits: volumes by rater, where the raters disagree, and the "
            "response under RANO 2.0 with its reasons. Press Demo to try it. For research only; not a medical device."
        )
        self.parent.acknowledgementText = _(
            "The analyses build on Meier et al., Clinical evaluation of a fully-automatic segmentation method for "
            "longitudinal brain tumor volumetry, Scientific Reports, 2016."
        )
        slicer.app.connect("startupCompleted()", self.onStartupCompleted)

    def onStartupCompleted(self) -> None:
        # A saved scene may open in one of these before the panel has ever been shown.
        registerLayouts()
        thumbnail = self.resourcePath("Icons/GBMLongitudinal.png")
        register_sample("GBMLongitudinalDemo", thumbnail, lambda: GBMLongitudinalLogic().loadDemo())
