"""The result of a seeded segmentation."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from GBMCommonLib.imaging.compartments import Compartment
from GBMCommonLib.imaging.measures import lesion_volumes_ml, volume_ml
from GBMCommonLib.imaging.volume import Grid, Volume
from GBMEnsembleLib.segmentation import averaging
from GBMEnsembleLib.segmentation.cautions import mask_cautions
from GBMEnsembleLib.segmentation.marks import Marks
from GBMEnsembleLib.segmentation.masks import cut_mask
from GBMEnsembleLib.segmentation.methods import METHODS
from GBMEnsembleLib.segmentation.seeds import Seeds


@dataclass(frozen=True, eq=False)
class Outline:
    """`grid` is the scan's. The maps and the mask lie on one block of it; `labels` covers all of it."""

    method: str
    grid: Grid
    seeds: Seeds
    confidence: Volume
    threshold: float
    mask: Volume
    members: Mapping[str, Volume] = field(default_factory=dict)
    seconds: float = 0.0
    run_warnings: tuple[str, ...] = ()
    """Those of `warnings` that hold at any threshold."""
    models: Mapping[str, str] = field(default_factory=dict)
    """The version of each model file that was used."""

    def at_threshold(self, threshold: float) -> "Outline":
        mask = cut_mask(self.confidence, threshold, self.seeds, self.grid, METHODS[self.method])
        return replace(self, threshold=threshold, mask=mask)

    @property
    def labels(self) -> Volume:
        return self.mask.with_array(self.mask.array * np.uint8(Compartment.ENHANCING)).uncropped(self.grid)

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        # The network's block ends where its confidence does, so only a lowered threshold can be cut off by it.
        boxed_in = not METHODS[self.method].led_by_network or self.threshold < 0.5
        marks = Marks.of(self.seeds, self.grid.reoriented())
        found = (*self.run_warnings, *mask_cautions(self.mask.reoriented(), marks, boxed_in=boxed_in))
        return tuple(dict.fromkeys(found))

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
