"""Showing a network one window twice, stored in two ways, so that it learns to give both the same volume."""

from dataclasses import dataclass

import numpy as np

from GBMCommonLib.imaging.subvoxels import fold
from GBMCommonLib.imaging.volume import Grid
from GBMCommonLib.training.augmentation import cut_window, random_turn

_TURNED_SHARE = 0.7
_MAX_DEGREES = 25
_MAX_SHIFT_VOXELS = 3


@dataclass(frozen=True, eq=False)
class Twin:
    """A window flipped, shifted and mostly turned. Its voxel at an offset from its middle lies at `pose @ offset`."""

    shape: tuple[int, ...]
    center: np.ndarray
    pose: np.ndarray

    @classmethod
    def draw(cls, rng: np.random.Generator, shape: tuple[int, ...], flippable: tuple[bool, ...]) -> "Twin":
        turn = random_turn(rng, _MAX_DEGREES) if rng.random() < _TURNED_SHARE else np.eye(3)
        center = (np.array(shape) - 1) / 2 + rng.integers(-_MAX_SHIFT_VOXELS, _MAX_SHIFT_VOXELS + 1, 3)
        return cls(shape, center, turn * np.where(flippable, rng.choice([-1, 1], 3), 1))

    @property
    def interpolated(self) -> bool:
        return bool(np.count_nonzero(self.pose) > 3)

    def grid(self, window: Grid) -> Grid:
        to_window = np.eye(4)
        to_window[:3] = np.column_stack([self.pose, self.center - self.pose @ (np.array(self.shape) - 1) / 2])
        return Grid(self.shape, window.affine @ to_window)

    def cut(self, window: np.ndarray) -> np.ndarray:
        return cut_window(np.ascontiguousarray(window), self.center, self.pose, self.shape)

    def targets(self, truth: np.ndarray, twin_truth: np.ndarray) -> np.ndarray:
        """What `twin_loss` takes: both truths folded, then where each folded voxel of the twin lies in the window."""
        sides = np.array(self.shape)[:, None, None, None]
        offsets = 2 * np.indices([side // 2 for side in self.shape]) + 1 - sides / 2
        places = (np.tensordot(self.pose, offsets, 1) + self.center[:, None, None, None] + 0.5) / sides * 2 - 1
        return np.stack([np.concatenate([fold(each), places[::-1]], dtype=np.float32) for each in (truth, twin_truth)])
