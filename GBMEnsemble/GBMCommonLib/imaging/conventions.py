"""What the values of other programs' label files mean."""

import numpy as np

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.compartments import Compartment
from GBMCommonLib.imaging.volume import Volume

_NECROSIS, _EDEMA, _NON_ENHANCING, _ENHANCING, _CAVITY = Compartment

# A label that mixes necrosis with non-enhancing core is read as necrosis, which is most of it.
CONVENTIONS: dict[str, dict[int, Compartment]] = {
    "native": {compartment.value: compartment for compartment in Compartment},
    "brats2013": {1: _NECROSIS, 2: _EDEMA, 3: _NON_ENHANCING, 4: _ENHANCING},
    "brats2021": {1: _NECROSIS, 2: _EDEMA, 4: _ENHANCING},
    "brats2023": {1: _NECROSIS, 2: _EDEMA, 3: _ENHANCING},
    "brats2024": {1: _NECROSIS, 2: _EDEMA, 3: _ENHANCING, 4: _CAVITY},
    "decathlon": {1: _EDEMA, 2: _NECROSIS, 3: _ENHANCING},
    "hd-glio": {1: _EDEMA, 2: _ENHANCING},
    "deepbratumia": {1: _ENHANCING, 2: _NECROSIS, 3: _EDEMA},
}


def to_native(labels: Volume, convention: str | None, name: str) -> Volume:
    """The labels as `Compartment` values. The convention is never guessed; `name` is the file's, for messages."""
    choices = ", ".join(CONVENTIONS)
    if convention is None:
        raise InputError(f"{name} does not say what its values mean; name its label convention ({choices}).")
    if convention not in CONVENTIONS:
        raise InputError(f"'{convention}' is not a known label convention; choose one of {choices}.")
    labeled = labels.array != 0
    values, positions = np.unique(labels.array[labeled], return_inverse=True)
    unknown = [value for value in values.tolist() if value not in CONVENTIONS[convention]]
    if unknown:
        raise InputError(
            f"{name} holds the value {unknown[0]:g}, which the {convention} convention does not have; "
            "name the convention that it was made with."
        )
    native = np.zeros(labels.grid.shape, np.uint8)
    native[labeled] = np.array([CONVENTIONS[convention][value] for value in values.tolist()], np.uint8)[positions]
    return labels.with_array(native)
