"""Two slice views that scroll, pan and zoom together, though their visits lie in different spaces.

Slicer's own link needs both in one space, which would mean moving scans and outlines away from where they were made.
"""

from typing import Any

import numpy as np
import slicer
import vtk

from GBMCommonLib.scene.geometry import Node, swap_ras_lps_matrix


def alignViews(source: Node | None, target: Node | None, matrixLps: np.ndarray | None) -> None:
    """Let the target show what the source does. The matrix is from the source's space to the target's."""
    if not source or not target:
        return
    matrix = np.eye(4) if matrixLps is None else swap_ras_lps_matrix(matrixLps)
    plane = matrix @ slicer.util.arrayFromVTKMatrix(source.GetSliceToRAS())
    pixelMm = source.GetFieldOfView()[1] / source.GetDimensions()[1]
    with slicer.util.NodeModify(target):
        slicer.util.updateVTKMatrixFromArray(target.GetSliceToRAS(), plane)
        target.SetXYZOrigin(*source.GetXYZOrigin())
        target.SetFieldOfView(*(pixelMm * size for size in target.GetDimensions()[:2]), target.GetFieldOfView()[2])
        target.UpdateMatrices()


class ViewLink:
    def __init__(self) -> None:
        self._views: tuple[Node, ...] = ()
        self._tags: list[int] = []
        self._matrix, self._isFollowing = np.eye(4), False
        self._otherSize: tuple[int, ...] = ()

    def join(self, main: Node, other: Node, matrixLps: np.ndarray | None) -> None:
        matrix = np.eye(4) if matrixLps is None else matrixLps
        if self._views == (main, other) and np.array_equal(matrix, self._matrix):
            return
        self.part()
        self._views, self._matrix = (main, other), matrix
        self._tags = [view.AddObserver(vtk.vtkCommand.ModifiedEvent, self._follow) for view in self._views]
        self._follow(main)

    def part(self) -> None:
        for view, tag in zip(self._views, self._tags, strict=True):
            view.RemoveObserver(tag)
        self._views, self._tags = (), []

    def _follow(self, moved: Node, *_event: Any) -> None:
        if self._isFollowing or slicer.mrmlScene.IsBatchProcessing():
            return
        main, other = self._views
        # Resizing a view changes its field, but is not the user's zooming.
        isResized, self._otherSize = other.GetDimensions() != self._otherSize, other.GetDimensions()
        self._isFollowing = True
        try:
            if moved is main or isResized:
                alignViews(main, other, self._matrix)
            else:
                alignViews(other, main, np.linalg.inv(self._matrix))
        finally:
            self._isFollowing = False
