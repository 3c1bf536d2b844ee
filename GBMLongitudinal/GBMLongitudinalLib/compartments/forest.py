"""The method of Meier 2016: a decision forest over seven classes, then a CRF."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy import ndimage

from GBMCommonLib.imaging.measures import label_lesions
from GBMCommonLib.imaging.model import Model
from GBMCommonLib.imaging.volume import Grid, occupied_box
from GBMLongitudinalLib.compartments.chances import MEASURABLE_VOXELS, Chances
from GBMLongitudinalLib.compartments.crf import HEALTHY, Tissue, regularize
from GBMLongitudinalLib.compartments.features import UPTAKE, Features
from GBMLongitudinalLib.compartments.stages import Stages
from GBMLongitudinalLib.compartments.visit import Visit

STANDARDS_KEY = "nyul_standards"

_LATTICE_VOXELS = 4
_SUSPECT_CHANCE = 0.35
_CHUNK_VOXELS = 8000
_SMALLEST_LESION_VOXELS = 300
_SMALLEST_SHARE_OF_LARGEST = 0.1


def forest_chances(visit: Visit, model: Model, stages: Stages) -> Chances:
    with stages("Standardization, atlas and context features", 0.5):
        features = Features(visit, json.loads(model.metadata[STANDARDS_KEY]))
    with stages("Decision forest", 0.6):
        voxels = np.argwhere(_suspect_region(features, model, visit.brain.array))
        chances = _classify(features, model, voxels)
    with stages("CRF", 0.85):
        return regularized_maps(chances, voxels, features, visit.brain.grid)


def regularized_maps(chances: np.ndarray, voxels: np.ndarray, features: Features, grid: Grid) -> Chances:
    """From the forest's chances at some voxels of the visit's grid to maps. All other voxels are healthy."""
    return _mapped(regularize(chances, voxels, features.images[:UPTAKE]) if len(voxels) else chances, voxels, grid)


def _suspect_region(features: Features, model: Model, brain: np.ndarray) -> np.ndarray:
    """Most of the brain is plainly healthy, which one voxel in 64 is enough to show."""
    step = _LATTICE_VOXELS
    sampled = brain[step // 2 :: step, step // 2 :: step, step // 2 :: step]
    suspect = np.zeros_like(sampled)
    chances = _classify(features, model, step * np.argwhere(sampled) + step // 2)
    suspect[sampled] = chances[:, HEALTHY].sum(axis=1) < 1 - _SUSPECT_CHANCE
    return ndimage.binary_dilation(suspect).repeat(step, 0).repeat(step, 1).repeat(step, 2) & brain


def _classify(features: Features, model: Model, voxels: np.ndarray) -> np.ndarray:
    chunks = (voxels[at : at + _CHUNK_VOXELS] for at in range(0, len(voxels), _CHUNK_VOXELS))
    with ThreadPoolExecutor(2) as pool:
        chances = pool.map(lambda chunk: model(features.at(chunk)), chunks)
        return np.concatenate([np.zeros((0, len(Tissue)), np.float32), *chances])


def _mapped(chances: np.ndarray, voxels: np.ndarray, grid: Grid) -> Chances:
    enhancing, necrosis = chances[:, Tissue.ENHANCING], chances[:, Tissue.NECROSIS]
    inner = necrosis + chances[:, Tissue.NON_ENHANCING]
    maps = np.zeros((4, *grid.shape), np.float32)
    whole = enhancing + inner + chances[:, Tissue.EDEMA]
    maps[(slice(None), *voxels.T)] = whole, enhancing + inner, enhancing, necrosis / (inner + 1e-9)
    maps[:3] *= ~_islands(maps[0] > 0.5, maps[2] > 0.5)
    box = occupied_box(maps[0] > 0.02, 6)
    whole, core, enhancing, necrotic = np.minimum(maps[(slice(None), *box)], 1)
    return Chances(grid.cropped(box), whole, core, enhancing, np.zeros_like(whole), necrotic)


def _islands(tumor: np.ndarray, enhancing: np.ndarray) -> np.ndarray:
    """Pieces too small, alone or beside the main lesion, for a voxel classifier to be believed.

    One with measurable enhancement stays, since it can decide the response.
    """
    lesions, _ = label_lesions(tumor)
    sizes = np.bincount(lesions[tumor], minlength=1)
    small = sizes < max(_SMALLEST_LESION_VOXELS, _SMALLEST_SHARE_OF_LARGEST * sizes.max())
    measurable = np.bincount(lesions[tumor & enhancing], minlength=len(sizes)) >= MEASURABLE_VOXELS
    return (small & ~measurable)[lesions] & tumor
