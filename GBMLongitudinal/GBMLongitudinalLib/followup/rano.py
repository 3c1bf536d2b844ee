"""The RANO 2.0 rules, applied to one rater's scans from a baseline on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from GBMLongitudinalLib.followup.course import Scan
from GBMLongitudinalLib.followup.criteria import Criteria
from GBMLongitudinalLib.followup.study import SMALL_VOLUME_ML

_ROUNDING = 1e-9
"""Keeps thresholds inclusive: 14 is 40 % more than 10, whatever binary fractions say."""
_NEEDS_REVIEW = "An empty automatic outline may be a failure, so it needs review."


@dataclass
class Verdict:
    category: str
    confirmed: bool
    reasons: list[str]

    def settle(self, reason: str, *, confirmed: bool = True) -> None:
        self.confirmed = confirmed
        self.reasons.append(reason)


def assess_course(
    scans: Sequence[Scan], baseline_reason: str, positions: Mapping[str, int], criteria: Criteria
) -> list[Verdict]:
    """A verdict for each scan, the first being the baseline. `positions` gives each time point's visit index."""
    course = _Course(scans[0], baseline_reason, positions, criteria)
    for scan in scans[1:]:
        course.add(scan)
    _confirm_responses(scans, course.verdicts, criteria)
    return course.verdicts


class _Course:
    """Goes through the scans in order of time. A later scan may settle an earlier verdict."""

    def __init__(self, baseline: Scan, reason: str, positions: Mapping[str, int], criteria: Criteria) -> None:
        self._baseline = self._nadir = baseline
        self._positions, self._criteria = positions, criteria
        self._suspect: Scan | None = None
        """The scan of a preliminary progression after radiotherapy."""
        self._awaiting_scan: list[Verdict] = []
        self._awaiting_steroids: list[Verdict] = []
        self._progressed = False
        disease = "measurable" if baseline.measurable else "not measurable, so the best response is stable disease"
        reasons = [f"Baseline: {reason}.", f"Enhancing tumor is {self._amount(baseline)}, which is {disease}."]
        self.verdicts = [Verdict("baseline", True, reasons)]

    def add(self, scan: Scan) -> None:
        verdict = self._shown_otherwise(scan) or self._confirmation(scan) or self._progression(scan)
        verdict = verdict or self._response(scan)
        if verdict.category == "PD" and verdict.confirmed:
            self._progressed = True
        if scan.burden < self._nadir.burden:
            self._nadir = scan
        self._settle_steroids(scan, verdict)
        self.verdicts.append(verdict)

    def _shown_otherwise(self, scan: Scan) -> Verdict | None:
        """Progression that needs no measurement."""
        shown = [event for event in scan.events if event.kind == "progression"]
        if shown:
            reason = f"Progression is on record ({shown[0].value or 'no detail given'})."
        elif scan.clinical == "worse":
            reason = "The patient is clinically worse because of the tumor, which is progression."
        else:
            return None
        self._close_suspicion(f"Confirmed at {scan.label} by the clinical record.", confirmed=True)
        return Verdict("PD", True, [reason, self._against_nadir(scan)])

    def _confirmation(self, scan: Scan) -> Verdict | None:
        """The first scan that is late enough decides between progression and pseudoprogression."""
        suspect, percent = self._suspect, self._criteria.progression_percent
        if suspect is None or not _lasts(suspect, scan, self._criteria):
            return None
        if self._has_grown(scan, suspect):
            self._close_suspicion(f"Confirmed by further growth at {scan.label}, and dated from here.", confirmed=True)
            further = f"{self._amount(scan)}, {_change(scan, suspect)} the preliminary progression at {suspect.label}"
            return Verdict("PD", True, [f"Enhancing tumor is {further}; a further {percent:g}% confirms it."])
        reason = f"Not confirmed: {scan.label} shows no further {percent:g}% growth, so this was pseudoprogression."
        self._close_suspicion(reason, confirmed=False)
        self._nadir = suspect
        return None

    def _close_suspicion(self, reason: str, *, confirmed: bool) -> None:
        for verdict in self._awaiting_scan:
            verdict.settle(reason, confirmed=confirmed)
        self._suspect, self._awaiting_scan = None, []

    def _progression(self, scan: Scan) -> Verdict | None:
        needs_confirmation = self._needs_confirmation(scan)
        reasons = []
        if self._has_grown(scan, self._nadir):
            rule = f"Growth of {self._criteria.progression_percent:g}% or more is progression."
            reasons += [self._against_nadir(scan), rule if self._nadir.burden else "It is measurable: progression."]
            if self._nadir.may_have_failed:
                reasons.append("The nadir is an empty automatic outline; check that it was no failure.")
        # While confirmation is required, a new lesion only adds to the burden.
        new_lesion = self._has_new_measurable_lesion(scan) and not needs_confirmation
        if new_lesion:
            reasons = [*(reasons or [self._against_nadir(scan)]), "A new measurable lesion is progression."]
        if not reasons:
            return None
        verdict = Verdict("PD", True, reasons)
        if needs_confirmation:
            verdict.settle(self._why_preliminary(scan), confirmed=False)
            self._suspect = self._suspect or scan
            self._awaiting_scan.append(verdict)
        elif self._suspect and not scan.has("outside-field"):
            verdict.settle(f"It is too soon after {self._suspect.label} to confirm that scan.", confirmed=False)
            self._awaiting_scan.append(verdict)
        elif scan.context.steroids_mg < self._nadir.context.steroids_mg and not (new_lesion or self._progressed):
            doses = f"from {self._nadir.context.steroids_mg:g} to {scan.context.steroids_mg:g} mg since the nadir"
            verdict.settle(f"Steroids fell {doses}, which can itself increase enhancement.", confirmed=False)
        elif scan.has("outside-field"):
            verdict.reasons.append("Growth outside the radiation field needs no confirmation.")
            self._close_suspicion(f"Confirmed by growth outside the field at {scan.label}.", confirmed=True)
        elif not new_lesion and 0 < (scan.measurement.cet_ml or 0) < SMALL_VOLUME_ML:
            verdict.settle(f"Under {SMALL_VOLUME_ML:g} mL, a few voxels make such a change.", confirmed=False)
        elif not scan.context.irradiated:
            verdict.reasons.append("No earlier radiotherapy is on record, so pseudoprogression was not considered.")
        return verdict

    def _needs_confirmation(self, scan: Scan) -> bool:
        days = scan.context.days_after_radiotherapy
        early = days is None or days <= self._criteria.pseudoprogression_days + _ROUNDING
        return scan.context.irradiated and early and not scan.has("outside-field") and not self._progressed

    def _why_preliminary(self, scan: Scan) -> str:
        days = scan.context.days_after_radiotherapy
        when = "an unknown time" if days is None else f"{days:.0f} days"
        wait = f"{self._criteria.confirmation_days:g} days"
        return f"At {when} after radiotherapy it may be pseudoprogression, and needs a scan {wait} or more later."

    def _has_grown(self, scan: Scan, reference: Scan) -> bool:
        if not scan.measurable and not (reference.burden and self._baseline.measurable):
            return False
        limit = reference.burden * (1 + self._criteria.progression_percent / 100)
        return scan.burden > reference.burden and scan.burden >= limit * (1 - _ROUNDING)

    def _has_new_measurable_lesion(self, scan: Scan) -> bool:
        since = self._positions.get(scan.measurement.new_measurable_since, -1)
        return scan.has("new-lesion") or since > self._baseline.index

    def _response(self, scan: Scan) -> Verdict:
        baseline, criteria = self._baseline, self._criteria
        reasons = [self._against_baseline(scan), self._why_not_progression(scan)]
        limit = baseline.burden * (1 - criteria.response_percent / 100)
        if not baseline.measurable:
            reasons.append("With no measurable disease at baseline, the best response is stable disease.")
        elif scan.burden > limit * (1 + _ROUNDING):
            reasons.append(f"A partial response needs a fall of {criteria.response_percent:g}% from baseline.")
        elif obstacle := self._obstacle_to_response(scan):
            reasons.append(obstacle)
        elif scan.burden or scan.measurement.cet_ml:
            return Verdict("PR", False, [*reasons, f"A fall of {criteria.response_percent:g}% or more is a response."])
        elif scan.context.steroids_mg > criteria.replacement_steroids_mg:
            dose = f"{scan.context.steroids_mg:g} mg of steroids"
            return Verdict("PR", False, [reasons[0], f"No enhancement is left, but on {dose} the response is partial."])
        else:
            return Verdict("CR", False, [reasons[0], "No enhancement is left."])
        verdict = Verdict("SD", True, reasons)
        if self._has_new_measurable_lesion(scan):
            verdict.settle("So soon after radiotherapy, the new lesion only adds to the burden.", confirmed=False)
        return verdict

    def _obstacle_to_response(self, scan: Scan) -> str | None:
        if scan.context.steroids_mg > self._baseline.context.steroids_mg:
            return "The fall would be a response, but not on more steroids than at baseline."
        if scan.clinical == "worse-unrelated":
            return "The fall would be a response, but the patient is clinically worse."
        if scan.measurement.new_lesions or self._has_new_measurable_lesion(scan):
            return "The fall would be a response, but there is a new lesion."
        return None

    def _settle_steroids(self, scan: Scan, verdict: Verdict) -> None:
        """A stable scan on a raised dose is undecided until the dose is back or the patient declines."""
        dose_mg, baseline_mg = scan.context.steroids_mg, self._baseline.context.steroids_mg
        if scan.clinical == "worse":
            for earlier in self._awaiting_steroids:
                earlier.category = "PD"
                earlier.settle(f"The patient had declined by {scan.label}, so progression dates from the raised dose.")
        elif dose_mg <= baseline_mg:
            for earlier in self._awaiting_steroids:
                earlier.settle(f"The dose was back at baseline by {scan.label}.")
        else:
            if verdict.category == "SD":
                doses = f"from {baseline_mg:g} to {dose_mg:g} mg"
                verdict.settle(f"Steroids rose {doses}, which leaves the visit undecided for now.", confirmed=False)
                self._awaiting_steroids.append(verdict)
            return
        self._awaiting_steroids = []

    def _amount(self, scan: Scan) -> str:
        if self._criteria.basis == "diameters":
            return f"{scan.burden:.0f} mm²"
        return f"{scan.burden:.3g} mL" if scan.burden < 1 else f"{scan.burden:.2f} mL"

    def _against_nadir(self, scan: Scan) -> str:
        nadir = f"the nadir of {self._amount(self._nadir)} at {self._nadir.label}"
        return f"Enhancing tumor is {self._amount(scan)}, {_change(scan, self._nadir)} {nadir}."

    def _against_baseline(self, scan: Scan) -> str:
        baseline = f"the baseline of {self._amount(self._baseline)} at {self._baseline.label}"
        return f"Enhancing tumor is {self._amount(scan)}, {_change(scan, self._baseline)} {baseline}."

    def _why_not_progression(self, scan: Scan) -> str:
        nadir, percent = self._nadir, self._criteria.progression_percent
        if scan.burden <= nadir.burden:
            return "It has not grown from the nadir."
        change = f"It is {_change(scan, nadir)} the nadir of {self._amount(nadir)} at {nadir.label}"
        if scan.burden >= nadir.burden * (1 + percent / 100):
            return f"{change}, but progression needs a measurable lesion."
        return f"{change}, short of the {percent:g}% that is progression."


def _change(scan: Scan, reference: Scan) -> str:
    if scan.burden == reference.burden:
        return "the same as"
    if not reference.burden:
        return "up from"
    percent = 100 * (scan.burden / reference.burden - 1)
    return f"{abs(percent):.1f}% {'above' if percent > 0 else 'below'}"


def _lasts(first: Scan, last: Scan, criteria: Criteria) -> bool:
    days = last.days_since(first)
    return days is not None and days >= criteria.confirmation_days - _ROUNDING


def _confirm_responses(scans: Sequence[Scan], verdicts: Sequence[Verdict], criteria: Criteria) -> None:
    """A response is confirmed once it has lasted. A complete response also bears out a partial one before it."""
    wait = f"{criteria.confirmation_days:g} days"
    for category, sustaining in (("PR", ("PR", "CR")), ("CR", ("CR",))):
        in_response = [verdict.category in sustaining for verdict in verdicts]
        for responding, group in groupby(range(len(scans)), in_response.__getitem__):
            run = list(group)
            if not responding:
                continue
            shown = [scans[index] for index in run if not scans[index].may_have_failed]
            lasted = bool(shown) and _lasts(shown[0], shown[-1], criteria)
            if lasted:
                reason = f"It has lasted {wait} or more, from {shown[0].label} to {shown[-1].label}."
            elif len(shown) < len(run):
                reason = f"It must last {wait} to be confirmed, and empty automatic outlines count only once reviewed."
            elif run[-1] == len(scans) - 1:
                reason = f"It must last {wait} to be confirmed."
            else:
                lesser = "a partial response at best" if category == "CR" else "stable disease"
                reason = f"No scan shows that it lasted {wait}, so it counts as {lesser}."
            for index in run:
                if verdicts[index].category == category:
                    doubted = scans[index].may_have_failed
                    verdicts[index].settle(_NEEDS_REVIEW if doubted else reason, confirmed=lasted and not doubted)
