"""The views of a visit that the network is given.

Its answer for a faint tumor changes with the tilt and with how its cells fall on the anatomy. Both are therefore set
by the head, on the `upright_grid`, and not by the scan.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import reduce

import numpy as np

from GBMCommonLib.imaging.model import Model
from GBMCommonLib.imaging.resampling import resample, resample_sharply, rescale
from GBMCommonLib.imaging.subvoxels import unfold
from GBMCommonLib.imaging.thick_slices import CELL_MULTIPLE, restored
from GBMCommonLib.imaging.volume import Box, Grid, Volume
from GBMLongitudinalLib.compartments.network_inputs import (
    EDGE_IMAGES,
    IMAGE_ORDER,
    WINDOW_MULTIPLE,
    compressed,
    network_input,
    scaled_images,
)
from GBMLongitudinalLib.compartments.visit import Visit

View = tuple[tuple[int, ...], int]
"""The axes along which the scans are flipped, and the voxels by which they are shifted against the network's cells."""

_COARSE_SOURCE_MM = 1.4  # Read linearly, voxels of this size are about as smooth as means over 2 mm.


@dataclass(frozen=True)
class Viewer:
    """Shows a visit to the network on a grid of 1 mm, or of 2 mm for the coarse pass."""

    model: Model
    images: Sequence[Volume]
    present: Volume
    """A bit for each sequence."""
    t1c_grid: Grid
    restorer: Model | None
    """For a T1c in thick slices."""

    @classmethod
    def of(cls, visit: Visit, model: Model, restorer: Model | None = None) -> "Viewer":
        (images, present), brain = scaled_images(visit), visit.brain
        bits = reduce(np.add, (mask * np.uint8(1 << number) for number, mask in enumerate(present)))
        return cls(model, [*map(brain.with_array, images)], brain.with_array(bits), visit.t1c_grid, restorer)

    def logits(self, lattice: Grid, window: Box, views: Sequence[View]) -> np.ndarray:
        """The mean of the answers for several views of a block of the lattice, whose errors differ."""
        coarse, slice_mm = lattice.spacing_mm.min() > 1.5, self.t1c_grid.spacing_mm.max()
        start, stop = np.transpose([(side.start, side.stop) for side in window])
        # The cells stay where they are on the lattice, so a window that is a little wider moves none of them.
        reaches = {n: (start - (start + n) % WINDOW_MULTIPLE, stop + -(stop + n) % WINDOW_MULTIPLE) for _, n in views}
        first, last = np.min([*reaches.values()], axis=(0, 1)), np.max([*reaches.values()], axis=(0, 1))

        def answer(view: View) -> np.ndarray:
            axes, shift = view
            low, high = reaches[shift]
            shown, there = (np.flip(array[_between(low - first, high - first)], axes) for array in (images, present))
            logits = unfold(self.model(network_input(shown, there, slice_mm, coarse=coarse)[None])[0])
            return np.flip(logits, axes)[_between(start - low, stop - low)]

        with ThreadPoolExecutor(2) as pool:
            grid = lattice.regridded(first, 1, tuple(last - first))
            bits = resample(self.present, grid, nearest=True).array
            present = np.stack([bits & 1 << number > 0 for number in range(len(self.images))])
            images = np.stack([*pool.map(lambda n: self._image(n, grid, present[n], coarse), range(len(present)))])
            return reduce(np.add, pool.map(answer, views)) / len(views)

    def _image(self, number: int, grid: Grid, present: np.ndarray, coarse: bool) -> np.ndarray:
        image = self.images[number]
        if not present.any():
            return np.zeros(grid.shape, np.float32)
        if coarse:
            image = rescale(image, image.grid.with_spacing(_COARSE_SOURCE_MM))
        elif self.restorer and number == IMAGE_ORDER[0]:
            box = tuple(
                slice(side.start - side.start % CELL_MULTIPLE, side.stop) for side in image.grid.box_over(grid, 3)
            )
            image = restored(image.cropped(box), self.t1c_grid, self.restorer)
        sharp = not coarse and number in IMAGE_ORDER[:EDGE_IMAGES]
        return compressed((resample_sharply if sharp else resample)(image, grid).array * present)


def _between(start: np.ndarray, stop: np.ndarray) -> Box:
    """A block of every channel."""
    return (slice(None), *map(slice, start, stop))
