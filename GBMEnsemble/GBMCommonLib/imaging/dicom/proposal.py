"""Which series of a study is the T1, the T1c, the T2 and the FLAIR."""

from collections.abc import Mapping
from dataclasses import dataclass

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.descriptions import weighting_word
from GBMCommonLib.imaging.dicom.catalog import Series
from GBMCommonLib.imaging.dicom.studies import Study
from GBMCommonLib.imaging.dicom.weighting import Evidence, named_contrast, weighting_of
from GBMCommonLib.imaging.scan import MIN_SLICES
from GBMCommonLib.imaging.sequences import SEQUENCES

_EITHER_T1 = "t1 or t1c"
_CLEARLY_FINER = 0.67
_WHOLE_BRAIN_MM = 140.0
_ENOUGH_COVER = 0.8


@dataclass(frozen=True)
class Proposal:
    """Series are given by their keys in `Study.series`.

    `chosen` has a series for each settled sequence, `questions` the candidates for each sequence that the user must
    settle, and `reasons` a remark on every series.
    """

    chosen: dict[str, str]
    questions: dict[str, list[str]]
    reasons: dict[str, str]


def propose(study: Study, overrides: Mapping[str, str | None] | None = None) -> Proposal:
    """Choose where the headers leave no doubt. `overrides` gives the user's series for a sequence, or None for none."""
    overrides = overrides or {}
    chosen = {sequence: key for sequence, key in overrides.items() if key is not None}
    _check_overrides(study, chosen)
    kinds = _kinds(study)
    reasons = {key: kind.reason for key, kind in kinds.items()} | dict.fromkeys(chosen.values(), "your choice")
    questions = {}
    for sequence in SEQUENCES:
        if sequence in overrides:
            continue
        free = {key: kind.value for key, kind in kinds.items() if key not in chosen.values()}
        sure = [key for key, value in free.items() if value == sequence]
        unsure = [key for key, value in free.items() if value == _EITHER_T1 and sequence in ("t1", "t1c")]
        if sequence == "t1" and "t1c" not in questions and not sure:
            enhanced = [key for key, kind in kinds.items() if kind.value == "t1c" or key == chosen.get("t1c")]
            sure = _without_contrast(study, unsure, enhanced, reasons)
        best = _best(study, sure, reasons)
        if len(best) == 1:
            chosen[sequence] = best[0]
        elif best or unsure:
            questions[sequence] = best or unsure
    return Proposal(chosen, questions, reasons)


def _without_contrast(study: Study, unsure: list[str], enhanced: list[str], reasons: dict[str, str]) -> list[str]:
    """Once the T1c is known, a T1 that shows no sign of contrast is taken to be without it, unless it came later."""
    times = {key: series.instance.acquisition_time for key, series in study.series.items()}
    injected_by = min(filter(None, (times[key] for key in enhanced)), default=None)
    late = [key for key in unsure if injected_by and times[key] > injected_by]
    for key in late:
        reasons[key] += "; scanned after the injection"
    return [key for key in unsure if key not in late and not study.series[key].acquisition.has_contrast_agent]


def _check_overrides(study: Study, chosen: Mapping[str, str]) -> None:
    for sequence, key in chosen.items():
        where = f"The study of {study.patient} on {study.date or 'an unknown date'}"
        if key not in study.series:
            raise InputError(f"{where} has no series {key}; choose its {sequence} from {', '.join(study.series)}.")
        if list(chosen.values()).count(key) > 1:
            raise InputError(f"{where} cannot use series {key} for two sequences; choose another for one of them.")


def _kinds(study: Study) -> dict[str, Evidence]:
    kinds = {key: _usable_weighting(series) for key, series in study.series.items()}
    t1_keys = [key for key, kind in kinds.items() if kind.value == "t1"]
    # Some scanners record the agent in every series of the study, before the injection too.
    agent_tells = len(t1_keys) == 1 or not all(study.series[key].acquisition.has_contrast_agent for key in t1_keys)
    for key in t1_keys:
        contrast = _contrast(study.series[key], agent_tells)
        reason = (
            kinds[key].reason if contrast.reason == kinds[key].reason else f"{kinds[key].reason}, {contrast.reason}"
        )
        kinds[key] = Evidence(contrast.value, reason)
    return kinds


def _usable_weighting(series: Series) -> Evidence:
    if not series.is_mr:
        return Evidence(None, f"{series.acquisition.modality}, not MR")
    if len(series.frames) < MIN_SLICES:
        return Evidence(None, "too few slices")
    weighting = weighting_of(series.acquisition)
    return Evidence(weighting.value, series.instance.identity.scrubbed(weighting.reason))


def _contrast(series: Series, agent_tells: bool) -> Evidence:
    named = named_contrast(series.acquisition)
    if named.value:
        return Evidence("t1c" if named.value == "after" else "t1", series.instance.identity.scrubbed(named.reason))
    if not series.acquisition.has_contrast_agent:
        return Evidence(_EITHER_T1, "no sign of contrast")
    if agent_tells:
        return Evidence("t1c", "contrast agent recorded")
    return Evidence(_EITHER_T1, "contrast agent recorded for every T1")


def _best(study: Study, keys: list[str], reasons: dict[str, str]) -> list[str]:
    """Narrow the candidates by each preference in turn, and note in `reasons` why the others lost."""
    problems = {key: study.series[key].problem for key in keys}

    def keep(preferred: list[str], why: str) -> list[str]:
        for key in set(keys) - set(preferred or keys):
            reasons[key] += f"; {why}"
        return preferred or keys

    for key, problem in problems.items():
        reasons[key] += f"; {problem}" if problem else ""
    # A broken series is never replaced unasked: the user may prefer to export it again.
    if any(problems.values()) or len(keys) < 2:
        return keys
    made = {key: study.series[key].acquisition for key in keys}
    grids = {key: study.series[key].stack.grid for key in keys}
    # A thin slab through the pituitary has the finest slices of its study, and misses the tumor.
    spans_mm = {key: min(min(grid.spacing_mm * grid.shape), _WHOLE_BRAIN_MM) for key, grid in grids.items()}
    keys = keep([key for key in keys if spans_mm[key] >= _ENOUGH_COVER * max(spans_mm.values())], "covers less")
    keys = keep([key for key in keys if weighting_word(made[key].description)], "only its timing fits")
    keys = keep([key for key in keys if "DERIVED" not in made[key].image_type], "a reformat")
    thinnest_mm = min(grids[key].spacing_mm[0] for key in keys)
    keys = keep([key for key in keys if grids[key].spacing_mm[0] * _CLEARLY_FINER <= thinnest_mm], "thicker slices")
    keys = keep([key for key in keys if grids[key].anatomical_axes[0] == 0], "not axial")
    # Siemens can send a series twice, and marks the copy that still has the gradients' distortion.
    return keep([key for key in keys if "ND" not in made[key].image_type], "not corrected")
