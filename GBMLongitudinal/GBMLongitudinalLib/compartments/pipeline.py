"""Segmenting one visit: the entry point for panel, console and command line."""

from collections.abc import Mapping
from pathlib import Path

from GBMCommonLib.imaging.model import load_model
from GBMCommonLib.imaging.thick_slices import restorer_for
from GBMCommonLib.imaging.volume import Volume
from GBMCommonLib.progress import Progress, silent
from GBMLongitudinalLib.compartments.chances import measure_ml
from GBMLongitudinalLib.compartments.confidence import confidence_map
from GBMLongitudinalLib.compartments.forest import forest_chances
from GBMLongitudinalLib.compartments.methods import MODELS, check_request, model_file, model_versions
from GBMLongitudinalLib.compartments.network import network_chances
from GBMLongitudinalLib.compartments.notes import less_certain, notes_on_scans, notes_on_tumor, sequences_showing
from GBMLongitudinalLib.compartments.preparation import prepare
from GBMLongitudinalLib.compartments.ranges import volume_ranges_ml
from GBMLongitudinalLib.compartments.result import Segmentation
from GBMLongitudinalLib.compartments.stages import Stages


def segment_visit(
    scans: Mapping[str, Volume],
    method: str = "network",
    brain_mask: Volume | None = None,
    progress: Progress = silent,
    models: Path = MODELS,
    sources: Mapping[str, str] | None = None,
) -> Segmentation:
    """Label the tumor's compartments on the T1c's own grid.

    `scans` holds `t1c` and any of `t1`, `t2` and `flair`, as from `read_scan`, on any grids and with or without skull.
    `brain_mask`, on any grid, replaces brain extraction. `sources` names the file or node behind each of them (the mask
    as `brain_mask`), so that an `InputError` can point to it.
    """
    check_request(method, scans)
    versions, model = model_versions(method, models), load_model(model_file(method, models))
    restorer = restorer_for(scans["t1c"].grid, model_file(method, models)) if method == "network" else None
    stages = Stages(progress)
    preparation = prepare(scans, brain_mask, stages, sources)
    if method == "network":
        chances = network_chances(preparation.visit, model, stages, restorer)
    else:
        chances = forest_chances(preparation.visit, model, stages)
    with stages("Measuring", 0.95):
        showing = sequences_showing(preparation.visit, chances)
        grid, chances = scans["t1c"].grid, chances.within(preparation.brain_mask)
        block = chances.labels()
        labels, volumes_ml = block.uncropped(grid), measure_ml(block)
        confidence = confidence_map(chances, grid, showing, model.metadata)
        ranges_ml = volume_ranges_ml(volumes_ml, chances.doubtful_ml(), showing, model.metadata)
        notes = (*notes_on_scans(preparation, showing), *notes_on_tumor(preparation.visit, chances, labels, volumes_ml))
    return Segmentation(
        method=method,
        labels=labels,
        brain_mask=preparation.brain_mask,
        confidence=confidence,
        given_scans=dict(scans),
        alignments=preparation.alignments,
        volumes_ml=volumes_ml,
        ranges_ml=ranges_ml,
        less_certain=less_certain(showing),
        notes=notes,
        stage_seconds=stages.seconds,
        models=versions,
    )
