"""Time reading scans against SimpleITK's own readers, each in a fresh process, with peak memory.

python Testing/benchmarks/reading.py SCAN...    (NIfTI or NRRD files, or folders of one DICOM series)
"""

import multiprocessing
import resource
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from GBMCommonLib.imaging.files import read_scan

REPEATS = 3


def read_with_itk(path):
    files = sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(path)) if path.is_dir() else path
    return sitk.GetArrayFromImage(sitk.ReadImage(files)).astype(np.float32)


def measure(read, path):
    seconds = []
    for _ in range(REPEATS):
        start = time.process_time()
        read(path)
        seconds.append(time.process_time() - start)
    return statistics.median(seconds), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main(paths):
    print("| Scan | CPU seconds | SimpleITK | Ratio | Peak MB | SimpleITK |\n|---|---|---|---|---|---|")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as fresh:
        for path in map(Path, paths):
            (ours, our_mb), (peer, peer_mb) = (
                fresh.submit(measure, read, path).result() for read in (read_scan, read_with_itk)
            )
            print(f"| {path.name} | {ours:.2f} | {peer:.2f} | {ours / peer:.2f} | {our_mb:.0f} | {peer_mb:.0f} |")


if __name__ == "__main__":
    main(sys.argv[1:])
