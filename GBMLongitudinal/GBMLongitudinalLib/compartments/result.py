"""The outcome of segmenting one visit."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from GBMCommonLib.imaging.registration import Alignment
from GBMCommonLib.imaging.resampling import rescale
from GBMCommonLib.imaging.volume import Grid, Volume
from GBMLongitudinalLib.compartments.preparation import aligned


@dataclass(frozen=True)
class Segmentation:
    """`labels`, `brain_mask` and `confidence` lie on the T1c's own grid.

    `confidence` is the chance that each voxel's label is right, from 0.5 to 1. The keys of `volumes_ml` are those of
    `chances.MEASURES`. `ranges_ml` has those of them for which the model was calibrated: none for the forest.
    """

    method: str
    labels: Volume
    brain_mask: Volume
    confidence: Volume
    given_scans: Mapping[str, Volume]
    alignments: Mapping[str, Alignment]
    volumes_ml: Mapping[str, float]
    ranges_ml: Mapping[str, tuple[float, float]]
    less_certain: tuple[str, ...]
    notes: tuple[str, ...]
    stage_seconds: Mapping[str, float]
    models: Mapping[str, str]

    @property
    def sequences(self) -> tuple[str, ...]:
        return ("t1c", *self.alignments)

    @property
    def seconds(self) -> float:
        return sum(self.stage_seconds.values())

    @cached_property
    def scans(self) -> dict[str, Volume]:
        """Every sequence on the T1c's grid, with its own intensities."""
        moved = {key: self.scan_on(self.labels.grid, key) for key in self.alignments}
        return {"t1c": self.given_scans["t1c"], **moved}

    def scan_on(self, grid: Grid, sequence: str) -> Volume:
        """One sequence on a grid along the T1c's axes."""
        scan = self.given_scans[sequence]
        return rescale(scan, grid) if sequence == "t1c" else aligned(scan, self.alignments[sequence], grid)
