"""Outlines drawn on a scan, as a radiologist views it."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from GBMCommonLib.imaging.compartments import CORE, Compartment
from GBMCommonLib.imaging.volume import Volume, bounding_box

_PANEL_PIXELS = 460
_FOOTER_PIXELS = 62
_SIDE_LETTERS = ("RL", "RL", "AP")


def key_voxel(labels: Volume) -> tuple[int, ...]:
    """The middle of the tumor core (or else of any label) on the slice with most of it, or else the scan's center."""
    box = bounding_box(labels.array)
    if box is None:
        return tuple(size // 2 for size in labels.grid.shape)
    core = np.isin(labels.array[box], CORE)
    region = core if core.any() else labels.array[box] != 0
    largest = region.sum(axis=(1, 2)).argmax()
    middle = (largest, *np.median(np.argwhere(region[largest]), axis=0))
    return tuple(side.start + int(at) for side, at in zip(box, middle, strict=True))


def plane(scan: Volume, labels: Volume, axis: int, index: int, pixels: int = _PANEL_PIXELS) -> Image.Image:
    """One slice, true to scale in a square. Both volumes share a grid from `Volume.reoriented`."""
    size_mm = np.delete(scan.grid.spacing_mm * scan.grid.shape, axis)
    height, width = np.maximum(np.rint(size_mm * pixels / size_mm.max()), 1).astype(int).tolist()
    upright = slice(None, None, -1 if axis else 1)
    values, codes = (np.moveaxis(volume.array, axis, 0)[index][upright] for volume in (scan, labels))
    black, white = np.percentile(values, (0.5, 99.8))
    gray = (np.clip((values - black) / ((white - black) or 1), 0, 1) * 255).astype(np.uint8)
    colors = np.array(Image.fromarray(gray).resize((width, height), Image.Resampling.BILINEAR).convert("RGB"))
    codes = np.array(Image.fromarray(codes.astype(np.uint8)).resize((width, height), Image.Resampling.NEAREST))
    for compartment in Compartment:
        region = codes == compartment
        colors[region & ~ndimage.binary_erosion(region)] = _rgb(compartment)

    picture = Image.new("RGB", (pixels, pixels))
    picture.paste(Image.fromarray(colors), ((pixels - width) // 2, (pixels - height) // 2))
    for letter, x in zip(_SIDE_LETTERS[axis], (12, pixels - 12), strict=True):
        ImageDraw.Draw(picture).text((x, pixels / 2), letter, "silver", ImageFont.load_default(15), anchor="mm")
    return picture


def three_planes(scan: Volume, labels: Volume, caption: str) -> Image.Image:
    """Axial, coronal and sagittal slices through the tumor, with a caption and a legend."""
    scan, labels = scan.reoriented(), labels.reoriented()
    picture = Image.new("RGB", (3 * _PANEL_PIXELS, _PANEL_PIXELS + _FOOTER_PIXELS))
    for axis, index in enumerate(key_voxel(labels)):
        picture.paste(plane(scan, labels, axis, index), (axis * _PANEL_PIXELS, 0))
    present = labels.array[labels.array != 0]
    _draw_footer(picture, caption, [compartment for compartment in Compartment if compartment in present])
    return picture


def _draw_footer(picture: Image.Image, caption: str, legend: Sequence[Compartment]) -> None:
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(18)
    draw.text((14, _PANEL_PIXELS + 6), caption, "white", font)
    x = 14.0
    for compartment in legend:
        draw.text((x, _PANEL_PIXELS + 32), compartment.title, _rgb(compartment), font)
        x += draw.textlength(compartment.title, font) + 24


def _rgb(compartment: Compartment) -> tuple[int, ...]:
    return tuple(round(255 * part) for part in compartment.color)
