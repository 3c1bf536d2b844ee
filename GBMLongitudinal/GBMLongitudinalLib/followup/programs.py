"""Telling a program from a person, since only a person's empty outline can confirm a complete response."""

import re

from GBMLongitudinalLib.followup.cells import squeezed

AUTOMATIC_RATER = "GBMVolumetry"
"""The name under which our own automatic segmentation is one more rater."""

_PROGRAM_NAMES = re.compile(
    "gbmvolumetry|gbmlongitudinal|auto|algorithm|software|program|model|network|predict|unet|resnet|bratumia|hdglio"
    "|deepmedic|raidionics|monai|captk"
)
_PROGRAM_WORDS = {"ai", "cnn", "dl", "forest", "net"}
_PROGRAM_CONVENTIONS = ("hd-glio", "deepbratumia")


def looks_automatic(rater: str, convention: str | None = None) -> bool:
    """Whether the name, or a label convention that one program writes, suggests a program."""
    words = set(re.split(r"[^a-z]+", rater.casefold()))
    return bool(_PROGRAM_NAMES.search(squeezed(rater)) or words & _PROGRAM_WORDS) or convention in _PROGRAM_CONVENTIONS
