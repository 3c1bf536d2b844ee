"""Correcting the slow shading of an MR scan."""

from itertools import combinations_with_replacement

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from GBMCommonLib.imaging.itk import from_itk, to_itk
from GBMCommonLib.imaging.resampling import rescale
from GBMCommonLib.imaging.volume import Volume, bounding_box

_SPACING_MM = 10.0
_ITERATIONS = (20, 20)
_FEWEST_VOXELS = 100
_TREND_SPACING_MM = 4.0
_OUTLIER_DEVIATIONS = 3.4


def log_bias_field(scan: Volume, mask: Volume, iterations: tuple[int, ...] = _ITERATIONS) -> Volume:
    """The logarithm of N4's field, with zero mean in the mask, on a coarse grid for `rescale`.

    Only positive voxels inside the mask count. The field is too smooth to lose anything on that grid.
    """
    usable = (mask.array != 0) & (scan.array > 0)
    box = bounding_box(usable)
    grid = (scan.grid.cropped(box) if box else scan.grid).with_spacing(_SPACING_MM)
    inside = rescale(scan.with_array(usable), grid).array > 0.8
    if min(grid.shape) < 4 or inside.sum() < _FEWEST_VOXELS:
        return Volume(np.zeros(grid.shape, np.float32), grid)
    coarse = rescale(scan, grid)
    image = to_itk(coarse.with_array(np.maximum(coarse.array / coarse.array[inside].mean(), 1e-3)))
    n4 = sitk.N4BiasFieldCorrectionImageFilter()
    n4.SetMaximumNumberOfIterations(iterations)
    n4.SetNumberOfWorkUnits(1)  # Its sums depend on how the work is divided.
    n4.Execute(image, to_itk(coarse.with_array(inside)))
    field = from_itk(n4.GetLogBiasFieldAsImage(image)).array
    return Volume(field - field[inside].mean(), grid)


def correct_bias(scan: Volume, mask: Volume) -> Volume:
    """The scan without its broad trend, and then without the field of N4's first level.

    That level alone leaves strong shading behind. Finer ones take up part of a large edema, and a different part each
    time that the scan is resampled.
    """
    leveled = without_field(scan, _log_trend(scan, mask))
    return without_field(leveled, log_bias_field(leveled, mask, _ITERATIONS[:1]))


def without_field(scan: Volume, log_field: Volume) -> Volume:
    """The scan divided by a field, given as its logarithm on a grid along the same axes."""
    return scan.with_array(scan.array * np.exp(-rescale(log_field, scan.grid).array))


def _log_trend(scan: Volume, mask: Volume) -> Volume:
    """A quadratic through the logarithm of ordinary tissue. Tukey's weights leave out tumor and fluid."""
    grid = scan.grid.with_spacing(_TREND_SPACING_MM)
    coarse = rescale(scan, grid).array
    inside = ndimage.binary_erosion(rescale(mask, grid).array > 0.5) & (coarse > 0)
    if inside.sum() < _FEWEST_VOXELS:
        return Volume(np.zeros(grid.shape, np.float32), grid)
    factors = [np.ones(grid.shape), *np.meshgrid(*(np.linspace(-1, 1, size) for size in grid.shape), indexing="ij")]
    terms = np.stack([first * second for first, second in combinations_with_replacement(factors, 2)], axis=-1)
    rows, logs = terms[inside], np.log(coarse[inside])
    misfit = logs - np.median(logs)
    # A plane comes first, so that the curve does not start by bending toward a tumor.
    for count in [len(factors)] * 3 + [terms.shape[-1]] * 11:
        reach = _OUTLIER_DEVIATIONS * np.median(np.abs(misfit)) + 1e-6
        weighted = rows[:, :count].T * np.maximum(1 - (misfit / reach) ** 2, 0) ** 2
        fit = np.linalg.lstsq(weighted @ rows[:, :count], weighted @ logs, rcond=None)[0]
        misfit = logs - rows[:, :count] @ fit
    trend = terms @ fit
    return Volume(trend - trend[inside].mean(), grid)
