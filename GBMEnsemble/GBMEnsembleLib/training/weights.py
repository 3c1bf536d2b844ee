"""Learning how far to trust each member."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from GBMCommonLib.imaging.resampling import rescale
from GBMCommonLib.imaging.volume import Volume
from GBMCommonLib.training.graphs import save_graph
from GBMCommonLib.training.logistic import fit_logistic
from GBMEnsembleLib.segmentation.averaging import evidence
from GBMEnsembleLib.segmentation.marks import Marks
from GBMEnsembleLib.segmentation.members import member_maps
from GBMEnsembleLib.segmentation.methods import MEMBERS, METHODS
from GBMEnsembleLib.segmentation.prepared import PreparedScan

_VOXELS_PER_READING = 20_000
_NETWORK_ALONE = np.array([*(float(name == "network") for name in MEMBERS), 0])
_SHRINKAGE = 0.001
# Where the network is undecided, as on a kind of scan that it never saw, every member still has a say.
_SMALLEST_WEIGHT = 0.1

Reading = tuple[np.ndarray, np.ndarray]


def read_out_of_fold(
    rng: np.random.Generator, scan: PreparedScan, marks: Marks, tumor: Volume, models: Path
) -> Reading:
    """The members' evidence and the truth at random voxels. `models` must not have been fitted to this case."""
    maps, region = member_maps(scan, marks, METHODS["ensemble"], models=models)
    truth = (rescale(tumor, region.grid).array >= 0.5).ravel()
    between_ends = np.broadcast_to(region.marks.between_end_slices(), region.grid.shape)
    chosen = rng.choice(np.flatnonzero(between_ends), _VOXELS_PER_READING)
    return evidence(maps)[chosen], truth[chosen]


def fit_weights(readings: Sequence[Reading], path: Path) -> None:
    """Logistic regression, drawn toward the network alone, then calibrated. Each reading counts alike."""
    columns, truth = (np.concatenate(parts) for parts in zip(*readings, strict=True))
    columns = np.column_stack([columns, np.ones(len(columns))])
    bounds = [(_SMALLEST_WEIGHT, None)] * len(MEMBERS) + [(None, None)]
    weights = fit_logistic(columns, truth, _NETWORK_ALONE, bounds, shrinkage=_SHRINKAGE)
    slope, growth = _calibration(columns @ weights, truth)
    steps = [
        ("score", "Gemm", "rows", "weights", "intercept"),
        ("size", "Abs", "score"),
        ("gain", "Gemm", "size", "growth", "slope"),
        ("log_odds", "Mul", "score", "gain"),
        ("confidence", "Sigmoid", "log_odds"),
    ]
    constants = {"weights": weights[:-1, None], "intercept": weights[-1:], "growth": [[growth]], "slope": [slope]}
    save_graph(path, steps, {name: np.array(value) for name, value in constants.items()}, len(MEMBERS))


def _calibration(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The slope and growth for which score * (slope + growth * |score|) is the log-odds of tumor.

    A straight line, set by the many plain voxels, is too sure of those near the edge. The outline does not move.
    """
    columns = np.column_stack([scores, scores * np.abs(scores)])
    return fit_logistic(columns, truth, np.array([1.0, 0]), [(0.1, None), (0, None)])
