"""What kind of image a series is, from its description and its timing."""

import re
from dataclasses import dataclass

from GBMCommonLib.imaging.dicom.headers import Acquisition

# Patterns are matched against whole words of the description, in lower case and joined by single spaces.
_NOT_ANATOMICAL = (
    r"loc|locali[sz]er|\w*scout\w*|survey|calibration|\w*dwi|dti|diff\w*|[de]?adc|tracew?|swi|swan|\w*star|hemo|t2 ffe|"
    r"t2 gre|perf\w*|dsc|dce|pwi|asl|r?cb[vf]|bold|fmri|tof|mra|mrv|angio|m ?ip|minip|sub|subtraction|map|phase|pd|"
    r"ciss|fiesta|dir|stir|screen ?save|spine|cervical|lumbar"
)
_NOT_ANATOMICAL_TYPES = {
    *("LOCALIZER", "DIFFUSION", "ADC", "PERFUSION", "PROJECTION IMAGE", "MIP", "SUB", "SUBTRACTION", "P", "PHASE")
}
_T1 = r"(?:[se]|[23]d)?t1\w*|mp ?rage|[fi]?spgr|bravo|tfe|vibe|tfl"
_T2 = r"(?:[se]|[23]d)?t2\w*"
_FLAIR = r"\w*flair\w*|dark ?fluid|da fl|tirm"
_BEFORE_CONTRAST = (
    r"pre(?! ?op)(?:contrast|gad|gd)?|nativ\w*|plain|unenhanced|non ?(?:contrast|con|ce|gad|enhanced)|"
    r"no (?:contrast|gad|gd|km)|without|w ?o|ohne|sans|sin|senza|minus c"
)
_AFTER_CONTRAST = (
    r"post(?! ?(?:op|fossa))(?:contrast|gad|gd)?|gd|gad\w*|dotarem|prohance|multihance|magnevist|clariscan|contrast\w*|"
    r"ce|km|mdc|plus c|c plus|enh|enhanced|t1w?(?: c|c|ce|gd|km|post)|ct1"
)


@dataclass(frozen=True)
class Evidence:
    """A conclusion, or None for no conclusion, and the reason for it."""

    value: str | None
    reason: str


def weighting_of(acquisition: Acquisition) -> Evidence:
    """The value is "t1", "t2" or "flair". Timing outranks the description, as in a "T1 FLAIR" or a dual echo."""
    if word := _find(_NOT_ANATOMICAL, acquisition):
        is_second_echo = word == "pd" and _timed_weighting(acquisition) == "t2"
        if not is_second_echo:
            return Evidence(None, f"'{word}' in its name")
    if kinds := _NOT_ANATOMICAL_TYPES.intersection(acquisition.image_type):
        return Evidence(None, f"image type {min(kinds)}")
    if "EP" in acquisition.technique:
        return Evidence(None, "echo-planar")
    named, timed = _named_weighting(acquisition), _timed_weighting(acquisition)
    if timed == "other":
        return Evidence(None, _timing(acquisition))
    # An inversion time that the scanner left out makes a FLAIR's timing look like a T2's.
    if named.value and (timed in (None, named.value) or (named.value, timed) == ("flair", "t2")):
        return named
    return Evidence(timed, _timing(acquisition) if timed else "neither name nor timing tells its weighting")


def named_contrast(acquisition: Acquisition) -> Evidence:
    """The value is "before" or "after" the injection, if the description says."""
    for value, pattern in (("before", _BEFORE_CONTRAST), ("after", _AFTER_CONTRAST)):
        if word := _find(pattern, acquisition):
            return Evidence(value, f"'{word.replace('plus c', '+c').replace('c plus', 'c+')}' in its name")
    return Evidence(None, "")


def _named_weighting(acquisition: Acquisition) -> Evidence:
    for value, pattern in (("t1", f"ct1|{_T1}"), ("flair", _FLAIR), ("t2", _T2)):
        if word := _find(pattern, acquisition):
            return Evidence(value, f"'{word}' in its name")
    return Evidence(None, "")


def _timed_weighting(acquisition: Acquisition) -> str | None:
    repetition, echo, inversion = acquisition.repetition_ms, acquisition.echo_ms, acquisition.inversion_ms or 0
    if not repetition or not echo:
        return None
    if echo >= 60 and repetition >= 1500:
        return "flair" if inversion >= 1400 else "other" if inversion else "t2"
    if {"GR", "GRADIENT"}.intersection(acquisition.technique):
        # A gradient echo with a long echo time is weighted by T2*.
        return "t1" if echo < 12 else "other"
    if echo <= 35:
        if repetition <= 1000 or 300 <= inversion < 1400:
            return "t1"
        # Proton density, unless an inversion went unrecorded.
        return None if _named_weighting(acquisition).value == "t1" else "other"
    return None


def _timing(acquisition: Acquisition) -> str:
    times = {"TR": acquisition.repetition_ms, "TE": acquisition.echo_ms, "TI": acquisition.inversion_ms}
    return ", ".join(f"{name} {time:g}" for name, time in times.items() if time) + " ms"


def _find(pattern: str, acquisition: Acquisition) -> str | None:
    spelled = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", acquisition.description).lower()
    spelled = re.sub(r"(?<=\s)-c\b", " minus c", spelled.replace("+", " plus ").replace("t2*", "t2star "))
    found = re.search(rf"\b(?:{pattern})\b", " ".join(re.findall(r"[^\W_]+", spelled)))
    return found[0] if found else None
