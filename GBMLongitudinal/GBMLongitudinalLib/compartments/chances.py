"""What either method believes about each voxel, and the labels that follow from it."""

from dataclasses import dataclass

import numpy as np

from GBMCommonLib.imaging.chances import rescale_chances
from GBMCommonLib.imaging.compartments import CORE, NCE_T2, WHOLE_TUMOR, Compartment
from GBMCommonLib.imaging.measures import volume_ml
from GBMCommonLib.imaging.resampling import rescale
from GBMCommonLib.imaging.volume import Grid, Volume

MEASURES: dict[str, tuple[Compartment, ...]] = {
    **{compartment.name.lower(): (compartment,) for compartment in Compartment},
    "nce_t2": NCE_T2,
    "core": CORE,
    "whole_tumor": WHOLE_TUMOR,
}
"""The volumes that are reported, and the labels that each one sums."""

MEASURABLE_VOXELS = 520
"""A lesion of this many 1 mm voxels is 10 mm across, and can decide the response."""


@dataclass(frozen=True)
class LeftOut:
    """A lesion of measurable size that was too doubtful to label, or to label whole."""

    volume_ml: float
    center_lps_mm: np.ndarray
    labeled_ml: float = 0


@dataclass(frozen=True)
class Chances:
    """Probabilities on a block around the tumor, with enhancing <= core <= whole tumor.

    `necrotic` is the chance that the voxel is necrosis, given that it is core and does not enhance.
    """

    grid: Grid
    whole_tumor: np.ndarray
    core: np.ndarray
    enhancing: np.ndarray
    cavity: np.ndarray
    necrotic: np.ndarray
    left_out: tuple[LeftOut, ...] = ()

    def within(self, brain_mask: Volume) -> "Chances":
        """The same beliefs on a block of the mask's grid, which runs along the same axes, and none outside the mask."""
        inside = brain_mask.cropped(brain_mask.grid.box_over(self.grid))
        *regions, necrotic = (
            Volume(chance, self.grid).reoriented(inside.grid)
            for chance in (self.whole_tumor, self.core, self.enhancing, self.cavity, self.necrotic)
        )
        whole, core, enhancing, cavity = (rescale_chances(region, inside).array for region in regions)
        np.maximum(core, enhancing, out=core)
        np.maximum(whole, core, out=whole)
        return Chances(inside.grid, whole, core, enhancing, cavity, rescale(necrotic, inside.grid).array, self.left_out)

    def labels(self) -> Volume:
        labels = np.zeros(self.grid.shape, np.uint8)
        core = self.core > 0.5
        labels[self.whole_tumor > 0.5] = Compartment.EDEMA
        labels[core] = Compartment.NON_ENHANCING
        labels[core & (self.necrotic > 0.5)] = Compartment.NECROSIS
        labels[self.enhancing > 0.5] = Compartment.ENHANCING
        labels[self.cavity > np.maximum(self.whole_tumor, 0.5)] = Compartment.CAVITY
        return Volume(labels, self.grid)

    def doubt(self) -> Volume:
        """The chance that the least certain of the decisions behind each voxel's label is wrong, from 0 to 0.5."""
        decisions = (self.whole_tumor, self.core, self.enhancing, self.cavity)
        return Volume(np.max([np.minimum(chance, 1 - chance) for chance in decisions], axis=0), self.grid)

    def doubtful_ml(self) -> dict[str, float]:
        """For each of `MEASURES`, the volume that the method itself expects to have labeled wrongly."""
        inner = self.core - self.enhancing
        by_label = {
            Compartment.NECROSIS: inner * self.necrotic,
            Compartment.EDEMA: self.whole_tumor - self.core,
            Compartment.NON_ENHANCING: inner * (1 - self.necrotic),
            Compartment.ENHANCING: self.enhancing,
            Compartment.CAVITY: self.cavity,
        }
        sums = {name: sum(by_label[label] for label in labels) for name, labels in MEASURES.items()}
        voxel_ml = self.grid.voxel_volume_mm3 / 1000
        return {name: voxel_ml * float(np.minimum(chance, 1 - chance).sum()) for name, chance in sums.items()}


def measure_ml(labels: Volume) -> dict[str, float]:
    """The volume of each of `MEASURES`."""
    return {name: volume_ml(labels.with_array(region_of(labels.array, name))) for name in MEASURES}


def region_of(labels: np.ndarray, measure: str) -> np.ndarray:
    return np.logical_or.reduce([labels == int(label) for label in MEASURES[measure]])
