"""How much each volume changes when the same head is stored differently."""

import numpy as np

from benchmarks.goals import ACCURACY, Goal, show, validation_cases
from compartments.changes import SAME_HEAD
from GBMCommonLib.imaging.sequences import SEQUENCES
from GBMEnsembleLib.segmentation.pipeline import segment
from GBMEnsembleLib.segmentation.prepared import PreparedScan
from GBMEnsembleLib.segmentation.seeds import read_seeds
from GBMLongitudinalLib.compartments.pipeline import segment_visit

VOLUMES = ("Seeded", "Automatic enhancing", "Automatic NCE-T2")


def measure(data):
    shares = np.array([changes_of(case, data) for case in validation_cases(data)])
    within = np.abs(shares) <= np.array([limit for limit, _ in SAME_HEAD.values()])[:, None]
    worst = np.take_along_axis(shares, np.abs(shares).argmax(axis=0)[None], 0)[0]
    rows = [
        (name, f"{limit:.0%}", *map("{:+.1%}, {:+.1%}, {}".format, *figures))
        for (name, (limit, _)), *figures in zip(
            SAME_HEAD.items(), np.median(shares, 0), worst, within.sum(0), strict=True
        )
    ]
    show((f"Median, worst, how many of {len(shares)} within", "Limit", *VOLUMES), rows)
    return [Goal(ACCURACY, "The same head: volumes within their limit", str(within.size), "", within.sum())]


def changes_of(case, data):
    """A row for each change, with the share by which it alters each of `VOLUMES`."""
    scans, seeds = {key: case.scan(key) for key in SEQUENCES}, read_seeds(data / "seeds" / f"{case.name}.a.mrk.json")
    changed = ({key: change(scan) for key, scan in scans.items()} for _, change in SAME_HEAD.values())
    return np.array([volumes_ml(each, seeds) for each in changed]) / volumes_ml(scans, seeds) - 1


def volumes_ml(scans, seeds):
    automatic_ml = segment_visit(scans).volumes_ml
    return segment(PreparedScan(scans["t1c"]), seeds).volume_ml, automatic_ml["enhancing"], automatic_ml["nce_t2"]
