"""The seeded volume in slices of many kinds, and on a slab. One slicing of a few cases is too much luck."""

from dataclasses import replace

import numpy as np

from benchmarks.goals import show, validation_cases
from compartments.changes import SAME_HEAD, moved, slab
from GBMCommonLib.imaging.resampling import resample, rescale
from GBMEnsembleLib.segmentation.pipeline import segment
from GBMEnsembleLib.segmentation.prepared import PreparedScan
from GBMEnsembleLib.segmentation.seeds import read_seeds

LIMIT = SAME_HEAD["5 mm slices"][0]
SHIFTS = np.arange(5) / 5


def measure(data):
    cases = validation_cases(data)
    compare((case.scan(), read_seeds(data / "seeds" / f"{case.name}.a.mrk.json")) for case in cases)
    return []


def compare(readings):
    changes = {}
    for scan, seeds in readings:
        thin = segment(PreparedScan(scan), seeds)
        for name, thick_scan, thick_seeds in slicings(scan.reoriented(), seeds):
            thick = segment(PreparedScan(thick_scan), thick_seeds)
            changes.setdefault(name, []).append((thick.volume_ml / thin.volume_ml - 1, thick.seconds / thin.seconds))
    heading = ("Slices", "Median", "Mean size", "Worst", f"Within {LIMIT:.0%}", "Time over the thin scan's")
    show(heading, [(name, *summary(*np.transpose(rows))) for name, rows in changes.items()])


def slicings(scan, seeds):
    for shift in SHIFTS:
        thick = sliced(scan, (5, 1, 1), shift)
        yield "5 mm", thick, seeds
        ends = thick.grid.to_index(seeds.ends_lps_mm)
        ends[:, 0] = np.rint(ends[:, 0])
        yield "5 mm, end marks at their middles", thick, replace(seeds, ends_lps_mm=thick.grid.to_world(ends))
    yield "3 mm", sliced(scan, (3, 1, 1)), seeds
    yield "7 mm", sliced(scan, (7, 1, 1)), seeds
    yield "5 mm, sagittal", sliced(scan, (1, 1, 5)), seeds
    yield "5 mm, tilted by 15 degrees", sliced(resample(scan, moved(scan, (15, 0, 0)).grid), (5, 1, 1)), seeds
    yield "4 mm, pixels of 2 mm", sliced(scan, (4, 2, 2)), seeds
    yield "A slab of the tumor and 3 mm", slab(scan, seeds.ends_lps_mm), seeds


def sliced(scan, spacing_mm, shift=0):
    grid = scan.grid.with_spacing(spacing_mm)
    return rescale(scan, grid.regridded((shift, 0, 0), 1, grid.shape))


def summary(shares, times):
    sizes = np.abs(shares)
    figures = (f"{np.median(shares):+.1%}", f"{sizes.mean():.1%}", f"{shares[sizes.argmax()]:+.1%}")
    return *figures, f"{np.sum(sizes <= LIMIT)} of {len(sizes)}", f"{np.median(times):.1f}"
