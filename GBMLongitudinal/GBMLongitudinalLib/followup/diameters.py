"""A lesion's longest diameter and the longest at right angles to it, on one slice.

A diameter begins and ends on the edge of the enhancement, half way between two voxel centers. It may cross the
necrosis within, as a radiologist's calipers do, but never brain or a resection cavity.
"""

from dataclasses import dataclass
from math import ceil

import numpy as np
from scipy import ndimage
from scipy.spatial import ConvexHull
from scipy.spatial.distance import pdist

from GBMCommonLib.imaging.volume import Volume

_EDGE = 0.499
"""Where an interpolated mask ends, a hair outside one half so that a line along the edge counts as inside."""
_SECTIONS = 5
_TIP_SHARE = 0.1
"""The second diameter keeps off the tips of the first, where it could run along a thin rim instead of across it."""
_MAX_ENDS = 160
_CHORDS_AT_ONCE = 2048

IN_PLANE = np.pad(np.ones((1, 3, 3), bool), ((1, 1), (0, 0), (0, 0)))
"""Joins the voxels of one slice only."""


@dataclass(frozen=True)
class Diameters:
    """The ends of both lines, each as a 2 x 3 array."""

    longest_lps_mm: np.ndarray
    perpendicular_lps_mm: np.ndarray

    @property
    def lengths_mm(self) -> tuple[float, float]:
        return _length(self.longest_lps_mm), _length(self.perpendicular_lps_mm)


@dataclass(frozen=True, eq=False)
class _Section:
    """A connected part of one slice, with a border of one voxel."""

    corner: np.ndarray
    """The index in the lesion's block of the section's first voxel."""
    enhancing: np.ndarray
    crossable: np.ndarray
    outermost: np.ndarray
    """The corners of the enhancement's convex hull."""
    area_mm2: float
    product_bound_mm2: float


def measure_diameters(lesion: Volume, crossable: np.ndarray) -> Diameters:
    """The pair with the largest product among the lesion's largest cross sections along its first axis.

    `crossable` marks, in the same block, the lesion and whatever else a diameter may pass through.
    """
    # Takes in-plane indices to millimeters, also where the voxels are oblong or sheared.
    to_mm = np.linalg.qr(lesion.grid.affine[:3, 1:3])[1]
    best_product, best_ends = -1.0, np.zeros((4, 3))
    for section in _largest_sections(lesion.array, crossable, to_mm):
        if section.product_bound_mm2 <= best_product:
            continue
        longest = _longest_chord(_possible_ends(section), section.crossable, to_mm)
        ends = np.vstack([longest, _perpendicular_chord(longest, section.enhancing, section.crossable, to_mm)])
        product = _length(ends[:2] @ to_mm.T) * _length(ends[2:] @ to_mm.T)
        if product > best_product + 1e-9:
            best_product, best_ends = product, section.corner + np.pad(ends, ((0, 0), (1, 0)))
    world = lesion.grid.to_world(best_ends)
    return Diameters(world[:2], world[2:])


def _largest_sections(lesion: np.ndarray, crossable: np.ndarray, to_mm: np.ndarray) -> list[_Section]:
    parts, count = ndimage.label(crossable, IN_PLANE)
    enhances = np.bincount(parts[lesion], minlength=count + 1)[1:] > 0
    voxels = np.bincount(parts[crossable])[1:] * enhances
    boxes, sections, pixel_mm2 = ndimage.find_objects(parts), list[_Section](), abs(np.linalg.det(to_mm))
    for index in np.argsort(-voxels, kind="stable")[: min(3 * _SECTIONS, enhances.sum())]:
        if sum(section.area_mm2 >= round(voxels[index] * pixel_mm2, 6) for section in sections) >= _SECTIONS:
            break
        box = boxes[index]
        part = np.pad(parts[box][0] == index + 1, 1)
        enhancing = np.pad(lesion[box][0], 1) & part
        ends = _edge_points(enhancing)
        hull = ConvexHull(ends @ to_mm.T)
        outermost = ends[hull.vertices]
        # Two crossing perpendicular chords span half their product in area, and neither outdoes the hull.
        bound_mm2 = min(2 * hull.volume, pdist(outermost @ to_mm.T).max() ** 2)
        area_mm2 = min(hull.volume, voxels[index] * pixel_mm2)
        corner = np.array([side.start for side in box]) - (0, 1, 1)
        masks = enhancing.astype(np.float32), part.astype(np.float32)
        sections.append(_Section(corner, *masks, outermost, round(area_mm2, 6), bound_mm2))
    return sorted(sections, key=lambda section: -section.area_mm2)[:_SECTIONS]


def _length(ends: np.ndarray) -> float:
    return float(np.linalg.norm(ends[1] - ends[0]))


def _possible_ends(section: _Section) -> np.ndarray:
    """The edge of the enhancement, without the side that faces the necrosis which it encloses."""
    ends = _edge_points(ndimage.binary_fill_holes(section.enhancing) & (section.crossable > 0))
    # A ragged outline has thousands of ends, and pairs of them by the million.
    return np.unique(np.vstack([section.outermost, ends[:: ceil(len(ends) / _MAX_ENDS)]]), axis=0)


def _edge_points(mask: np.ndarray) -> np.ndarray:
    across_rows, across_columns = np.argwhere(mask[1:] != mask[:-1]), np.argwhere(mask[:, 1:] != mask[:, :-1])
    return np.vstack([across_rows + np.array([0.5, 0]), across_columns + np.array([0, 0.5])])


def _inside(mask: np.ndarray, points: np.ndarray) -> np.ndarray:
    return ndimage.map_coordinates(mask, np.moveaxis(points, -1, 0), np.float32, order=1) >= _EDGE


def _longest_chord(ends: np.ndarray, crossable: np.ndarray, to_mm: np.ndarray) -> np.ndarray:
    first, second = np.triu_indices(len(ends), 1)
    order = np.argsort(-pdist(ends @ to_mm.T), kind="stable")
    start, count = 0, 64
    while start < len(order):
        chosen = order[start : start + count]
        chords = np.stack([ends[first[chosen]], ends[second[chosen]]], axis=1)
        # A few samples rule out most chords; the rest are checked at every half voxel.
        for samples in (1, 4, 12, int(2 * np.abs(chords[:, 1] - chords[:, 0]).max()) + 2):
            along = np.linspace(0, 1, samples + 2)[1:-1, None]
            chords = chords[_inside(crossable, chords[:, :1] + along * (chords[:, 1:] - chords[:, :1])).all(axis=1)]
        if len(chords):
            return chords[0]
        start, count = start + count, min(4 * count, _CHORDS_AT_ONCE)
    return ends[[0, 0]]


def _perpendicular_chord(
    longest: np.ndarray, enhancing: np.ndarray, crossable: np.ndarray, to_mm: np.ndarray
) -> np.ndarray:
    direction_mm = to_mm @ (longest[1] - longest[0])
    length_mm = float(np.linalg.norm(direction_mm))
    if length_mm == 0:
        return longest
    across = np.linalg.solve(to_mm, direction_mm[::-1] * (1, -1) / length_mm)
    # From the middle outward, so that the most central of equal chords wins.
    along = np.linspace(_TIP_SHARE, 1 - _TIP_SHARE, 2 * int(_length(longest) / 2) + 3)
    feet = longest[0] + along[np.argsort(np.abs(along - 0.5), kind="stable"), None] * (longest[1] - longest[0])
    step_mm = 0.5 / np.linalg.norm(across)
    offsets_mm = np.arange(0, length_mm + step_mm, step_mm)
    reaches_mm = []
    for ray in (across, -across):
        points = feet[:, None] + offsets_mm[:, None] * ray
        reached = np.logical_and.accumulate(_inside(crossable, points), axis=1)
        reached[reached] = _inside(enhancing, points[reached])
        last_mm = (reached * offsets_mm).max(axis=1)
        fine_mm = last_mm[:, None] + np.linspace(0, step_mm, 10, endpoint=False)
        on_enhancement = _inside(enhancing, feet[:, None] + fine_mm[..., None] * ray)
        reaches_mm.append(np.where(reached.any(axis=1), (on_enhancement * fine_mm).max(axis=1), np.nan))
    widths_mm = np.nan_to_num(reaches_mm[0] + reaches_mm[1])
    best = int(np.argmax(widths_mm.round(6)))
    if widths_mm[best] == 0:
        return feet[[0, 0]]
    return feet[best] + np.outer([reaches_mm[0][best], -reaches_mm[1][best]], across)
