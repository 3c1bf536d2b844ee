"""Keeping the user's edits to the tumor segment when a new outline arrives.

A label map beside the segmentation records which voxels we last put in the segment. Any voxel that has changed since
was changed by the user, and keeps the user's value from then on.
"""

from dataclasses import dataclass

import numpy as np

from GBMCommonLib.imaging.volume import Grid, Volume, bounding_box, clipped_box

_WRITTEN, _EDITED = 1, 2


@dataclass(frozen=True)
class Edits:
    """The segment and the record as blocks of the scan's grid; None is empty."""

    grid: Grid
    segment: Volume | None
    record: Volume | None

    @property
    def exist(self) -> bool:
        _block, segment, record = self._aligned(self.segment, self.record)
        return bool(_editedVoxels(segment, record).any())

    def appliedTo(self, mask: Volume | None) -> tuple[Volume, Volume]:
        """The new segment, and the record to store with it."""
        block, segment, record, proposed = self._aligned(self.segment, self.record, _trimmed(mask))
        edited = _editedVoxels(segment, record)
        merged = np.where(edited, segment, proposed) != 0
        newRecord = Volume(merged * np.uint8(_WRITTEN) + edited * np.uint8(_EDITED), block)
        return Volume(merged, block), _trimmed(newRecord) or newRecord

    def _aligned(self, *volumes: Volume | None) -> tuple:
        """The block that holds all of the volumes, then each one's array on it."""
        corners = [self.grid.to_index(volume.grid.corners_lps_mm) for volume in volumes if volume]
        indices = np.concatenate(corners or [np.zeros((1, 3))])
        block = self.grid.cropped(clipped_box(indices.min(axis=0), indices.max(axis=0), self.grid.shape))
        empty = np.zeros(block.shape, np.uint8)
        return block, *(volume.uncropped(block).array.astype(np.uint8) if volume else empty for volume in volumes)


def _editedVoxels(segment: np.ndarray, record: np.ndarray) -> np.ndarray:
    return ((record & _EDITED) != 0) | (segment != (record & _WRITTEN))


def _trimmed(volume: Volume | None) -> Volume | None:
    box = bounding_box(volume.array) if volume else None
    return volume.cropped(box) if volume and box else None
