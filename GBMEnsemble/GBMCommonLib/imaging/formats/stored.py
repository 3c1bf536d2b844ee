"""An image file whose header has been read and checked."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.volume import Grid


@dataclass(frozen=True)
class StoredImage:
    """`layers` counts the 3D volumes in the file, and `read` returns them along a first axis."""

    grid: Grid
    layers: int
    read: Callable[[], np.ndarray]
    fields: Mapping[str, str] = field(default_factory=dict)


def damaged(path: Path) -> InputError:
    return InputError(f"{path} is truncated or damaged; copy or export it again.")


def two_dimensional(path: Path) -> InputError:
    return InputError(f"{path} is a single 2D slice, which has no volume; give the whole 3D image.")


def unusable_pixels(path: Path, kind: str) -> InputError:
    return InputError(f"{path} holds {kind} pixels; export it with one real number in each voxel.")


def check_data_file(header: Path, name: str | None) -> None:
    """Refuse a detached header that was copied without its voxels."""
    if name and not (header.parent / name).is_file():
        raise InputError(f"{header} keeps its voxels in {name}, which is missing; copy both files together.")
