"""The gbm-longitudinal command. Each subcommand imports what it needs, so that help and mistakes come back at once."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from GBMCommonLib import __version__
from GBMCommonLib.command import run_command, terminal_progress
from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.dicom import add_identity_option
from GBMCommonLib.progress import portion
from GBMLongitudinalLib import pacs_cli, split_cli
from GBMLongitudinalLib.compartments import cli as compartments_cli
from GBMLongitudinalLib.compartments.methods import METHODS, MODELS
from GBMLongitudinalLib.followup.criteria import BASES, RANO_2, Criteria, read_criteria
from GBMLongitudinalLib.training import cli as training_cli

if TYPE_CHECKING:
    from GBMLongitudinalLib.cohort.job import Outcome
    from GBMLongitudinalLib.followup.loading import Settings
    from GBMLongitudinalLib.report.findings import Findings

_NAMED_FAILURES = 5


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="gbm-longitudinal", description="Follow a glioblastoma over time: trends, rater disagreement and response."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    demo = commands.add_parser("demo", help="make a synthetic patient and report on it")
    demo.add_argument("--out", type=Path, default=Path("gbm-followup-demo"), metavar="DIR", help="default: %(default)s")
    demo.set_defaults(run=_demo)

    compartments_cli.add_commands(commands)

    report = commands.add_parser("report", help="report on a patient's folder or a table of volumes")
    report.add_argument("source", type=Path, metavar="PATIENT_FOLDER|TABLE", help="a table is CSV or .xlsx")
    _add_study_options(report)
    report.add_argument("--patient", metavar="NAME", help="report on this one of a table's patients")
    report.set_defaults(run=_report)

    cohort = commands.add_parser("cohort", help="report on a folder of patients; run it again to resume")
    cohort.add_argument("folder", type=Path, metavar="FOLDER", help="holds a folder for each patient")
    _add_study_options(cohort)
    cohort.add_argument("--jobs", type=_count, metavar="N", help="local processes; default: half the cores, up to 4")
    cohort.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster instead")
    cohort.set_defaults(run=_cohort)

    pacs_cli.add_commands(commands)
    split_cli.add_commands(commands)
    training_cli.add_commands(commands)
    return run_command(parser, argv)


def _add_study_options(command: argparse.ArgumentParser) -> None:
    command.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder for the results")
    command.add_argument(
        "--labels",
        action="append",
        default=[],
        metavar="CONVENTION",
        help="what the values of plain label files mean, such as brats2021; repeat as RATER=CONVENTION for exceptions",
    )
    command.add_argument("--events", type=Path, metavar="FILE", help="surgery, radiotherapy, steroids, clinical status")
    command.add_argument("--basis", choices=BASES, default=RANO_2.basis, help="of response; default: %(default)s")
    command.add_argument("--criteria", type=Path, metavar="FILE.json", help="thresholds other than those of RANO 2.0")
    command.add_argument(
        "--method", choices=[*METHODS, "none"], default="network", help="for visits with scans; default: %(default)s"
    )
    command.add_argument("--models", type=Path, default=MODELS, metavar="DIR", help="use retrained models")
    add_identity_option(command)


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number of 1 or more")
    return int(text)


def _settings(arguments: argparse.Namespace) -> "Settings":
    from GBMLongitudinalLib.followup.loading import Settings

    pairs = [text.rpartition("=") for text in arguments.labels]
    conventions = {rater.strip(): convention.strip().lower() for rater, _, convention in pairs}
    method = None if arguments.method == "none" else arguments.method
    return Settings(conventions.pop("", None), conventions, method, arguments.models.absolute())


def _criteria(arguments: argparse.Namespace) -> Criteria:
    criteria = Criteria(basis=arguments.basis)
    return read_criteria(arguments.criteria, criteria) if arguments.criteria else criteria


def _demo(arguments: argparse.Namespace) -> None:
    from GBMLongitudinalLib.demo import write_demo_patient
    from GBMLongitudinalLib.followup.loading import Settings
    from GBMLongitudinalLib.report.sources import report_on_folder

    folder = write_demo_patient(arguments.out, portion(terminal_progress, 0, 0.4))
    progress = portion(terminal_progress, 0.4, 1)
    _announce(report_on_folder(folder, arguments.out, Settings(method=None), progress=progress), arguments.out)
    print(f"The patient and its raters are synthetic; {folder} shows how to lay out one of your own.")


def _report(arguments: argparse.Namespace) -> None:
    from GBMLongitudinalLib.report.sources import report_on_folder, report_on_table

    source, out, criteria = arguments.source, arguments.out, _criteria(arguments)
    if not source.exists():
        raise InputError(f"{source} does not exist; give a patient's folder or a table of volumes.")
    if source.is_dir():
        settings, identified = _settings(arguments), arguments.dicom_identified
        findings = report_on_folder(
            source, out, settings, criteria, arguments.events, terminal_progress, identified=identified
        )
    else:
        findings = report_on_table(source, out, criteria, arguments.events, arguments.patient)
    _announce(findings, out)


def _announce(findings: "Findings", out: Path) -> None:
    from GBMLongitudinalLib.followup.conclusion import conclude

    terminal_progress(1, "")
    patients = findings.study.patients
    if len(patients) == 1:
        for note in patients[0].notes:
            print(f"Note: {note}", file=sys.stderr)
        conclusion = conclude(patients[0], findings.responses[patients[0].name])
        print(f"{patients[0].name}: {conclusion.headline}. {conclusion.trend} {conclusion.agreement}")
    else:
        print(f"{len(patients):,} patients, {sum(len(patient.visits) for patient in patients):,} visits.")
    print(f"Open {out / 'report.html'}; the tables are beside it.")


def _cohort(arguments: argparse.Namespace) -> None:
    from GBMLongitudinalLib.cohort.run import run_cohort

    outcomes = run_cohort(
        arguments.folder,
        arguments.out,
        _settings(arguments),
        _criteria(arguments),
        events_path=arguments.events,
        jobs=arguments.jobs,
        scheduler=arguments.scheduler,
        identified=arguments.dicom_identified,
        announce=_announce_patient,
    )
    failed = [outcome for outcome in outcomes if outcome.patient is None]
    print(f"Measured {len(outcomes) - len(failed)} of {len(outcomes)} patients. Open {arguments.out / 'report.html'}.")
    if failed:
        causes = [f"{outcome.name} was not measured: {outcome.failure}" for outcome in failed[:_NAMED_FAILURES]]
        more = [f"{len(failed) - _NAMED_FAILURES} more are listed in the report."] if failed[_NAMED_FAILURES:] else []
        raise InputError("\n".join(causes + more))


def _announce_patient(done: int, total: int, outcome: "Outcome") -> None:
    """A line for each patient suits a run of hours, in a terminal and in a log."""
    if outcome.patient is None:
        state = f"failed: {outcome.failure}"
    else:
        state = f"{len(outcome.patient.visits)} visits, {outcome.visits_reused} of them already done"
    print(f"[{done}/{total}] {outcome.name}: {state}", flush=True)


if __name__ == "__main__":
    sys.exit(main())
