"""Time and peak memory of each command on a real case resampled to 512 x 512 x 300 voxels. Linux only.

cd Testing && python -m benchmarks.large_scan DATA    (DATA holds cases/ and seeds/)
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.commands import run_command
from GBMCommonLib.imaging.files import read_scan, write_volume
from GBMCommonLib.imaging.resampling import rescale
from GBMCommonLib.imaging.sequences import SEQUENCES

CASE = "BraTS2021_00003"
SHAPE = (300, 512, 512)


def write_large_visit(case, visit):
    visit.mkdir(parents=True)
    for sequence in SEQUENCES:
        scan = read_scan(case / f"{sequence}.nii.gz")
        step = np.divide(scan.grid.shape, SHAPE)
        large = rescale(scan, scan.grid.regridded((step - 1) / 2, step, SHAPE))
        write_volume(large.with_array(large.array.astype(np.int16)), visit, sequence)


def main(data, scratch):
    visit, seeds = scratch / "patient" / "pre", data / "seeds" / f"{CASE}.a.mrk.json"
    write_large_visit(data / "cases" / CASE, visit)
    scans = [f"--{sequence}={visit / sequence}.nii.gz" for sequence in SEQUENCES]
    commands = {
        "gbm-ensemble segment": ("GBMEnsembleLib", "segment", visit / "t1c.nii.gz", "--seeds", seeds),
        "gbm-longitudinal segment, four sequences": ("GBMLongitudinalLib", "segment", *scans),
        "gbm-longitudinal report of that visit": ("GBMLongitudinalLib", "report", visit.parent),
    }
    print("| Command | Seconds | Peak, GB (target 4) |\n|---|---|---|")
    for number, (name, command) in enumerate(commands.items()):
        seconds, peak_gb = run_command(*command, "--out", scratch / str(number))
        print(f"| {name} | {seconds:.1f} | {peak_gb:.2f} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
