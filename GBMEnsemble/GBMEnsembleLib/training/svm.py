"""Fitting the support vector machine."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.svm import SVC

from GBMCommonLib.imaging.resampling import rescale
from GBMCommonLib.imaging.volume import Volume
from GBMCommonLib.training.graphs import save_graph
from GBMEnsembleLib.segmentation.features import FEATURES
from GBMEnsembleLib.segmentation.region import Region
from GBMEnsembleLib.segmentation.svm import region_features

# Chosen by cross-validation over the training patients.
PENALTY = 3.0
GAMMA = 0.5 / FEATURES

_VOXELS_PER_CLASS = 40

Examples = tuple[np.ndarray, np.ndarray]


def draw_examples(rng: np.random.Generator, region: Region, tumor: Volume) -> Examples:
    """Features and labels of some tumor voxels, and of as many other brain voxels in the volume of interest."""
    is_tumor = (rescale(tumor, region.grid).array >= 0.5).ravel()
    pools = (is_tumor, ~is_tumor & (region.image.ravel() > 0))
    chosen = np.concatenate([rng.choice(np.flatnonzero(pool), _VOXELS_PER_CLASS) for pool in pools])
    return np.concatenate(list(region_features(region)))[chosen], is_tumor[chosen]


def fit_svm(cases: Sequence[Examples], path: Path) -> SVC:
    """Fit a Gaussian-kernel machine, map its margin to a score by Platt's sigmoid, and write both as ONNX."""
    features, labels = (np.concatenate(parts) for parts in zip(*cases, strict=True))
    mean, deviation = features.mean(axis=0), features.std(axis=0)
    scaled = (features - mean) / deviation
    patients = np.repeat(np.arange(len(cases)), 2 * _VOXELS_PER_CLASS)
    machine = SVC(C=PENALTY, gamma=GAMMA)
    folds = GroupKFold(min(len(cases), 4))
    margins = cross_val_predict(machine, scaled, labels, groups=patients, cv=folds, method="decision_function")
    platt = LogisticRegression().fit(margins[:, None], labels)
    machine.fit(scaled, labels)

    # ONNX's own SVM operator takes one support vector at a time; as matrix products it is many times faster.
    vectors, slope = machine.support_vectors_, platt.coef_[0, 0]
    steps = [
        ("centered", "Sub", "rows", "mean"),
        ("scaled", "Div", "centered", "deviation"),
        ("squares", "Mul", "scaled", "scaled"),
        ("own_term", "MatMul", "squares", "minus_gamma"),
        ("cross_term", "Gemm", "scaled", "vectors", "vector_term"),
        ("exponent", "Add", "cross_term", "own_term"),
        ("kernel", "Exp", "exponent"),
        ("log_odds", "Gemm", "kernel", "weights", "intercept"),
        ("score", "Sigmoid", "log_odds"),
    ]
    constants = {
        "mean": mean,
        "deviation": deviation,
        "minus_gamma": np.full((FEATURES, 1), -GAMMA),
        "vectors": 2 * GAMMA * vectors.T,
        "vector_term": -GAMMA * np.square(vectors).sum(axis=1),
        "weights": slope * machine.dual_coef_.T,
        "intercept": slope * machine.intercept_ + platt.intercept_,
    }
    save_graph(path, steps, constants, FEATURES)
    return machine
