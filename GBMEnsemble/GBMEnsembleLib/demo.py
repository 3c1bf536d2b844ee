"""A case that needs no download."""

import numpy as np

from GBMCommonLib.imaging.compartments import Compartment
from GBMCommonLib.imaging.phantom import Tumor, synthetic_head
from GBMCommonLib.imaging.volume import Volume
from GBMEnsembleLib.segmentation.seeds import Seeds


def demo_case() -> tuple[Volume, Seeds]:
    """A synthetic contrast T1 with skull and a ring-enhancing tumor, and seeds placed by Huo's protocol."""
    tumor = Tumor()
    scans, labels = synthetic_head([tumor])
    center = np.array(tumor.center_lps_mm)
    around = np.array([(np.cos(angle), np.sin(angle), 0) for angle in np.radians([20, 140, 260])])
    rim = center + around * (tumor.radius_mm - tumor.rim_mm / 2)
    background = [center, *(center - around * (tumor.radius_mm + 6))]
    slices = np.flatnonzero((labels.array == Compartment.ENHANCING).any(axis=(1, 2)))[[0, -1]]
    ends = labels.grid.to_world([(index, *labels.grid.nearest_voxels(center)[1:]) for index in slices])
    snapped = (labels.grid.to_world(labels.grid.nearest_voxels(points)) for points in (rim, background))
    return scans["t1c"], Seeds(*snapped, ends)
