"""The result of a seeded segmentation, and the step from its confidence map to its mask."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from GBMCommonLib.imaging.compartments import Compartment
from GBMCommonLib.imaging.measures import label_lesions, lesion_volumes_ml, volume_ml
from GBMCommonLib.imaging.volume import Grid, Volume, bounding_box
from GBMEnsembleLib.segmentation import averaging
from GBMEnsembleLib.segmentation.seeds import Seeds

SPECK_MM3 = 22.0  # Huo's 27 voxels of 0.9 x 0.9 x 1 mm.

OBEDIENT_METHODS = ("ensemble", "network")
"""These keep every tumor seed inside and every background seed outside; the paper's methods promise no such thing."""

_UNCLEANED_METHODS = ("growcut", "fuzzy")


@dataclass(frozen=True, eq=False)
class Outline:
    """`grid` is the scan's. The maps and the mask lie on one block of it; `labels` covers all of it."""

    method: str
    grid: Grid
    seeds: Seeds
    confidence: Volume
    threshold: float
    members: Mapping[str, Volume] = field(default_factory=dict)
    seconds: float = 0.0
    warnings: tuple[str, ...] = ()
    models: Mapping[str, str] = field(default_factory=dict)
    """The version of each model file that was used."""

    def at_threshold(self, threshold: float) -> "Outline":
        return replace(self, threshold=threshold)

    @cached_property
    def mask(self) -> Volume:
        mask = self.confidence.array > self.threshold
        tumor, background = self._seed_mask(self.seeds.tumor_lps_mm), self._seed_mask(self.seeds.background_lps_mm)
        obedient = self.method in OBEDIENT_METHODS
        if obedient:
            mask = (mask | tumor) & ~background
        box = bounding_box(mask)
        if box is not None and self.method not in _UNCLEANED_METHODS:
            speck_voxels = SPECK_MM3 / self.grid.voxel_volume_mm3
            mask[box] = without_strays(mask[box], tumor[box], background[box], speck_voxels, spare_seeded=obedient)
        return self.confidence.with_array(mask)

    @cached_property
    def labels(self) -> Volume:
        return self.mask.with_array(self.mask.array * np.uint8(Compartment.ENHANCING)).uncropped(self.grid)

    @property
    def volume_ml(self) -> float:
        return volume_ml(self.mask)

    @property
    def lesions_ml(self) -> list[float]:
        return lesion_volumes_ml(self.mask)

    @cached_property
    def disagreement(self) -> Volume | None:
        if len(self.members) < 2:
            return None
        maps = {name: member.array for name, member in self.members.items()}
        return self.confidence.with_array(averaging.disagreement(maps))

    @property
    def most_uncertain_lps_mm(self) -> np.ndarray:
        """The most doubtful voxel of the axial slice with most doubt: near the threshold, and disputed."""
        confidence, threshold = self.confidence.array, np.clip(self.threshold, 0.01, 0.99)
        doubt = np.minimum(confidence / threshold, (1 - confidence) / (1 - threshold))
        if self.disagreement is not None:
            doubt = doubt * self.disagreement.array
        axial = self.confidence.with_array(doubt).reoriented()
        worst = axial.array.sum(axis=(1, 2)).argmax()
        return axial.grid.to_world([worst, *np.unravel_index(axial.array[worst].argmax(), axial.grid.shape[1:])])

    def _seed_mask(self, points_lps_mm: np.ndarray) -> np.ndarray:
        # Rounded on the scan's own grid, so that a seed on the face between two voxels is the same voxel everywhere.
        voxels = self.grid.nearest_voxels(points_lps_mm) - self.grid.nearest_voxels(self.confidence.grid.affine[:3, 3])
        mask = np.zeros(self.confidence.grid.shape, bool)
        mask[tuple(voxels[np.all((voxels >= 0) & (voxels < mask.shape), axis=1)].T)] = True
        return mask


def without_strays(
    mask: np.ndarray, tumor: np.ndarray, background: np.ndarray, speck_voxels: float, *, spare_seeded: bool
) -> np.ndarray:
    """The mask without specks, and without components that hold background seeds but no tumor seed."""
    components, count = label_lesions(mask)
    keep = np.bincount(components.ravel(), minlength=count + 1) >= speck_voxels
    keep[np.setdiff1d(components[background], components[tumor])] = False
    if spare_seeded:
        keep[components[tumor]] = True
    keep[0] = False
    return keep[components]
