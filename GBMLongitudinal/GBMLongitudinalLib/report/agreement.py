"""What the report shows of the raters' agreement."""

from collections.abc import Sequence
from dataclasses import dataclass

from GBMLongitudinalLib.followup import agreement
from GBMLongitudinalLib.followup.agreement import Correlation, GroupTable, Limits, PairAgreement
from GBMLongitudinalLib.followup.disagreement import Dissent, PairDisagreement, dissents
from GBMLongitudinalLib.followup.study import COMPARTMENTS, Study, in_name_order
from GBMLongitudinalLib.report.charts import Chart, Series, Style, make_chart
from GBMLongitudinalLib.report.curves import SHORT_NAMES

_PLOTTED_PAIRS = 6
_MATRIX_RATERS = 12
_SIZE = (330, 260)


@dataclass(frozen=True)
class PairRow:
    pair: PairAgreement
    volumes: Correlation | None
    changes: Correlation | None
    limits: Limits | None
    icc: float | None


@dataclass(frozen=True)
class AgreementSection:
    disagreements: Sequence[PairDisagreement]
    matrix_raters: Sequence[str]
    """None are listed if there are too many for a matrix."""
    matrices: dict[str, dict[tuple[str, str], PairDisagreement]]
    dissents: Sequence[Dissent]
    groups: dict[str, int]
    """The number of visits at each of Meier's time points."""
    dice: GroupTable
    ratios: GroupTable
    pairs: Sequence[PairRow]
    overall_icc: dict[str, tuple[float | None, int]]
    """By compartment, with the number of visits that every rater measured."""
    pair_styles: dict[str, Style]
    charts: Sequence[Chart | None]


def agreement_section(study: Study, disagreements: Sequence[PairDisagreement]) -> AgreementSection | None:
    """None if no two raters measured the same visit."""
    pairs = agreement.pair_agreements(study)
    if not pairs:
        return None
    rows = [_row(pair) for pair in pairs]
    names = list(dict.fromkeys(map(_name, pairs)))[:_PLOTTED_PAIRS]
    styles = {name: Style.numbered(number + 3) for number, name in enumerate(names)}
    raters = in_name_order(rater for row in disagreements for rater in (row.rater_a, row.rater_b))
    matrices: dict[str, dict[tuple[str, str], PairDisagreement]] = {compartment: {} for compartment in COMPARTMENTS}
    for row in disagreements:
        matrices[row.compartment] |= {(row.rater_a, row.rater_b): row, (row.rater_b, row.rater_a): row}
    ratings = {compartment: agreement.complete_ratings(study, compartment) for compartment in COMPARTMENTS}
    return AgreementSection(
        disagreements=disagreements,
        matrix_raters=raters if len(raters) <= _MATRIX_RATERS else (),
        matrices=matrices,
        dissents=dissents(study),
        groups={group: sum(counts) for group, counts in agreement.visits_by_group(study).items()},
        dice=agreement.dice_table(study),
        ratios=agreement.ratio_table(study),
        pairs=rows,
        overall_icc={key: (agreement.intraclass_correlation(each), len(each)) for key, each in ratings.items()},
        pair_styles=styles,
        charts=[chart for compartment in COMPARTMENTS for chart in _charts(compartment, rows, styles)],
    )


def _name(pair: PairAgreement) -> str:
    return f"{pair.rater_a} vs. {pair.rater_b}"


def _row(pair: PairAgreement) -> PairRow:
    return PairRow(
        pair,
        agreement.correlation(pair.volumes_ml),
        agreement.correlation(pair.changes_ml),
        agreement.limits_of_agreement(pair.volumes_ml),
        agreement.intraclass_correlation(pair.volumes_ml),
    )


def _charts(compartment: str, rows: Sequence[PairRow], styles: dict[str, Style]) -> list[Chart | None]:
    """Meier's Figure 2 for volumes and for their changes, then the Bland-Altman plot."""
    volumes, changes, differences = [], [], []
    for row in rows:
        name = _name(row.pair)
        if row.pair.compartment != compartment or name not in styles:
            continue
        volumes += _scatter(name, styles[name], row.pair.volumes_ml.tolist(), row.volumes)
        changes += _scatter(name, styles[name], row.pair.changes_ml.tolist(), row.changes)
        points = [((first + second) / 2, first - second) for first, second in row.pair.volumes_ml.tolist()]
        differences.append(Series(name, styles[name], points, joined=False))
        span = min(points)[0], max(points)[0]
        for level in (row.limits.low_ml, row.limits.high_ml) if row.limits else ():
            differences.append(Series(name, styles[name], [(x, level) for x in span], marked=False, dashed=True))
    short = SHORT_NAMES[compartment]
    return [
        make_chart(f"{short} volume by the first rater, mL", volumes, x_title="by the second rater", size=_SIZE),
        make_chart(f"{short} change by the first rater, mL", changes, x_title="by the second rater", size=_SIZE),
        make_chart(f"{short} difference, mL (Bland-Altman)", differences, x_title="mean", reference_y=0, size=_SIZE),
    ]


def _scatter(name: str, style: Style, pairs: list[list[float]], fit: Correlation | None) -> list[Series]:
    points = [(second, first) for first, second in pairs]
    series = [Series(name, style, points, joined=False)]
    if fit:
        ends = [(x, fit.intercept_ml + fit.slope * x) for x in (min(points)[0], max(points)[0])]
        series.append(Series(name, style, ends, marked=False))
    return series
