"""What a reader should know before trusting a result."""

from collections.abc import Collection, Mapping

import numpy as np

from GBMCommonLib.imaging.registration import LEAST_AGREEMENT
from GBMCommonLib.imaging.volume import Volume, bounding_box
from GBMLongitudinalLib.compartments.methods import SEQUENCES
from GBMLongitudinalLib.compartments.preparation import Preparation

_NEEDS = {
    "t1": (("enhancing", "cavity"), "blood cannot be told from enhancing tumor"),
    "t2": (("necrosis", "non_enhancing", "cavity"), "necrosis, non-enhancing tumor and cavity are less certain"),
    "flair": (("edema", "non_enhancing"), "edema and non-enhancing tumor are less certain"),
}
_FULL_COVERAGE = 0.97
_NOTABLE_CAVITY_ML = 1.0


def less_certain(sequences: Collection[str]) -> tuple[str, ...]:
    """The compartments that depend on a sequence that is missing."""
    return tuple(dict.fromkeys(name for key, (names, _) in _NEEDS.items() if key not in sequences for name in names))


def write_notes(preparation: Preparation, labels: Volume, volumes_ml: Mapping[str, float]) -> tuple[str, ...]:
    channels = preparation.visit.channels
    notes = [f"Without the {SEQUENCES[key]}, {effect}." for key, (_, effect) in _NEEDS.items() if key not in channels]
    for key, alignment in preparation.alignments.items():
        share = np.count_nonzero(channels[key].covered) / np.count_nonzero(preparation.visit.brain.array)
        if share < _FULL_COVERAGE:
            notes.append(f"The {SEQUENCES[key]} covers {share:.0%} of the brain; the rest was read without it.")
        if alignment.agreement < LEAST_AGREEMENT:
            notes.append(f"The alignment of the {SEQUENCES[key]} could not be confirmed; compare it with the T1c.")
    box = bounding_box(labels.array) or ()
    if any(side.start == 0 or side.stop == size for side, size in zip(box, labels.grid.shape, strict=False)):
        notes.append("The tumor reaches the edge of the T1c, so its volumes may be too small.")
    if volumes_ml["cavity"] >= _NOTABLE_CAVITY_ML:
        notes.append("A resection cavity was found. Accuracy after surgery is unmeasured; review the outlines.")
    if not volumes_ml["whole_tumor"]:
        caution = "" if "flair" in channels else " Without the FLAIR, a faintly enhancing one can be missed."
        notes.append("No tumor was found." + caution)
    return tuple(notes)
