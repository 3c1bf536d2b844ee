"""How much the seeded volume of each validation case changes when its scan is stored differently.

cd Testing && python -m benchmarks.same_head DATA
"""

import sys
from pathlib import Path

import numpy as np

from compartments.changes import SAME_HEAD
from GBMCommonLib.training.cases import find_cases
from GBMCommonLib.training.scores import markdown_table
from GBMEnsembleLib.segmentation.pipeline import segment
from GBMEnsembleLib.segmentation.prepared import PreparedScan
from GBMEnsembleLib.segmentation.seeds import read_seeds


def seeded_ml(case, data, change):
    seeds = read_seeds(data / "seeds" / f"{case.name}.a.mrk.json")
    return segment(PreparedScan(change(case.scan())), seeds).volume_ml


def main(data):
    cases, rows = find_cases(data / "cases", None, data / "cases.csv", "validation"), []
    originals = np.array([seeded_ml(case, data, lambda scan: scan) for case in cases])
    for name, (tolerance, change) in SAME_HEAD.items():
        shares = np.array([seeded_ml(case, data, change) for case in cases]) / originals - 1
        within = f"{np.sum(np.abs(shares) <= tolerance)} of {len(cases)}"
        rows.append((name, f"{tolerance:.0%}", within, f"{np.median(shares):+.1%}", f"{max(shares, key=abs):+.1%}"))
    print(markdown_table(("The scan is", "Target", "Within it", "Median", "Worst"), rows))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
