"""Labeled cases held in memory as the network sees them."""

from dataclasses import dataclass

import numpy as np

from GBMCommonLib.imaging.compartments import CORE, WHOLE_TUMOR, Compartment
from GBMLongitudinalLib.compartments.network_inputs import halved

IMAGES, BRAIN, TARGETS = slice(0, 4), 4, slice(5, 9)
"""The channels of a head's stack. The targets are in the order of the network's `OUTPUTS`."""

_TARGET_LABELS = (WHOLE_TUMOR, CORE, (Compartment.ENHANCING,), (Compartment.CAVITY,))


@dataclass(frozen=True)
class Head:
    """Four scaled images, the brain mask and the labels, at 1 mm; the same as one stack at 2 mm; and places to look."""

    images: np.ndarray
    brain: np.ndarray
    labels: np.ndarray
    coarse: np.ndarray
    places: dict[str, np.ndarray]

    @classmethod
    def of(cls, images: np.ndarray, brain: np.ndarray, labels: np.ndarray) -> "Head":
        coarse = np.concatenate([halved(images), halved(brain[None]), halved(targets_of(labels))])
        whole, core, enhancing, cavity = coarse[TARGETS] > 0.4
        inside = coarse[BRAIN] > 0.5
        # Vessels and bright white matter are where false lesions arise.
        bright = inside & ~whole & (np.maximum(coarse[0] / 2, coarse[3]) > 1)
        regions = {"brain": inside, "bright": bright, "whole": whole, "core": core | cavity, "enhancing": enhancing}
        places = {name: 2 * np.argwhere(mask).astype(np.int16) for name, mask in regions.items() if mask.any()}
        return cls(images.astype(np.float16), brain, labels, coarse.astype(np.float16), places)

    def without_tumor(self) -> "Head":
        """The healthier hemisphere and its mirror image. Any tumor that crosses the midline keeps its labels."""
        middle = round(float(self.places["brain"][:, 2].mean()))
        columns = np.arange(self.labels.shape[2])
        side = 1 if np.count_nonzero(self.labels[..., :middle]) > np.count_nonzero(self.labels[..., middle:]) else -1
        source = np.clip(middle + side * np.abs(columns - middle), 0, columns[-1])
        return Head.of(*(array.take(source, axis=-1) for array in (self.images, self.brain, self.labels)))


def targets_of(labels: np.ndarray) -> np.ndarray:
    """One mask for each of the network's outputs."""
    return np.stack([np.logical_or.reduce([labels == int(label) for label in group]) for group in _TARGET_LABELS])
