"""Correcting the slow shading of an MR scan with N4."""

import numpy as np
import SimpleITK as sitk

from GBMCommonLib.imaging.itk import from_itk, to_itk
from GBMCommonLib.imaging.resampling import rescale
from GBMCommonLib.imaging.volume import Volume, bounding_box

_SPACING_MM = 10.0
_ITERATIONS = (20, 20)
_FEWEST_VOXELS = 100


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


def without_field(scan: Volume, log_field: Volume) -> Volume:
    """The scan divided by a field, given as its logarithm on a grid along the same axes."""
    return scan.with_array(scan.array * np.exp(-rescale(log_field, scan.grid).array))
