"""What makes a volume a usable scan, wherever it came from."""

import numpy as np

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.volume import Volume


def checked_scan(volume: Volume, name: str) -> Volume:
    """The volume as finite float32 values, or an `InputError` that calls it `name`."""
    array = np.nan_to_num(volume.array.astype(np.float32), copy=False, posinf=0, neginf=0)
    if array.min() == array.max():
        raise InputError(f"{name} has the same value in every voxel; choose the MR scan itself.")
    return volume.with_array(array)
