"""The charts of one patient."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import dropwhile

import numpy as np

from GBMLongitudinalLib.followup import trends
from GBMLongitudinalLib.followup.disagreement import transitions
from GBMLongitudinalLib.followup.study import Patient
from GBMLongitudinalLib.report.charts import Chart, Point, Series, Style, Tick, make_chart, spread_apart

SHORT_NAMES = {"cet": "CET", "nce_t2": "NCE-T2"}
_LONG_NAMES = {"cet": "Enhancing tumor", "nce_t2": "Non-enhancing T2 abnormality"}
_MARKED_EVENTS = {"surgery": "surgery", "radiotherapy-end": "RT ends"}
_PLOTTED_LESIONS = 6


class PatientCharts:
    """Charts that share a time axis. Each method returns None if there is nothing to draw."""

    def __init__(self, patient: Patient, styles: Mapping[str, Style], *, small: bool = False) -> None:
        self._patient, self.styles = patient, {rater: styles[rater] for rater in patient.raters}
        self._names, self._size = (SHORT_NAMES, (330, 150)) if small else (_LONG_NAMES, (500, 250))
        self._xs = spread_apart(patient.timeline.plot_days())
        self._ticks = [(x, visit.label) for x, visit in zip(self._xs, patient.visits, strict=True)]
        self._events = self._event_marks()

    def absolute(self, compartment: str) -> Chart | None:
        series = self._by_rater(lambda rater: trends.absolute_curve(self._patient, rater, compartment))
        return self._chart(f"{self._names[compartment]}, mL", series)

    def relative(self, compartment: str) -> Chart | None:
        series = self._by_rater(lambda rater: trends.relative_curve(self._patient, rater, compartment))
        return self._chart(f"{self._names[compartment]}, relative to the first", series, reference_y=1)

    def disagreement(self, compartment: str) -> Chart | None:
        series = self._by_rater(lambda rater: trends.log_ratio_curve(self._patient, rater, compartment), joined=False)
        disputed = {each.end for each in transitions(self._patient, compartment) if each.disagrees}
        reach = self._xs[-1] / (5 * len(self._xs))
        # Side by side, since raters who agree would hide each other.
        shifts = np.linspace(-reach, reach, len(series) + 2)[1:-1].tolist()
        series = [
            replace(each, points=[(x + shift, y) for x, y in each.points])
            for each, shift in zip(series, shifts, strict=True)
        ]
        bands = [(x - reach, x + reach) for x, label in self._ticks if label in disputed]
        return self._chart(f"{self._names[compartment]}, log₁₀ change", series, reference_y=0, bands=bands)

    def diameters(self) -> Chart | None:
        series = self._by_rater(lambda rater: trends.diameters_curve(self._patient, rater))
        return self._chart("Sum of products of diameters, mm²", series)

    def lesion_styles(self, rater: str) -> dict[int, Style]:
        """For the rater's largest lesions, by identity."""
        peaks_ml: dict[int, float] = defaultdict(float)
        for visit in self._patient.visits:
            for lesion in visit.measurements[rater].lesions if rater in visit.measurements else ():
                peaks_ml[lesion.identity] = max(peaks_ml[lesion.identity], lesion.volume_ml)
        largest = sorted(sorted(peaks_ml, key=lambda identity: -peaks_ml[identity])[:_PLOTTED_LESIONS])
        return {identity: Style.numbered(number + 3) for number, identity in enumerate(largest)}

    def lesions(self, rater: str) -> list[Chart | None]:
        """Each lesion's volume, and beside it the two diameters of its largest piece."""
        measurements = zip(self._xs, (visit.measurements.get(rater) for visit in self._patient.visits), strict=True)
        outlined = [(x, each.lesions) for x, each in measurements if each and each.cet_ml is not None]
        volumes, diameters = [], []
        for identity, style in self.lesion_styles(rater).items():
            seen = [(x, [each for each in lesions if each.identity == identity]) for x, lesions in outlined]
            seen = list(dropwhile(lambda visit: not visit[1], seen))
            name = f"Lesion {identity}"
            volumes.append(Series(name, style, [(x, sum(each.volume_ml for each in pieces)) for x, pieces in seen]))
            longest = [(x, pieces[0].longest_mm if pieces else 0) for x, pieces in seen]
            across = [(x, pieces[0].perpendicular_mm if pieces else 0) for x, pieces in seen]
            diameters += [Series(name, style, longest), Series(name, style, across, dashed=True)]
        title = "Longest (solid) and perpendicular (dashed) diameters, mm"
        return [self._chart("Volume of each lesion, mL", volumes), self._chart(title, diameters)]

    def _by_rater(self, curve: Callable[[str], trends.Curve], *, joined: bool = True) -> list[Series]:
        measured = {rater: trends.measured(curve(rater)) for rater in self._patient.raters}
        return [
            Series(rater, self.styles[rater], [(self._xs[index], value) for index, value in values], joined)
            for rater, values in measured.items()
        ]

    def _chart(
        self, title: str, series: list[Series], reference_y: float | None = None, bands: Sequence[Point] = ()
    ) -> Chart | None:
        ticks, events, size = self._ticks, self._events, self._size
        return make_chart(title, series, x_ticks=ticks, reference_y=reference_y, events=events, bands=bands, size=size)

    def _event_marks(self) -> list[Tick]:
        timeline, visits = self._patient.timeline, self._patient.visits
        placed = list(timeline.surgeries.items())
        placed += [(timeline.visit_at(each), each) for each in self._patient.events if each.kind == "radiotherapy-end"]
        marks = []
        for index, event in placed:
            if not 0 < index < len(visits):
                continue
            gap = timeline.days_between(visits[index - 1].timepoint, visits[index].timepoint)
            since = timeline.days_between(visits[index - 1].timepoint, event.timepoint)
            # Kept off the visits themselves, so that it is plain on which side of the event each lies.
            share = float(np.clip(since / gap, 0.15, 0.85)) if gap and gap > 1 and since is not None else 0.5
            x = self._xs[index - 1] + share * (self._xs[index] - self._xs[index - 1])
            marks.append((x, event.value if event.value == "biopsy" else _MARKED_EVENTS[event.kind]))
        return marks
