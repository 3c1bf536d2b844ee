"""Summaries of per-case scores, for both evaluate commands."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np


def describe(scores: Sequence[float]) -> dict[str, float]:
    """Mean, standard deviation, median and interquartile range."""
    low, median, high = np.percentile(scores, (25, 50, 75)).tolist()
    deviation = float(np.std(scores, ddof=1)) if len(scores) > 1 else np.nan
    return {"mean": float(np.mean(scores)), "SD": deviation, "median": median, "IQR": high - low}


def markdown_table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Aligned, so that it also reads well on a terminal."""
    cells = [
        list(heading),
        *([f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows),
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in cells)


def score_table(title: str, scores: Mapping[str, Sequence[float]]) -> str:
    """One row of statistics for each named list of scores."""
    rows = [(name, len(values), *describe(values).values()) for name, values in scores.items()]
    return markdown_table((title, "n", "mean", "SD", "median", "IQR"), rows)
