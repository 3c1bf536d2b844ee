"""report.html, for one patient or for many."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy

from GBMCommonLib import __version__
from GBMLongitudinalLib.followup.agreement import visits_by_group
from GBMLongitudinalLib.followup.conclusion import conclude
from GBMLongitudinalLib.followup.criteria import BASES
from GBMLongitudinalLib.followup.resection import resections
from GBMLongitudinalLib.followup.response import CATEGORIES
from GBMLongitudinalLib.followup.study import COMPARTMENTS, Patient, Study
from GBMLongitudinalLib.followup.trends import growth_rates
from GBMLongitudinalLib.report.agreement import agreement_section
from GBMLongitudinalLib.report.charts import Style
from GBMLongitudinalLib.report.curves import SHORT_NAMES, PatientCharts
from GBMLongitudinalLib.report.findings import Findings

if TYPE_CHECKING:
    from jinja2 import Environment

    from GBMLongitudinalLib.followup.loading import VisitImages

MAX_CHARTED_PATIENTS = 300
"""More curves than this make a page that no browser opens with ease."""
MAX_LISTED_DOUBTS = 2000


@dataclass(frozen=True)
class CohortRun:
    """What a cohort's page has beyond that of a table."""

    links: Mapping[str, str] = field(default_factory=dict)
    """The address of each patient's own report."""
    failures: Mapping[str, str] = field(default_factory=dict)


def write_patient_page(path: Path, findings: Findings, images: Mapping[str, "VisitImages"]) -> None:
    from GBMLongitudinalLib.report.pictures import LEGENDS, raters_to_show, visit_pictures

    (patient,) = findings.study.patients
    responses, styles = findings.responses[patient.name], _styles(findings.study)
    pictures = visit_pictures(patient, images)
    _write(
        path,
        "patient.html",
        findings,
        patient=patient,
        conclusion=conclude(patient, responses),
        responses={(response.timepoint, response.rater): response for response in responses},
        doubts=[doubt for _, doubt in findings.doubts],
        charts=PatientCharts(patient, styles),
        pictures=pictures,
        legends=LEGENDS,
        lesion_rater=next(iter(raters_to_show(patient)), None),
        growth={(each.end, each.rater): each for each in growth_rates(patient)},
        resections=resections(patient),
    )


def write_study_page(path: Path, findings: Findings, run: CohortRun) -> None:
    study, styles = findings.study, _styles(findings.study)
    conclusions = {patient.name: conclude(patient, findings.responses[patient.name]) for patient in study.patients}

    def charts(patient: Patient) -> PatientCharts:
        return PatientCharts(patient, styles, small=True)

    _write(
        path,
        "study.html",
        findings,
        run=run,
        conclusions=conclusions,
        latest=Counter(conclusion.category for conclusion in conclusions.values()),
        visit_count=sum(len(patient.visits) for patient in study.patients),
        charted=study.patients[:MAX_CHARTED_PATIENTS],
        charts_of=charts,
        doubts=findings.doubts,
        listed=findings.doubts[:MAX_LISTED_DOUBTS],
        attendance=visits_by_group(study),
    )


def _styles(study: Study) -> dict[str, Style]:
    return {rater: Style.numbered(number) for number, rater in enumerate(study.raters)}


def _write(path: Path, template: str, findings: Findings, **values: Any) -> None:
    study = findings.study
    models = {name: model for patient in study.patients for name, model in patient.models.items()}
    page = _environment().get_template(template)
    parts = page.generate(
        study=study,
        criteria=findings.criteria,
        styles=_styles(study),
        agreement=agreement_section(study, findings.disagreements),
        versions={"GBMVolumetry": __version__, **models, "numpy": np.__version__, "scipy": scipy.__version__},
        **values,
    )
    with path.open("w", encoding="utf-8") as file:
        file.writelines(parts)


@cache
def _environment() -> "Environment":
    import jinja2  # Slicer has it only after first use.

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        optimized=False,  # Folding constants takes longer than drawing the page.
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {
        "COMPARTMENTS": COMPARTMENTS,
        "SHORT_NAMES": SHORT_NAMES,
        "CATEGORIES": CATEGORIES,
        "BASES": BASES,
    }
    environment.filters |= {"number": _number, "ml": _ml, "counted": _counted}
    return environment


def _number(value: float | None, decimals: int = 1, sign: str = "") -> str:
    return "–" if value is None else f"{value:{sign}z.{decimals}f}".replace("-", "−")


def _ml(value: float | None) -> str:
    """A small volume keeps enough digits not to look like none."""
    return f"{value:.2g}" if value and value < 1 else _number(value)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
