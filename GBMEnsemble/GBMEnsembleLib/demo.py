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
    grid, enhancing, center = labels.grid, labels.array == Compartment.ENHANCING, np.array(tumor.center_lps_mm)
    steps_mm = np.arange(2 * tumor.radius_mm)[:, None]
    rim, background = [], [grid.nearest_voxels(center)]
    for angle in np.radians([20, 140, 260]):
        ray = grid.nearest_voxels(center + steps_mm * (np.cos(angle), np.sin(angle), 0))
        crossing = np.flatnonzero(enhancing[tuple(ray.T)])
        rim.append(ray[crossing[len(crossing) // 2]])
        background.append(ray[crossing[-1] + 6])
    ends = [(index, *background[0][1:]) for index in np.flatnonzero(enhancing.any(axis=(1, 2)))[[0, -1]]]
    return scans["t1c"], Seeds(grid.to_world(rim), grid.to_world(background), grid.to_world(ends))
