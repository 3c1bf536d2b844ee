"""Accuracy and speed beside their goals and their peers, on the validation cases. Peak memory needs Linux.

python Testing/benchmark.py DATA [--only PART ...]

DATA holds cases/, cases.csv, seeds/ and raw/. Each part prints its details, and the two tables of goals come last.
"""

import argparse
import importlib
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

PARTS = ("seeded", "paper", "panel", "automatic", "automatic_peers", "same_head", "slicings")


def run_part(name, data):
    return importlib.import_module(f"benchmarks.{name}").measure(data)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    arguments, goals = parser.parse_args(), []
    for name in arguments.only:
        # A fresh process keeps one part's libraries and threads out of the next one's times.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            goals += process.submit(run_part, name, arguments.data).result()
    importlib.import_module("benchmarks.goals").print_goals(goals)


if __name__ == "__main__":
    main()
