"""A patient's visits in relation to each other and to surgery."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise

from GBMLongitudinalLib.followup.events import Event
from GBMLongitudinalLib.followup.timepoints import DAYS_PER_MONTH, Timepoint

_WORKUP_DAYS = 31
"""Scans within this span before the first operation on record are its work-up, not an earlier course of treatment."""
_NOMINAL_GAP_DAYS = 90.0
EARLY_SCAN_DAYS = 3
"""The postoperative scan is due within 72 hours."""


class Timeline:
    """Answers questions about visits, which it knows by their place in order of time."""

    def __init__(self, visits: Sequence[Timepoint], events: Sequence[Event]) -> None:
        self._visits = visits
        self._ranks = [visit.rank for visit in visits]
        self._kinds = {each.kind for each in (*visits, *(event.timepoint for event in events))}
        recorded = [event for event in events if event.kind == "surgery"]
        self._first_surgery = recorded[0] if recorded else None
        self.surgeries = self._surgeries(recorded)
        """Each operation, by the first visit after it."""
        self.preoperative = self._count_preoperative()
        """How many visits come before the first surgery."""

    def visit_at(self, event: Event) -> int:
        """The first visit at or after the event, which may be one past the last."""
        index = bisect_left(self._ranks, event.timepoint.rank)
        # `post` sorts before every date, though it follows all that happened up to the day of surgery.
        if index and self._visits[index - 1].kind == "post":
            days = self.days_between(self._visits[index - 1], event.timepoint)
            return index - (days is not None and days <= 0)
        return index

    def day(self, timepoint: Timepoint) -> float | None:
        """On a scale whose differences are days; None where only the order is known."""
        if timepoint.kind in ("date", "elapsed"):
            return timepoint.number
        if "numbered" in self._kinds:
            return None
        surgery_day: float | None = 0.0
        if "date" in self._kinds:
            surgery = self._first_surgery
            surgery_day = surgery.timepoint.number if surgery and self._opens_followup(surgery) else None
        return None if surgery_day is None else surgery_day - (timepoint.kind == "pre")

    def days_between(self, earlier: Timepoint, later: Timepoint) -> float | None:
        start, end = self.day(earlier), self.day(later)
        return None if start is None or end is None else end - start

    def plot_days(self) -> list[float]:
        """Each visit's days since the first, for an axis. An interval that is unknown is drawn as three months."""
        days = [0.0] * bool(self._visits)
        for earlier, later in pairwise(self._visits):
            gap = self.days_between(earlier, later)
            days.append(days[-1] + (_NOMINAL_GAP_DAYS if gap is None else max(gap, 0)))
        return days

    def episodes(self) -> list[range]:
        """The runs of visits between operations, without those before the first."""
        starts = sorted({self.preoperative, *(start for start in self.surgeries if start > self.preoperative)})
        return [range(start, stop) for start, stop in pairwise([*starts, len(self._visits)]) if start < stop]

    def group(self, index: int) -> tuple[float, str]:
        """The nearest of Meier's time points (pre, post, months 1, 3, 6 and on by threes), after a key to sort by."""
        if index < self.preoperative:
            return -1, "pre"
        if self._visits[index].kind == "post":
            return 0, "post"
        day, origin = self.day(self._visits[index]), self._origin_day()
        if day is None or origin is None:
            return float("inf"), "undated"
        months = (day - origin) / DAYS_PER_MONTH
        threes = 3 * max(int(months // 3), 0)
        nearest = min((0, 1, threes, threes + 3), key=lambda month: (abs(months - month), month))
        return nearest, f"month {nearest}" if nearest else "post"

    def _origin_day(self) -> float | None:
        if 0 in self.surgeries or self.preoperative:
            surgery = self.surgeries.get(self.preoperative)
            return self.day(surgery.timepoint) if surgery else None
        return self.day(self._visits[0]) if "date" in self._kinds else 0.0

    def _opens_followup(self, surgery: Event) -> bool:
        """Whether it is the dated operation that `pre` and `post` refer to."""
        dated = (visit.number for visit in self._visits if visit.kind == "date")
        return surgery.timepoint.kind == "date" and surgery.timepoint.number <= next(dated, float("inf"))

    def _surgeries(self, recorded: Sequence[Event]) -> dict[int, Event]:
        surgeries: dict[int, Event] = {}
        kinds = [visit.kind for visit in self._visits]
        implied = kinds.index("post") if "post" in kinds else 1 if "pre" in kinds else None
        for event in recorded:
            start = self._first_after(event)
            if implied is not None and self._is_the_first_operation(event):
                start = implied
            # A later biopsy removes no tumor, so the course goes on.
            if event.value != "biopsy" or not (surgeries or (implied is not None and start > implied)):
                surgeries[start] = event
        if implied is not None:
            surgeries.setdefault(implied, Event(Timepoint("post", "post", 0), "surgery"))
        return dict(sorted(surgeries.items()))

    def _is_the_first_operation(self, surgery: Event) -> bool:
        timepoint = surgery.timepoint
        if timepoint.kind != "elapsed":
            return timepoint.kind in ("pre", "post") or self._opens_followup(surgery)
        # Days may be counted from the diagnosis, a little before the operation.
        scanned = (visit.number for visit in self._visits if visit.kind == "elapsed")
        is_early = surgery == self._first_surgery and timepoint.number <= min([_WORKUP_DAYS, *scanned])
        return timepoint.number <= 0 or is_early

    def _first_after(self, surgery: Event) -> int:
        """A scan at the operation's own time point follows it, unless another one comes within 72 hours."""
        index, timepoint = self.visit_at(surgery), surgery.timepoint
        match self._visits[index : index + 2]:
            case [first, second] if first.key == timepoint.key and second.kind == first.kind and not timepoint.repeat:
                reach = 0 if first.kind == "numbered" else EARLY_SCAN_DAYS
                return index + (second.number - first.number <= reach)
        return index

    def _count_preoperative(self) -> int:
        first = next(iter(self.surgeries), 0)
        if first <= 1:
            return first
        span = self.days_between(self._visits[0], self._visits[first - 1])
        named = any(visit.kind == "post" for visit in self._visits)
        return first if named or (span is not None and span <= _WORKUP_DAYS) else 0
