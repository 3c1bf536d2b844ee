"""Intensity levels of a scan that do not depend on its units or offset."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from GBMCommonLib.imaging.volume import Volume

_SAMPLE_SPACING_MM = 4
_SURFACE_SAMPLES = 2
_FEWEST_SAMPLES = 100


def sparse_sample(scan: Volume) -> Volume:
    """Voxels about 4 mm apart, the same ones however the scan's axes are stored."""
    scan = scan.reoriented()
    steps = np.maximum(np.rint(_SAMPLE_SPACING_MM / scan.grid.spacing_mm), 1).astype(int)
    array = np.ascontiguousarray(scan.array[:: steps[0], :: steps[1], :: steps[2]])
    return Volume(array, scan.grid.regridded((0, 0, 0), steps, array.shape))


def interior(brain: np.ndarray) -> np.ndarray:
    """A sparse mask of the brain without its two outer layers, unless too little would remain.

    How much fluid and half-blank voxels lie there depends on who stripped the scan and on how it was resampled since,
    and can change a brain's spread of values by half.
    """
    deep = ndimage.binary_erosion(brain, iterations=_SURFACE_SAMPLES, border_value=1)
    return deep if np.count_nonzero(deep) >= _FEWEST_SAMPLES else brain


def padding_value(array: np.ndarray) -> float | None:
    """The one value that fills most of the array's faces, as after skull stripping, or None.

    It is usually zero, but z-scoring can move it below the tissue's values or leave it among them.
    """
    faces = np.concatenate([array.take(end, axis).ravel() for axis in range(3) for end in (0, -1)])
    values, counts = np.unique(faces, return_counts=True)
    return float(values[counts.argmax()]) if counts.max() > 0.4 * faces.size else None


@dataclass(frozen=True)
class Levels:
    """The 1st and 50th percentiles of a brain's values, and the distance between a low and a high one."""

    dark: float
    median: float
    spread: float

    @classmethod
    def of(cls, values: np.ndarray) -> "Levels":
        return cls.between(np.percentile(values, (1, 10, 50, 90)), values)

    @classmethod
    def between(cls, percentiles: np.ndarray, values: np.ndarray) -> "Levels":
        dark, low, median, high = percentiles.tolist()
        # A phantom can be so uniform that its percentiles coincide.
        return cls(dark, median, max(high - low, 0.02 * float(np.ptp(values))) or 1.0)

    def standardized(self, values: np.ndarray) -> np.ndarray:
        """Zero at the median, in units of the spread."""
        return (values - np.float32(self.median)) / np.float32(self.spread)
