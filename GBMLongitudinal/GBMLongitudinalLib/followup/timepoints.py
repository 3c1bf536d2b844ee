"""Time points as people spell them, and their order."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import Literal

from GBMCommonLib.errors import InputError

DAYS_PER_MONTH = 365.25 / 12

Kind = Literal["pre", "post", "date", "elapsed", "numbered"]

_UNIT_DAYS = {
    **dict.fromkeys(("d", "day", "days"), 1.0),
    **dict.fromkeys(("w", "wk", "week", "weeks"), 7.0),
    **dict.fromkeys(("m", "mo", "month", "months"), DAYS_PER_MONTH),
    **dict.fromkeys(("y", "year", "years"), 365.25),
}
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name[:size]: number for number, name in enumerate(_MONTHS.split(), 1) for size in (3, 4, 9)}
_MARKS = {**dict.fromkeys((0x2010, 0x2011, 0x2013, *map(ord, "年月년월")), "-"), **dict.fromkeys(map(ord, "日일"))}
_REPEAT = r"(?:[-_](?P<repeat>\d{1,2}))?"
_CLOCK = r"(?:[t ,]+\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[ap]m|z|utc|[+-]\d\d:?\d\d)?)?"
_SURGICAL = re.compile(r"(pre|post)(?:[-_ ]?(?:op(?:erative)?|surgery))?")
_ELAPSED = re.compile(rf"(?P<unit>[a-z]+)[-_ ]?(?P<count>-?\d{{1,5}}(?:\.\d+)?){_REPEAT}")
_ELAPSED_NUMBER_FIRST = re.compile(rf"(?P<count>\d{{1,5}}(?:\.\d+)?)[-_ ]?(?P<unit>[a-z]+){_REPEAT}")
_NUMBERED = re.compile(r"(?:visit|time|timepoint|tp|scan|ses|session)[-_ ]?(\d{1,4})")
_YEAR_FIRST = re.compile(rf"(?P<year>\d{{4}})[-/._ ]+(?P<month>\d\d?)[-/._ ]+(?P<day>\d\d?)\.?{_REPEAT}{_CLOCK}")
_COMPACT = re.compile(rf"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d){_REPEAT}")
_YEAR_LAST = re.compile(rf"(?P<first>\d\d?)(?P<mark>[-/._]) ?(?P<second>\d\d?)[-/._] ?(?P<year>\d{{4}}|\d\d){_CLOCK}")
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY, _MONTH, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<month>[a-z]+)", r"(?P<year>\d{4}|\d\d)"
_NAMED_MONTH = (
    re.compile(rf"{_WEEKDAY}{_DAY}[-/. ]*{_MONTH}[-/., ]*{_YEAR}{_CLOCK}"),
    re.compile(rf"{_WEEKDAY}{_MONTH}[-/. ]*{_DAY}[-/., ]+{_YEAR}{_CLOCK}"),
    re.compile(rf"(?P<year>\d{{4}})[-/. ]*{_MONTH}[-/. ]*{_DAY}"),
)


class NotATimepoint(InputError):
    """The text does not look like a time point at all, as opposed to a date that is ambiguous or impossible."""


@dataclass(frozen=True)
class Timepoint:
    """When a visit or an event took place."""

    label: str
    """As the user spelled it."""
    kind: Kind
    number: float
    """The date's ordinal, the days elapsed or the visit's number."""
    repeat: int = 0
    """Which scan of that day or week; 0 if the label does not say."""

    @property
    def key(self) -> tuple[Kind, float, int]:
        """Equal for two spellings of one time point."""
        return self.kind, self.number, max(self.repeat, 1)

    @property
    def rank(self) -> tuple[int, float, int]:
        """Sorts by time. Days before the first surgery are negative, and `post` is the first thing after it."""
        if self.kind == "pre":
            return 0, 0, 1
        return (1, 0, 0) if self.kind == "post" else (1, self.number, max(self.repeat, 1))


@lru_cache(maxsize=4096)
def parse_timepoint(text: str, where: str = "", day_first: bool | None = None) -> Timepoint:
    """Read a time point. `where` is for messages, and `day_first` settles a date such as 03/04/2024."""
    label = " ".join(text.split())
    plain = re.sub(r"^ses-(?=\d{8}|[a-z])", "", unicodedata.normalize("NFKC", label).casefold().translate(_MARKS))
    culprit = f"'{label}' in {where}" if where else f"'{label}'"
    if match := _SURGICAL.fullmatch(plain):
        return Timepoint(label, "pre" if match[1] == "pre" else "post", 0)
    if match := _NUMBERED.fullmatch(plain):
        return Timepoint(label, "numbered", int(match[1]))
    match = _ELAPSED.fullmatch(plain) or _ELAPSED_NUMBER_FIRST.fullmatch(plain)
    if match and match["unit"] in _UNIT_DAYS:
        days = float(match["count"]) * _UNIT_DAYS[match["unit"]]
        return Timepoint(label, "elapsed", days, int(match["repeat"] or 0))
    parts = _date_parts(plain, culprit, day_first)
    if parts is None:
        raise NotATimepoint(
            f"{culprit} is not a time point; write a date such as 2024-03-05, day-30, week-037, month-3, pre or post."
        )
    year, month, day, repeat = parts
    if year < 100:
        year += 1900 if year >= 69 else 2000
    try:
        return Timepoint(label, "date", date(year, month, day).toordinal(), repeat)
    except ValueError as error:
        raise InputError(f"{culprit} is not a date in the calendar; write it as year-month-day.") from error


def day_comes_first(labels: Iterable[str]) -> bool | None:
    """What the unambiguous dates of one table or folder show about the rest; None if nothing, or both."""
    shown = set()
    for label in labels:
        match = _YEAR_LAST.fullmatch(label.strip().casefold())
        if match and max(int(match["first"]), int(match["second"])) > 12:
            shown.add(int(match["first"]) > 12)
    return shown.pop() if len(shown) == 1 else None


def _date_parts(plain: str, culprit: str, day_first: bool | None) -> tuple[int, int, int, int] | None:
    """Year, month, day and repeat."""
    if match := _YEAR_FIRST.fullmatch(plain) or _COMPACT.fullmatch(plain):
        return int(match["year"]), int(match["month"]), int(match["day"]), int(match["repeat"] or 0)
    for pattern in _NAMED_MONTH:
        if (match := pattern.fullmatch(plain)) and match["month"] in _MONTH_NUMBERS:
            return int(match["year"]), _MONTH_NUMBERS[match["month"]], int(match["day"]), 0
    if not (match := _YEAR_LAST.fullmatch(plain)):
        return None
    first, second = int(match["first"]), int(match["second"])
    if len(match["year"]) == 2 and match["mark"] in "-_":
        raise InputError(f"{culprit} could begin or end with its year; write dates as year-month-day (2024-03-05).")
    if max(first, second) > 12 or first == second:
        day_first = first > 12
    elif day_first is None and match["mark"] == ".":
        day_first = True  # Where dates are written with dots, the day leads.
    elif day_first is None:
        raise InputError(
            f"{culprit} is ambiguous, since either number could be the month; "
            "write dates as year-month-day (2024-03-05)."
        )
    day, month = (first, second) if day_first else (second, first)
    return int(match["year"]), month, day, 0
