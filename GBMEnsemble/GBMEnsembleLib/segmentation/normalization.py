"""The scan as the paper's methods see it: black is 0 and white matter is 110."""

import numpy as np
from scipy import ndimage

from GBMCommonLib.imaging.bias import log_bias_field, without_field
from GBMCommonLib.imaging.resampling import rescale
from GBMCommonLib.imaging.volume import Grid, Volume
from GBMEnsembleLib.segmentation.prepared import PreparedScan

WHITE_MATTER_LEVEL = 110.0  # FreeSurfer's, which Huo used.


def normalized(scan: PreparedScan, grid: Grid, *, correct_bias: bool) -> np.ndarray:
    """The brain on a grid along the scan's axes."""
    box = scan.box_over(grid)
    block = scan.scan.cropped(box)
    image = rescale(
        block.with_array(np.maximum(block.array - scan.black, 0) * scan.inside(box, with_margin=False)), grid
    )
    gain = np.float32(WHITE_MATTER_LEVEL / _white_matter_peak(_signal(scan, correct_bias)))
    return (_unshaded(scan, image) if correct_bias else image.array) * gain


def contrast(scan: PreparedScan, *, correct_bias: bool) -> float:
    """The distance from the brain's median to its 90th percentile, on the scale of `normalized`."""
    signal = _signal(scan, correct_bias)
    spread = float(np.ptp(np.percentile(signal, (50, 90))))
    return max(spread * WHITE_MATTER_LEVEL / _white_matter_peak(signal), 1.0)


def _signal(scan: PreparedScan, correct_bias: bool) -> np.ndarray:
    """A sample of the brain's values above black."""
    sample = scan.sample.with_array(scan.sample.array - scan.black)
    return (_unshaded(scan, sample) if correct_bias else sample.array)[scan.sample_brain]


def _unshaded(scan: PreparedScan, image: Volume) -> np.ndarray:
    def find_field() -> Volume:
        coarse = rescale(scan.scan, scan.sample.grid)
        return log_bias_field(coarse.with_array(coarse.array - scan.black), coarse.with_array(scan.sample_brain))

    return without_field(image, scan.recall("bias field", None, find_field)).array


def _white_matter_peak(values: np.ndarray) -> float:
    """The most common value above the darker third, where gray matter and fluid lie."""
    counts, edges = np.histogram(values, 64, tuple(np.percentile(values, (35, 97))))
    peak = ndimage.gaussian_filter1d(counts.astype(float), 4).argmax()
    return max(float(edges[peak : peak + 2].mean()), 1e-30)
