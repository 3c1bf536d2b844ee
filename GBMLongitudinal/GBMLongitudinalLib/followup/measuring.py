"""From labels in memory to a patient's numbers."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from GBMCommonLib.imaging.compartments import Compartment
from GBMCommonLib.imaging.measures import dice, volume_ml
from GBMLongitudinalLib.followup.criteria import MEASURABLE_MM
from GBMLongitudinalLib.followup.lesions import as_line, find_lesions, with_lesions_followed
from GBMLongitudinalLib.followup.outlines import LABELS, RaterOutline, mask_of, on_one_grid, outer_corners_lps_mm
from GBMLongitudinalLib.followup.study import (
    COMPARTMENTS,
    SMALL_VOLUME_ML,
    Matrix,
    Measurement,
    Overlap,
    Patient,
    Visit,
    in_name_order,
)
from GBMLongitudinalLib.followup.timepoints import Timepoint


def measure_outline(outline: RaterOutline) -> Measurement:
    """Volumes and lesions, in world space on the outline's own grid."""

    def measured_ml(*labels: Compartment) -> float | None:
        if outline.compartments.isdisjoint(labels):
            return None
        # Rounded to a thousandth of a cubic millimeter, so that a table holds the very same number.
        return round(
            sum(volume_ml(outline.block.with_array(outline.block.array == label.value)) for label in labels), 6
        )

    lesions, corners = find_lesions(outline), outer_corners_lps_mm(outline.grid)
    heights_mm = [lesion.height_mm for lesion in lesions if lesion.measurable]
    return Measurement(
        cet_ml=measured_ml(*LABELS["cet"]),
        nce_t2_ml=measured_ml(*LABELS["nce_t2"]),
        necrosis_ml=measured_ml(Compartment.NECROSIS),
        cavity_ml=measured_ml(Compartment.CAVITY),
        measurable=bool(heights_mm) if outline.covers("cet") else None,
        measurable_3d=max(heights_mm, default=0) >= MEASURABLE_MM if outline.covers("cet") else None,
        automatic=outline.automatic,
        lesions=lesions,
        field_lps_mm=as_line(np.array([corners.min(axis=0), corners.max(axis=0)])),
    )


def measure_visit(timepoint: Timepoint, outlines: Mapping[str, RaterOutline], notes: Iterable[str] = ()) -> Visit:
    """Every rater's measurement, and the overlap of every pair."""
    measurements = {rater: measure_outline(outlines[rater]) for rater in in_name_order(outlines)}
    return Visit(timepoint, measurements, _overlaps(outlines, measurements), notes=tuple(notes))


def with_edited_rater(
    patient: Patient, timepoint: Timepoint, rater: str, outlines: Mapping[str, RaterOutline]
) -> Patient:
    """The patient after one rater's outline at one visit was edited, added, or taken out of `outlines`.

    `outlines` holds all the raters of that visit, for their overlaps. Nothing else is measured again.
    """
    visit = next((each for each in patient.visits if each.timepoint.key == timepoint.key), Visit(timepoint))
    measurements = {name: measurement for name, measurement in visit.measurements.items() if name != rater}
    if rater in outlines:
        measurements[rater] = measure_outline(outlines[rater])
    edited = replace(visit, measurements=measurements, overlaps=_overlaps(outlines, measurements))
    return with_lesions_followed(patient.with_visit(edited))


def with_alignments(patient: Patient, to_reference: Mapping[str, ArrayLike | None]) -> Patient:
    """The patient with new 4 x 4 matrices, by time point label, from a visit's LPS space to the shared one."""
    visits = (
        replace(visit, to_reference=_as_matrix(to_reference[visit.label])) if visit.label in to_reference else visit
        for visit in patient.visits
    )
    return with_lesions_followed(replace(patient, visits=tuple(visits)))


def _as_matrix(matrix: ArrayLike | None) -> Matrix | None:
    return None if matrix is None else tuple(map(tuple, np.asarray(matrix, float).tolist()))


def _overlaps(outlines: Mapping[str, RaterOutline], measurements: Mapping[str, Measurement]) -> tuple[Overlap, ...]:
    raters = in_name_order(outlines.keys() & measurements.keys())
    if len(raters) < 2:
        return ()
    labels = on_one_grid({rater: outlines[rater] for rater in raters})
    overlaps = []
    for compartment in COMPARTMENTS:
        masks = {rater: mask_of(labels[rater].array, compartment) for rater in raters}
        for first, second in combinations(raters, 2):
            first_ml, second_ml = (measurements[rater].volume_ml(compartment) for rater in (first, second))
            if first_ml is not None and second_ml is not None:
                large = min(first_ml, second_ml) >= SMALL_VOLUME_ML
                overlaps.append(
                    Overlap(compartment, first, second, dice(masks[first], masks[second]) if large else None)
                )
    return tuple(overlaps)
