"""The `import` command, for a DICOM export."""

import argparse
import datetime
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from GBMCommonLib.command import terminal_progress
from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.dicom import add_identity_option
from GBMCommonLib.imaging.sequences import SEQUENCES
from GBMCommonLib.outputs import check_output_folder

if TYPE_CHECKING:
    from GBMCommonLib.imaging.dicom.proposal import Proposal
    from GBMCommonLib.imaging.dicom.studies import Study


@dataclass
class _Choices:
    """What the user has decided about one study."""

    series: dict[str, str | None] = field(default_factory=dict)
    date: datetime.date | None = None

    @property
    def is_left_out(self) -> bool:
        return self.series.get("t1c", "") is None


def add_commands(subparsers: argparse._SubParsersAction) -> None:
    parser = subparsers.add_parser(
        "import",
        help="sort a DICOM export into patient folders",
        description="Propose each study's T1, T1c, T2 and FLAIR. With --out, write patient folders.",
    )
    parser.add_argument("export", type=Path, metavar="FOLDER", help="the unpacked export, of any number of patients")
    parser.add_argument("--out", type=Path, metavar="DIR", help="where the patient folders go")
    parser.add_argument(
        "--use",
        action="append",
        default=[],
        metavar="STUDY:SEQUENCE=SERIES",
        help="override the proposal, as in 2:t1c=7, 2:flair=none or 2:date=2024-03-05; 2:t1c=none leaves study 2 out",
    )
    parser.add_argument("--show-names", action="store_true", help="show patients' names in the proposal")
    add_identity_option(parser, "dicom-source.json, for later DICOM results")
    parser.set_defaults(run=_import)


def _import(arguments: argparse.Namespace) -> None:
    from GBMCommonLib.imaging.dicom.proposal import propose
    from GBMCommonLib.imaging.dicom.studies import find_studies

    if arguments.out:
        check_output_folder(arguments.out)
    studies = dict(enumerate(find_studies(arguments.export, terminal_progress), 1))
    terminal_progress(1, "")
    choices = _parse_choices(arguments.use, len(studies))
    proposals = {number: propose(study, choices[number].series) for number, study in studies.items()}
    failures = []
    for number, study in studies.items():
        _show(number, study, proposals[number], arguments.show_names)
        if arguments.out and not choices[number].is_left_out:
            try:
                _import_study(number, study, choices[number], arguments.out, arguments.dicom_identified)
            except InputError as error:
                print(f"  Not imported: {error}")
                failures.append((number, str(error)))
    if not arguments.out:
        print("Nothing was written. Add --out DIR to accept this, and --use STUDY:SEQUENCE=SERIES to change it.")
    elif failures:
        numbers = ", ".join(str(number) for number, _ in failures)
        raise InputError(f"Not imported: study {numbers} of {arguments.export}. {failures[0][1]}")


def _import_study(number: int, study: "Study", choices: _Choices, out: Path, identified: bool) -> None:
    from GBMCommonLib.imaging.dicom.proposal import propose
    from GBMLongitudinalLib.pacs import import_study, put_day_in_order

    while (proposal := propose(study, choices.series)).questions and not choices.is_left_out:
        sequence, keys = next(iter(proposal.questions.items()))
        choices.series[sequence] = _ask(number, study, sequence, keys)
    if choices.is_left_out:
        return
    if "t1c" not in proposal.chosen:
        raise InputError(
            f"Study {number} of {study.patient} has no T1 with contrast; "
            f"name it with --use {number}:t1c=SERIES, or leave the study out with --use {number}:t1c=none."
        )
    if not (date := choices.date or study.date):
        raise InputError(f"Study {number} of {study.patient} has no date; give it with --use {number}:date=YYYY-MM-DD.")
    folder = import_study(study, proposal.chosen, out, date, identified=identified)
    moves = put_day_in_order(folder.parent, date)
    print(f"  Written to {moves.pop(folder, folder)}")
    for old, new in moves.items():
        print(f"  The visit that was {old.name} is now {new.name}, so that the day's visits are in order of time.")


def _ask(number: int, study: "Study", sequence: str, keys: list[str]) -> str | None:
    """The user's series for a sequence. With nobody at the keyboard, the failure says how to answer."""
    title = SEQUENCES[sequence]
    while sys.stdin.isatty():
        try:
            answer = input(f"  Which series is the {title}: {', '.join(keys)} or none? ").strip().lower()
        except EOFError:
            break
        if answer == "none" or answer in study.series:
            return None if answer == "none" else answer
    raise InputError(
        f"The {title} in study {number} of {study.patient} is ambiguous (series {' or '.join(keys)}); "
        f"choose with --use {number}:{sequence}={keys[0]} or --use {number}:{sequence}=none."
    )


def _parse_choices(options: list[str], study_count: int) -> dict[int, _Choices]:
    choices = {number: _Choices() for number in range(1, study_count + 1)}
    for option in options:
        found = re.fullmatch(r"(?:(\d+):)?(t1c|t1|t2|flair|date)=(.+)", option.strip().lower())
        number = int(found[1] or study_count == 1) if found else 0
        if not found or number not in choices:
            raise InputError(
                f"--use {option} names no study and sequence; write STUDY:SEQUENCE=SERIES, with a study from 1 to "
                f"{study_count} and t1c, t1, t2, flair or date."
            )
        if found[2] != "date":
            choices[number].series[found[2]] = None if found[3] == "none" else found[3]
            continue
        try:
            choices[number].date = datetime.date.fromisoformat(found[3])
        except ValueError as error:
            raise InputError(f"--use {option} gives no valid date; write it as YYYY-MM-DD.") from error
    return choices


def _show(number: int, study: "Study", proposal: "Proposal", show_names: bool) -> None:
    name = f" ({study.identity.name})" if show_names else ""
    print(f"Study {number}: patient {study.patient}{name}, {study.date or 'no date'}")
    rows = [("Use as", "Series", "Description", "Slices", "Why")]
    for key, series in study.series.items():
        uses = [SEQUENCES[sequence] for sequence, chosen in proposal.chosen.items() if chosen == key]
        uses += [f"{SEQUENCES[sequence]}?" for sequence, keys in proposal.questions.items() if key in keys]
        rows.append((" ".join(uses) or "-", key, series.description, str(len(series.frames)), proposal.reasons[key]))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  " + "  ".join(map(str.ljust, row, widths)).rstrip())
