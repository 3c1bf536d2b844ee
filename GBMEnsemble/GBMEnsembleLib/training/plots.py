"""The figures of Huo's evaluation."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from GBMEnsembleLib.segmentation.methods import METHODS

_COLORS = ("#000000", "#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00")
_MARKERS = "*os^vD"


def plot_cases(f1_by_case: Mapping[str, Mapping[str, float]], path: Path) -> None:
    """Each method's F1 for each case (the paper's figures 5 and 7)."""
    figure = Figure((min(5 + 0.3 * len(f1_by_case), 40), 5), layout="constrained")
    axes = figure.subplots()
    for order, (method, color, marker) in enumerate(zip(METHODS, _COLORS, _MARKERS, strict=True)):
        values = [f1[method] for f1 in f1_by_case.values()]
        axes.plot(values, marker, color=color, label=METHODS[method].title, zorder=9 - order)
    axes.set_xticks(range(len(f1_by_case)), list(f1_by_case), rotation=90, fontsize=8, parse_math=False)
    axes.set(ylabel="F1", ylim=(0, 1))
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper", frameon=False, fontsize=9)
    figure.savefig(path, dpi=120)


def plot_boxes(f1_by_method: Mapping[str, Sequence[float]], path: Path) -> None:
    """The spread of each method's F1 (the paper's figure 6)."""
    figure = Figure((7, 4), layout="constrained")
    axes = figure.subplots()
    axes.boxplot(list(f1_by_method.values()), tick_labels=list(f1_by_method))
    axes.set(ylabel="F1", ylim=(0, 1))
    axes.grid(axis="y", alpha=0.3)
    figure.savefig(path, dpi=120)
