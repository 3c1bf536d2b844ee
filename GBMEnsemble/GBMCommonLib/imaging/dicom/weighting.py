"""What kind of image a series is, from its description and its timing."""

from dataclasses import dataclass

from GBMCommonLib.imaging.descriptions import contrast_word, unsuitable_word, weighting_word
from GBMCommonLib.imaging.dicom.headers import Acquisition

_NOT_ANATOMICAL_TYPES = {
    *("LOCALIZER", "DIFFUSION", "ADC", "PERFUSION", "PROJECTION IMAGE", "MIP", "SUB", "SUBTRACTION"),
    *("MAP", "T1 MAP", "T2 MAP", "T2_STAR"),
}


@dataclass(frozen=True)
class Evidence:
    """A conclusion, or None for no conclusion, and the reason for it."""

    value: str | None
    reason: str


def weighting_of(acquisition: Acquisition) -> Evidence:
    """The value is "t1", "t2" or "flair". Timing outranks the description, as in a "T1 FLAIR" or a dual echo."""
    if word := unsuitable_word(acquisition.description):
        is_second_echo = word == "pd" and _timed_weighting(acquisition) == "t2"
        if not is_second_echo:
            return Evidence(None, f"'{word}' in its name")
    if kinds := _NOT_ANATOMICAL_TYPES.intersection(acquisition.image_type):
        return Evidence(None, f"image type {min(kinds)}")
    if not acquisition.is_magnitude:
        return Evidence(None, "not a magnitude image")
    if "EP" in acquisition.technique:
        return Evidence(None, "echo-planar")
    named, timed = _named_weighting(acquisition), _timed_weighting(acquisition)
    # A balanced gradient echo, such as CISS, has a T1's timing and bright fluid.
    if timed == "other" or (named.value == "t2" and _is_gradient_echo(acquisition) and timed == "t1"):
        return Evidence(None, _timing(acquisition))
    # An inversion time that the scanner left out makes a FLAIR's timing look like a T2's.
    if named.value and (timed in (None, named.value) or (named.value, timed) == ("flair", "t2")):
        return named
    return Evidence(timed, _timing(acquisition) if timed else "neither name nor timing tells its weighting")


def named_contrast(acquisition: Acquisition) -> Evidence:
    """The value is "before" or "after" the injection, if the description says."""
    return _named(contrast_word(acquisition.description))


def _named_weighting(acquisition: Acquisition) -> Evidence:
    return _named(weighting_word(acquisition.description))


def _named(found: tuple[str, str] | None) -> Evidence:
    return Evidence(found[0], f"'{found[1]}' in its name") if found else Evidence(None, "")


def _is_gradient_echo(acquisition: Acquisition) -> bool:
    return not {"GR", "GRADIENT"}.isdisjoint(acquisition.technique)


def _timed_weighting(acquisition: Acquisition) -> str | None:
    repetition, echo, inversion = acquisition.repetition_ms, acquisition.echo_ms, acquisition.inversion_ms or 0
    if not repetition or not echo:
        return None
    if echo >= 60 and repetition >= 1500:
        return "flair" if inversion >= 1400 else "other" if inversion else "t2"
    if _is_gradient_echo(acquisition):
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
