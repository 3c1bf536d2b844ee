"""Random changes to the tumor itself, since a few dozen cases show few faint or scattered ones."""

import numpy as np
from scipy import ndimage

from GBMCommonLib.imaging.resampling import rescale
from GBMCommonLib.imaging.volume import Grid, Volume
from GBMCommonLib.training.augmentation import smooth_field


def faded(rng: np.random.Generator, images: np.ndarray, region: np.ndarray) -> np.ndarray:
    """Standardized images with what is bright in and near a region made unevenly fainter, or now and then brighter."""
    gain = np.exp(rng.normal(-0.3, 0.35) + rng.uniform(0, 0.35) * smooth_field(rng, region.shape, 20))
    return images + (gain - 1) * halo(region) * np.maximum(images, 0)


def hazy(rng: np.random.Generator, image: np.ndarray, region: np.ndarray) -> np.ndarray:
    """A standardized image in which a region is dimmer and has faint patches in and around it.

    Nobody could say which of them are tumor, so this is for lessons that need no label. A network is sure of the cases
    that it was trained on, and would otherwise never be seen hesitating as it does on new ones.
    """
    near = halo(region)
    patches = smooth_field(rng, region.shape, rng.uniform(5, 12)) + smooth_field(rng, region.shape, 20)
    haze = rng.uniform(0, 0.35) * np.maximum(patches + rng.uniform(-0.5, 1), 0) * np.clip(image + 1.5, 0, 1)
    return image - rng.uniform(0.1, 0.7) * near * np.maximum(image, 0) + halo(near) * haze


def with_echo(rng: np.random.Generator, image: np.ndarray, region: np.ndarray) -> np.ndarray:
    """The image with a faint mirror image of what is bright in a region. Unlike `hazy`, it has a real tumor's grain."""
    mirror = tuple(rng.permutation(3)[: rng.integers(1, 4)])
    echo = np.flip(halo(region) * np.maximum(image, 0), mirror)
    return image + rng.uniform(0.15, 0.6) * echo * np.clip(image + 1.5, 0, 1)


def pasting_share(lesion: np.ndarray, tumor: np.ndarray) -> np.ndarray:
    """How much of each voxel another head's window may take, so that its lesion appears beside this one's tumor."""
    return halo(lesion) * (1 - halo(tumor))


def halo(region: np.ndarray) -> np.ndarray:
    """About one in a region and two voxels around it, falling to zero over the next three."""
    fine = Grid.axial(region.shape)
    coarse = rescale(Volume(region, fine), fine.with_spacing(2.0))
    near = ndimage.maximum_filter(coarse.array > 0.2, 3).astype(np.float32)
    return np.minimum(1.3 * rescale(coarse.with_array(ndimage.uniform_filter(near, 3)), fine).array, 1)
