"""The long steps, as the panel's worker process and the console both run them. This file never imports Slicer."""

from dataclasses import dataclass
from pathlib import Path

from GBMCommonLib.imaging.dicom.export import origin_on
from GBMCommonLib.imaging.scan import checked_scan
from GBMCommonLib.imaging.volume import Volume
from GBMCommonLib.progress import Progress, silent
from GBMCommonLib.scene.packages import missing_requirements
from GBMEnsembleLib.demo import demo_case
from GBMEnsembleLib.export import write_results
from GBMEnsembleLib.segmentation.members import load_models
from GBMEnsembleLib.segmentation.methods import DEFAULT_METHOD, METHODS
from GBMEnsembleLib.segmentation.outline import Outline
from GBMEnsembleLib.segmentation.pipeline import segment
from GBMEnsembleLib.segmentation.prepared import PreparedScan
from GBMEnsembleLib.segmentation.seeds import Seeds

REQUIRED_MODULES = ("onnxruntime",)
"""The first-use packages. Methods without a model of their own need them too, to remove the skull."""


def prepare(scan: Volume, name: str) -> PreparedScan:
    return PreparedScan(checked_scan(scan, name))


def warm_up(prepared: PreparedScan, progress: Progress = silent) -> None:
    """Find the brain and load the models while the user is still aiming the first click."""
    progress(0, "Preparing the scan")
    if not missing_requirements(REQUIRED_MODULES):
        prepared.warm_up()
        load_models(prepared, METHODS[DEFAULT_METHOD])


def first_mask(prepared: PreparedScan, seeds: Seeds, progress: Progress = silent) -> Volume:
    """The network's outline, which is ready well before the ensemble's."""
    return segment(prepared, seeds, "network", progress).mask


def outline(prepared: PreparedScan, seeds: Seeds, method: str, progress: Progress = silent) -> Outline:
    result = segment(prepared, seeds, method, progress)
    # Both travel with the outline, so the window need not compute them.
    _cached = result.warnings, result.disagreement
    return result


@dataclass(frozen=True)
class Export:
    """`mask` is the outline as the user has edited it; `inputs` are the files behind the scan and the seeds."""

    folder: Path
    outline: Outline
    mask: Volume
    inputs: list[Path]
    synthetic: bool


def export(prepared: PreparedScan, order: Export, progress: Progress = silent) -> None:
    progress(0.1, "Writing the files")
    source = next((path for path in order.inputs if origin_on(prepared.original.grid, path)), None)
    labels = order.mask.uncropped(order.outline.grid)
    write_results(
        order.folder, prepared.original, order.outline, labels, order.inputs, source=source, synthetic=order.synthetic
    )


def demo(progress: Progress = silent) -> tuple[Volume, Seeds]:
    progress(0.1, "Making the demo scan")
    return demo_case()
