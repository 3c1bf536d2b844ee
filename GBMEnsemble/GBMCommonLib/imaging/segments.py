"""A rater's named segments, which may overlap, as one label map."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.compartments import Compartment
from GBMCommonLib.imaging.segment_names import (
    Code,
    compartment_coded,
    compartment_named,
    names_healthy_tissue,
)
from GBMCommonLib.imaging.volume import Grid, Volume

# Raters outline the whole FLAIR abnormality and then the core inside it, so later ones are painted over earlier ones.
_PAINTING_ORDER = (
    Compartment.EDEMA,
    Compartment.NON_ENHANCING,
    Compartment.CAVITY,
    Compartment.NECROSIS,
    Compartment.ENHANCING,
)
_SPILL_SHARE = 0.1
_SLIVER_SHARE = 0.05


@dataclass(frozen=True, eq=False)
class Segment:
    name: str
    mask: np.ndarray
    code: Code | None = None


@dataclass(frozen=True, eq=False)
class RaterLabels:
    """`Compartment` values, and the compartments that the rater could have marked. The others are missing, not zero."""

    labels: Volume
    compartments: frozenset[Compartment]


def compartment_of(name: str, code: Code | None = None) -> Compartment | None:
    """What a segment stands for; None if neither its name nor its code says, or if they contradict each other."""
    named, coded = compartment_named(name), compartment_coded(code)
    is_contradicted = coded and (named not in (None, coded) or names_healthy_tissue(name))
    return None if is_contradicted else named or coded


def merge_segments(segments: Iterable[Segment], grid: Grid, source: str) -> RaterLabels:
    """One label map from segments on `grid`. `source` names their file or node in messages."""
    masks: dict[Compartment, np.ndarray] = {}
    for segment in segments:
        compartment = compartment_of(segment.name, segment.code)
        if compartment is not None:
            masks[compartment] = np.logical_or(masks.get(compartment, False), segment.mask)
        elif segment.mask.any() and (compartment_coded(segment.code) or not names_healthy_tissue(segment.name)):
            raise _unrecognized(segment, source)
    if not masks:
        raise InputError(f"{source} has no tumor segment; add segments named {_titles()}.")
    for inner in (Compartment.NECROSIS, Compartment.CAVITY):
        if inner in masks and Compartment.ENHANCING in masks:
            masks[Compartment.ENHANCING] = _enhancing_around(masks[Compartment.ENHANCING], masks[inner], inner, source)
    labels = np.zeros(grid.shape, np.uint8)
    for compartment in sorted(masks, key=_PAINTING_ORDER.index):
        labels[masks[compartment]] = compartment
    return RaterLabels(Volume(labels, grid), frozenset(masks))


def _enhancing_around(enhancing: np.ndarray, other: np.ndarray, compartment: Compartment, source: str) -> np.ndarray:
    """The enhancing mask, less a necrosis or cavity that was outlined inside it."""
    shared = np.count_nonzero(enhancing & other)
    only_enhancing, only_other = (np.count_nonzero(mask) - shared for mask in (enhancing, other))
    # One is inside the other if what spills out is small beside both the overlap and the outer one's remainder.
    if only_other < _SPILL_SHARE * min(shared, only_enhancing):
        return enhancing & ~other
    if only_enhancing < _SPILL_SHARE * min(shared, only_other) or shared <= _SLIVER_SHARE * only_enhancing:
        return enhancing
    share = shared / (shared + only_enhancing)
    raise InputError(
        f"In {source}, {share:.0%} of the enhancing tumor is also marked as {compartment.title.lower()}; "
        "subtract one segment from the other in Segment Editor."
    )


def _unrecognized(segment: Segment, source: str) -> InputError:
    name = " ".join(segment.name.split())
    if coded := compartment_coded(segment.code):
        return InputError(
            f"In {source}, the segment named '{name}' has the terminology of {coded.title.lower()}; "
            "change its name or its terminology so that they agree."
        )
    return InputError(
        f"In {source}, the segment '{name}' does not say which compartment it is; "
        f"rename it to {_titles()}, or delete it."
    )


def _titles() -> str:
    *others, last = (f"'{compartment.title}'" for compartment in Compartment)
    return f"{', '.join(others)} or {last}"
