"""Finding a rater's enhancing lesions, and following each from visit to visit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from GBMCommonLib.imaging.compartments import Compartment
from GBMCommonLib.imaging.measures import label_lesions, volume_ml
from GBMCommonLib.imaging.volume import Volume, bounding_box
from GBMLongitudinalLib.followup.criteria import MAX_TARGETS, MEASURABLE_MM, THICK_SLICE_MM
from GBMLongitudinalLib.followup.diameters import IN_PLANE, measure_diameters
from GBMLongitudinalLib.followup.outlines import RaterOutline
from GBMLongitudinalLib.followup.study import SMALL_VOLUME_ML, Lesion, Line, Measurement, Patient, Visit

MAX_LESIONS = 20
_CELL_MM = 3.0
_NEAR_MM = 5.5
"""Cells this close belong to one lesion. It joins diagonal neighbors, and allows for the error of a rigid fit."""
_SAME_FIELD_MM = 3.0
_SIDES_IN_PLANE = IN_PLANE & ndimage.generate_binary_structure(3, 1)


def find_lesions(outline: RaterOutline) -> tuple[Lesion, ...]:
    """The largest lesions, largest first. Specks count only as volume."""
    box = bounding_box(outline.block.array == np.uint8(Compartment.ENHANCING))
    if box is None:
        return ()
    labels, has_necrosis = outline.block.cropped(box), Compartment.NECROSIS in outline.compartments
    numbered, _ = label_lesions(labels.array == np.uint8(Compartment.ENHANCING))
    volumes_ml = np.bincount(numbered[numbered > 0])[1:] * labels.grid.voxel_volume_mm3 / 1000
    boxes = ndimage.find_objects(numbered)
    largest = np.argsort(-volumes_ml, kind="stable")[:MAX_LESIONS]
    kept = [index for index in largest if volumes_ml[index] >= SMALL_VOLUME_ML or index == largest[0]]
    blocks = ((labels.cropped(boxes[index]), numbered[boxes[index]] == index + 1) for index in kept)
    return tuple(_lesion(block.with_array(mask), _crossable(mask, block.array, has_necrosis)) for block, mask in blocks)


def _crossable(lesion: np.ndarray, labels: np.ndarray, has_necrosis: bool) -> np.ndarray:
    """A rater who outlines no necrosis leaves it as a hole. For any other, an unlabeled hole is brain or cavity."""
    outside, _ = ndimage.label(~np.pad(lesion, ((0, 0), (1, 1), (1, 1))), _SIDES_IN_PLANE)
    enclosed = (outside != outside[:, :1, :1])[:, 1:-1, 1:-1] & (labels != np.uint8(Compartment.CAVITY))
    return (enclosed & (labels != 0) if has_necrosis else enclosed) | (labels == np.uint8(Compartment.NECROSIS))


def _lesion(lesion: Volume, crossable: np.ndarray) -> Lesion:
    mask, grid = lesion.array, lesion.grid
    diameters = measure_diameters(lesion, crossable)
    longest_mm, perpendicular_mm = (round(length, 1) for length in diameters.lengths_mm)
    slice_mm = grid.voxel_volume_mm3 / float(np.linalg.norm(np.cross(*grid.affine[:3, 1:3].T)))
    limit_mm = max(MEASURABLE_MM, 2 * slice_mm if round(slice_mm, 2) > THICK_SLICE_MM else 0)
    return Lesion(
        volume_ml=round(volume_ml(lesion), 6),
        longest_mm=longest_mm,
        perpendicular_mm=perpendicular_mm,
        longest_lps_mm=as_line(diameters.longest_lps_mm),
        perpendicular_lps_mm=as_line(diameters.perpendicular_lps_mm),
        measurable=min(longest_mm, perpendicular_mm) >= round(limit_mm, 1) and len(mask) >= 2,
        height_mm=round(len(mask) * slice_mm, 1),
        footprint=_footprint(lesion),
    )


def as_line(points: np.ndarray) -> Line:
    return tuple(map(tuple, points.round(3).tolist()))


def _footprint(lesion: Volume) -> tuple[int, ...]:
    cells = np.rint(lesion.grid.to_world(np.argwhere(lesion.array)) / _CELL_MM).astype(int)
    low = cells.min(axis=0)
    occupied = np.zeros(cells.max(axis=0) - low + 1, bool)
    occupied[tuple((cells - low).T)] = True
    return tuple((np.argwhere(occupied) + low).ravel().tolist())


def space_between(earlier: Visit, later: Visit, rater: str) -> np.ndarray | None:
    """The matrix from one visit's space to another's, or None if nothing shows how they lie to each other.

    Without registered scans, labels are taken to share a space only if their images cover the same field of view,
    as they do in an atlas space.
    """
    if earlier.to_reference is not None and later.to_reference is not None:
        return np.linalg.inv(later.to_reference) @ np.array(earlier.to_reference)
    fields = [visit.measurements[rater].field_lps_mm for visit in (earlier, later)]
    return np.eye(4) if all(fields) and np.allclose(fields[0], fields[1], 0, _SAME_FIELD_MM) else None


@dataclass
class _Track:
    """A lesion as it was last seen."""

    points_lps_mm: np.ndarray
    new_since: str
    was_measurable: bool = False


def with_lesions_followed(patient: Patient) -> Patient:
    """The patient with identities, new lesions and sums of products worked out from each visit's lesions."""
    measurements = [dict(visit.measurements) for visit in patient.visits]
    for rater in patient.raters:
        outlined = [index for index, each in enumerate(measurements) if rater in each and _is_outlined(each[rater])]
        followed = _follow([patient.visits[index] for index in outlined], rater)
        for index, measurement in zip(outlined, followed, strict=True):
            measurements[index][rater] = measurement
    visits = (replace(visit, measurements=each) for visit, each in zip(patient.visits, measurements, strict=True))
    return replace(patient, visits=tuple(visits))


def _is_outlined(measurement: Measurement) -> bool:
    return bool(measurement.field_lps_mm) and measurement.cet_ml is not None


def _follow(visits: Sequence[Visit], rater: str) -> list[Measurement]:
    tracks: dict[int, _Track] = {}
    followed = []
    for index, visit in enumerate(visits):
        matrix = space_between(visits[index - 1], visit, rater) if index else None
        if matrix is not None:
            for track in tracks.values():
                track.points_lps_mm = track.points_lps_mm @ matrix[:3, :3].T + matrix[:3, 3]
        measurement = visit.measurements[rater]
        lesions = _identified(measurement.lesions, tracks, comparable=matrix is not None)
        _remember(lesions, tracks, visit.label)
        first_seen = [tracks[lesion.identity].new_since for lesion in lesions if lesion.measurable]
        labels = [each.label for each in visits[: index + 1]] if any(first_seen) else []
        followed.append(
            replace(
                measurement,
                lesions=lesions,
                spd_mm2=_sum_of_products_mm2(lesions, tracks),
                new_lesions=None if matrix is None else sum(lesion.new for lesion in lesions),
                new_measurable_since=max(filter(None, first_seen), key=labels.index, default=""),
            )
        )
    return followed


def _points_lps_mm(lesion: Lesion) -> np.ndarray:
    return np.reshape(lesion.footprint, (-1, 3)) * _CELL_MM


def _identified(lesions: Sequence[Lesion], tracks: dict[int, _Track], *, comparable: bool) -> tuple[Lesion, ...]:
    """Each lesion takes the identity of the known one that it touches most, or else the next number."""
    owners = np.repeat(list(tracks), [len(track.points_lps_mm) for track in tracks.values()])
    known = KDTree(np.vstack([track.points_lps_mm for track in tracks.values()])) if tracks else None
    identified, last_identity = [], max(tracks, default=0)
    for lesion in lesions:
        touched = owners[:0]
        if known is not None:
            distances_mm, nearest = known.query(_points_lps_mm(lesion), distance_upper_bound=_NEAR_MM)
            touched = owners[nearest[np.isfinite(distances_mm)]]
        if len(touched):
            identified.append(replace(lesion, identity=int(np.bincount(touched).argmax()), new=False))
        else:
            last_identity += 1
            new = comparable and lesion.volume_ml >= SMALL_VOLUME_ML
            identified.append(replace(lesion, identity=last_identity, new=new))
    return tuple(identified)


def _remember(lesions: Sequence[Lesion], tracks: dict[int, _Track], label: str) -> None:
    for identity in sorted({lesion.identity for lesion in lesions}):
        pieces = [lesion for lesion in lesions if lesion.identity == identity]
        points_lps_mm = np.vstack([_points_lps_mm(piece) for piece in pieces])
        track = tracks.setdefault(identity, _Track(points_lps_mm, label if pieces[0].new else ""))
        track.points_lps_mm = points_lps_mm
        track.was_measurable |= any(piece.measurable for piece in pieces)


def _sum_of_products_mm2(lesions: Sequence[Lesion], tracks: dict[int, _Track]) -> float:
    """A target stays one when it shrinks. With no target the largest lesion stands in, so that only nothing is zero."""
    by_size = sorted(lesions, key=lambda lesion: -lesion.product_mm2)
    largest_piece = {lesion.identity: lesion for lesion in reversed(by_size)}
    targets = [
        lesion
        for lesion in by_size
        if lesion.measurable or (tracks[lesion.identity].was_measurable and largest_piece[lesion.identity] is lesion)
    ]
    return round(sum((lesion.product_mm2 for lesion in targets[:MAX_TARGETS] or by_size[:1]), 0.0), 2)
