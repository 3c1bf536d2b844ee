"""Fresh training samples for the seeded network."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from GBMCommonLib.imaging.resampling import rescale
from GBMCommonLib.imaging.sharpness import slice_cue
from GBMCommonLib.imaging.thick_slices import THICK_SLICE_MM, is_thick
from GBMCommonLib.imaging.volume import Grid, Volume, bounding_box
from GBMCommonLib.training.augmentation import cut_window, random_pose, random_warp, smooth_field
from GBMCommonLib.training.lesions import faded, pasting_share
from GBMCommonLib.training.rims import with_painted_rim
from GBMCommonLib.training.storage import THICK_SLICE_SHARES, Storage
from GBMCommonLib.training.twins import Twin
from GBMEnsembleLib.segmentation.marks import Marks
from GBMEnsembleLib.segmentation.network_frame import end_margin_mm
from GBMEnsembleLib.segmentation.network_inputs import OUTSIDE_BRAIN, network_inputs
from GBMEnsembleLib.training.labeled import LabeledScan
from GBMEnsembleLib.training.reader import untidy_marks

IMAGE, TUMOR, CORE, OUTSIDE_MM = range(4)
_CONTEXT_MM = 55
_WINDOW_SIDES_MM = {48: 0.3, 64: 0.35, 80: 0.25, 96: 0.1}
_UNTURNED_SHARE = 0.3
_SHRUNK_SHARE = 0.2  # Few cases are small, or have a sharp thin rim.
_WARPED_SHARE = 0.4
_SATELLITE_SHARE = 0.1
_FADED_SHARE = 0.3
_SKULL_SHARE = 0.25
_SCALE_DOUBT = 0.13
_NARROWER_SPREAD = (0.01, 0.07)  # Slices of 5 mm take this much off the spread by which a scan is scaled.


@dataclass(frozen=True, eq=False)
class Subject:
    """One case around its tumor at 1 mm: the standardized scan, the labels, and the distance outside the brain."""

    stack: np.ndarray
    tumor_voxels: np.ndarray
    black_level: float

    @property
    def middle(self) -> np.ndarray:
        return (self.tumor_voxels.min(axis=0) + self.tumor_voxels.max(axis=0)) / 2

    @classmethod
    def of(cls, case: LabeledScan) -> "Subject":
        scan, tumor = case.scan, case.tumor
        box = bounding_box(tumor.array, _CONTEXT_MM / tumor.grid.spacing_mm)
        assert box is not None
        grid = tumor.grid.cropped(box).with_spacing(1.0)
        coarse = rescale(Volume(scan.inside(box), tumor.grid.cropped(box)), grid.with_spacing(2.0))
        outside_mm = coarse.with_array(ndimage.distance_transform_edt(coarse.array < 0.5, 2.0))
        stack = np.stack([scan.standardized(grid), *(rescale(v, grid).array for v in (tumor, case.core, outside_mm))])
        voxels = np.argwhere(stack[TUMOR] >= 0.5)
        return cls(stack, voxels[:: len(voxels) // 2000 + 1], min(scan.standardized_black, -1))


class Sampler:
    """Draws a window with its own pose, scanner and reader, and its twin.

    With `thin_only`, neither has slices thick enough to be restored.
    """

    def __init__(self, subjects: Sequence[Subject], *, thin_only: bool = False) -> None:
        self._subjects, self._thin_only = subjects, thin_only

    def __call__(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        scene, marks, interpolated = self.scene(rng, window_shape(rng))
        twin = Twin.draw(rng, marks.grid.shape, (True, True, True))
        other, other_marks = twin.cut(scene), marks.on(twin.grid(marks.grid))
        other[IMAGE] = _on_another_scale(rng, other)
        storage = self._storage(rng, THICK_SLICE_SHARES[0], interpolated, marks.ends.axis)
        other_storage = self._storage(rng, THICK_SLICE_SHARES[1], interpolated + twin.interpolated, marks.ends.axis)
        inputs = [
            network_inputs(*stored(rng, scene, marks, storage), storage.slice_mm),
            network_inputs(*stored(rng, other, other_marks, other_storage), other_storage.slice_mm),
        ]
        # Interpolation has blurred the label; steepening it keeps the network's answers decided.
        truths = (np.clip(3 * stack[TUMOR : CORE + 1] - 1, 0, 1) for stack in (scene, other))
        return np.stack(inputs), twin.targets(*truths)

    def scene(
        self, rng: np.random.Generator, shape: tuple[int, ...], painted_share: float = 0
    ) -> tuple[np.ndarray, Marks, bool]:
        """A stack of the image, both labels and where it is blank; a reader's marks; whether it was interpolated."""
        subject = self._subjects[int(rng.integers(len(self._subjects)))]
        slice_axis = int(rng.choice(3, p=[0.84, 0.08, 0.08]))
        window, interpolated = self._window(rng, subject, shape[slice_axis:] + shape[:slice_axis])
        if rng.random() < painted_share:
            painted = with_painted_rim(rng, window[IMAGE], window[CORE])
            if (painted[TUMOR] >= 0.5).any():  # A speck has no room for a ring.
                window[:OUTSIDE_MM], interpolated = painted, False
        image, blank = _rescanned(rng, window, subject.black_level)
        marks = untidy_marks(rng, Volume(window[TUMOR] >= 0.5, Grid.axial(image.shape)), image)

        order = np.roll(np.arange(3), slice_axis)
        scene = np.stack([image, *window[TUMOR : CORE + 1], blank]).transpose(0, *order + 1)
        ends = replace(marks.ends, axis=slice_axis)
        marks = Marks(Grid.axial(shape), marks.tumor[:, order], marks.background[:, order], ends)
        return scene, marks, interpolated

    def _storage(self, rng: np.random.Generator, thick_share: float, interpolations: int, axis: int) -> Storage:
        storage = Storage.draw(rng, thick_share, interpolations, axis)
        if self._thin_only and is_thick(storage.slice_mm):
            storage = Storage.draw(rng, 0, interpolations, axis)
            return replace(storage, slice_mm=max(rng.uniform(0, THICK_SLICE_MM), 1), phase=rng.random())
        return storage

    def _window(self, rng: np.random.Generator, subject: Subject, shape: tuple[int, ...]) -> tuple[np.ndarray, bool]:
        """The subject's stack around its tumor, and whether it had to be interpolated."""
        pose = _pose(rng)
        stack = subject.stack if rng.random() < _SKULL_SHARE else subject.stack[:OUTSIDE_MM]
        interpolated = bool(np.count_nonzero(pose) > 3)
        warp = random_warp(rng, shape) if interpolated and rng.random() < _WARPED_SHARE else None
        center = subject.middle + rng.normal(size=3) * rng.choice([3, 3, 10])
        # The window's sides are even, so about a voxel's corner an unturned one needs no interpolation.
        window = cut_window(stack, np.floor(center) + 0.5, pose, shape, warp)
        while not (window[TUMOR] >= 0.5).any():  # The window fell between two distant lesions.
            pose, interpolated = random_pose(rng, max_degrees=180, scales=(0.9, 1)), True
            window = cut_window(stack, rng.choice(subject.tumor_voxels), pose, shape)
        if rng.random() < _SATELLITE_SHARE:
            _add_satellite(rng, window, self._subjects[int(rng.integers(len(self._subjects)))])
        return window, interpolated


def window_shape(rng: np.random.Generator) -> tuple[int, ...]:
    """A window that fitted the tumor would teach the network to outline more whenever its window is larger."""
    return tuple(rng.choice(list(_WINDOW_SIDES_MM), 3, p=list(_WINDOW_SIDES_MM.values())).tolist())


def stored(rng: np.random.Generator, scene: np.ndarray, marks: Marks, storage: Storage) -> tuple[np.ndarray, Marks]:
    """The image and the marks of a `Sampler.scene`, had its scan been stored in that way."""
    inside, gain = scene[-1] < 0.01, 1 + rng.uniform(*_NARROWER_SPREAD) * slice_cue(storage.slice_mm)
    image = storage.shown(rng, np.where(inside, scene[IMAGE] * gain, scene[IMAGE]), inside)
    if storage.axis == marks.ends.axis:  # The whole of a marked slice counts, however little tumor it holds.
        slack = rng.uniform(0, storage.slice_mm - 1, 2)
        if storage.slice_mm > THICK_SLICE_MM:
            slack += end_margin_mm(storage.slice_mm) - storage.slice_mm / 2
        low, high = np.add(marks.ends.limits, slack * (-1, 1))
        marks = replace(marks, ends=replace(marks.ends, limits=(low, high)))
    return image, marks


def _on_another_scale(rng: np.random.Generator, scene: np.ndarray) -> np.ndarray:
    """The scene's image, had its levels been measured in another part of the brain, as they are on a slab."""
    gain, offset = rng.normal(0, _SCALE_DOUBT, 2)
    return np.where(scene[-1] < 0.01, scene[IMAGE] * float(np.exp(gain)) + float(offset), scene[IMAGE])


def _pose(rng: np.random.Generator) -> np.ndarray:
    if rng.random() < _UNTURNED_SHARE:
        pose = np.eye(3)[rng.permutation(3)]
    else:
        scales = (1.4, 2.0) if rng.random() < _SHRUNK_SHARE else (0.8, 1.4)
        pose = random_pose(rng, max_degrees=180 if rng.random() < 0.4 else 25, scales=scales)
    return pose * rng.choice([-1, 1], 3)


def _add_satellite(rng: np.random.Generator, window: np.ndarray, donor: Subject) -> None:
    """Paste another case's tumor, shrunk and about as bright as the window's own, into the brain beside it."""
    shape, pose = window.shape[1:], random_pose(rng, max_degrees=180, scales=(1.5, 4))
    other = cut_window(donor.stack[:OUTSIDE_MM], donor.middle + pose @ (rng.uniform(-0.4, 0.4, 3) * shape), pose, shape)
    if (other[TUMOR] >= 0.5).any():
        own, given = (max(float(stack[IMAGE][stack[TUMOR] >= 0.5].mean()), 0.25) for stack in (window, other))
        in_brains = np.minimum(window[IMAGE], other[IMAGE]) > 0.6 * OUTSIDE_BRAIN
        other[IMAGE] += (own / given - 1) * np.maximum(other[IMAGE], 0)
        share = pasting_share(other[CORE], window[CORE]) * in_brains
        window[:OUTSIDE_MM] += share * (other - window[:OUTSIDE_MM])


def _rescanned(rng: np.random.Generator, window: np.ndarray, black_level: float) -> tuple[np.ndarray, np.ndarray]:
    """The window's image as another scanner, dose and protocol would show it, and where it is blank."""
    image = window[IMAGE]
    blank = image < 0.9 * OUTSIDE_BRAIN
    if rng.random() < _FADED_SHARE:
        image = faded(rng, image, window[CORE])
    knee = rng.uniform(0.1, 0.6)
    image = image + np.maximum(image - knee, 0) * float(np.exp(rng.normal(0, 0.25)) - 1)
    if len(window) > OUTSIDE_MM:
        image, blank = _with_skull(rng, image, window[OUTSIDE_MM], black_level)
    shading = 1 + smooth_field(rng, image.shape, 50) * rng.uniform(0, 0.07)
    image = ((image - black_level) * shading + black_level + rng.normal(0, 0.06)) * float(np.exp(rng.normal(0, 0.15)))
    if rng.random() < 0.25:
        image += (rng.random(image.shape, np.float32) - 0.5) * rng.uniform(0, 0.3)
    image[blank] = OUTSIDE_BRAIN
    return image, blank


def _with_skull(
    rng: np.random.Generator, image: np.ndarray, outside_mm: np.ndarray, black_level: float
) -> tuple[np.ndarray, np.ndarray]:
    """Wrap the brain in layers, and return the image with the voxels that a loose brain mask would have removed."""
    dark = max(black_level, OUTSIDE_BRAIN)
    layers = [  # Thickness in mm, then intensity.
        (rng.uniform(0.5, 3), rng.uniform(0.7 * dark, 0)),  # Fluid
        (rng.uniform(0.5, 2), rng.uniform(-1, 1.8)),  # Dura
        (rng.uniform(1, 3), 0.9 * dark),  # Inner table
        (rng.uniform(1, 4), rng.uniform(0.7 * dark, 1.5)),  # Marrow
        (rng.uniform(1, 3), 0.9 * dark),  # Outer table
        (rng.uniform(1, 6), rng.uniform(-1, 0.5)),  # Muscle
        (rng.uniform(2, 8), rng.uniform(0.5, 4)),  # Fat
        (rng.uniform(1, 3), rng.uniform(-1, 0.5)),  # Skin
        (2, dark),
    ]
    thickness, intensity = np.transpose(layers)
    profile = np.interp(np.arange(0, 40, 0.2), np.cumsum(thickness) - thickness / 2, intensity).astype(np.float32)
    depth = np.maximum(outside_mm - 1, 0) * (1 + 0.2 * smooth_field(rng, image.shape, 20))
    head = profile.take((5 * depth).astype(np.int32), mode="clip")
    head += (head - dark) * 0.15 * smooth_field(rng, image.shape, 5)
    outside = (outside_mm > 0) & (image < 0.6 * OUTSIDE_BRAIN)
    return np.where(outside, head, image), outside_mm > rng.choice([rng.uniform(2, 8), 100])
