"""Time, scaling and memory of reports and cohorts, and agreement with LUMIERE's expert.

    python Testing/benchmarks/followup.py DATA [speed] [scaling] [memory] [expert]

DATA holds lumiere/. With no part named, all are run.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
import timeit
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from GBMCommonLib.imaging.files import write_volume
from GBMCommonLib.imaging.phantom import Tumor, synthetic_head
from GBMLongitudinalLib.followup.events import Event
from GBMLongitudinalLib.followup.loading import Settings
from GBMLongitudinalLib.followup.response import assess
from GBMLongitudinalLib.followup.study import Measurement
from GBMLongitudinalLib.followup.timepoints import parse_timepoint
from GBMLongitudinalLib.followup.volume_table import REQUIRED_COLUMNS, read_volume_table
from GBMLongitudinalLib.report.sources import report_on_folder, report_on_table
from GBMLongitudinalLib.report.tables import write_csv

CATEGORIES = ("CR", "PR", "SD", "PD")
MEDIAN = "the median volume"
# A fresh interpreter runs the command, so that its peak is the command's own and not this script's.
MEASURED_RUN = """
import json, resource, sys
from GBMLongitudinalLib.cli import main
assert main(sys.argv[1:]) == 0
own, workers = (resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
peak_kb = next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(json.dumps([sum(own[:2] + workers[:2]), peak_kb / 1024, workers.ru_maxrss / 1024]))
"""


def run_command(*arguments):
    """Wall seconds, CPU seconds, and the peak MB of the command and of its largest worker. Linux only."""
    start = time.perf_counter()
    printed = subprocess.check_output([sys.executable, "-c", MEASURED_RUN, *map(str, arguments)], text=True)
    return time.perf_counter() - start, *json.loads(printed.splitlines()[-1])


def speed(data, scratch):
    commands = {
        "report of volumes.csv (513 scans)": ("report", data / "lumiere" / "volumes.csv"),
        "report of Patient-002 (18 label files)": (
            "report",
            data / "lumiere" / "Patient-002",
            "--labels",
            "deepbratumia",
        ),
        "demo": ("demo",),
    }
    print("| Command | Wall, s | CPU, s | Peak, MB |\n|---|---|---|---|")
    for number, (name, arguments) in enumerate(commands.items()):
        wall, cpu, peak_mb, _ = run_command(*arguments, "--out", scratch / f"speed{number}")
        print(f"| {name} | {wall:.1f} | {cpu:.1f} | {peak_mb:.0f} |")


def a_table(path, patients, visits):
    volumes = iter(
        np.random.default_rng(0).lognormal(1.5, 1, (patients * visits * 3, 2)).clip(0, 300).round(3).tolist()
    )
    keys = ((f"P{patient}", f"week-{4 * visit}") for patient in range(patients) for visit in range(visits))
    write_csv(path, REQUIRED_COLUMNS, ((*key, rater, *next(volumes)) for key in keys for rater in "ABC"))
    return path


def a_patient_folder(folder, visits, template):
    """Two raters' labels at each visit, as links to a few generated files."""
    if not template.exists():
        template.mkdir()
        for number in range(3):
            write_volume(synthetic_head([Tumor(radius_mm=14 + number)], (), 1.5)[1], template, str(number))
    for visit in range(visits):
        (folder / f"week-{4 * visit}").mkdir(parents=True)
        for number, rater in enumerate("AB"):
            os.link(
                template / f"{(visit + number) % 3}.nii.gz", folder / f"week-{4 * visit}" / f"labels-{rater}.nii.gz"
            )
    return folder


def cpu_seconds(function, *arguments):
    """The median of three runs."""
    return np.median(timeit.repeat(lambda: function(*arguments), "gc.enable()", time.process_time, repeat=3, number=1))


def scaling(_data, scratch):
    def on_table(patients, visits):
        return cpu_seconds(report_on_table, a_table(scratch / "table.csv", patients, visits), scratch / "scaling")

    def on_folder(visits):
        folder = a_patient_folder(scratch / f"visits{visits}", visits, scratch / "template")
        return cpu_seconds(report_on_folder, folder, scratch / "scaling", Settings("native"))

    # Imports and the compiling of templates would flatter the ratios.
    on_table(2, 2), on_table(1, 2), on_folder(2)
    cases = {
        "table of 450 and 4,500 rows": (on_table(25, 6), on_table(250, 6)),
        "table of 9,000 and 90,000 rows": (on_table(500, 6), on_table(5000, 6)),
        "one patient's table of 100 and 1,000 visits": (on_table(1, 100), on_table(1, 1000)),
        "folder of 6 and 60 visits": (on_folder(6), on_folder(60)),
    }
    print("| Input | CPU, s | Ten times as much, s | Ratio |\n|---|---|---|---|")
    for name, (small, large) in cases.items():
        print(f"| {name} | {small:.2f} | {large:.2f} | {large / small:.1f} |")


def memory(_data, scratch):
    print("| Patients | CPU, s | Command's peak, MB | Worker's peak, MB | Resumed, CPU s |\n|---|---|---|---|---|")
    for count in (5, 50):
        for number in range(count):
            a_patient_folder(scratch / f"cohort{count}" / f"P{number}", 3, scratch / "template")
        arguments = ("cohort", scratch / f"cohort{count}", "--out", scratch / f"out{count}", "--labels", "native")
        _, cpu, own_mb, worker_mb = run_command(*arguments, "--jobs", 1)
        print(
            f"| {count} | {cpu:.1f} | {own_mb:.0f} | {worker_mb:.0f} | {run_command(*arguments, '--jobs', 1)[1]:.1f} |"
        )


def with_surgeries(patient, ratings):
    """An operation at each Post-Op row, and right after each Pre-Op row that no Post-Op row follows."""
    rows = sorted(((parse_timepoint(label), rating) for label, rating in ratings.items()), key=lambda row: row[0].rank)
    dates = [timepoint for timepoint, rating in rows if rating == "Post-Op"]
    for (timepoint, rating), following in zip(rows, [*rows[1:], (None, None)], strict=True):
        if rating == "Pre-Op" and following[1] not in ("Pre-Op", "Post-Op"):
            dates.append(parse_timepoint(f"day-{timepoint.number + 1:g}"))
    return replace(patient, events=tuple(Event(timepoint, "surgery") for timepoint in dates))


def with_median_rater(patient):
    for visit in patient.visits:
        median = Measurement(float(np.median([each.cet_ml for each in visit.measurements.values()])), None)
        patient = patient.with_visit(replace(visit, measurements={**visit.measurements, MEDIAN: median}))
    return patient


def cause(theirs, ours, volume_fell):
    if theirs == ours:
        return "the same category"
    if theirs == "PD" and volume_fell:
        return "the expert sees progression where the volume fell from the scan before"
    if theirs == "CR":
        return "the expert sees a complete response, and the programs do not"
    return "the volume is 40% above the nadir, and the expert sees no progression" if ours == "PD" else "other"


def expert(data, _scratch):
    ratings = defaultdict(dict)
    with (data / "lumiere" / "expert-rano.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            ratings[row["patient"]][row["timepoint"]] = row["rating"]
    pairs, causes = defaultdict(Counter), Counter()
    for patient in read_volume_table(data / "lumiere" / "volumes.csv").patients:
        own = ratings[patient.name]
        patient = with_median_rater(with_surgeries(patient, own))
        medians_ml = {visit.label: visit.volume_ml(MEDIAN, "cet") for visit in patient.visits}
        fell = {later for (_, was), (later, now) in pairwise(medians_ml.items()) if now < was}
        for response in assess(patient):
            if own.get(response.timepoint) in CATEGORIES:
                pairs[response.rater][own[response.timepoint], response.category] += 1
                if response.rater == MEDIAN and response.category in CATEGORIES:
                    causes[cause(own[response.timepoint], response.category, response.timepoint in fell)] += 1
    print(
        "| Volumes of | Compared | Left out | Same category | Kappa | Same on progression | Sensitivity | Specificity |"
    )
    print("|---|---|---|---|---|---|---|---|")
    for rater, counts in pairs.items():
        table = np.array([[counts[theirs, ours] for ours in CATEGORIES] for theirs in CATEGORIES])
        total = table.sum()
        same, chance = table.trace() / total, table.sum(axis=0) @ table.sum(axis=1) / total**2
        progression = (table[3, 3] + table[:3, :3].sum()) / total
        rates = f"{progression:.0%} | {table[3, 3] / table[3].sum():.0%} | {table[:3, :3].sum() / table[:3].sum():.0%}"
        kappa = (same - chance) / (1 - chance)
        print(f"| {rater} | {total} | {counts.total() - total} | {same:.0%} | {kappa:.2f} | {rates} |")
    print(f"\nThe expert rates {table[3].sum() / total:.0%} of these as PD. Expert (rows) against {rater} (columns):")
    print(" ".join(CATEGORIES), table, *(f"{count}: {name}" for name, count in causes.most_common()), sep="\n")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, scaling, memory, expert)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in options.parts or parts:
            parts[name](options.data, Path(folder))
            print()
