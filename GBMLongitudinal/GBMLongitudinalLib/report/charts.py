"""The geometry of a chart, which templates/parts.html draws as SVG.

A page of many patients has hundreds of charts. As SVG from a template each takes a millisecond and a few kilobytes,
stays sharp in print, and keeps its names as text in any script.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import ceil, floor, log10

# Okabe and Ito's colors, which readers with any color vision tell apart; the markers carry over to gray print.
_COLORS = ("#0072b2", "#d55e00", "#009e73", "#b4509a", "#c28a00", "#3ba0d8", "#444444")
_MARKERS = ("circle", "square", "triangle", "diamond")
_CHARACTER_WIDTH = 6.2
_MAX_POINTS = 1500

Tick = tuple[float, str]
Point = tuple[float, float]


@dataclass(frozen=True)
class Style:
    color: str
    marker: str

    @classmethod
    def numbered(cls, number: int) -> "Style":
        return cls(_COLORS[number % len(_COLORS)], _MARKERS[number % len(_MARKERS)])


@dataclass(frozen=True)
class Series:
    name: str
    style: Style
    points: Sequence[Point]
    joined: bool = True
    marked: bool = True
    dashed: bool = False


@dataclass(frozen=True)
class Chart:
    """Everything in the picture's own pixels."""

    title: str
    x_title: str
    width: int
    height: int
    left: float
    right: float
    top: float
    bottom: float
    x_ticks: Sequence[Tick]
    y_ticks: Sequence[Tick]
    series: Sequence[Series]
    reference_y: float | None
    """A level to read the curves against, such as no change."""
    events: Sequence[Tick]
    bands: Sequence[tuple[float, float]]
    """Shaded stretches of the x axis."""


def make_chart(
    title: str,
    series: Sequence[Series],
    *,
    x_ticks: Sequence[Tick] | None = None,
    x_title: str = "",
    reference_y: float | None = None,
    events: Sequence[Tick] = (),
    bands: Sequence[tuple[float, float]] = (),
    size: tuple[int, int] = (500, 270),
) -> Chart | None:
    """Scale the data to the picture, with zero in view. None if there is nothing to draw."""
    points = [point for each in series for point in each.points]
    if not points:
        return None
    (width, height), (xs, ys) = size, zip(*points, strict=True)
    y_ticks = round_ticks(min(*ys, 0), max(*ys, reference_y or 0), 5 if height > 200 else 3)
    x_ticks = x_ticks or round_ticks(min(*xs, 0), max(xs), 6)
    left = 14 + _CHARACTER_WIDTH * max(len(label) for _, label in y_ticks)
    right, top, bottom = width - 4.0, 20.0 if events else 8.0, height - (40.0 if x_title else 24.0)
    inset = min(_CHARACTER_WIDTH * max(len(x_ticks[0][1]), len(x_ticks[-1][1])) / 2, width / 8)

    def to_x(value: float) -> float:
        return _scaled(value, x_ticks[0][0], x_ticks[-1][0], left + inset, right - inset)

    def to_y(value: float) -> float:
        return _scaled(value, y_ticks[0][0], y_ticks[-1][0], bottom, top)

    drawn = [replace(each, points=[(to_x(x), to_y(y)) for x, y in _thinned(each.points)]) for each in series]
    return Chart(
        title=title,
        x_title=x_title,
        width=width,
        height=height,
        left=round(left),
        right=right,
        top=top,
        bottom=bottom,
        x_ticks=_legible([(to_x(value), label) for value, label in x_ticks]),
        y_ticks=[(to_y(value), label) for value, label in y_ticks],
        series=drawn,
        reference_y=None if reference_y is None else to_y(reference_y),
        events=_legible([(to_x(value), label) for value, label in events]),
        bands=[(to_x(start), to_x(end)) for start, end in bands],
    )


def round_ticks(low: float, high: float, count: int) -> list[Tick]:
    """About `count` steps of 1, 2 or 5 times a power of ten that span the range."""
    if high - low < 1e-9:
        high = low + 1
    power = 10.0 ** floor(log10((high - low) / count))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor * count >= (high - low) * 0.999)
    numbers = range(floor(low / step + 1e-9), ceil(high / step - 1e-9) + 1)
    return [(number * step, f"{number * step:g}".replace("-", "−")) for number in numbers]


def spread_apart(days: Sequence[float]) -> list[float]:
    """Positions in proportion to time, except that visits too close to tell apart are given a little room."""
    least = (days[-1] - days[0]) / max(2 * len(days), 1) or 1.0
    positions = [0.0]
    for earlier, later in pairwise(days):
        positions.append(positions[-1] + max(later - earlier, least))
    return positions


def _scaled(value: float, low: float, high: float, start: float, end: float) -> float:
    return round(start + (end - start) * ((value - low) / (high - low) if high > low else 0.5), 1)


def _thinned(points: Sequence[Point]) -> Sequence[Point]:
    return points[:: ceil(len(points) / _MAX_POINTS) or 1]


def _legible(ticks: Sequence[Tick]) -> list[Tick]:
    """The ticks, without the labels that would run into others. The last and the first are kept before the rest."""
    ordered, taken = sorted(ticks), list[tuple[float, float]]()
    shown = set()
    for x, label in [*ordered[-1:], *ordered[:-1]]:
        start, end = x - _CHARACTER_WIDTH * len(label) / 2 - 2, x + _CHARACTER_WIDTH * len(label) / 2 + 2
        if all(end <= other_start or start >= other_end for other_start, other_end in taken):
            taken.append((start, end))
            shown.add((x, label))
    return [(x, label if (x, label) in shown else "") for x, label in ordered]
