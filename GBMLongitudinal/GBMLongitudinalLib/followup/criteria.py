"""The numbers in the RANO rules."""

import json
from dataclasses import dataclass, fields, replace
from pathlib import Path

from GBMCommonLib.errors import InputError

BASES = {"volume": "volume", "diameters": "sum of products of diameters"}

MEASURABLE_MM = 10.0
THICK_SLICE_MM = 4.0
"""On thicker slices a measurable lesion is twice the slice spacing across."""
MAX_TARGETS = 3


@dataclass(frozen=True)
class Criteria:
    """RANO 2.0 for enhancing glioblastoma. Every threshold is inclusive."""

    basis: str = "volume"
    volume_progression_percent: float = 40
    volume_response_percent: float = 65
    diameters_progression_percent: float = 25
    diameters_response_percent: float = 50
    measurable_ml: float = 0.52
    """A 10 mm sphere, for tables that give no diameters."""
    confirmation_days: float = 28
    pseudoprogression_days: float = 84
    baseline_from_days: float = 21
    baseline_until_days: float = 35
    """The baseline's window, counted from the end of radiotherapy."""
    replacement_steroids_mg: float = 1
    """The daily dexamethasone dose that still allows a complete response."""

    def __post_init__(self) -> None:
        if self.basis not in BASES:
            raise InputError(f"'{self.basis}' is not a basis for response; choose {' or '.join(BASES)}.")

    @property
    def progression_percent(self) -> float:
        return self.volume_progression_percent if self.basis == "volume" else self.diameters_progression_percent

    @property
    def response_percent(self) -> float:
        return self.volume_response_percent if self.basis == "volume" else self.diameters_response_percent


RANO_2 = Criteria()


def read_criteria(path: Path, criteria: Criteria = RANO_2) -> Criteria:
    """The criteria with the thresholds that a JSON object names replaced."""
    try:
        changes = json.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise InputError(f'{path} is not JSON; write thresholds as {{"volume_progression_percent": 40}}.') from error
    names = [field.name for field in fields(Criteria) if field.name != "basis"]
    if not isinstance(changes, dict):
        raise InputError(f'{path} does not name its thresholds; write them as {{"volume_progression_percent": 40}}.')
    if changes.pop("format_version", 1) != 1:
        raise InputError(f"{path} was written for a later GBMVolumetry; update GBMVolumetry.")
    for name, value in changes.items():
        if name not in names:
            raise InputError(f"'{name}' in {path} is not a threshold; use {', '.join(names)}.")
        if type(value) not in (int, float) or not 0 <= value < float("inf"):
            raise InputError(f"{name} in {path} is {value!r}; give a number that is zero or more.")
    return replace(criteria, **changes)
