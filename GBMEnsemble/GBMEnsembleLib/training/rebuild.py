"""Rebuilding the seeded models from labeled cases."""

from collections.abc import Collection, Sequence
from pathlib import Path

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.thick_slices import RETIRED_READER_FILE
from GBMCommonLib.progress import Progress, portion
from GBMCommonLib.training.cases import Case, split_off_fold
from GBMCommonLib.training.restorer import Restorer
from GBMCommonLib.training.resuming import claim_setting
from GBMEnsembleLib.segmentation.marks import Marks
from GBMEnsembleLib.segmentation.members import paper_region
from GBMEnsembleLib.segmentation.methods import NETWORK_FILE
from GBMEnsembleLib.training.labeled import LabeledScan
from GBMEnsembleLib.training.network import fit_network, fit_thick_network
from GBMEnsembleLib.training.reader import protocol_marks
from GBMEnsembleLib.training.samples import Subject
from GBMEnsembleLib.training.steadying import steady_network
from GBMEnsembleLib.training.svm import draw_examples, fit_svm
from GBMEnsembleLib.training.weights import fit_weights, read_out_of_fold

FOLD_FOLDER = "out-of-fold"
_FIRST_STAGE_FILE = Path(FOLD_FOLDER, "first-stage.onnx")


def rebuild(cases: Sequence[Case], folder: Path, models: Collection[str], steps: int, progress: Progress) -> None:
    """Write those of the `svm`, `network` (which includes the next), `thick-network` and `weights` that are named.

    The SVM and the network's first stage are also fitted without every fourth case, into a subfolder; the weights are
    learned from what those copies make of the cases that they have not seen.
    """
    if len(cases) < 4:
        raise InputError(f"Training needs at least four cases, and has {len(cases)}; add more.")
    if steps < 2:
        raise InputError(f"--steps {steps} would leave the network untrained; give a larger number or omit it.")
    fold = folder / FOLD_FOLDER
    fold.mkdir(parents=True, exist_ok=True)
    claim_setting(fold, "cases", [case.name for case in cases])
    networks = {"network", "thick-network"}.intersection(models)
    if networks:
        claim_setting(fold, "steps", steps)
    if "svm" in models:
        _rebuild_svm(cases, folder, portion(progress, 0, 0.05))
    if networks:
        _rebuild_networks(cases, folder, networks, steps, portion(progress, 0.05, 0.95))
    if "weights" in models:
        _rebuild_weights(split_off_fold(cases)[1], folder, portion(progress, 0.95, 1))
    progress(1, "Done")


def _rebuild_svm(cases: Sequence[Case], folder: Path, progress: Progress) -> None:
    examples = []
    for number, case in enumerate(map(LabeledScan.of, cases)):
        progress(number / len(cases), "Sampling voxels for the support vector machine")
        region = paper_region(case.scan, protocol_marks(case.rng, case.tumor), folder)
        examples.append(draw_examples(case.rng, region, case.tumor))
    fit_svm(split_off_fold(examples)[0], folder / FOLD_FOLDER / "svm.onnx")
    fit_svm(examples, folder / "svm.onnx")


def _rebuild_networks(
    cases: Sequence[Case], folder: Path, models: Collection[str], steps: int, progress: Progress
) -> None:
    progress(0, "Reading the cases")
    subjects = [Subject.of(LabeledScan.of(case)) for case in cases]
    network, fold, first = folder / NETWORK_FILE, folder / FOLD_FOLDER / NETWORK_FILE, folder / _FIRST_STAGE_FILE
    if "network" in models and not first.exists():
        kept, held_out = split_off_fold(subjects)
        fit_network(kept, held_out, steps=steps, fold_model=fold, final_model=first, progress=portion(progress, 0, 0.5))
    if first.exists():
        steady_network(subjects, first, network, steps=steps // 2, progress=portion(progress, 0.5, 1))
    else:  # The network came from elsewhere, and is to stay as it is.
        fit_thick_network(subjects, network, steps=steps // 2, progress=progress)
    (folder / RETIRED_READER_FILE).unlink(missing_ok=True)


def _rebuild_weights(cases: Sequence[Case], folder: Path, progress: Progress) -> None:
    readings = []
    Restorer().export_for(folder / FOLD_FOLDER / NETWORK_FILE)  # An idle one: the real one has seen these cases.
    for number, case in enumerate(map(LabeledScan.of, cases)):
        progress(number / len(cases), "Weighing the members")
        readers = [protocol_marks(case.rng, case.tumor) for _ in range(2)]
        readers.append(Marks(readers[0].grid, readers[0].tumor[:1], readers[0].background[:0]))  # One click.
        readings += [
            read_out_of_fold(case.rng, case.scan, marks, case.tumor, folder / FOLD_FOLDER) for marks in readers
        ]
    fit_weights(readings, folder / "weights.onnx")
