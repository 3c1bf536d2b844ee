"""The options by which the train and evaluate commands choose their cases."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from GBMCommonLib.training.cases import Case


def add_case_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("cases", type=Path, help="a folder of case folders, each with its scans and seg.nii.gz")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder for the results")
    parser.add_argument("--labels", metavar="CONVENTION", help="what the values of seg.nii.gz mean, such as brats2021")
    parser.add_argument("--table", type=Path, metavar="CSV", help="the cases to use, with their split and convention")
    parser.add_argument("--split", help="use only the table's rows with this split")


def chosen_cases(arguments: argparse.Namespace) -> list["Case"]:
    from GBMCommonLib.training.cases import find_cases

    return find_cases(arguments.cases, arguments.labels, arguments.table, arguments.split)
