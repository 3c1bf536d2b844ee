"""The methods and model files by name. Light to import."""

from collections.abc import Collection
from pathlib import Path

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.sequences import SEQUENCES

METHODS = {"network": "Network", "forest": "Decision forest and CRF (Meier 2016)"}
MODELS = Path(__file__).parents[1] / "models"


def check_request(method: str, sequences: Collection[str]) -> None:
    """Refuse what cannot work, before any scan is read."""
    if method not in METHODS:
        raise InputError(f"'{method}' is not a segmentation method; choose {' or '.join(METHODS)}.")
    if unknown := [key for key in sequences if key not in SEQUENCES]:
        raise InputError(f"'{unknown[0]}' is not a known sequence; name the scans {', '.join(SEQUENCES)}.")
    if "t1c" not in sequences:
        raise InputError("The T1c is missing, and enhancing tumor shows on no other scan; give the contrast T1.")
    missing = [title for key, title in SEQUENCES.items() if key not in sequences]
    if method == "forest" and missing:
        raise InputError(
            f"The forest needs all four sequences and has no {' or '.join(missing)}; add them or use the network."
        )


def model_file(method: str, models: Path = MODELS) -> Path:
    return models / f"{method}.onnx"


def model_versions(method: str, models: Path = MODELS) -> dict[str, str]:
    """The checksum of each model that a method may use, by file name."""
    from GBMCommonLib.imaging.brain_network import BRAIN_MODEL
    from GBMCommonLib.imaging.model import load_model
    from GBMCommonLib.imaging.thick_slices import RESTORER_FILE

    paths = [model_file(method, models), BRAIN_MODEL]
    if method == "network" and (models / RESTORER_FILE).exists():  # Thin slices do without it.
        paths.append(models / RESTORER_FILE)
    return {path.name: load_model(path).version for path in paths}
