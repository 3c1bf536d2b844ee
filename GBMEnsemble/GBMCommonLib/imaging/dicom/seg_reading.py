"""A DICOM SEG as a rater's labels. This needs only pydicom, which every Slicer has."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.dicom.headers import SEGMENTATION_CLASSES, Frame, frames_of
from GBMCommonLib.imaging.dicom.identity import quiet_libraries
from GBMCommonLib.imaging.dicom.stack import SAME_POSITION_MM, plane_axes, stack_affine
from GBMCommonLib.imaging.dicom.tags import FrameTags, Tags, read_header
from GBMCommonLib.imaging.formats.stored import damaged
from GBMCommonLib.imaging.geometry import check_size, checked_grid
from GBMCommonLib.imaging.segment_names import Code, compartment_named
from GBMCommonLib.imaging.segments import RaterLabels, Segment, merge_segments
from GBMCommonLib.imaging.volume import Grid


def read_dicom_seg(path: Path) -> RaterLabels:
    """The labels on the SEG's own grid, which spans only the slices that it stores."""
    try:
        with quiet_libraries():
            dataset = read_header(path)
            tags = Tags(dataset)
            if tags.text("SOPClassUID") not in SEGMENTATION_CLASSES:
                raise InputError(f"{path} is not a DICOM segmentation (SEG); export the outline as SEG or .seg.nrrd.")
            frames = frames_of(tags, path)
            grid, slices = _grid(frames, str(path))
            pixels = dataset.pixel_array.reshape(len(frames), *grid.shape[1:])
            return merge_segments(_segments(tags, pixels, frames, slices, path), grid, str(path))
    except (InputError, MemoryError):
        raise
    # pydicom parses lazily, and a broken file can make it raise nearly anything.
    except Exception as error:
        raise damaged(path) from error


def _grid(frames: list[Frame], name: str) -> tuple[Grid, np.ndarray]:
    """The grid, and each frame's slice in it."""
    axes = plane_axes(frames, name)
    positions = np.array([frame.position_mm for frame in frames])
    heights = positions @ axes[:, 0]
    heights -= heights.min()
    step_mm = _step_mm(np.sort(heights), frames[0], name)
    slices = np.rint(heights / step_mm).astype(int)
    shape = (slices.max() + 1, *frames[0].shape)
    check_size(shape, name, layers=-(-len(frames) // shape[0]))
    return checked_grid(shape, stack_affine(positions[np.argsort(heights)], axes, step_mm, name), name), slices


def _step_mm(heights_mm: np.ndarray, frame: Frame, name: str) -> float:
    """The distance between slices. Empty frames are left out of a SEG, so the smallest gap need not be it."""
    gaps_mm = np.diff(heights_mm)
    gaps_mm = gaps_mm[gaps_mm > SAME_POSITION_MM]
    stated_mm = frame.declared_step_mm or frame.thickness_mm
    if not gaps_mm.size and stated_mm:
        return stated_mm
    if gaps_mm.size:
        closest_mm = gaps_mm[gaps_mm < 1.25 * gaps_mm.min()].mean()
        # Either frames are neighbors, perhaps with a gap between thin slices, or two lone frames lie far apart.
        are_neighbors = not stated_mm or closest_mm < 1.9 * stated_mm
        step_mm = closest_mm if are_neighbors else stated_mm
        steps = np.rint(gaps_mm / step_mm)
        # If three or more frames all skip slices alike, it is likelier that the stated spacing is wrong.
        skips_alike = steps.size > 1 and np.gcd.reduce(steps.astype(int)) > 1
        is_believable = are_neighbors or (frame.declared_step_mm and not skips_alike)
        if is_believable and np.allclose(gaps_mm, steps * step_mm, rtol=0, atol=max(0.11, 0.05 * step_mm)):
            return float(gaps_mm.sum() / steps.sum())
    raise InputError(
        f"{name} has slices whose spacing is uneven or not stated, so volumes are in doubt; "
        "load it in Slicer with its scan and save it as .seg.nrrd."
    )


def _segments(tags: Tags, pixels: np.ndarray, frames: list[Frame], slices: np.ndarray, path: Path) -> Iterator[Segment]:
    kind = tags.text("SegmentationType")
    if kind == "FRACTIONAL" and ((pixels != 0) & (pixels != tags.get("MaximumFractionalValue"))).any():
        raise InputError(f"{path} holds fractional segments; convert them to a binary segmentation and save it again.")
    descriptions = {int(item.get("SegmentNumber")): item for item in tags.items("SegmentSequence")}
    owners = [
        FrameTags(tags, frame.index).integer("ReferencedSegmentNumber", "SegmentIdentificationSequence")
        for frame in frames
    ]
    used = set(np.unique(pixels[pixels != 0]).tolist()) if kind == "LABELMAP" else set(owners)
    if not used <= descriptions.keys():
        raise damaged(path)
    for number, description in descriptions.items():
        mask = np.zeros((slices.max() + 1, *pixels.shape[1:]), bool)
        for plane, owner, index in zip(pixels, owners, slices, strict=True):
            if kind == "LABELMAP":
                mask[index] |= plane == number
            elif owner == number:
                mask[index] |= plane != 0
        label = description.text("SegmentLabel")
        # A label that is not understood is quoted in a message.
        name = label if compartment_named(label) else frames[0].instance.identity.scrubbed(label)
        yield Segment(name, mask, _code(description))


def _code(description: Tags) -> Code | None:
    for item in description.items("SegmentedPropertyTypeCodeSequence"):
        return item.text("CodingSchemeDesignator"), item.text("CodeValue")
    return None
