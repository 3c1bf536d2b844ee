"""The train and evaluate commands. They import what they need when they run."""

import argparse
from pathlib import Path

from GBMCommonLib.command import terminal_progress
from GBMCommonLib.outputs import check_output_folder
from GBMCommonLib.training.options import add_case_options, chosen_cases
from GBMLongitudinalLib.compartments.methods import METHODS, MODELS
from GBMLongitudinalLib.training.setups import NETWORK_STEPS, SETUPS, TRAINABLE


def add_commands(commands: argparse._SubParsersAction) -> None:
    train = commands.add_parser("train", help="rebuild the models from labeled cases with all four sequences")
    add_case_options(train)
    train.add_argument(
        "--only", choices=TRAINABLE, nargs="+", default=tuple(METHODS), help="default: network and forest"
    )
    train.add_argument("--steps", type=int, default=NETWORK_STEPS, help="the network's steps; default: %(default)s")
    train.set_defaults(run=_train)

    evaluate = commands.add_parser("evaluate", help="score the methods on labeled cases")
    add_case_options(evaluate)
    evaluate.add_argument("--only", choices=SETUPS, nargs="+", default=tuple(SETUPS), help="default: all")
    evaluate.add_argument("--models", type=Path, default=MODELS, metavar="DIR", help="use retrained models")
    evaluate.set_defaults(run=_evaluate)


def _train(arguments: argparse.Namespace) -> None:
    from GBMLongitudinalLib.training.rebuild import rebuild

    rebuild(chosen_cases(arguments), arguments.out, arguments.only, arguments.steps, terminal_progress)
    terminal_progress(1, "")
    print(f"The models are in {arguments.out}; use them with --models.")
    if "brain" in arguments.only:
        print("brain.onnx serves both modules: to use it, put it in place of the one in GBMCommonLib/imaging.")


def _evaluate(arguments: argparse.Namespace) -> None:
    from GBMLongitudinalLib.training.evaluation import run_setups, scores_of, write_evaluation

    check_output_folder(arguments.out)
    runs = run_setups(chosen_cases(arguments), arguments.only, arguments.models, terminal_progress)
    scores = [score for run in runs for score in scores_of(run)]
    terminal_progress(1, "")
    print(write_evaluation(scores, arguments.out))
