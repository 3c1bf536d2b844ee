"""The seeded default and its first outline."""

import tempfile

import numpy as np

from benchmarks import reliability
from benchmarks.commands import run_command
from benchmarks.goals import ACCURACY, SPEED, Goal, show, validation_cases
from benchmarks.growcut_peer import ONE_CLICK, PEER, Contest


def measure(data):
    contest = Contest(data, ("ensemble", "network", ONE_CLICK))
    contest.print()
    maps = {name: contest.reliability[name] for name in ("ensemble", "network")}
    show((*reliability.HEADING, "Mean gap"), [(*tally.row(name), tally.error) for name, tally in maps.items()])

    by_time = np.argsort(contest.seconds["ensemble"][::2])
    cases = [validation_cases(data)[number] for number in by_time[[0, -1]]]
    rows = [(size, *whole_command(case, data)) for size, case in zip(("quickest", "slowest"), cases, strict=True)]
    show(("gbm-ensemble segment, case", "Seconds", "Peak GB (target 1.5)"), rows)

    mean, agreed = (
        {name: np.mean(each) for name, each in scores.items()} for scores in (contest.dice, contest.a_against_b)
    )
    peer_time = f"GrowCut {np.mean(contest.seconds[PEER]):.2f} s"
    return [
        Goal(ACCURACY, "Seeded default, Dice", "0.87", f"GrowCut {mean[PEER]:.3f}", mean["ensemble"]),
        Goal(ACCURACY, "Its error over GrowCut's", "at most 0.5", "1", (1 - mean["ensemble"]) / (1 - mean[PEER])),
        Goal(ACCURACY, "Reader a against reader b", "0.95", f"GrowCut {agreed[PEER]:.3f}", agreed["ensemble"]),
        Goal(ACCURACY, "From one click, no end slices", "0.82", "", mean[ONE_CLICK]),
        Goal(SPEED, "First outline, time over GrowCut's", "at most 0.5", peer_time, contest.time_ratio("network")),
        Goal(SPEED, "Default ensemble, time over GrowCut's", "at most 3", peer_time, contest.time_ratio("ensemble")),
    ]


def whole_command(case, data):
    with tempfile.TemporaryDirectory() as out:
        seeds = data / "seeds" / f"{case.name}.a.mrk.json"
        return run_command("GBMEnsembleLib", "segment", case.folder / "t1c.nii.gz", "--seeds", seeds, "--out", out)
