"""What the parts of the benchmark share: their cases, and the rows that they add to its two tables."""

from typing import NamedTuple

from GBMCommonLib.training.cases import find_cases
from GBMCommonLib.training.scores import markdown_table

ACCURACY, SPEED = "Accuracy", "Speed"


class Goal(NamedTuple):
    table: str
    measure: str
    target: str
    peer: str
    measured: object


def validation_cases(data):
    return find_cases(data / "cases", None, data / "cases.csv", "validation")


def show(heading, rows):
    print(markdown_table(heading, rows), end="\n\n", flush=True)


def print_goals(goals):
    for table in (ACCURACY, SPEED):
        show((table, "Target", "Peer", "Measured"), [goal[1:] for goal in goals if goal.table == table])
