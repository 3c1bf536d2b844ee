"""What the two plots show, as numbers. This file makes no nodes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from slicer.i18n import tr as _

from GBMLongitudinalLib.followup import trends
from GBMLongitudinalLib.followup.disagreement import transitions
from GBMLongitudinalLib.followup.study import Lesion
from GBMLongitudinalLib.module.choices import Choices
from GBMLongitudinalLib.report.charts import Style

_PLOTTED_LESIONS = 6

Points = list[tuple[float, float, str]]
"""x, y and the time point's label. A value that is missing has no point."""


@dataclass(frozen=True)
class Curve:
    name: str
    style: Style
    points: Points
    line: str = "solid"
    markerSize: int = 9


@dataclass(frozen=True)
class Graph:
    title: str
    xTitle: str
    yTitle: str
    xRange: tuple[float, float]
    yRange: tuple[float, float]
    curves: list[Curve]


class Graphs:
    def __init__(self, choices: Choices) -> None:
        self._choices, self._patient = choices, choices.patient
        timeline, visits = self._patient.timeline, self._patient.visits
        gaps = [timeline.days_between(earlier.timepoint, later.timepoint) for earlier, later in pairwise(visits)]
        if None in gaps:
            self._xTitle, self._xs = _("Visit"), [float(number) for number in range(1, len(visits) + 1)]
        else:
            self._xTitle = _("Weeks since {first}").format(first=visits[0].label)
            self._xs = [days / 7 for days in timeline.plot_days()]
        self._name = {"cet": _("Enhancing tumor"), "nce_t2": _("Non-enhancing T2 abnormality")}[choices.compartment]

    def chosen(self) -> tuple[Graph, Graph]:
        first, second = {
            "volume": (self._volume, self._disagreement),
            "relative": (self._relative, self._disagreement),
            "diameters": (self._volume, self._products),
            "lesions": (self._lesionVolumes, self._lesionDiameters),
        }[self._choices.plots]
        return first(), second()

    def _volume(self) -> Graph:
        return self._graph(self._name, _("Volume (mL)"), self._byRater(trends.absolute_curve))

    def _relative(self) -> Graph:
        return self._graph(self._name, _("Volume over the rater's first"), self._byRater(trends.relative_curve))

    def _products(self) -> Graph:
        curves = self._byRater(lambda patient, rater, _compartment: trends.diameters_curve(patient, rater))
        return self._graph(_("Sum of products of diameters"), _("Area (mm²)"), curves)

    def _disagreement(self) -> Graph:
        """Meier's Figure 5: raters disagree where their points lie on opposite sides of zero."""
        curves = self._byRater(trends.log_ratio_curve, line="none")
        # Side by side, since raters who agree would hide each other.
        step = (self._xs[-1] - self._xs[0]) * min(0.018, 0.06 / (len(curves) or 1))
        shifts = ((number - (len(curves) - 1) / 2) * step for number in range(len(curves)))
        curves = [
            replace(curve, points=[(x + shift, y, label) for x, y, label in curve.points])
            for curve, shift in zip(curves, shifts, strict=True)
        ]
        disputed = {each.end for each in transitions(self._patient, self._choices.compartment) if each.disagrees}
        if disputed:
            marks = self._points([0.0 if visit.label in disputed else None for visit in self._patient.visits])
            curves.append(Curve(_("Opposite trends"), Style("#cc0033", "cross"), marks, "none", 26))
        title = _("Disagreement: change since the visit before")
        return self._graph(title, _("log10 of the volume ratio"), curves, hasZeroLine=True)

    def _lesionVolumes(self) -> Graph:
        curves = [
            Curve(name, style, self._lesionPoints(identity, lambda pieces: sum(each.volume_ml for each in pieces)))
            for identity, name, style in self._lesions()
        ]
        return self._graph(_("Lesions of {rater}").format(rater=self._choices.rater or "–"), _("Volume (mL)"), curves)

    def _lesionDiameters(self) -> Graph:
        curves = []
        for identity, name, style in self._lesions():
            across = self._lesionPoints(identity, lambda pieces: pieces[0].perpendicular_mm)
            curves.append(Curve(name, style, self._lesionPoints(identity, lambda pieces: pieces[0].longest_mm)))
            curves.append(Curve(_("{lesion}, across").format(lesion=name), style, across, "dash", 6))
        return self._graph(_("Longest and perpendicular diameters"), _("Length (mm)"), curves)

    def _lesions(self) -> Iterator[tuple[int, str, Style]]:
        """The rater's largest lesions, by identity."""
        seen = [lesion for visit in self._patient.visits for lesion in self._choices.lesions(visit)]
        largest = dict.fromkeys(lesion.identity for lesion in sorted(seen, key=lambda lesion: -lesion.volume_ml))
        for number, identity in enumerate(sorted(list(largest)[:_PLOTTED_LESIONS])):
            yield (
                identity,
                _("Lesion {number}").format(number=identity),
                Style(Style.numbered(number + 3).color, "circle"),
            )

    def _lesionPoints(self, identity: int, size: Callable[[list[Lesion]], float]) -> Points:
        """From the visit at which it first showed. At a later one that the rater outlined without it, it is zero."""
        values: trends.Curve = []
        for visit in self._patient.visits:
            pieces = [lesion for lesion in self._choices.lesions(visit) if lesion.identity == identity]
            isGone = any(values) and visit.volume_ml(self._choices.rater or "", "cet") is not None
            values.append(size(pieces) if pieces else 0.0 if isGone else None)
        return self._points(values)

    def _byRater(self, curve: Callable[..., trends.Curve], line: str = "solid") -> list[Curve]:
        patient, choices = self._patient, self._choices
        return [
            Curve(rater, choices.style(rater), self._points(curve(patient, rater, choices.compartment)), line)
            for rater in patient.raters
        ]

    def _points(self, curve: trends.Curve) -> Points:
        return [(self._xs[index], value, self._patient.visits[index].label) for index, value in trends.measured(curve)]

    def _graph(self, title: str, yTitle: str, curves: list[Curve], *, hasZeroLine: bool = False) -> Graph:
        curves = [curve for curve in curves if curve.points]
        values = [0.0, *(y for curve in curves for _x, y, _label in curve.points)]
        width, height = (self._xs[-1] - self._xs[0]) or 1.0, (max(values) - min(values)) or 1.0
        # Slicer puts the legend at the top right, where it would hide a recurrence.
        xRange = self._xs[0] - 0.05 * width, self._xs[0] + 1.5 * width
        yRange = min(values) - 0.06 * height, min(values) + 1.08 * height
        if hasZeroLine:
            curves.append(Curve(_("No change"), Style("#777777", "none"), [(x, 0.0, "") for x in xRange]))
        visit = self._choices.visit
        now = [(self._xs[self._patient.visits.index(visit)], y, visit.label) for y in yRange]
        curves.append(Curve(visit.label, Style("#444444", "none"), now, "dash"))
        return Graph(title, self._xTitle, yTitle, xRange, yRange, curves)
