"""How much the enhancing volume of each validation case changes when its scans are stored differently.

cd Testing && python -m benchmarks.same_head DATA [seeded] [automatic]
"""

import sys
from pathlib import Path

import numpy as np

from compartments.changes import SAME_HEAD
from GBMCommonLib.imaging.compartments import Compartment
from GBMCommonLib.imaging.measures import volume_ml
from GBMCommonLib.training.cases import find_cases
from GBMCommonLib.training.scores import markdown_table
from GBMEnsembleLib.segmentation.pipeline import segment
from GBMEnsembleLib.segmentation.prepared import PreparedScan
from GBMEnsembleLib.segmentation.seeds import read_seeds
from GBMLongitudinalLib.compartments.methods import SEQUENCES
from GBMLongitudinalLib.compartments.pipeline import segment_visit


def seeded_ml(case, data, change):
    seeds = read_seeds(data / "seeds" / f"{case.name}.a.mrk.json")
    return segment(PreparedScan(change(case.scan())), seeds).volume_ml


def automatic_ml(case, data, change):
    labels = segment_visit({sequence: change(case.scan(sequence)) for sequence in SEQUENCES}).labels
    return volume_ml(labels.with_array(labels.array == Compartment.ENHANCING))


def main(data, kinds):
    cases, rows = find_cases(data / "cases", None, data / "cases.csv", "validation"), []
    for kind in kinds:
        measure = {"seeded": seeded_ml, "automatic": automatic_ml}[kind]
        originals = np.array([measure(case, data, lambda scan: scan) for case in cases])
        for name, (tolerance, change) in SAME_HEAD.items():
            shares = np.array([measure(case, data, change) for case in cases]) / originals - 1
            within = f"{np.sum(np.abs(shares) <= tolerance)} of {len(cases)}"
            worst = max(shares, key=abs)
            rows.append((kind, name, f"{tolerance:.0%}", within, f"{np.median(shares):+.1%}", f"{worst:+.1%}"))
    print(markdown_table(("Method", "The scan is", "Target", "Within it", "Median", "Worst"), rows))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or ("seeded", "automatic"))
