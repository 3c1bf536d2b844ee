"""Rebuilding the models from labeled cases."""

from collections.abc import Collection, Sequence
from pathlib import Path

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.brain_network import BRAIN_MODEL
from GBMCommonLib.imaging.model import load_model
from GBMCommonLib.progress import Progress, silent
from GBMCommonLib.training.cases import Case
from GBMCommonLib.training.resuming import claim_setting
from GBMLongitudinalLib.compartments.methods import model_file
from GBMLongitudinalLib.training.brain import train_brain_network
from GBMLongitudinalLib.training.examples import Example
from GBMLongitudinalLib.training.forest import train_forest
from GBMLongitudinalLib.training.network import train_network, train_thick_network

_BRAIN_SHARE_OF_STEPS = 0.1


def rebuild(
    cases: Sequence[Case], folder: Path, only: Collection[str], steps: int, progress: Progress = silent
) -> None:
    """Write the chosen models to `folder`. An interrupted network resumes from the checkpoint that it left there."""
    if {"network", "forest"} & set(only) and len(cases) < 2:
        raise InputError("One case is too few, since some are held out to calibrate the model; give more cases.")
    if steps < 1:
        raise InputError(f"--steps {steps} would train nothing; give a positive number.")
    if "thick-network" in only and "network" not in only:
        load_model(model_file("network", folder))  # Its absence is better found before the cases are prepared.
    folder.mkdir(parents=True, exist_ok=True)
    claim_setting(folder, "cases", [case.name for case in cases])
    claim_setting(folder, "steps", steps)
    examples = []
    for number, case in enumerate(cases):
        progress(number / len(cases), f"Preparing {case.name}")
        examples.append(Example.of(case))
    if "forest" in only:
        train_forest(examples, model_file("forest", folder), progress)
    if "brain" in only:
        train_brain_network(examples, folder / BRAIN_MODEL.name, max(round(_BRAIN_SHARE_OF_STEPS * steps), 1), progress)
    if "network" in only:
        train_network(examples, model_file("network", folder), steps, progress)
    elif "thick-network" in only:
        train_thick_network([example.head() for example in examples], model_file("network", folder), steps, progress)
