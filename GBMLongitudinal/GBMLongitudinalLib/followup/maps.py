"""Where raters differ, what they agree on, and where the tumor grew."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from GBMCommonLib.imaging.measures import volume_ml
from GBMCommonLib.imaging.volume import Grid, Volume
from GBMLongitudinalLib.followup.lesions import space_between
from GBMLongitudinalLib.followup.outlines import (
    RaterOutline,
    covering_grid,
    labels_on,
    mask_of,
    on_one_grid,
    outer_corners_lps_mm,
)
from GBMLongitudinalLib.followup.study import Visit, in_name_order

CHANGES = {1: "Shrinkage", 2: "Unchanged", 3: "Growth"}
"""The values of a change map."""
DIFFERENCES = {1: "Some raters, outside the consensus", 2: "Some raters, inside the consensus", 3: "All raters"}
"""The values of a difference map."""


@dataclass(frozen=True, eq=False)
class Consensus:
    """The raters' STAPLE estimate for one compartment, on a block around their outlines."""

    probability: Volume
    differences: Volume

    @property
    def mask(self) -> Volume:
        return self.differences.with_array(self.differences.array >= 2)

    @property
    def disputed_ml(self) -> float:
        return volume_ml(self.differences.with_array((self.differences.array == 1) | (self.differences.array == 2)))


def consensus(outlines: Mapping[str, RaterOutline], compartment: str = "cet") -> Consensus | None:
    """None unless at least two raters outlined the compartment."""
    raters = [rater for rater in in_name_order(outlines) if outlines[rater].covers(compartment)]
    if len(raters) < 2:
        return None
    labels = on_one_grid({rater: outlines[rater] for rater in raters})
    masks = [mask_of(labels[rater].array, compartment) for rater in raters]
    probability = staple(masks)
    by_some, by_all = np.logical_or.reduce(masks), np.logical_and.reduce(masks)
    differences = np.where(by_all, np.uint8(3), by_some * (np.uint8(1) + (probability >= 0.5)))
    grid = labels[raters[0]].grid
    return Consensus(Volume(probability, grid), Volume(differences, grid))


def staple(masks: Sequence[np.ndarray]) -> np.ndarray:
    """Warfield's probability of the true outline.

    Voxels with the same votes have the same probability, so the estimate runs on the few distinct patterns of votes
    and not on the voxels.
    """
    voted = np.logical_or.reduce(masks)
    probability = np.zeros(voted.shape, np.float32)
    if not voted.any():
        return probability
    codes = sum(mask[voted].astype(np.int64) << bit for bit, mask in enumerate(masks))
    patterns, positions, counts = np.unique(codes, return_inverse=True, return_counts=True)
    votes = (np.append(patterns, 0)[:, None] >> np.arange(len(masks)) & 1).astype(bool)
    counts = np.append(counts, voted.size - len(positions))
    truth = votes.mean(axis=1)
    prior = counts @ truth / voted.size
    for _ in range(500):
        inside, outside = counts * truth, counts * (1 - truth)
        sensitivity = inside @ votes / max(inside.sum(), 1e-300)
        specificity = outside @ ~votes / max(outside.sum(), 1e-300)
        if_inside = prior * np.where(votes, sensitivity, 1 - sensitivity).prod(axis=1)
        if_outside = (1 - prior) * np.where(votes, 1 - specificity, specificity).prod(axis=1)
        previous, truth = truth, if_inside / np.maximum(if_inside + if_outside, 1e-300)
        if np.abs(truth - previous).max() < 1e-7:
            break
    probability[voted], probability[~voted] = truth[positions], truth[-1]
    return probability


@dataclass(frozen=True, eq=False)
class Change:
    """A map of `CHANGES` in the later visit's space."""

    labels: Volume

    @property
    def growth_ml(self) -> float:
        return volume_ml(self.labels.with_array(self.labels.array == 3))

    @property
    def shrinkage_ml(self) -> float:
        return volume_ml(self.labels.with_array(self.labels.array == 1))


def change_between(
    earlier: Visit, later: Visit, rater: str, before: RaterOutline, after: RaterOutline, compartment: str = "cet"
) -> Change | None:
    """One rater's growth and shrinkage, or None if the visits are not known to share a space."""
    matrix = space_between(earlier, later, rater)
    if matrix is None or not (before.covers(compartment) and after.covers(compartment)):
        return None
    moved = Volume(before.block.array, Grid(before.block.grid.shape, matrix @ before.block.grid.affine))
    drawn = [block for block in (moved, after.block) if block.array.any()] or [after.block]
    grid = covering_grid(after.block.grid, (outer_corners_lps_mm(block.grid) for block in drawn))
    was, now = (mask_of(labels_on(grid, block).array, compartment) for block in (moved, after.block))
    return Change(Volume(np.array([0, 1, 3, 2], np.uint8)[was + np.uint8(2) * now], grid))


def matrix_of(transform: sitk.Transform) -> np.ndarray:
    """A linear transform as a 4 x 4 matrix."""
    origin, *axes = (np.array(transform.TransformPoint(point)) for point in np.eye(4)[:, 1:].tolist())
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = (np.array(axes) - origin).T, origin
    return matrix
