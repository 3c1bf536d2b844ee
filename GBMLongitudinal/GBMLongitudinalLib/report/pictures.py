"""The pictures of a patient's visits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from GBMCommonLib.imaging.compartments import Compartment
from GBMCommonLib.imaging.measures import volume_ml
from GBMCommonLib.imaging.picture import key_voxel
from GBMCommonLib.imaging.volume import Volume, bounding_box
from GBMLongitudinalLib.followup.cells import name_order
from GBMLongitudinalLib.followup.loading import VisitImages
from GBMLongitudinalLib.followup.maps import CHANGES, DIFFERENCES, change_between, consensus
from GBMLongitudinalLib.followup.study import Lesion, Patient, Visit
from GBMLongitudinalLib.report.slices import Color, View

_COMPARTMENT_COLORS = {part.value: tuple(round(255 * share) for share in part.color) for part in Compartment}
_CHANGE_COLORS = {1: (70, 160, 255), 2: (190, 190, 190), 3: (255, 110, 40)}
_DIFFERENCE_COLORS = {1: (255, 70, 160), 2: (70, 210, 255), 3: (240, 240, 240)}
_KEY_PIXELS, _TILE_PIXELS = 440, 280
_HEAD_MM, _LEAST_TILE_MM, _MARGIN_MM = 220.0, 100.0, 16.0

LEGENDS: dict[str, dict[str, Color]] = {
    "compartments": {part.title: _COMPARTMENT_COLORS[part] for part in Compartment},
    "changes": {title: _CHANGE_COLORS[code] for code, title in CHANGES.items()},
    "differences": {title: _DIFFERENCE_COLORS[code] for code, title in DIFFERENCES.items()},
}


@dataclass(frozen=True)
class Picture:
    address: str
    caption: str


@dataclass(frozen=True)
class VisitPictures:
    visit: Visit
    rater: str | None
    """Whose outline the key image shows."""
    key: str
    lesion: Lesion | None
    """The one that it goes through."""
    comparison: Sequence[Picture]
    """Every rater on that slice, then where they differ."""
    change: Picture | None


def raters_to_show(patient: Patient) -> list[str]:
    """The raters with labels: those with the most visits first, and people before programs."""

    def rank(rater: str) -> tuple:
        outlined = [each for visit in patient.visits if (each := visit.measurements.get(rater)) and each.field_lps_mm]
        return -len(outlined), any(each.automatic for each in outlined), name_order(rater)

    return [rater for rater in sorted(patient.raters, key=rank) if rank(rater)[0]]


def visit_pictures(patient: Patient, images: Mapping[str, VisitImages]) -> list[VisitPictures]:
    preferred, pictures = raters_to_show(patient), []
    latest: dict[str, Visit] = {}
    for visit in patient.visits:
        own = images.get(visit.label)
        if own is None:
            continue
        raters = [rater for rater in preferred if rater in own.outlines and rater in visit.measurements]
        if raters:
            earlier = latest.get(raters[0])
            change = _change(earlier, visit, raters[0], images) if earlier else None
            pictures.append(_pictures(visit, raters, own, change))
        elif own.scan is not None:
            grid = own.scan.reoriented().grid
            view = View.around(grid.corners_lps_mm.mean(axis=0), _HEAD_MM, grid, _KEY_PIXELS)
            pictures.append(VisitPictures(visit, None, view.draw(view.backdrop(own.scan), None, {}), None, (), None))
        latest |= dict.fromkeys(raters, visit)
    return pictures


def _pictures(visit: Visit, raters: Sequence[str], images: VisitImages, change: Picture | None) -> VisitPictures:
    lesions = {rater: visit.measurements[rater].lesions for rater in raters}
    # On a scan, an empty outline is best checked on the slice where another rater sees a lesion.
    guide = next((rater for rater in raters if lesions[rater] and images.scan), raters[0])
    block = images.outlines[guide].block
    if lesions[guide]:
        center_lps_mm = np.mean(lesions[guide][0].longest_lps_mm, axis=0)
    elif images.outlines[guide].is_empty:
        center_lps_mm = images.outlines[guide].grid.corners_lps_mm.mean(axis=0)
    else:
        center_lps_mm = block.grid.to_world(key_voxel(block))
    key = (
        _head_view(images.scan, block, center_lps_mm) if images.scan else _close_view(block, center_lps_mm, _KEY_PIXELS)
    )
    own = lesions[raters[0]]
    address = key.draw(key.backdrop(images.scan), images.outlines[raters[0]].block, _COMPARTMENT_COLORS, own)
    tiles = _comparison(visit, images, _close_view(block, center_lps_mm, _TILE_PIXELS)) if len(raters) > 1 else []
    return VisitPictures(visit, raters[0], address, own[0] if own else None, tiles, change)


def _comparison(visit: Visit, images: VisitImages, view: View) -> list[Picture]:
    backdrop = view.backdrop(images.scan)
    tiles = [
        Picture(view.draw(backdrop, images.outlines[rater].block, _COMPARTMENT_COLORS), rater)
        for rater in sorted(images.outlines.keys() & visit.measurements.keys(), key=name_order)
    ]
    if agreed := consensus(images.outlines):
        caption = f"Consensus {volume_ml(agreed.mask):.1f} mL; disputed {agreed.disputed_ml:.1f} mL"
        tiles.append(Picture(view.draw(backdrop, agreed.differences, _DIFFERENCE_COLORS, opacity=0.7), caption))
    return tiles


def _change(earlier: Visit, later: Visit, rater: str, images: Mapping[str, VisitImages]) -> Picture | None:
    before, after = (images[visit.label].outlines[rater] for visit in (earlier, later))
    change = change_between(earlier, later, rater, before, after)
    if change is None or not change.labels.array.any():
        return None
    changed = (change.labels.array % 2).sum(axis=(1, 2))
    busiest = int(changed.argmax()) if changed.any() else len(changed) // 2
    view = _close_view(change.labels, change.labels.grid.to_world((busiest, 0, 0)), _TILE_PIXELS)
    address = view.draw(view.backdrop(images[later.label].scan), change.labels, _CHANGE_COLORS, opacity=0.7)
    amounts = f"{change.growth_ml:.1f} mL gained, {change.shrinkage_ml:.1f} mL lost"
    return Picture(address, f"{earlier.label} to {later.label}: {amounts} ({rater})")


def _close_view(labels: Volume, point_lps_mm: np.ndarray, pixels: int) -> View:
    """Around whatever is labeled on the slice through the point."""
    index = int(labels.grid.nearest_voxels(point_lps_mm)[0])
    box = bounding_box(labels.array[index : index + 1]) if 0 <= index < len(labels.array) else None
    if box is None:
        return View.around(point_lps_mm, _HEAD_MM, labels.grid, pixels)
    grid = labels.grid.cropped((slice(index, index + 1), *box[1:]))
    side_mm = max(float((grid.spacing_mm * grid.shape)[1:].max()) + _MARGIN_MM, _LEAST_TILE_MM)
    return View.around(grid.corners_lps_mm.mean(axis=0), side_mm, grid, pixels)


def _head_view(scan: Volume, labels: Volume, point_lps_mm: np.ndarray) -> View:
    """Around the head, on the labels' slice through the point."""
    sparse = scan.array[::4, ::4, ::4]
    head = 4 * np.argwhere(sparse > sparse.mean())
    in_labels = labels.grid.to_index(scan.grid.to_world(head))
    in_slice = in_labels[
        np.abs(in_labels[:, 0] - labels.grid.to_index(point_lps_mm)[0]) * labels.grid.spacing_mm[0] < 25
    ]
    if not len(in_slice):
        return _close_view(labels, point_lps_mm, _KEY_PIXELS)
    low, high = np.percentile(in_slice, (0.1, 99.9), axis=0)
    center = np.array([labels.grid.to_index(point_lps_mm)[0], *((low + high) / 2)[1:]])
    side_mm = float(((high - low) * labels.grid.spacing_mm)[1:].max()) + _MARGIN_MM
    return View.around(labels.grid.to_world(center), max(side_mm, _LEAST_TILE_MM), labels.grid, _KEY_PIXELS)
