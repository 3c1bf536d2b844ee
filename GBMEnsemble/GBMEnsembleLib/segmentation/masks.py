"""The step from a confidence map to a mask."""

import numpy as np

from GBMCommonLib.imaging.measures import label_lesions
from GBMCommonLib.imaging.volume import Grid, Volume, bounding_box
from GBMEnsembleLib.segmentation.methods import Method
from GBMEnsembleLib.segmentation.seeds import Seeds

_SPECK_MM3 = 22.0  # Huo's 27 voxels of 0.9 x 0.9 x 1 mm.


def cut_mask(confidence: Volume, threshold: float, seeds: Seeds, grid: Grid, method: Method) -> Volume:
    """The outline at a threshold, on the confidence map's block of the scan's `grid`."""
    mask = confidence.array > threshold
    tumor, background = (_seed_mask(at, confidence.grid, grid) for at in (seeds.tumor_lps_mm, seeds.background_lps_mm))
    if method.led_by_network:
        mask = (mask | tumor) & ~background
    box = bounding_box(mask)
    if box is not None and method.cleaned:
        speck_voxels = _SPECK_MM3 / grid.voxel_volume_mm3
        mask[box] = without_strays(
            mask[box], tumor[box], background[box], speck_voxels, spare_seeded=method.led_by_network
        )
    return confidence.with_array(mask)


def without_strays(
    mask: np.ndarray, tumor: np.ndarray, background: np.ndarray, speck_voxels: float, *, spare_seeded: bool
) -> np.ndarray:
    """The mask without specks, and without components that hold background seeds but no tumor seed."""
    components, count = label_lesions(mask)
    keep = np.bincount(components.ravel(), minlength=count + 1) >= speck_voxels
    keep[np.setdiff1d(components[background], components[tumor])] = False
    if spare_seeded:
        keep[components[tumor]] = True
    keep[0] = False
    return keep[components]


def _seed_mask(points_lps_mm: np.ndarray, block: Grid, grid: Grid) -> np.ndarray:
    # Rounded on the scan's own grid, so that a seed on the face between two voxels is the same voxel everywhere.
    voxels = grid.nearest_voxels(points_lps_mm) - grid.nearest_voxels(block.affine[:3, 3])
    mask = np.zeros(block.shape, bool)
    mask[tuple(voxels[np.all((voxels >= 0) & (voxels < mask.shape), axis=1)].T)] = True
    return mask
