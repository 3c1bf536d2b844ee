"""The forest's features: the families of Meier 2016, with window sizes of our own."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy import ndimage
from scipy.special import entr

from GBMCommonLib.imaging.atlas import align_atlas
from GBMCommonLib.imaging.brain_shape import depth_mm
from GBMCommonLib.imaging.registration_search import affine_transform
from GBMCommonLib.imaging.resampling import filter_axes, resample
from GBMCommonLib.imaging.sequences import SEQUENCES
from GBMCommonLib.imaging.standardization import standardize
from GBMCommonLib.imaging.volume import Volume
from GBMLongitudinalLib.compartments.network_inputs import halved
from GBMLongitudinalLib.compartments.rays import edge_distances, ray_peaks
from GBMLongitudinalLib.compartments.visit import Visit, after_n4

T1C, T1, T2, FLAIR, UPTAKE = range(5)
"""The images, which are also the first features. `UPTAKE` is the T1c minus the T1."""

_CONTEXT_SIGMAS_VOXELS = (1, 2, 4, 8)
_SYMMETRY_SIGMAS_VOXELS = (1, 2.5, 5)
_HISTOGRAM_BINS, _BIN_WIDTH = 16, 10


class Features:
    """One visit's features. Context is mapped once at 2 mm; texture is read only at the voxels that are asked for."""

    def __init__(self, visit: Visit, standards: dict[str, list[float]]) -> None:
        self._grid = visit.brain.grid
        share = Volume(halved(visit.brain.array[None])[0], self._grid.with_spacing(2.0))
        brain = share.with_array(share.array > 0.5)
        with ThreadPoolExecutor(1) as pool:
            from_atlas, depth = pool.submit(align_atlas, brain), pool.submit(depth_mm, brain)
            self.images = _standardized(visit, standards)
            coarse = halved(self.images)
            neighborhoods = _neighborhoods(coarse, share.array)
            edges = [distances for image in (T1C, FLAIR) for distances in edge_distances(coarse[image])]
            self._to_atlas = np.linalg.inv(from_atlas.result())
            asymmetries = pool.submit(_asymmetries, coarse, share, self._to_atlas)
            peaks = [peaks for image in (T1C, UPTAKE) for peaks in ray_peaks(coarse[image])]
            maps = [depth.result(), *neighborhoods, *asymmetries.result(), *edges, *peaks]
        self._context = np.stack(maps, dtype=np.float32).reshape(len(maps), -1)

    def at(self, voxels: np.ndarray) -> np.ndarray:
        """One row of features for each (k, j, i) voxel inside the brain."""
        shape = self._grid.shape
        strides = np.array([shape[1] * shape[2], shape[2], 1])
        cube = strides @ (np.indices((3, 3, 3)).reshape(3, -1) - 1)
        around = voxels @ strides + cube[:, None]
        cubes = [image.take(around, mode="clip") for image in self.images]
        own = [values[len(cube) // 2] for values in cubes]
        differences = [own[T2] - own[FLAIR], own[FLAIR] - own[T1], own[T2] - own[T1C]]
        textures = [feature for values in cubes for feature in _texture(values)]
        left, back, up = self._to_atlas[:3, :3] @ self._grid.to_world(voxels).T + self._to_atlas[:3, 3:]
        context = self._context.take(np.ravel_multi_index(voxels.T // 2, np.array(shape) // 2), axis=1)
        return np.stack([*own, *differences, *textures, np.abs(left), back, up, *context], dtype=np.float32).T


def _standardized(visit: Visit, standards: dict[str, list[float]]) -> np.ndarray:
    """Nyul's scale, less its median, so that zero stands for plain brain wherever there is no data."""
    images = np.zeros((len(SEQUENCES) + 1, *visit.brain.grid.shape), np.float32)

    def fill(image: np.ndarray, key: str) -> None:
        channel, standard = visit.channels[key], np.array(standards[key])
        values, landmarks = after_n4(channel, visit.brain.grid)
        image[channel.covered] = standardize(values[channel.covered], landmarks, standard) - np.median(standard)

    with ThreadPoolExecutor() as pool:
        list(pool.map(fill, images, SEQUENCES))
    images[UPTAKE] = images[T1C] - images[T1]
    return images


def _texture(values: np.ndarray) -> list[np.ndarray]:
    """First-order statistics and the gradient's size, from (27, voxels) values in 3 mm cubes."""
    count, voxels = values.shape
    mean = values.mean(axis=0)
    centered = values - mean
    squares = centered * centered
    variance = squares.mean(axis=0) + 1e-3
    skewness, kurtosis = (
        (squares * centered).mean(axis=0) / variance**1.5,
        (squares * squares).mean(axis=0) / variance**2,
    )
    bins = np.clip(centered / _BIN_WIDTH + _HISTOGRAM_BINS / 2, 0, _HISTOGRAM_BINS - 1).astype(int)
    counts = np.bincount((bins * voxels + np.arange(voxels)).ravel(), minlength=_HISTOGRAM_BINS * voxels)
    counts, shares = counts.reshape(_HISTOGRAM_BINS, voxels), np.arange(count + 1, dtype=np.float32) / count
    energy, entropy = (shares**2)[counts].sum(axis=0), entr(shares)[counts].sum(axis=0)
    gradient = np.sqrt(sum((values[13 + step] - values[13 - step]) ** 2 for step in (1, 3, 9)))
    return [mean, variance, skewness, kurtosis, energy, entropy, values.min(axis=0), values.max(axis=0), gradient]


def _neighborhoods(coarse: np.ndarray, share: np.ndarray) -> list[np.ndarray]:
    """Each image's mean at several scales, its variance, and the mean and variance of its gradient's size."""
    weights = {sigma: _blurred(share, sigma) + 1e-3 for sigma in _CONTEXT_SIGMAS_VOXELS}
    maps = []
    for image in coarse:
        means = {sigma: _blurred(image, sigma) / weight for sigma, weight in weights.items()}
        gradient = np.sqrt(sum(slope**2 for slope in np.gradient(image)))
        typical = _blurred(gradient, 2)
        maps += [*means.values(), means[1] - means[4], _blurred(image**2, 2) / weights[2] - means[2] ** 2]
        maps += [typical, _blurred(gradient**2, 2) - typical**2]
    return maps


def _asymmetries(coarse: np.ndarray, share: Volume, to_atlas: np.ndarray) -> list[np.ndarray]:
    """Each image minus its mirror in the atlas's midline, at several scales."""
    mirror = affine_transform(np.linalg.inv(to_atlas) @ np.diag([-1.0, 1, 1, 1]) @ to_atlas)
    differences = [image - resample(share.with_array(image), share.grid, transform=mirror).array for image in coarse]
    return [_blurred(difference, sigma) for difference in differences for sigma in _SYMMETRY_SIGMAS_VOXELS]


def _blurred(image: np.ndarray, sigma_voxels: float) -> np.ndarray:
    matrices = [ndimage.gaussian_filter1d(np.eye(size, dtype=np.float32), sigma_voxels, 0) for size in image.shape]
    return filter_axes(image, matrices)
