"""What the user has chosen to look at. A choice that the patient does not allow gives way to one that it does."""

from functools import cached_property

import numpy as np
from slicer.i18n import tr as _

from GBMCommonLib.scene.geometry import Node
from GBMLongitudinalLib.followup.lesions import space_between
from GBMLongitudinalLib.followup.study import Lesion, Visit
from GBMLongitudinalLib.module.case import Case
from GBMLongitudinalLib.report.charts import Style


def overlayTitles() -> dict[str, str]:
    return {
        "outline": _("This rater's outline"),
        "raters": _("All raters' outlines"),
        "differences": _("Where the raters differ"),
        "change": _("Growth and shrinkage"),
        "brain": _("Brain mask"),
        "alignment": _("Alignment"),
        "none": _("The scan alone"),
    }


def plotTitles() -> dict[str, str]:
    return {
        "volume": _("Volume and disagreement"),
        "relative": _("Relative volume and disagreement"),
        "diameters": _("Volume and product of diameters"),
        "lesions": _("Each lesion's volume and diameters"),
    }


def rgb(color: str) -> tuple[float, ...]:
    """'#rrggbb' as three parts from 0 to 1."""
    return tuple(part / 255 for part in bytes.fromhex(color[1:]))


class Choices:
    """The case's values Visit, Rater, Compare, Sequence, Overlay, Compartment, Plots and Diameters, as they are now."""

    def __init__(self, case: Case) -> None:
        self.case, self.patient = case, case.patient
        self.overlay: str = case.value("Overlay", "outline")
        self.compartment: str = case.value("Compartment", "cet")
        # A lone rater disagrees with nobody.
        self.plots: str = case.value(
            "Plots", "diameters" if case.visits and len(self.patient.raters) == 1 else "volume"
        )
        self.showsDiameters: bool = case.value("Diameters", True)

    @cached_property
    def visit(self) -> Visit:
        """At first the latest that anyone measured."""
        visits = self.patient.visits
        return self._named("Visit") or next((visit for visit in reversed(visits) if visit.measurements), visits[-1])

    @cached_property
    def compared(self) -> Visit | None:
        return self._named("Compare") if self.case.visits else None

    @cached_property
    def rater(self) -> str | None:
        """At first the one who measured most visits, and a person before a program."""

        def rank(rater: str) -> tuple[int, bool]:
            own = [visit.measurements[rater] for visit in self.patient.visits if rater in visit.measurements]
            return -len(own), any(each.automatic for each in own)

        chosen = self.case.value("Rater")
        return chosen if chosen in self.patient.raters else min(self.patient.raters, key=rank, default=None)

    @cached_property
    def earlier(self) -> Visit | None:
        """What growth is measured from: the visit that is compared with, or else the rater's last before this one."""
        if self.compared and self.compared.timepoint.rank < self.visit.timepoint.rank:
            return self.compared
        before = self.patient.visits[: self.patient.visits.index(self.visit)]
        return next((visit for visit in reversed(before) if self.rater in visit.measurements), None)

    def style(self, rater: str) -> Style:
        return Style.numbered(self.patient.raters.index(rater))

    def lesions(self, visit: Visit) -> tuple[Lesion, ...]:
        measurement = visit.measurements.get(self.rater or "")
        return measurement.lesions if measurement else ()

    def sequence(self, visit: Visit) -> str | None:
        scans = self.case.visits[visit.label].scanNodes if visit.label in self.case.visits else {}
        return self.case.value("Sequence") if self.case.value("Sequence") in scans else next(iter(scans), None)

    def scanNode(self, visit: Visit) -> Node | None:
        sequence = self.sequence(visit)
        return self.case.visits[visit.label].scanNodes[sequence] if sequence else None

    def toCompared(self) -> np.ndarray | None:
        """The LPS matrix from this visit's space to the compared one's; None if nothing shows how they lie."""
        visit, other = self.visit, self.compared
        if other is None:
            return None
        shared = [rater for rater in visit.measurements if rater in other.measurements]
        if not shared and None in (visit.to_reference, other.to_reference):
            return None
        return space_between(visit, other, next(iter(shared), ""))

    def _named(self, choice: str) -> Visit | None:
        label = self.case.value(choice)
        return next((visit for visit in self.patient.visits if visit.label == label), None)
