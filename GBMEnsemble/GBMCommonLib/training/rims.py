"""Thin, sharp rims of known width, which few labeled cases show and which thick slices blur most."""

import numpy as np
from scipy import ndimage
from scipy.special import ndtri

from GBMCommonLib.training.augmentation import smooth_field

_SMOOTHING_MM = 2.5
_WIDTHS_MM = (1.0, 4.5)
_EDGE_MM = (1.0, 2.2)
_EXPERTS_MARGIN_MM = 0.4  # Experts draw a little outside the line of half brightness.


def with_painted_rim(rng: np.random.Generator, image: np.ndarray, core: np.ndarray) -> np.ndarray:
    """A standardized 1 mm image with its core repainted as a ring, then the ring's label and the new core's."""
    shape = image.shape

    def field(wavelength_mm: float) -> np.ndarray:
        return smooth_field(rng, shape, wavelength_mm)

    smoothed = ndimage.gaussian_filter(core, _SMOOTHING_MM, truncate=3)
    depth_mm = _SMOOTHING_MM * ndtri(smoothed.clip(0.002, 0.998))
    erased = np.clip(depth_mm / 1.5 + 3, 0, 1) * np.clip(image + 2, 0, 1)
    depth_mm += rng.uniform(0, 1) * field(7) - rng.uniform(0, 1)
    width_mm = np.minimum(rng.uniform(*_WIDTHS_MM) * np.exp(rng.uniform(0.1, 0.6) * field(12)), 5.5)
    in_rim_mm = np.minimum(depth_mm, width_mm - depth_mm)
    edge_mm = rng.uniform(*_EDGE_MM)

    def covered(inside_mm: np.ndarray, over_mm: float = 1) -> np.ndarray:
        return np.clip(inside_mm / over_mm + 0.5, 0, 1)

    grain = rng.uniform(0.02, 0.1) * field(2)
    edema, necrosis = rng.uniform(-0.4, 0.05), rng.uniform(-0.9, 0) + rng.uniform(0, 0.2) * field(6)
    ground = edema + covered(depth_mm - width_mm / 2, 2) * (necrosis - edema)
    bright = rng.uniform(0.7, 2.8) * np.exp(rng.uniform(0.05, 0.3) * field(9))
    painted = ground + covered(in_rim_mm, edge_mm) * (bright - ground) + grain
    labels = (covered(inside_mm + _EXPERTS_MARGIN_MM) * erased for inside_mm in (in_rim_mm, depth_mm))
    return np.stack([image + erased * (painted - image), *labels])
