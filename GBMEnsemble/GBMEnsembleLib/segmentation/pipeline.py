"""From a scan and seeds to an outline, by any method."""

import time
from pathlib import Path

import numpy as np

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.chances import rescale_chances
from GBMCommonLib.imaging.resampling import rescale
from GBMCommonLib.imaging.volume import Volume
from GBMCommonLib.progress import Progress, portion, silent
from GBMEnsembleLib.segmentation import averaging
from GBMEnsembleLib.segmentation.cautions import run_cautions
from GBMEnsembleLib.segmentation.marks import Marks
from GBMEnsembleLib.segmentation.masks import cut_mask
from GBMEnsembleLib.segmentation.members import load_models, member_maps
from GBMEnsembleLib.segmentation.methods import DEFAULT_METHOD, METHODS, MODELS
from GBMEnsembleLib.segmentation.obedience import obey
from GBMEnsembleLib.segmentation.outline import Outline
from GBMEnsembleLib.segmentation.prepared import PreparedScan
from GBMEnsembleLib.segmentation.seeds import Seeds


def segment(
    scan: PreparedScan, seeds: Seeds, method: str = DEFAULT_METHOD, progress: Progress = silent, models: Path = MODELS
) -> Outline:
    """Outline the enhancing tumor. `models` is the folder of the shipped models or of retrained ones."""
    if method not in METHODS:
        raise InputError(f"'{method}' is not a method; choose one of {', '.join(METHODS)}.")
    rules, grid = METHODS[method], scan.original.grid
    versions = load_models(scan, rules, models)
    started = time.perf_counter()
    marks = Marks.of(seeds, scan.scan.grid)
    members, working = member_maps(scan, marks, rules, portion(progress, 0, 0.95), models)
    progress(0.95, "Drawing the outline")
    block = working.on(marks.grid)
    between_ends = block.marks.between_end_slices()
    allowed = block.scan.inside(marks.grid.box_of(block.grid), with_margin=rules.led_by_network) & between_ends

    def on_block(array: np.ndarray) -> np.ndarray:
        return rescale(Volume(array, working.grid), block.grid).array * allowed

    def as_stored(array: np.ndarray) -> Volume:
        return Volume(np.clip(array, 0, 1), block.grid).reoriented(grid)

    # Weighing the maps after they had left the 1 mm grid would move the edge by a share of the scan's own voxel.
    combined = averaging.weighted_confidence(members, models) if rules.weighted else averaging.mean(members)
    if rules.led_by_network:
        combined = rescale_chances(Volume(combined, working.grid), Volume(allowed, block.grid)).array
    else:
        combined = on_block(combined)
    threshold = averaging.otsu_threshold(combined[allowed]) if rules.otsu else 0.5
    confidence = as_stored(obey(combined, block.marks) * between_ends if rules.led_by_network else combined)
    mask = cut_mask(confidence, threshold, seeds, grid, rules)
    outline = Outline(
        method,
        grid,
        seeds,
        confidence,
        threshold,
        mask,
        members={name: as_stored(on_block(array)) for name, array in members.items()},
        run_warnings=tuple(run_cautions(combined > threshold, mask.reoriented().array, block, rules)),
        models=versions,
        seconds=time.perf_counter() - started,
    )
    progress(1, "Done")
    return outline
