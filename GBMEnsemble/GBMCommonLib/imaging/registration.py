"""Rigid registration of two scans of one head, which checks its own result."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.brain import is_stripped
from GBMCommonLib.imaging.brain_shape import filled
from GBMCommonLib.imaging.measures import dice
from GBMCommonLib.imaging.registration_search import (
    Search,
    Stage,
    affine_transform,
    center_lps_mm,
    coarse_copy,
    foreground,
    pitched,
)
from GBMCommonLib.imaging.resampling import resample
from GBMCommonLib.imaging.tissue import padding_value, sparse_sample
from GBMCommonLib.imaging.volume import Volume, occupied_box

LEAST_AGREEMENT = 0.07

_ROUGH = Stage(sitk.Euler3DTransform, blur_mm=3.0, points=3000, first_step_mm=3.0, last_step_mm=0.2)
_FINE = Stage(sitk.Euler3DTransform, blur_mm=0.0, points=12000, first_step_mm=0.7, last_step_mm=0.05, iterations=25)
# Without the head's outline to hold on to, a blurred search would follow the scans' shading far astray.
_INWARD = Stage(sitk.Euler3DTransform, blur_mm=0.0, points=6000, first_step_mm=1.5, last_step_mm=0.2)
_ALIGNED_MM = 0.5
_SURFACE_VOXELS = 4
_CHANCE_SHIFT_VOXELS = 4
_SAME_OUTLINE_DICE = 0.98


@dataclass(frozen=True)
class Alignment:
    """`transform` takes points of the fixed scan to the moving one, as `resample` wants it.

    `shift_mm` is how far it moves the head's points on average. `agreement` is how much better than by chance the
    edges inside the two heads line up: about 0 for strangers, and 0.15 to 0.4 for two sequences of one head. It is
    below `LEAST_AGREEMENT` only for scans that were stripped together, which are taken on trust.
    """

    transform: sitk.Transform
    shift_mm: float
    agreement: float

    @property
    def already_aligned(self) -> bool:
        return self.shift_mm == 0


class Reference:
    """A fixed scan, ready for any number of others to be registered to it, from any thread.

    A mask of its brain keeps the neck and the jaw from misleading the search.
    """

    def __init__(self, fixed: Volume, mask: Volume | None = None) -> None:
        self._grid, self._coarse, self._outline = fixed.grid, coarse_copy(fixed), _outline(fixed)
        self._head = foreground(self._coarse)
        if mask is None:
            inside = filled(self._head.array)
        else:  # Which of two equally near voxels is taken must not depend on how the mask is stored.
            inside = resample(mask.reoriented(), self._coarse.grid, nearest=True).array
        self._region = self._coarse.with_array(ndimage.binary_dilation(inside, iterations=2))
        box = occupied_box(self._region.array)
        self._block = self._coarse.cropped(box)
        # Any two brains share their outline, so only what lies well inside it can tell them apart.
        interior = ndimage.binary_erosion(inside[box], iterations=_SURFACE_VOXELS)
        self._interior = self._block.with_array(interior).uncropped(self._coarse.grid)
        self._points = np.flatnonzero(interior)[::3]
        self._edges = _edges(self._block.array)[:, self._points]

    def register(self, moving: Volume, name: str = "The scan") -> Alignment:
        """Raises an `InputError` about `name` unless the result shows the same anatomy in the same place."""
        coarse = coarse_copy(moving)
        if self._shares_outline(moving):
            return self._check_stripped_together(coarse)
        rough, fine = (Search(self._coarse, self._region, coarse, stage) for stage in (_ROUGH, _FINE))
        for start in self._starts(coarse):
            alignment = self._judged(coarse, fine.improve(rough.improve(start).matrix).matrix)
            if alignment.agreement >= LEAST_AGREEMENT:
                return alignment
        raise InputError(
            f"{name} could not be registered, as it does not show the same anatomy as the scan that it should match; "
            "check that both are of the same patient and that neither is mirrored."
        )

    def _shares_outline(self, moving: Volume) -> bool:
        """Whether both scans were cut out with one mask, which only scans of one head ever are."""
        if self._outline is None or not moving.grid.matches(self._grid):
            return False
        outline = _outline(moving)
        return outline is not None and dice(outline, self._outline) > _SAME_OUTLINE_DICE

    def _check_stripped_together(self, moving: Volume) -> Alignment:
        """Leave the scan where it is, unless its interior fits clearly better elsewhere."""
        given = self._judged(moving, np.eye(4))
        if given.agreement >= 2 * LEAST_AGREEMENT or not self._interior.array.any():
            return given
        rough, fine = (Search(self._coarse, self._interior, moving, stage) for stage in (_INWARD, _FINE))
        found = self._judged(moving, fine.improve(rough.improve(np.eye(4)).matrix).matrix)
        return found if found.agreement > max(1.2 * given.agreement, LEAST_AGREEMENT) else given

    def _judged(self, moving: Volume, matrix: np.ndarray) -> Alignment:
        points = self._region.grid.to_world(np.argwhere(self._region.array[::4, ::4, ::4]) * 4)
        shift_mm = float(np.linalg.norm(points @ matrix[:3, :3].T + matrix[:3, 3] - points, axis=1).mean())
        transform, shift_mm = (affine_transform(matrix), shift_mm) if shift_mm > _ALIGNED_MM else (sitk.Transform(), 0)
        return Alignment(transform, shift_mm, self._agreement(moving, transform))

    def _starts(self, moving: Volume) -> Iterator[np.ndarray]:
        """Where the headers put the head; then center on center, nodding either way."""
        yield np.eye(4)
        offset_mm = center_lps_mm(foreground(moving)) - center_lps_mm(self._head)
        for pitch in (0, -20, 20):
            yield pitched(center_lps_mm(self._region), pitch, offset_mm)

    def _agreement(self, moving: Volume, transform: sitk.Transform) -> float:
        """How much better edges line up than they do once one scan is moved aside."""
        moved = resample(moving, self._block.grid, transform=transform).array
        edges = _edges(moved)
        asides = [sign * _CHANCE_SHIFT_VOXELS * step // moved.itemsize for step in moved.strides for sign in (-1, 1)]
        return self._parallelism(edges, 0) - float(np.mean([self._parallelism(edges, aside) for aside in asides]))

    def _parallelism(self, edges: np.ndarray, offset: int) -> float:
        """The mean squared cosine between both scans' gradients, which does not depend on the kind of contrast."""
        others = edges.take(self._points + offset, axis=1, mode="clip")
        weight = float(((self._edges**2).sum(axis=0) * (others**2).sum(axis=0)).sum())
        return float(((self._edges * others).sum(axis=0) ** 2).sum()) / weight if weight else 0.0


def _outline(scan: Volume) -> np.ndarray | None:
    """A sparse mask of a stripped scan."""
    sample = sparse_sample(scan).array
    return sample != padding_value(sample) if is_stripped(scan) else None


def _edges(image: np.ndarray) -> np.ndarray:
    """Gradients as (3, voxels), with the strong ones cut to unit length so that a tumor's rim cannot dominate."""
    gradients = np.reshape(np.gradient(image), (3, -1))
    squares = (gradients**2).sum(axis=0)
    return gradients / np.sqrt(squares + 0.3 * squares.mean() + np.float32(1e-12))
