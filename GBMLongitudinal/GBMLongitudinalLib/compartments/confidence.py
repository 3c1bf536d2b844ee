"""The confidence map, which should be right as often as it says."""

import json
from collections.abc import Collection, Mapping

import numpy as np
from scipy.special import expit, logit

from GBMCommonLib.imaging.volume import Grid, Volume
from GBMLongitudinalLib.compartments.chances import Chances
from GBMLongitudinalLib.compartments.ranges import group_of

SLOPES_KEY = "confidence_slopes"


def confidence_map(
    chances: Chances, grid: Grid, sequences: Collection[str], model_metadata: Mapping[str, str]
) -> Volume:
    """The chance that each voxel's label is right, on the grid of which `chances` has a block.

    Both methods are too sure of themselves, so their log-odds are scaled by a slope that training has measured.
    """
    slope = json.loads(model_metadata.get(SLOPES_KEY, "{}")).get(group_of(sequences), 1.0)
    confidence = np.ones(grid.shape, np.float32)
    confidence[grid.box_of(chances.grid)] -= expit(slope * logit(chances.doubt().array.clip(0)))
    return Volume(confidence, grid)
