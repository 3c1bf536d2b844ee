"""Turning the members' confidence maps into one map and one threshold."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from scipy.special import logit

from GBMCommonLib.imaging.model import load_model
from GBMEnsembleLib.segmentation.methods import MEMBERS

_SLAB_SLICES = 16


def mean(members: Mapping[str, np.ndarray]) -> np.ndarray:
    return np.mean(list(members.values()), axis=0)


def otsu_threshold(confidence: np.ndarray) -> float:
    if not confidence.size:
        return 0.5
    otsu = sitk.OtsuThresholdImageFilter()
    otsu.SetNumberOfHistogramBins(256)
    otsu.Execute(sitk.GetImageFromArray(confidence.reshape(1, -1)))
    return otsu.GetThreshold()


def evidence(members: Mapping[str, np.ndarray]) -> np.ndarray:
    """What the weights multiply: a row for each voxel, and a column for each member that is zero at 0.5.

    Only the network's confidence is a probability, so only that is taken as log-odds.
    """
    columns = [
        logit(np.clip(members[name], 1e-4, 1 - 1e-4)) if name == "network" else 2 * members[name] - 1
        for name in MEMBERS
    ]
    return np.stack([column.ravel() for column in columns], axis=1)


def weighted_confidence(members: Mapping[str, np.ndarray], models: Path) -> np.ndarray:
    weigh = load_model(models / "weights.onnx")
    return np.concatenate([weigh(evidence(slab)) for slab in _slabs(members)]).reshape(members["network"].shape)


def disagreement(members: Mapping[str, np.ndarray]) -> np.ndarray:
    """Twice the members' standard deviation: 0 where they agree, 1 where half are sure of each answer."""
    return np.concatenate([2 * np.std(list(slab.values()), axis=0) for slab in _slabs(members)])


def _slabs(members: Mapping[str, np.ndarray]) -> Iterator[dict[str, np.ndarray]]:
    """A few slices of every map at a time: stacked whole, those of a fine scan would take gigabytes."""
    for start in range(0, len(next(iter(members.values()))), _SLAB_SLICES):
        yield {name: member[start : start + _SLAB_SLICES] for name, member in members.items()}
