"""What a reader should know before trusting a result."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np

from GBMCommonLib.imaging.registration import LEAST_AGREEMENT
from GBMCommonLib.imaging.sequences import SEQUENCES
from GBMCommonLib.imaging.thick_slices import slice_cautions
from GBMCommonLib.imaging.volume import Volume, bounding_box
from GBMLongitudinalLib.compartments.chances import Chances
from GBMLongitudinalLib.compartments.coverage import cut_off
from GBMLongitudinalLib.compartments.identity import UNLIKE_T1, t1_likeness
from GBMLongitudinalLib.compartments.preparation import Preparation
from GBMLongitudinalLib.compartments.visit import Visit

_NEEDS = {
    "t1": (("enhancing", "cavity"), "blood cannot be told from enhancing tumor"),
    "t2": (("necrosis", "non_enhancing", "cavity"), "necrosis, non-enhancing tumor and cavity are less certain"),
    "flair": (("edema", "non_enhancing"), "edema and non-enhancing tumor are less certain"),
}
_FULL_COVERAGE = 0.97
_TUMOR_COVERAGE = 0.9
_NOTABLE_CUT = 0.3
_NOTABLE_CAVITY_ML = 1.0
_LARGE_TUMOR_ML, _HARDLY_ANY_ML = 10, 0.5


def less_certain(sequences: Collection[str]) -> tuple[str, ...]:
    """The compartments that depend on a sequence that is missing."""
    return tuple(dict.fromkeys(name for key, (names, _) in _NEEDS.items() if key not in sequences for name in names))


def sequences_showing(visit: Visit, chances: Chances) -> list[str]:
    """Those that show nearly all of the tumor. `chances` lies on a block of the visit's grid."""
    box, tumor = visit.brain.grid.box_of(chances.grid), chances.whole_tumor > 0.5
    least_voxels = _TUMOR_COVERAGE * np.count_nonzero(tumor)
    return [
        key for key, channel in visit.channels.items() if np.count_nonzero(channel.covered[box] & tumor) >= least_voxels
    ]


def notes_on_scans(preparation: Preparation, showing: Collection[str]) -> Iterator[str]:
    visit = preparation.visit
    yield from (
        f"Without the {SEQUENCES[key]}, {why}." for key, (_, why) in _NEEDS.items() if key not in visit.channels
    )
    yield from slice_cautions(visit.t1c_grid)
    if cut_off(visit.brain) > _NOTABLE_CUT:
        yield "The T1c or its brain mask cuts off part of the brain; any tumor there was not measured."
    for key, alignment in preparation.alignments.items():
        share = np.count_nonzero(visit.channels[key].covered) / np.count_nonzero(visit.brain.array)
        if key not in showing:
            yield f"The {SEQUENCES[key]} misses part of the tumor, where {_NEEDS[key][1]}."
        elif share < _FULL_COVERAGE:
            yield f"The {SEQUENCES[key]} covers {share:.0%} of the brain; the rest was read without it."
        if alignment.agreement < LEAST_AGREEMENT:
            yield f"The alignment of the {SEQUENCES[key]} could not be confirmed; check that it is of the T1c's visit."


def notes_on_tumor(visit: Visit, chances: Chances, labels: Volume, volumes_ml: Mapping[str, float]) -> Iterator[str]:
    box, whole_ml, enhancing_ml = bounding_box(labels.array), volumes_ml["whole_tumor"], volumes_ml["enhancing"]
    if box and any(side.start == 0 or side.stop == size for side, size in zip(box, labels.grid.shape, strict=True)):
        yield "The tumor reaches the edge of the T1c, so its volumes may be too small."
    if volumes_ml["cavity"] >= _NOTABLE_CAVITY_ML:
        yield "A resection cavity was found. Accuracy after surgery is unmeasured; review the outlines."
    elif whole_ml > _LARGE_TUMOR_ML and enhancing_ml < _HARDLY_ANY_ML:
        yield "The tumor hardly enhances; check that the T1c is the scan after contrast."
    if enhancing_ml > whole_ml / 2 and t1_likeness(visit, "t1c") < UNLIKE_T1:
        yield "Most of the tumor is bright on a T1c that may not be T1-weighted; check that it is no FLAIR."
    for lesion in chances.left_out:
        right, anterior, superior = lesion.center_lps_mm * (-1, -1, 1)
        place = f"R {right:.0f}, A {anterior:.0f}, S {superior:.0f} mm"
        fate = f"left out but for {lesion.labeled_ml:.1f} mL" if lesion.labeled_ml else "left out"
        yield f"A doubtful lesion of {lesion.volume_ml:.1f} mL at {place} was {fate}; look at it."
    if not whole_ml:
        caution = "" if "flair" in visit.channels else " Without the FLAIR, a faintly enhancing one can be missed."
        yield "No tumor was found." + caution
