"""From a scan and seeds to an outline, by any method."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.model import load_model
from GBMCommonLib.imaging.resampling import rescale
from GBMCommonLib.imaging.volume import Box, Grid, Volume, bounding_box, clipped_box
from GBMCommonLib.progress import Progress, portion, silent
from GBMEnsembleLib.segmentation import averaging, fuzzy, growcut, network, svm
from GBMEnsembleLib.segmentation.cautions import cautions
from GBMEnsembleLib.segmentation.marks import Marks
from GBMEnsembleLib.segmentation.methods import DEFAULT_METHOD, METHODS, MODEL_FILES, MODELS, PAPER_MEMBERS
from GBMEnsembleLib.segmentation.obedience import obey
from GBMEnsembleLib.segmentation.outline import OBEDIENT_METHODS, Outline
from GBMEnsembleLib.segmentation.prepared import PreparedScan
from GBMEnsembleLib.segmentation.region import Member, Region
from GBMEnsembleLib.segmentation.seeds import Seeds

_MEMBERS: dict[str, Member] = {
    "fuzzy": fuzzy.confidence,
    "growcut": growcut.confidence,
    "svm": svm.confidence,
    "network": network.confidence,
}
_OTSU_METHODS = ("cma", "fuzzy", "svm")
_COARSE_SPACING_MM = 2.0
_FAINT_CONFIDENCE = 0.1
_SURROUND_MM = 5


def segment(
    scan: PreparedScan, seeds: Seeds, method: str = DEFAULT_METHOD, progress: Progress = silent, models: Path = MODELS
) -> Outline:
    """Outline the enhancing tumor. `models` is the folder of the shipped models or of retrained ones."""
    if method not in METHODS:
        raise InputError(f"'{method}' is not a method; choose one of {', '.join(METHODS)}.")
    versions = {name: load_model(models / name).version for name in MODEL_FILES.get(method, ())}
    started = time.perf_counter()
    members, working = member_maps(scan, seeds, method, portion(progress, 0, 0.95), models)
    progress(0.95, "Drawing the outline")
    # Weighing the maps after they had left the 1 mm grid would move the edge by a share of the scan's own voxel.
    if method == "ensemble":
        confidence = averaging.weighted_confidence(members, models)
    else:
        confidence = np.mean(list(members.values()), axis=0)
    outline, warnings = _on_scan(confidence, members, working, seeds, method, versions)
    _ = outline.labels
    # These are known only once the labels are, and a copy made with `replace` would compute the labels again.
    object.__setattr__(outline, "warnings", warnings)
    object.__setattr__(outline, "seconds", time.perf_counter() - started)
    progress(1, "Done")
    return outline


def member_maps(
    scan: PreparedScan, seeds: Seeds, method: str, progress: Progress = silent, models: Path = MODELS
) -> tuple[dict[str, np.ndarray], Region]:
    """The confidence maps of a method's members, and the region of the 1 mm working grid on which they lie."""
    marks = Marks.of(seeds, scan.scan.grid)
    progress(0, "Finding the brain")
    if not scan.holds(marks.tumor):
        scan = scan.with_skull
    if not scan.inside(clipped_box(marks.tumor.min(0), marks.tumor.max(0), marks.grid.shape)).any():
        raise InputError(f"{seeds.name} has its tumor seeds where the scan is blank; place them on this scan's tumor.")

    maps: dict[str, Volume] = {}
    if method in OBEDIENT_METHODS:
        progress(0.2, METHODS["network"])
        region = Region(scan, marks, models)
        maps["network"] = network.confidence(region)
        if method == "ensemble":
            maps["network"] = network.second_look(region, maps["network"])
        region = _around(maps["network"], region)
    else:
        region = paper_region(scan, marks, models)

    names = [name for name in PAPER_MEMBERS if method in (name, "ensemble", "cma")]
    for number, name in enumerate(names):
        progress(0.4 + 0.6 * number / len(names), METHODS[name])
        maps[name] = _MEMBERS[name](region)

    # The network's window may stop 1 mm short of the scan's edge, which must not cost the tumor its last slice.
    box = _overlapped(scan.working_grid, region.grid, margin_mm=1.0 if method in OBEDIENT_METHODS else 0.0)
    region = replace(region, marks=marks.on(scan.working_grid.cropped(box)))
    return {name: rescale(volume, region.grid).array for name, volume in maps.items()}, region


def _on_scan(
    confidence: np.ndarray,
    members: dict[str, np.ndarray],
    working: Region,
    seeds: Seeds,
    method: str,
    versions: dict[str, str],
) -> tuple[Outline, tuple[str, ...]]:
    """The outline on the scan's own voxels, where its threshold is chosen, and the warnings that it deserves."""
    scan, obedient = working.scan, method in OBEDIENT_METHODS
    box = _overlapped(scan.scan.grid, working.grid)
    block = replace(working, marks=Marks.of(seeds, scan.scan.grid).on(scan.scan.grid.cropped(box)))
    between_ends = block.marks.between_end_slices()
    allowed = scan.inside(box, with_margin=obedient) & between_ends

    def on_block(array: np.ndarray) -> np.ndarray:
        return rescale(Volume(array, working.grid), block.grid).array * allowed

    def as_stored(array: np.ndarray) -> Volume:
        return Volume(np.clip(array, 0, 1), block.grid).reoriented(scan.original.grid)

    confidence, threshold = on_block(confidence), 0.5
    if method in _OTSU_METHODS:
        threshold = averaging.otsu_threshold(confidence[allowed])
    recognized = confidence > threshold
    if obedient:
        confidence = obey(confidence, block.marks) * between_ends
    maps = {name: as_stored(on_block(array)) for name, array in members.items()}
    outline = Outline(method, scan.original.grid, seeds, as_stored(confidence), threshold, maps, models=versions)
    warnings = cautions(recognized, outline.mask.reoriented().array, block, fixed_box=not obedient)
    return outline, tuple(warnings)


def paper_region(scan: PreparedScan, marks: Marks, models: Path) -> Region:
    """Huo's volume of interest at 1 mm, which is about the resolution of his scans."""
    box = marks.on(scan.working_grid).volume_of_interest()
    return Region(scan, marks.on(scan.working_grid.cropped(box)), models)


def _overlapped(grid: Grid, region: Grid, margin_mm: float = 0.0) -> Box:
    """The voxels of `grid` that a widened region along the same axes overlaps by more than a rounding error."""
    reach = 0.499 + margin_mm / region.spacing_mm
    first, last = grid.to_index(region.to_world([-reach, np.array(region.shape) - 1 + reach]))
    return clipped_box(first, last, grid.shape)


def _around(first_answer: Volume, region: Region) -> Region:
    """A coarse region for the slow members, around the seeds and all that the network suspects."""
    marks = region.marks.on(first_answer.grid)
    suspect = (first_answer.array > _FAINT_CONFIDENCE) & marks.between_end_slices()
    suspect[marks.voxels(marks.tumor)] = True
    box = bounding_box(suspect, _SURROUND_MM)
    assert box is not None
    grid = first_answer.grid.cropped(box).with_spacing(_COARSE_SPACING_MM)
    return replace(region, marks=marks.on(grid), correct_bias=False, encloses_tumor=True)
