"""Making a confidence map agree with the seeds where the network has not."""

import numpy as np
from scipy import ndimage

from GBMCommonLib.imaging.measures import label_lesions
from GBMCommonLib.imaging.volume import bounding_box, clipped_box
from GBMEnsembleLib.segmentation.marks import Marks

_BRUSH_SIGMA_MM = 2.0
_HALO_MM = 6.0


def obey(confidence: np.ndarray, marks: Marks) -> np.ndarray:
    """Drop lesions that the user clicked away, and paint a small dab at each seed that is still on the wrong side."""
    confidence = confidence.copy()
    tumor, background = marks.voxels(marks.tumor), marks.voxels(marks.background)
    # First, so that a tumor seed just off the edge of its lesion still protects it.
    _dab_contradicted(confidence, tumor, marks.grid.spacing_mm, 1)
    if (confidence[background] > 0.5).any():
        lesions = label_lesions(confidence > 0.5)[0]
        _erase(confidence, lesions, np.setdiff1d(lesions[background], [0, *lesions[tumor]]), marks.grid.spacing_mm)
    for voxels, wanted in ((background, 0), (tumor, 1)):
        _dab_contradicted(confidence, voxels, marks.grid.spacing_mm, wanted)
    return confidence


def _erase(confidence: np.ndarray, lesions: np.ndarray, unwanted: np.ndarray, spacing_mm: np.ndarray) -> None:
    """Take each lesion's halo too, or a lower threshold would bring it back as a hollow shell."""
    box = bounding_box(np.isin(lesions, unwanted), _HALO_MM / spacing_mm)
    if box is not None:
        distance_mm, nearest = ndimage.distance_transform_edt(lesions[box] == 0, spacing_mm, return_indices=True)
        confidence[box][np.isin(lesions[box][tuple(nearest)], unwanted) & (distance_mm <= _HALO_MM)] = 0


def _dab_contradicted(
    confidence: np.ndarray, voxels: tuple[np.ndarray, ...], spacing_mm: np.ndarray, wanted: float
) -> None:
    sigma = _BRUSH_SIGMA_MM / spacing_mm
    for voxel in np.transpose(voxels)[(confidence[voxels] > 0.5) != wanted]:
        box = clipped_box(voxel - 3 * sigma, voxel + 3 * sigma, confidence.shape)
        squared = sum(((axis - at) / width) ** 2 for axis, at, width in zip(np.ogrid[box], voxel, sigma, strict=True))
        confidence[box] += np.exp(-squared / 2) * (wanted - confidence[box])
