"""Slices as a volume. Only their positions are believed: not file names, instance numbers or the stated spacing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.dicom.headers import Frame
from GBMCommonLib.imaging.dicom.pixels import read_slices
from GBMCommonLib.imaging.geometry import check_size, checked_grid, no_spacing
from GBMCommonLib.imaging.scan import MIN_SLICES, check_scan_grid
from GBMCommonLib.imaging.volume import Grid

SAME_POSITION_MM = 0.02
# Interpolating across this gap still gives finer slices than most clinical protocols have.
MAX_BRIDGED_GAP_MM = 3.0
# The widest step of a protocol that changes its spacing on purpose, as consecutive instance numbers show.
_MAX_PLANNED_GAP_MM = 7.5
# Positions are rounded in the header, sometimes to 0.1 mm.
_ROUNDING_MM = 0.11


@dataclass(frozen=True, eq=False)
class Stack:
    """Frames in order, and where each lies along the first axis of `grid`, in continuous indices."""

    name: str
    frames: list[Frame]
    places: np.ndarray
    grid: Grid

    @property
    def is_even(self) -> bool:
        """Whether the grid's slices are the frames themselves, and none is interpolated."""
        return np.array_equal(self.places, np.arange(self.grid.shape[0]))

    def read(self) -> np.ndarray:
        array = np.zeros(self.grid.shape, np.float32)
        slices, is_even = np.arange(len(array)), self.is_even
        for number, pixels in enumerate(read_slices(self.frames, self.name)):
            if is_even:
                array[number] = pixels
                continue
            shares = np.interp(slices, self.places, np.arange(len(self.frames)) == number).astype(np.float32)
            for index in np.flatnonzero(shares):
                array[index] += shares[index] * pixels
        return array


def build_stack(frames: Sequence[Frame], name: str) -> Stack:
    """The stack of frames that share an orientation and a matrix. A tilted gantry gives a sheared grid."""
    axes = plane_axes(frames, name)
    check_size((len({frame.position_mm for frame in frames}), *frames[0].shape), name)
    ordered = _without_copies(sorted(frames, key=lambda frame: axes[:, 0] @ frame.position_mm), axes[:, 0], name)
    if len(ordered) < MIN_SLICES:
        check_scan_grid(Grid.axial((len(ordered), *frames[0].shape)), name)
    positions = np.array([frame.position_mm for frame in ordered])
    heights = (positions - positions[0]) @ axes[:, 0]
    _check_gaps(ordered, np.diff(heights), name)
    places = _places(heights)
    affine = stack_affine(positions, axes, heights[-1] / places[-1], name)
    grid = checked_grid((round(places[-1]) + 1, *frames[0].shape), affine, name)
    check_scan_grid(grid, name)
    return Stack(name, ordered, places, grid)


def plane_axes(frames: Sequence[Frame], name: str) -> np.ndarray:
    """As columns: the unit normal, and the steps in millimeters to the next row and to the next column."""
    if not all(frame.pixel_spacing_mm and min(frame.pixel_spacing_mm) > 0 for frame in frames):
        raise no_spacing(name)
    if not all(frame.position_mm and frame.orientation for frame in frames):
        raise InputError(
            f"{name} does not give the position and orientation of every slice; export the original series."
        )
    directions = np.reshape(frames[0].orientation, (2, 3))[::-1].T
    left, lengths, right = np.linalg.svd(directions, full_matrices=False)
    if not (np.allclose(lengths, 1, atol=0.01) and all(same_plane(frame, frames[0]) for frame in frames)):
        raise InputError(f"{name} has slices of invalid or differing orientation; export the original series.")
    # The nearest perpendicular pair, free of the header's rounding.
    down, across = (left @ right).T
    row_mm, column_mm = frames[0].pixel_spacing_mm
    return np.column_stack([np.cross(across, down), down * row_mm, across * column_mm])


def same_plane(first: Frame, second: Frame) -> bool:
    """Whether two frames have the same matrix, pixel spacing and orientation."""
    own, other = (frame.orientation + frame.pixel_spacing_mm for frame in (first, second))
    alike = len(own) == len(other) and all(abs(a - b) < 1e-3 for a, b in zip(own, other, strict=True))
    return alike and first.shape == second.shape


def stack_affine(positions: np.ndarray, axes: np.ndarray, step_mm: float, name: str) -> np.ndarray:
    """The affine of slices `step_mm` apart, measured along the normal, through positions that are in order."""
    offsets, normal = positions - positions[0], axes[:, 0]
    heights = offsets @ normal
    leaning = offsets[-1] / heights[-1] if heights[-1] > SAME_POSITION_MM else normal
    half_pixel_mm = np.linalg.norm(axes[:, 1:], axis=0).min() / 2
    for direction, tolerance_mm in ((normal, _ROUNDING_MM), (leaning, max(half_pixel_mm, _ROUNDING_MM))):
        if np.abs(offsets - np.outer(heights, direction)).max() <= tolerance_mm:
            return np.vstack([np.column_stack([direction * step_mm, axes[:, 1:], positions[0]]), (0, 0, 0, 1)])
    raise InputError(f"{name} has slices that are shifted against each other; export the original series.")


def _without_copies(frames: list[Frame], normal: np.ndarray, name: str) -> list[Frame]:
    """Drop slices that were exported twice. Different pictures at one position are several volumes."""
    kept, originals, copies = frames[:1], [], []
    for frame in frames[1:]:
        if normal @ np.subtract(frame.position_mm, kept[-1].position_mm) < SAME_POSITION_MM:
            originals.append(kept[-1])
            copies.append(frame)
        else:
            kept.append(frame)
    if not all(map(np.array_equal, read_slices(originals, name), read_slices(copies, name))):
        raise InputError(
            f"{name} has different images at the same position, as a dynamic or 4D series does; export one volume."
        )
    return kept


def _check_gaps(frames: list[Frame], gaps_mm: np.ndarray, name: str) -> None:
    # The lower quartile is the true step even when half of the slices are lost.
    usual_mm = np.quantile(gaps_mm, 0.25, method="lower")
    for gap_mm, below, above in zip(gaps_mm, frames, frames[1:], strict=False):
        expected_mm = max(usual_mm, below.thickness_mm, above.thickness_mm)
        is_planned = gap_mm <= _MAX_PLANNED_GAP_MM and abs((above.slice_number or 0) - (below.slice_number or 0)) == 1
        if gap_mm > max(1.5 * expected_mm, MAX_BRIDGED_GAP_MM + _ROUNDING_MM) and not is_planned:
            raise InputError(
                f"{name} has missing slices: a gap of {gap_mm:.1f} mm where the spacing is {usual_mm:.1f} mm; "
                "export the whole series again."
            )


def _places(heights_mm: np.ndarray) -> np.ndarray:
    """Each frame's index on an even grid from the first to the last, about as fine as the closest frames."""
    count, gaps_mm = len(heights_mm), np.diff(heights_mm)
    # Two slabs that overlap leave one tiny gap, which must not set the step.
    closest_mm = max(gaps_mm.min(), np.median(gaps_mm) / 4)
    finest_mm = gaps_mm[gaps_mm <= closest_mm + _ROUNDING_MM].mean()
    for steps in (count - 1, round(heights_mm[-1] / max(finest_mm, closest_mm))):
        places = heights_mm * steps / heights_mm[-1]
        is_on_grid = np.abs(places - np.rint(places)).max() * heights_mm[-1] / steps <= _ROUNDING_MM
        if is_on_grid and np.diff(np.rint(places)).all():
            return np.rint(places)
    return places
