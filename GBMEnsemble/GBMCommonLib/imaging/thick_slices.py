"""Giving back to a scan in thick slices the detail that a tumor network relies on.

A slice spreads a thin rim over its whole thickness. A small network, trained for each tumor network, reads the slices
around it and says where in the slice the brightness belongs.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.model import Model, load_model
from GBMCommonLib.imaging.resampling import rescale
from GBMCommonLib.imaging.sharpness import THICKEST_SLICE_MM, slice_cue
from GBMCommonLib.imaging.volume import Grid, Volume

RESTORER_FILE, TEACHER_KEY = "thick-network.onnx", "teacher"
RETIRED_READER_FILE = "thick-reader.onnx"
"""Release 0.8.0 made its seeded restorer for this copy of the network, and not for the network that it names."""

THICK_SLICE_MM = 2.5
CELL_MULTIPLE = 4
PARTS = 4
"""The restoring network answers for so many layers of each slice."""

_INTENSITIES = (-3, 8)


def is_thick(slice_mm: float) -> bool:
    return bool(round(slice_mm, 2) > THICK_SLICE_MM)


def has_thick_slices(scan: Grid) -> bool:
    return is_thick(scan.spacing_mm.max())


def slice_cautions(scan: Grid) -> Iterator[str]:
    if (slice_mm := scan.spacing_mm.max().round(1)) > THICKEST_SLICE_MM:
        yield (
            f"The T1c's slices lie {slice_mm:g} mm apart, so thin enhancement may be lost; "
            f"use a scan with slices of at most {THICKEST_SLICE_MM:g} mm."
        )


def load_restorer(network: Path) -> Model:
    """The restoring network beside a tumor network's file. One that was made for another would skew the volumes."""
    path = network.with_name(RESTORER_FILE)
    if not _names_as_teacher(path, network) or _names_as_teacher(network.with_name(RETIRED_READER_FILE), network):
        raise InputError(
            f"The model {path}, which thick slices need, is missing or was made for another network; "
            "repeat the train command with --only thick-network."
        )
    return load_model(path)


def _names_as_teacher(path: Path, network: Path) -> bool:
    return path.is_file() and load_model(path).metadata.get(TEACHER_KEY) == load_model(network).version


def restorer_for(scan: Grid, network: Path) -> Model | None:
    """The tumor network's restorer, if the scan needs one."""
    return load_restorer(network) if has_thick_slices(scan) else None


def restored(image: Volume, scan: Grid, model: Model) -> Volume:
    """A standardized 1 mm image, along the axes of the scan that it came from, with detail added across its slices."""
    slices = Slices.over(image.grid, scan)
    detail = np.tensordot(slices.spreading, model(slices.inputs(image.array)[None])[0], 1)
    return image.with_array(image.array + np.moveaxis(detail, 0, slices.axis)[tuple(map(slice, image.grid.shape))])


@dataclass(frozen=True, eq=False)
class Slices:
    """A scan's slices across `axis` of a 1 mm window, with one to spare at each end."""

    window: Grid
    grid: Grid
    axis: int

    @classmethod
    def over(cls, window: Grid, scan: Grid) -> "Slices":
        if not window.is_parallel_to(scan):
            raise ValueError("the window must run along the scan's own axes")
        axis = int(scan.spacing_mm.round(2).argmax())  # Or a rounding error would choose among equal sides.
        across, slice_mm, sides = np.arange(3) == axis, scan.spacing_mm[axis], np.array(window.shape)
        first = window.to_index(scan.affine[:3, 3])[axis] % slice_mm - 2 * slice_mm
        shape = np.where(across, sides // slice_mm + 5, sides + -sides % CELL_MULTIPLE)
        return cls(window, window.regridded(first * across, np.where(across, slice_mm, 1), tuple(shape)), axis)

    def inputs(self, image: np.ndarray) -> np.ndarray:
        """Each slice, how its two neighbors differ from it, and the thickness: (4, slices, height, width)."""
        means = np.moveaxis(rescale(Volume(image, self.window), self.grid).array, self.axis, 0).clip(*_INTENSITIES)
        own, cue = means[1:-1], slice_cue(self.grid.spacing_mm[self.axis])
        return np.stack([own, means[:-2] - own, means[2:] - own, np.full_like(own, cue)])

    @property
    def spreading(self) -> np.ndarray:
        """The share of each layer of the network's answer in each of the window's planes."""
        count, slice_mm = PARTS * (self.grid.shape[self.axis] - 2), self.grid.spacing_mm[self.axis]
        layers = Grid.axial((count, 1, count), (slice_mm / PARTS, 1, 1))
        start = (self.grid.to_index(self.window.affine[:3, 3])[self.axis] - 0.5) * PARTS - 0.5
        planes = layers.regridded((start, 0, 0), (PARTS / slice_mm, 1, 1), (self.window.shape[self.axis], 1, count))
        return rescale(Volume(np.eye(count)[:, None], layers), planes).array[:, 0]
