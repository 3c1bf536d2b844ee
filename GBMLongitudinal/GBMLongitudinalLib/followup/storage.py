"""A patient as JSON, for scenes and for resuming a cohort."""

import json
from dataclasses import is_dataclass
from typing import Any

from GBMCommonLib.errors import InputError
from GBMLongitudinalLib.followup.events import Event
from GBMLongitudinalLib.followup.study import Lesion, Measurement, Overlap, Patient, Visit
from GBMLongitudinalLib.followup.timepoints import Timepoint

PATIENT_FORMAT = 1


def to_json(patient: Patient) -> str:
    return json.dumps({"format_version": PATIENT_FORMAT, "patient": patient}, default=_fields, allow_nan=False)


def from_json(text: str, source: str = "The stored patient") -> Patient:
    """Read what `to_json` of this or an earlier release wrote."""
    try:
        stored = json.loads(text)
        if stored["format_version"] > PATIENT_FORMAT:
            raise InputError(f"{source} was saved by a later GBMVolumetry; update GBMVolumetry to open it.")
        return _patient(_with_tuples(stored["patient"]))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{source} is damaged; load the patient again from its files.") from error


def _fields(value: Any) -> dict[str, Any]:
    if not is_dataclass(value):
        return dict(value)
    return {name: getattr(value, name) for name in value.__dataclass_fields__}


def _with_tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_tuples(each) for key, each in value.items()}
    return tuple(map(_with_tuples, value)) if isinstance(value, list) else value


def _patient(fields: dict[str, Any]) -> Patient:
    events = tuple(Event(**{**each, "timepoint": Timepoint(**each["timepoint"])}) for each in fields["events"])
    return Patient(**{**fields, "visits": tuple(map(_visit, fields["visits"])), "events": events})


def _visit(fields: dict[str, Any]) -> Visit:
    parts = {
        "timepoint": Timepoint(**fields["timepoint"]),
        "measurements": {rater: _measurement(each) for rater, each in fields["measurements"].items()},
        "overlaps": tuple(Overlap(**each) for each in fields["overlaps"]),
    }
    return Visit(**{**fields, **parts})


def _measurement(fields: dict[str, Any]) -> Measurement:
    return Measurement(**{**fields, "lesions": tuple(Lesion(**each) for each in fields["lesions"])})
