"""Voxel classification by a support vector machine trained on other patients (Huo 2013, section 2.A.3)."""

from collections.abc import Iterator

import numpy as np

from GBMCommonLib.imaging.model import load_model
from GBMCommonLib.imaging.volume import Volume, clipped_box
from GBMEnsembleLib.segmentation.features import CONTEXT_MM, voxel_features
from GBMEnsembleLib.segmentation.normalization import WHITE_MATTER_LEVEL, contrast, normalized
from GBMEnsembleLib.segmentation.region import Region

_SLAB_VOXELS = 400_000
_BATCH_VOXELS = 2048


def confidence(region: Region) -> Volume:
    model = load_model(region.models / "svm.onnx")
    in_brain, scores, done = region.image.ravel() > 0, np.zeros(region.image.size, np.float32), 0
    for slab in region_features(region):
        rows = np.flatnonzero(in_brain[done : done + len(slab)])
        for start in range(0, len(rows), _BATCH_VOXELS):
            batch = rows[start : start + _BATCH_VOXELS]
            scores[done + batch] = model(slab[batch]).ravel()
        done += len(slab)
    return Volume(scores.reshape(region.grid.shape), region.grid)


def region_features(region: Region) -> Iterator[np.ndarray]:
    """The features of the region's voxels, in slabs that bound the memory. A coarse region's are still from 1 mm."""
    working = region.scan.working_grid
    first, last = working.to_index(region.grid.corners_lps_mm[[0, -1]])
    box = clipped_box(first - CONTEXT_MM, last + CONTEXT_MM, working.shape)
    image = normalized(region.scan, working.cropped(box), correct_bias=not region.rough)
    # The machine compares patients, and scanners that agree on white matter still differ severalfold in contrast.
    image = (image - WHITE_MATTER_LEVEL) / contrast(region.scan, correct_bias=not region.rough)
    slices, rows, columns = (
        np.clip(np.rint(np.linspace(start, end, count)), 0, side.stop - 1).astype(int) - side.start
        for start, end, count, side in zip(first, last, region.grid.shape, box, strict=True)
    )
    for slab in np.array_split(slices, min(region.image.size // _SLAB_VOXELS + 1, len(slices))):
        yield voxel_features(image, (slab, rows, columns))
