"""Fitting the decision forest, and writing it as ONNX."""

import json
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
from onnx import TensorProto, helper
from scipy import ndimage
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestClassifier

from GBMCommonLib.imaging.compartments import WHOLE_TUMOR
from GBMCommonLib.imaging.model import load_model
from GBMCommonLib.imaging.sequences import SEQUENCES
from GBMCommonLib.imaging.standardization import learn_standard
from GBMCommonLib.progress import Progress, silent
from GBMCommonLib.training.cases import split_off_fold
from GBMLongitudinalLib.compartments.crf import Tissue
from GBMLongitudinalLib.compartments.features import FLAIR, T1, T1C, T2, Features
from GBMLongitudinalLib.compartments.forest import STANDARDS_KEY
from GBMLongitudinalLib.compartments.visit import after_n4
from GBMLongitudinalLib.training.calibration import calibrate_forest
from GBMLongitudinalLib.training.examples import Example

_TREES, _LEAVES = 24, 3000
_VOXELS_BY_ZONE = {"edema": 1500, "enhancing": 700, "inner core": 500, "margin": 2200, "bright": 900, "brain": 1800}
_MARGIN_MM = 8


def train_forest(examples: Sequence[Example], path: Path, progress: Progress = silent) -> None:
    standards = learn_standards(examples)
    samples = []
    for number, example in enumerate(examples):
        progress(0.5 * number / len(examples), "Sampling voxels for the forest")
        samples.append(sample_voxels(example, standards, np.random.default_rng(number)))
    metadata = {STANDARDS_KEY: json.dumps(standards)}
    progress(0.5, "Growing a forest without a quarter of the cases, to calibrate its confidence on them")
    with TemporaryDirectory() as scratch:
        export_forest(fit_forest(split_off_fold(samples)[0]), Path(scratch, path.name), metadata)
        metadata |= calibrate_forest(load_model(Path(scratch, path.name)), split_off_fold(examples)[1])
    progress(0.75, "Growing the forest")
    export_forest(fit_forest(samples), path, metadata)


def learn_standards(examples: Sequence[Example]) -> dict[str, list[float]]:
    return {
        key: learn_standard([after_n4(each.visit.channels[key], each.labels.grid)[1] for each in examples]).tolist()
        for key in SEQUENCES
    }


def sample_voxels(
    example: Example, standards: dict[str, list[float]], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Features and classes of equally many voxels from every case, most of them where mistakes are likely."""
    features, labels = Features(example.visit, standards), example.labels.array
    tumor = np.isin(labels, WHOLE_TUMOR)
    healthy = example.visit.brain.array & (labels == 0)
    zones = {
        "edema": labels == Tissue.EDEMA,
        "enhancing": labels == Tissue.ENHANCING,
        "inner core": (labels == Tissue.NECROSIS) | (labels == Tissue.NON_ENHANCING),
        "margin": healthy & ndimage.maximum_filter(tumor, 2 * _MARGIN_MM + 1),
        "bright": healthy & (np.maximum(features.images[T1C], features.images[FLAIR]) > 25),
        "brain": healthy,
    }
    places = []
    for name, zone in zones.items():
        inside = np.flatnonzero(zone & example.visit.brain.array)
        places.append(rng.choice(inside, min(_VOXELS_BY_ZONE[name], len(inside) // 4), replace=False))
    voxels = np.column_stack(np.unravel_index(np.concatenate(places), labels.shape))
    rows, classes = features.at(voxels), labels[tuple(voxels.T)]
    classes[classes == 0] = _healthy_classes(rows[classes == 0], rows[-len(places[-1]) :])
    return rows, classes


def fit_forest(samples: Sequence[tuple[np.ndarray, np.ndarray]]) -> RandomForestClassifier:
    rows, classes = map(np.concatenate, zip(*samples, strict=True))
    forest = RandomForestClassifier(
        _TREES, max_leaf_nodes=_LEAVES, min_samples_leaf=5, max_features=0.1, max_samples=0.4, random_state=0
    )
    return forest.fit(np.asfortranarray(rows), classes)


def export_forest(forest: RandomForestClassifier, path: Path, metadata: dict[str, str]) -> None:
    """One TreeEnsembleRegressor whose targets are the classes' chances. Leaves list only the classes that they hold."""
    columns: dict[str, list] = {}
    for number, tree in enumerate(estimator.tree_ for estimator in forest.estimators_):
        is_leaf = tree.children_left < 0
        leaves, targets = np.nonzero(tree.value[:, 0] * is_leaf[:, None])
        parts = {
            "nodes_treeids": np.full(tree.node_count, number),
            "nodes_nodeids": np.arange(tree.node_count),
            "nodes_modes": np.where(is_leaf, "LEAF", "BRANCH_LEQ"),
            "nodes_featureids": np.maximum(tree.feature, 0),
            "nodes_values": tree.threshold,
            "nodes_truenodeids": np.maximum(tree.children_left, 0),
            "nodes_falsenodeids": np.maximum(tree.children_right, 0),
            "target_treeids": np.full(len(leaves), number),
            "target_nodeids": leaves,
            "target_ids": forest.classes_[targets],
            "target_weights": tree.value[leaves, 0, targets] / len(forest.estimators_),
        }
        for name, values in parts.items():
            columns.setdefault(name, []).extend(values.tolist())
    node = helper.make_node(
        "TreeEnsembleRegressor", ["features"], ["chances"], domain="ai.onnx.ml", n_targets=len(Tissue), **columns
    )
    features, chances = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, width])
        for name, width in (("features", forest.n_features_in_), ("chances", len(Tissue)))
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)]
    model = helper.make_model(
        helper.make_graph([node], "forest", [features], [chances]), opset_imports=opsets, ir_version=8
    )
    helper.set_model_props(model, metadata)
    onnx.save(model, path)


def _healthy_classes(rows: np.ndarray, typical_rows: np.ndarray) -> np.ndarray:
    """Model-labelled fluid, gray and white matter: three clusters of T1 and T2 values, from dark to bright on T1."""
    start = np.array([[-45, 40], [-5, 3], [15, -12]])
    clusters = KMeans(3, init=start, n_init=1).fit(np.clip(typical_rows[:, [T1, T2]], -80, 80))
    by_brightness = np.argsort(np.argsort(clusters.cluster_centers_[:, 0]))
    tissues = np.array([Tissue.FLUID, Tissue.GRAY_MATTER, Tissue.WHITE_MATTER])
    return tissues[by_brightness[clusters.predict(rows[:, [T1, T2]])]]
