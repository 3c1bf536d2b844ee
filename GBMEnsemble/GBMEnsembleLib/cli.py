"""The gbm-ensemble command. Each subcommand imports what it needs, so that help and mistakes come back at once."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from GBMCommonLib import __version__
from GBMCommonLib.command import run_command, terminal_progress
from GBMCommonLib.imaging.dicom import add_identity_option
from GBMCommonLib.outputs import check_output_folder
from GBMCommonLib.progress import portion
from GBMCommonLib.training.options import add_case_options, chosen_cases
from GBMEnsembleLib.segmentation.methods import DEFAULT_METHOD, METHODS, MODELS

_TRAINABLE = ("svm", "network", "thick-network", "weights")


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="gbm-ensemble", description="Outline and measure an enhancing glioblastoma from a few clicks."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    demo = commands.add_parser("demo", help="segment a synthetic head")
    demo.add_argument("--out", type=Path, default=Path("gbm-demo"), metavar="DIR", help="default: %(default)s")
    demo.set_defaults(run=_demo)

    segment = commands.add_parser("segment", help="segment a contrast T1 from seeds")
    segment.add_argument("t1c", type=Path, metavar="T1C", help="a NIfTI, NRRD or MetaImage file, or a DICOM folder")
    segment.add_argument("--seeds", type=Path, required=True, metavar="FILE.mrk.json", help="a Slicer point list")
    segment.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder for the results")
    segment.add_argument("--method", choices=METHODS, default=DEFAULT_METHOD, help="default: %(default)s")
    add_identity_option(segment)
    segment.set_defaults(run=_segment)

    evaluate = commands.add_parser("evaluate", help="score every method on labeled cases, as Huo 2013 did")
    add_case_options(evaluate)
    evaluate.add_argument("--seeds", type=Path, metavar="DIR", help="holds CASE.READER.mrk.json; default: simulated")
    evaluate.set_defaults(run=_evaluate)

    for command in (segment, evaluate):
        command.add_argument("--models", type=Path, default=MODELS, metavar="DIR", help="use retrained models")

    train = commands.add_parser("train", help="rebuild the models from labeled cases")
    add_case_options(train)
    train.add_argument("--only", choices=_TRAINABLE, nargs="+", default=_TRAINABLE, help="default: all")
    train.add_argument("--steps", type=int, default=24000, help="of the network's first stage; default: %(default)s")
    train.set_defaults(run=_train)
    return run_command(parser, argv)


def _demo(arguments: argparse.Namespace) -> None:
    from GBMEnsembleLib.demo import demo_case
    from GBMEnsembleLib.export import write_results
    from GBMEnsembleLib.segmentation.pipeline import segment
    from GBMEnsembleLib.segmentation.prepared import PreparedScan

    terminal_progress(0, "Generating a head")
    scan, seeds = demo_case()
    outline = segment(PreparedScan(scan), seeds, progress=portion(terminal_progress, 0.2, 0.8))
    terminal_progress(0.8, "Writing the results")
    write_results(arguments.out, scan, outline, synthetic=True)
    _announce(outline.volume_ml, outline.warnings, arguments.out)
    print("The scan is synthetic: it was generated for this demo and is no patient's.")


def _segment(arguments: argparse.Namespace) -> None:
    from GBMCommonLib.imaging.files import read_scan
    from GBMEnsembleLib.export import write_results
    from GBMEnsembleLib.segmentation.pipeline import segment
    from GBMEnsembleLib.segmentation.prepared import PreparedScan
    from GBMEnsembleLib.segmentation.seeds import read_seeds

    check_output_folder(arguments.out)
    terminal_progress(0, "Reading the scan")
    seeds, scan = read_seeds(arguments.seeds), read_scan(arguments.t1c)
    progress = portion(terminal_progress, 0.2, 0.8)
    outline = segment(PreparedScan(scan), seeds, arguments.method, progress, arguments.models)
    terminal_progress(0.8, "Writing the results")
    write_results(
        arguments.out,
        scan,
        outline,
        inputs=(arguments.t1c, arguments.seeds),
        source=arguments.t1c,
        identified=arguments.dicom_identified,
    )
    _announce(outline.volume_ml, outline.warnings, arguments.out)


def _announce(volume_ml: float, warnings: Sequence[str], folder: Path) -> None:
    terminal_progress(1, "")
    for warning in warnings:
        print(f"Warning: {warning}", file=sys.stderr)
    print(f"Enhancing tumor: {volume_ml:.2f} mL. The results are in {folder}; look at outline.png first.")


def _evaluate(arguments: argparse.Namespace) -> None:
    from GBMEnsembleLib.training.evaluation import score_cases, write_evaluation

    check_output_folder(arguments.out)
    scores = score_cases(chosen_cases(arguments), arguments.seeds, arguments.models, terminal_progress)
    print(write_evaluation(scores, arguments.out))


def _train(arguments: argparse.Namespace) -> None:
    from GBMEnsembleLib.training.rebuild import rebuild

    rebuild(chosen_cases(arguments), arguments.out, arguments.only, arguments.steps, terminal_progress)
    print(f"The models are in {arguments.out}; use them with --models.")
