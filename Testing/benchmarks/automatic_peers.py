"""The automatic methods beside MONAI's SegResNet and plain scikit-learn. It needs the `benchmark` extra.

The peers take about a minute a case, so every fourth validation case is used.
"""

import json
import time

import numpy as np
import onnx
import torch
from monai.networks.nets import SegResNetDS
from monai.transforms import CropForeground, NormalizeIntensity, ResizeWithPadOrCrop
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier
from sklearn.tree._tree import NODE_DTYPE, Tree

from benchmarks.goals import SPEED, Goal, show, validation_cases
from GBMCommonLib.imaging.measures import dice
from GBMCommonLib.imaging.model import load_model
from GBMCommonLib.imaging.sequences import SEQUENCES
from GBMLongitudinalLib.compartments.chances import region_of
from GBMLongitudinalLib.compartments.crf import Tissue
from GBMLongitudinalLib.compartments.features import Features
from GBMLongitudinalLib.compartments.forest import STANDARDS_KEY, regularized_maps
from GBMLongitudinalLib.compartments.methods import model_file
from GBMLongitudinalLib.compartments.pipeline import segment_visit
from GBMLongitudinalLib.compartments.preparation import prepare
from GBMLongitudinalLib.training.evaluation import REGIONS

WINDOW = (144, 224, 224)


def measure(data):
    segresnet = SegResNetDS(
        init_filters=32, in_channels=4, out_channels=3, norm="instance", blocks_down=(1, 2, 2, 4, 4)
    )
    forest, seconds, overlaps = shipped_forest(), [], []
    for case in validation_cases(data)[::4]:
        scans = {key: case.scan(key) for key in SEQUENCES}
        ours = [segment_visit(scans, method) for method in ("network", "forest")]
        labels, plain_s, voxels_s = plain_forest(forest, scans)
        times = ours[0].seconds, segresnet_seconds(segresnet, scans), ours[1].seconds, plain_s
        seconds.append((*times, ours[1].stage_seconds["Decision forest"], voxels_s))
        truth = case.labels(scans["t1c"]).array
        overlaps.append(
            [
                [dice(region_of(each.array, name), region_of(truth, name)) for name in REGIONS]
                for each in (ours[1].labels, labels)
            ]
        )
    show(("Mean Dice", *REGIONS), zip(("Our forest", "On every voxel"), *np.mean(overlaps, axis=0).T, strict=True))
    titles = (
        ("Network, times faster than SegResNet", "10", "SegResNet"),
        ("Forest, times faster than scikit-learn", "5", "scikit-learn"),
        ("The same without preparation, context and CRF", "", "scikit-learn"),
    )
    return [
        Goal(SPEED, title, target, f"{peer} {peer_s:.1f} s against {own_s:.2f}", peer_s / own_s)
        for (title, target, peer), (own_s, peer_s) in zip(titles, np.mean(seconds, axis=0).reshape(3, 2), strict=True)
    ]


def segresnet_seconds(network, scans):
    """One window of Auto3DSeg's size with no mirroring, though a taller brain would take two."""
    network = network.eval().to(memory_format=torch.channels_last_3d)
    started = time.perf_counter()
    images = CropForeground()(np.stack([scan.array for scan in scans.values()]))
    images = ResizeWithPadOrCrop(WINDOW)(NormalizeIntensity(nonzero=True, channel_wise=True)(images))
    with torch.inference_mode():
        network(images.as_tensor()[None].contiguous(memory_format=torch.channels_last_3d)).gt(0)
    return time.perf_counter() - started


def plain_forest(forest, scans):
    """Labels from our preparation, features, trees and CRF on every brain voxel; all seconds, and the voxels' share."""
    standards = json.loads(load_model(model_file("forest")).metadata[STANDARDS_KEY])
    started = time.perf_counter()
    preparation = prepare(scans)
    features, brain = Features(preparation.visit, standards), preparation.visit.brain
    voxels, prepared = np.argwhere(brain.array), time.perf_counter()
    chunks = np.array_split(voxels, len(voxels) // 50_000 + 1)
    chances = np.concatenate([forest.predict_proba(features.at(chunk)) for chunk in chunks], dtype=np.float32)
    voxels_s = time.perf_counter() - prepared
    block = regularized_maps(chances, voxels, features, brain.grid).within(preparation.brain_mask).labels()
    return block.uncropped(scans["t1c"].grid), time.perf_counter() - started, voxels_s


def shipped_forest():
    """The trees of forest.onnx, back in scikit-learn."""
    graph = onnx.load(model_file("forest")).graph
    columns = {each.name: np.array(onnx.helper.get_attribute_value(each)) for each in graph.node[0].attribute}
    forest = RandomForestClassifier(columns["nodes_treeids"].max() + 1, n_jobs=-1)
    forest.n_outputs_, forest.n_classes_, forest.classes_ = 1, len(Tissue), np.arange(len(Tissue))
    forest.estimators_ = []
    for number in range(forest.n_estimators):
        own, leaves = columns["nodes_treeids"] == number, columns["target_treeids"] == number
        nodes, is_leaf = np.zeros(own.sum(), NODE_DTYPE), columns["nodes_modes"][own] == b"LEAF"
        nodes["left_child"] = np.where(is_leaf, -1, columns["nodes_truenodeids"][own])
        nodes["right_child"] = np.where(is_leaf, -1, columns["nodes_falsenodeids"][own])
        nodes["feature"], nodes["threshold"] = columns["nodes_featureids"][own], columns["nodes_values"][own]
        values = np.zeros((len(nodes), 1, len(Tissue)))
        values[columns["target_nodeids"][leaves], 0, columns["target_ids"][leaves]] = columns["target_weights"][leaves]
        estimator = DecisionTreeClassifier()
        estimator.n_outputs_, estimator.n_classes_ = 1, len(Tissue)
        estimator.tree_ = Tree(graph.input[0].type.tensor_type.shape.dim[1].dim_value, np.array([len(Tissue)]), 1)
        state = {"max_depth": 0, "node_count": len(nodes), "nodes": nodes, "values": values * forest.n_estimators}
        estimator.tree_.__setstate__(state)
        forest.estimators_.append(estimator)
    return forest
