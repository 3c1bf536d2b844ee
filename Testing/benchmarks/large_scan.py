"""Peak memory of each command on a real case resampled to 512 x 512 x 300 voxels. Linux only.

python Testing/benchmarks/large_scan.py DATA    (DATA holds cases/ and seeds/)
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

CASE = "BraTS2021_00003"
SEQUENCES = ("t1c", "t1", "t2", "flair")
SHAPE = (300, 512, 512)


def write_large_visit(case, visit):
    import numpy as np

    from GBMCommonLib.imaging.files import read_scan, write_volume
    from GBMCommonLib.imaging.resampling import rescale

    visit.mkdir(parents=True)
    for sequence in SEQUENCES:
        scan = read_scan(case / f"{sequence}.nii.gz")
        step = np.divide(scan.grid.shape, SHAPE)
        large = rescale(scan, scan.grid.regridded((step - 1) / 2, step, SHAPE))
        write_volume(large.with_array(large.array.astype(np.int16)), visit, sequence)


def measure(library, *arguments):
    """CPU seconds and peak GB."""
    program = f"import sys; from {library}.cli import main; sys.exit(main())"
    with subprocess.Popen([sys.executable, "-c", program, *arguments], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024**2


def main(data, scratch):
    visit, seeds = scratch / "patient" / "pre", data / "seeds" / f"{CASE}.a.mrk.json"
    # A child inherits its parent's peak, so this process never holds a scan.
    writer = multiprocessing.Process(target=write_large_visit, args=(data / "cases" / CASE, visit))
    writer.start()
    writer.join()
    scans = [f"--{sequence}={visit / sequence}.nii.gz" for sequence in SEQUENCES]
    commands = {
        "gbm-ensemble segment": ("GBMEnsembleLib", "segment", visit / "t1c.nii.gz", "--seeds", seeds),
        "gbm-longitudinal segment, four sequences": ("GBMLongitudinalLib", "segment", *scans),
        "gbm-longitudinal report of that visit": ("GBMLongitudinalLib", "report", visit.parent),
    }
    print("| Command | CPU, s | Peak, GB (target 4) |\n|---|---|---|")
    for number, (name, command) in enumerate(commands.items()):
        seconds, peak_gb = measure(*command, "--out", scratch / str(number))
        print(f"| {name} | {seconds:.1f} | {peak_gb:.2f} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
