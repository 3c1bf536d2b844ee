"""What the name of a file in a visit's folder says that it is."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from GBMCommonLib.imaging.descriptions import contrast_word
from GBMCommonLib.imaging.files import IMAGE_SUFFIXES
from GBMLongitudinalLib.followup.cells import tidied

_SEQUENCES = {
    **dict.fromkeys(("t1c", "t1ce", "t1gd", "t1gad", "ct1", "t1wce", "t1km", "t1post"), "t1c"),
    **dict.fromkeys(("t1", "t1n", "t1w", "t1pre"), "t1"),
    **dict.fromkeys(("t2", "t2w"), "t2"),
    **dict.fromkeys(("flair", "t2f", "t2flair"), "flair"),
}
_AGENTS = {"ce", "gd", "gad", "gadolinium", "contrast"}
_OF_CONTRAST = {
    *_AGENTS,
    "km",
    "c",
    "pre",
    "post",
    "precontrast",
    "postcontrast",
    "with",
    "without",
    "no",
    "non",
    "native",
}
_REMARKS = {
    *("ax", "axial", "tra", "sag", "cor", "2d", "3d", "mprage", "spgr", "se", "tse", "fse", "fs", "iso"),
    *("brain", "bet", "skull", "strip", "stripped", "reg", "coreg", "registered", "resampled", "mni", "sri24"),
    *("bias", "n4", "corrected", "norm", "normalized", "raw"),
}
_RATER_FIRST = re.compile(r"(?:labels?|seg)[-_ ](?P<rater>.+)", re.IGNORECASE)
_UNNAMED_RATERS = ("seg", "segm", "label", "labels", "segmentation")
_COPY = re.compile(r"[ -]copy( ?\(?\d+\)?)?$| \(\d+\)$", re.IGNORECASE)


@dataclass(frozen=True)
class Role:
    kind: Literal["scan", "rater"]
    name: str
    """The sequence or the rater."""
    is_variant: bool = False
    """A scan such as t1c_brain, which counts only if nothing else is there for its sequence."""


def role_of(path: Path) -> Role | None:
    """From the name alone. A folder can be a DICOM series."""
    is_dicom = path.suffix.lower() == ".dcm"
    stem = path.name if path.is_dir() else path.stem if is_dicom else image_stem(path)
    if not stem or _COPY.search(stem):
        return None
    words = re.findall(r"[^\W_]+", stem.lower()) or [""]
    if not path.is_dir():
        if match := _RATER_FIRST.fullmatch(stem):
            return Role("rater", tidied(match["rater"]))
        if path.name.lower().endswith(".seg.nrrd"):
            return Role("rater", tidied(stem))
        if words[-1] in _UNNAMED_RATERS:
            return Role("rater", words[-1])
    role = None if is_dicom or {"mask", "roi", *_UNNAMED_RATERS} & set(words) else _scan_role(words)
    # A folder such as results_t1c must not contest the scan itself.
    return replace(role, is_variant=True) if role and path.is_dir() and words[0] not in _SEQUENCES else role


def image_stem(path: Path) -> str | None:
    """The name without its ending, if it is an image's."""
    for suffix in (".seg.nrrd", *IMAGE_SUFFIXES):
        if path.name.lower().endswith(suffix):
            return path.name[: -len(suffix)].strip()
    return None


def _scan_role(words: list[str]) -> Role | None:
    """BraTS puts the case's name before the sequence and BIDS the contrast agent; people put remarks after it."""
    if words[-2:] in (["t1", "n"], ["t1", "w"], ["t2", "w"], ["t2", "f"]):
        words = [*words[:-2], "".join(words[-2:])]
    place = max((place for place, word in enumerate(words) if word in _SEQUENCES), default=None)
    if place is None:
        return None
    sequence, before, after = _SEQUENCES[words[place]], words[:place][-2:], words[place + 1 :]
    # Despite its name, a T1 FLAIR is weighted by T1.
    if not set(after) <= _OF_CONTRAST | _REMARKS or (sequence == "flair" and before[-1:] == ["t1"]):
        return None
    if sequence not in ("t1", "t1c"):
        return Role("scan", sequence, is_variant=bool(after))
    # In front of the sequence, a bare "pre" or "post" is more likely the visit's.
    phrase = before * (not _AGENTS.isdisjoint(before)) + ["t1"] + after
    contrast = contrast_word(" ".join(phrase))
    if sequence == "t1" and contrast is None and not _AGENTS.isdisjoint(phrase):
        return None
    is_enhanced = sequence == "t1c" or (contrast is not None and contrast[0] == "after")
    return Role("scan", "t1c" if is_enhanced else "t1", is_variant=not _REMARKS.isdisjoint(after))
