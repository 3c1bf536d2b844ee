"""Huo's method and its three members."""

import numpy as np

from benchmarks.goals import ACCURACY, Goal
from benchmarks.growcut_peer import PEER, Contest
from GBMEnsembleLib.segmentation.methods import PAPER_MEMBERS


def measure(data):
    contest = Contest(data, ("cma", *PAPER_MEMBERS))
    contest.print()
    return [
        Goal(ACCURACY, "cma, Dice", "0.63", f"GrowCut {np.mean(contest.dice[PEER]):.3f}", np.mean(contest.dice["cma"])),
        Goal(ACCURACY, "growcut against Slicer's, median", "0.90", "", np.median(contest.against_peer["growcut"])),
    ]
