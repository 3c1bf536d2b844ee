"""What happened to a patient between scans."""

import re
from dataclasses import dataclass

from GBMCommonLib.errors import InputError
from GBMLongitudinalLib.followup.cells import is_blank, parse_number, squeezed
from GBMLongitudinalLib.followup.timepoints import Timepoint

EVENT_COLUMNS = ("patient", "timepoint", "event", "value")
EVENT_KINDS = {
    "surgery": "Surgery",
    "radiotherapy-end": "End of radiotherapy",
    "steroids": "Steroid dose",
    "clinical": "Clinical status",
    "baseline": "Chosen baseline",
    "new-lesion": "New measurable lesion",
    "outside-field": "Growth outside the radiation field",
    "progression": "Progression shown otherwise",
    "reviewed": "Outline reviewed",
}

# Other names for an event, and the value that the name implies.
_ALIASES = {
    **{squeezed(kind): (kind, "") for kind in EVENT_KINDS},
    **dict.fromkeys(("resection", "operation", "reoperation", "repeatsurgery"), ("surgery", "")),
    **dict.fromkeys(("rtend", "endofrt", "endofradiotherapy", "radiationend", "endrt"), ("radiotherapy-end", "")),
    **dict.fromkeys(("steroid", "steroiddose", "steroidsmg", "corticosteroids", "dexamethasone"), ("steroids", "")),
    **dict.fromkeys(("clinicalstatus", "status"), ("clinical", "")),
    "biopsy": ("surgery", "biopsy"),
    "histology": ("progression", "histology"),
    "review": ("reviewed", ""),
}
_CLINICAL_STATUS = {
    **dict.fromkeys(("stable", "unchanged", "same"), "stable"),
    **dict.fromkeys(("improved", "improving", "better"), "improved"),
    **dict.fromkeys(("worse", "worsened", "worsening", "decline", "declined", "declining"), "worse"),
    **dict.fromkeys(("deteriorated", "deteriorating", "deterioration"), "worse"),
    "worseunrelated": "worse-unrelated",
}
_AFFIRMATIONS = {"", "yes", "y", "true", "1", "x", "present", "positive"}
_DENIALS = {"no", "n", "false", "0", "none", "absent", "negative"}
_FINDINGS = ("new-lesion", "outside-field", "progression")
"""Each turns a visit into progression, so its value must leave no doubt."""
_PROOFS = re.compile(r"(histolog(y|ical)|biopsy|pathology|tumou?r|progression|leptomeningeal|disease|death|confirmed)+")


@dataclass(frozen=True)
class Event:
    """One of `EVENT_KINDS`. Make it with `make_event`, which checks the value."""

    timepoint: Timepoint
    kind: str
    value: str = ""

    @property
    def description(self) -> str:
        value = f"{self.value} mg a day" if self.kind == "steroids" else self.value
        return EVENT_KINDS[self.kind] + (f": {value}" if value else "")


def make_event(timepoint: Timepoint, name: str, value: str = "", where: str = "the events") -> Event | None:
    """An event from a user's words, or None if they deny it, as `new-lesion, no` does."""
    value = value.strip()
    if squeezed(name) in ("radiotherapy", "rt") and squeezed(value) == "end":
        name, value = "radiotherapy-end", ""
    if squeezed(name) not in _ALIASES:
        raise InputError(f"'{name}' in {where} is not a known event; use one of {', '.join(EVENT_KINDS)}.")
    kind, implied = _ALIASES[squeezed(name)]
    if kind == "steroids":
        return Event(timepoint, kind, f"{_dose_mg(value, where):g}")
    if kind == "clinical":
        return Event(timepoint, kind, _clinical_status(value, where))
    if squeezed(value) in _DENIALS:
        return None
    if kind in _FINDINGS and value and not _affirms(kind, value):
        raise InputError(f"'{value}' in {where} does not say whether there was {kind}; write yes or no.")
    if kind == "surgery" and "biopsy" in value.casefold() and "resect" not in value.casefold():
        implied = "biopsy"
    is_bare = is_blank(value) or squeezed(value) in _AFFIRMATIONS
    return Event(timepoint, kind, implied or ("" if is_bare else value))


def _affirms(kind: str, value: str) -> bool:
    if "?" in value or is_blank(value) or not (word := squeezed(value)):
        return False
    is_count = kind == "new-lesion" and value.isdecimal() and int(value) > 0
    return word in _AFFIRMATIONS or is_count or (kind == "progression" and bool(_PROOFS.fullmatch(word)))


def _dose_mg(value: str, where: str) -> float:
    if squeezed(value) in ("none", "no", "off", "stopped"):
        return 0.0
    dose_mg = parse_number(re.sub(r"(?i)\s*mg(\s*(/|a|per)\s*d(ay)?)?$", "", value))
    if dose_mg is None or dose_mg < 0:
        raise InputError(f"The steroid dose '{value}' in {where} is not a dose; give mg of dexamethasone a day, or 0.")
    return dose_mg


def _clinical_status(value: str, where: str) -> str:
    if squeezed(value) not in _CLINICAL_STATUS:
        choices = ", ".join(dict.fromkeys(_CLINICAL_STATUS.values()))
        raise InputError(f"The clinical status '{value}' in {where} is not known; use one of {choices}.")
    return _CLINICAL_STATUS[squeezed(value)]
