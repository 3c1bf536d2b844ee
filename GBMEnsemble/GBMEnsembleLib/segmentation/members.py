"""Running a method's members, each where it is needed."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.model import load_model
from GBMCommonLib.imaging.resampling import rescale
from GBMCommonLib.imaging.thick_slices import RESTORER_FILE, restorer_for
from GBMCommonLib.imaging.volume import Volume, bounding_box, clipped_box
from GBMCommonLib.progress import Progress, silent
from GBMEnsembleLib.segmentation import fuzzy, growcut, network, svm
from GBMEnsembleLib.segmentation.marks import Marks
from GBMEnsembleLib.segmentation.methods import METHODS, MODELS, NETWORK_FILE, Method
from GBMEnsembleLib.segmentation.prepared import PreparedScan
from GBMEnsembleLib.segmentation.region import Member, Region

# In this order the two threads take a path search and a model each; two searches would fight over Python's lock.
_FOLLOWERS: dict[str, Member] = {"growcut": growcut.confidence, "svm": svm.confidence, "fuzzy": fuzzy.confidence}
_ROUGH_SPACING_MM = 2.0
_FAINT_CONFIDENCE = 0.1
_SURROUND_MM = 5


def load_models(scan: PreparedScan, method: Method, models: Path = MODELS) -> dict[str, str]:
    """Read the models that a method needs for a scan, and return their checksums by file name."""
    versions = {name: load_model(models / name).version for name in method.model_files}
    if method.led_by_network and (restorer := restorer_for(scan.scan.grid, models / NETWORK_FILE)):
        versions[RESTORER_FILE] = restorer.version
    return versions


def member_maps(
    scan: PreparedScan, marks: Marks, method: Method, progress: Progress = silent, models: Path = MODELS
) -> tuple[dict[str, np.ndarray], Region]:
    """The confidence maps of a method's members, and the region of the 1 mm working grid on which they lie."""
    progress(0, "Finding the brain")
    if not scan.holds(marks.tumor):
        scan = scan.with_skull
    if not scan.inside(clipped_box(marks.tumor.min(0), marks.tumor.max(0), marks.grid.shape)).any():
        raise InputError(f"{marks.name} has its tumor seeds where the scan is blank; place them on this scan's tumor.")

    whole = Region(scan, marks, models)
    maps: dict[str, Volume] = {}
    if method.led_by_network:
        progress(0.2, METHODS["network"].title)
        maps["network"] = network.confidence(whole)
        region = _around(maps["network"], whole)
    else:
        region = paper_region(scan, marks, models)
    with ThreadPoolExecutor(2) as pool:
        running = {"network": pool.submit(network.confidence, whole, second_look=True)} if method.weighted else {}
        running |= {name: pool.submit(run, region) for name, run in _FOLLOWERS.items() if name in method.members}
        for number, (name, future) in enumerate(running.items()):
            progress(0.4 + 0.6 * number / len(running), METHODS[name].title)
            maps[name] = future.result()

    # The network's window may stop 1 mm short of the scan's edge, which must not cost the tumor its last slice.
    region = region.on(scan.working_grid, margin_mm=1.0 if method.led_by_network else 0.0)
    return {name: rescale(maps[name], region.grid).array for name in method.members}, region


def paper_region(scan: PreparedScan, marks: Marks, models: Path) -> Region:
    """Huo's volume of interest at 1 mm, which is about the resolution of his scans."""
    box = marks.on(scan.working_grid).volume_of_interest()
    return Region(scan, marks.on(scan.working_grid.cropped(box)), models)


def _around(first_answer: Volume, region: Region) -> Region:
    """A rough region for the slow members, around the seeds and all that the network suspects."""
    marks = region.marks.on(first_answer.grid)
    suspect = (first_answer.array > _FAINT_CONFIDENCE) & marks.between_end_slices()
    suspect[marks.voxels(marks.tumor)] = True
    box = bounding_box(suspect, _SURROUND_MM)
    assert box is not None
    return replace(region, marks=marks.on(first_answer.grid.cropped(box).with_spacing(_ROUGH_SPACING_MM)), rough=True)
