"""Maximizing the mutual information of two scans, on coarse copies and with repeatable results."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from GBMCommonLib.imaging.itk import to_itk
from GBMCommonLib.imaging.resampling import rescale
from GBMCommonLib.imaging.tissue import padding_value, sparse_sample
from GBMCommonLib.imaging.volume import Grid, Volume, occupied_box

COARSE_MM = 2.0
_BINS = 24
_HEAD_RADIUS_MM = 60.0


@dataclass(frozen=True)
class Stage:
    """One level of the search. `freedom` is the class of SimpleITK transform that it may apply."""

    freedom: Callable[[], sitk.Transform]
    blur_mm: float
    points: int
    first_step_mm: float
    last_step_mm: float
    iterations: int = 40


@dataclass(frozen=True)
class Match:
    """A 4 x 4 matrix from fixed points to moving ones, and its mutual information: 0 if the scans do not overlap."""

    matrix: np.ndarray
    information: float


def coarse_copy(scan: Volume) -> Volume:
    """The scan at 2 mm, with values from 0 (air or padding) to 1, whatever its units, offset and axis order."""
    sample = sparse_sample(scan).array
    padding = padding_value(sample)
    tissue = sample if padding is None or (sample == padding).all() else sample[sample != padding]
    low, high = np.percentile(tissue, (0.2, 99.5)).tolist()
    if padding is not None and padding > low:
        scan = scan.with_array(np.where(scan.array == padding, np.float32(low), scan.array))
    scan = scan.reoriented()
    coarse = rescale(scan, scan.grid.with_spacing(COARSE_MM))
    return coarse.with_array(np.clip((coarse.array - low) / (high - low or 1.0), 0, 1))


def foreground(coarse: Volume) -> Volume:
    """What stands out from the air in a `coarse_copy`."""
    return coarse.with_array(coarse.array > 0.3 * coarse.array[coarse.array >= coarse.array.mean()].mean())


def center_lps_mm(mask: Volume) -> np.ndarray:
    return mask.grid.to_world(ndimage.center_of_mass(mask.array))


def pitched(center_lps_mm: np.ndarray, degrees: float, offset_mm: np.ndarray, scale: float = 1.0) -> np.ndarray:
    """The 4 x 4 matrix that nods and scales a head about its center, then moves it."""
    matrix = np.eye(4)
    cosine, sine = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    matrix[:3, :3] = scale * np.array([[1, 0, 0], [0, cosine, -sine], [0, sine, cosine]])
    matrix[:3, 3] = center_lps_mm + offset_mm - matrix[:3, :3] @ center_lps_mm
    return matrix


def affine_transform(matrix: np.ndarray) -> sitk.Transform:
    """A 4 x 4 matrix in the form that `resample` takes."""
    return sitk.AffineTransform(matrix[:3, :3].ravel().tolist(), matrix[:3, 3].tolist())


class Search:
    """Compares `fixed`, inside a region on its grid, with `moving`. Both are coarse copies."""

    def __init__(self, fixed: Volume, region: Volume, moving: Volume, stage: Stage) -> None:
        # With lengths in head radii, a unit of turning, stretching or shifting moves the scalp about equally far.
        self._to_radii = np.diag([1 / _HEAD_RADIUS_MM] * 3 + [1])
        self._to_radii[:3, 3] = -center_lps_mm(region) / _HEAD_RADIUS_MM
        box = occupied_box(region.array)
        self._fixed, self._region, self._moving = (
            to_itk(Volume(volume.array, Grid(volume.grid.shape, self._to_radii @ volume.grid.affine)))
            for volume in (_blurred(fixed, stage).cropped(box), region.cropped(box), _blurred(moving, stage))
        )
        self._share = min(stage.points / np.count_nonzero(region.array), 1.0)
        self._stage = stage

    def improve(self, start: np.ndarray) -> Match:
        """The best match near a 4 x 4 matrix that takes fixed points to moving ones."""
        to_mm = np.linalg.inv(self._to_radii)
        method, change = self._method(), self._stage.freedom()
        method.SetMovingInitialTransform(affine_transform(self._to_radii @ start @ to_mm))
        method.SetInitialTransform(change, inPlace=True)
        try:
            method.Execute(self._fixed, self._moving)
        except RuntimeError:  # ITK's way of saying that too few points overlap.
            return Match(start, 0.0)
        matrix = np.eye(4)
        matrix[:3, :3], matrix[:3, 3] = np.reshape(change.GetMatrix(), (3, 3)), change.GetTranslation()
        return Match(start @ to_mm @ matrix @ self._to_radii, -method.GetMetricValue())

    def _method(self) -> sitk.ImageRegistrationMethod:
        stage, method = self._stage, sitk.ImageRegistrationMethod()
        method.SetNumberOfWorkUnits(1)  # Sums, and so results, would depend on how the work is divided.
        method.SetMetricAsMattesMutualInformation(_BINS)
        method.SetMetricFixedMask(self._region)
        method.SetMetricSamplingStrategy(method.RANDOM)
        method.SetMetricSamplingPercentage(self._share, seed=1)
        method.SetMetricUseFixedImageGradientFilter(False)
        method.SetMetricUseMovingImageGradientFilter(False)
        method.SetInterpolator(sitk.sitkLinear)
        first, last = stage.first_step_mm / _HEAD_RADIUS_MM, stage.last_step_mm / _HEAD_RADIUS_MM
        method.SetOptimizerAsRegularStepGradientDescent(first, last, stage.iterations, relaxationFactor=0.7)
        return method


def _blurred(coarse: Volume, stage: Stage) -> Volume:
    return coarse.with_array(ndimage.gaussian_filter(coarse.array, stage.blur_mm / COARSE_MM, truncate=2.5))
