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
    "enhancing-mask": {1: _ENHANCING, 255: _ENHANCING},
}
_CHOICES = ", ".join(CONVENTIONS)
# NIfTI's intensity scaling returns a stored 2 as 1.9999 or, from 8 bits, as 2.008.
_ROUNDING_TOLERANCE = 0.02


def check_convention(convention: str) -> None:
    if convention not in CONVENTIONS:
        raise InputError(f"'{convention}' is not a known label convention; choose one of {_CHOICES}.")


def to_native(labels: Volume, convention: str | None, name: str) -> Volume:
    """A label map of any pixel type as `Compartment` values. NaN marks no label, and `name` is for messages."""
    labeled = (labels.array != 0) & ~np.isnan(labels.array)
    stored = labels.array[labeled]
    distinct = np.unique(stored)
    values = _whole_numbers(distinct, name)
    if convention is None:
        raise InputError(
            f"{name} does not say what its values mean; "
            f"name its label convention with --labels, or in Slicer under Label files ({_CHOICES})."
        )
    check_convention(convention)
    meanings: dict[float, int] = {0: 0} | {float(value): int(part) for value, part in CONVENTIONS[convention].items()}
    unknown = [value for value in values if value not in meanings]
    if unknown:
        raise InputError(
            f"{name} holds the value {unknown[0]:g}, which the {convention} convention does not have; "
            "name the convention that it was made with."
        )
    native = np.zeros(labels.grid.shape, np.uint8)
    native[labeled] = np.array([meanings[value] for value in values], np.uint8)[np.searchsorted(distinct, stored)]
    return labels.with_array(native)


def _whole_numbers(values: np.ndarray, name: str) -> list[float]:
    whole = np.rint(values.astype(float))
    if not np.allclose(values, whole, rtol=0, atol=_ROUNDING_TOLERANCE):
        raise InputError(
            f"{name} holds fractions, as a scan, a probability map or smoothly resampled labels do; "
            "give a label map of whole numbers, resampled by nearest neighbor."
        )
    return whole.tolist()
