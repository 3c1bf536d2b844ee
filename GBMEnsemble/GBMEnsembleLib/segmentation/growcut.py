"""GrowCut (Huo 2013, section 2.A.2)."""

import numpy as np

from GBMCommonLib.imaging.volume import Volume
from GBMEnsembleLib.segmentation.paths import strongest_paths
from GBMEnsembleLib.segmentation.region import Region


def confidence(region: Region) -> Volume:
    return Volume(
        grow_cut(region.image, region.tumor_seeds, region.background_seeds, region.path_tolerance), region.grid
    )


def grow_cut(image: np.ndarray, tumor: np.ndarray, background: np.ndarray, tolerance: float = 0.0) -> np.ndarray:
    """The automaton's final state: tumor strength mapped to 0.5 to 1, and background strength to 0.5 to 0.

    An attack multiplies the attacker's strength by g, so each cell ends with the label and the strength of the path
    whose product of g is greatest.
    """
    from_tumor, from_background = strongest_paths(
        image / (np.abs(image).max() or 1),
        np.stack([tumor, background]),
        lambda attacker, defender: 1 - np.abs(attacker - defender),
        extend=np.multiply,
        diagonals=True,
        tolerance=tolerance,
    )
    # Cells of strength 1 cannot be conquered, so a seed keeps its label even on a plateau.
    won = tumor | (from_tumor > from_background)
    return 0.5 + np.where(won, from_tumor, -from_background) / 2
