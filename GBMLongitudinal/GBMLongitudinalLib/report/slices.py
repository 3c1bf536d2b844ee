"""Axial pictures of labels over a scan, as a radiologist views them."""

import base64
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from GBMCommonLib.imaging.volume import Grid, Volume
from GBMLongitudinalLib.followup.study import Lesion

Color = tuple[int, ...]

_BACKGROUND = 18
_SCALE_BAR_MM = 20


@dataclass(frozen=True, eq=False)
class View:
    """A square in one axial slice."""

    plane: Grid
    """Its pixels, as a grid one voxel thick."""
    slice_mm: float

    @classmethod
    def around(cls, center_lps_mm: np.ndarray, side_mm: float, like: Grid, pixels: int) -> "View":
        """In the plane of `like`, whose axes are ordered and flipped as in `Grid.axial`."""
        right = like.affine[:3, 2] / like.spacing_mm[2]
        down = like.affine[:3, 1] - right * (like.affine[:3, 1] @ right)
        down /= np.linalg.norm(down)
        affine, pixel_mm = np.eye(4), side_mm / pixels
        affine[:3, :3] = np.column_stack([np.cross(right, down), down * pixel_mm, right * pixel_mm])
        affine[:3, 3] = center_lps_mm - (down + right) * pixel_mm * (pixels - 1) / 2
        return cls(Grid((1, pixels, pixels), affine), float(like.spacing_mm[0]))

    def _interpolated(self, volume: Volume) -> np.ndarray:
        to_volume = np.linalg.inv(volume.grid.affine) @ self.plane.affine
        shape = self.plane.shape
        return ndimage.affine_transform(volume.array, to_volume, 0, shape, order=1, mode="grid-constant")[0]

    def _nearest(self, labels: Volume) -> np.ndarray:
        """Several times faster than scipy's interpolation of order zero."""
        to_labels = (np.linalg.inv(labels.grid.affine) @ self.plane.affine).astype(np.float32)
        steps = np.arange(self.plane.shape[1], dtype=np.float32)
        indices = [
            np.floor(np.add.outer(down * steps + start + 0.5, across * steps)).astype(np.int32)
            for _, down, across, start in to_labels[:3]
        ]
        inside = np.all([(at >= 0) & (at < size) for at, size in zip(indices, labels.grid.shape, strict=True)], axis=0)
        codes = np.zeros(inside.shape, np.uint8)
        codes[inside] = labels.array[tuple(at[inside] for at in indices)]
        return codes

    def backdrop(self, scan: Volume | None) -> np.ndarray | None:
        """The scan's slice as gray values from 0 to 255."""
        if scan is None:
            return None
        sparse = scan.array[::4, ::4, ::4]
        black, white = np.percentile(sparse, (0.5, 99.95))
        return np.clip((self._interpolated(scan) - black) * (255 / ((white - black) or 1)), 0, 255)

    def draw(
        self,
        backdrop: np.ndarray | None,
        labels: Volume | None,
        colors: Mapping[int, Color],
        lesions: Sequence[Lesion] = (),
        *,
        opacity: float = 0.22,
    ) -> str:
        """The picture as a data address, with the diameters of those lesions that were measured on this slice."""
        gray = np.full(self.plane.shape[1:], _BACKGROUND, np.uint8) if backdrop is None else backdrop.astype(np.uint8)
        picture = Image.fromarray(gray).convert("RGB")
        if labels is not None:
            _paint(picture, self._nearest(labels), colors, 0.8 if backdrop is None else opacity)
        self._annotate(ImageDraw.Draw(picture), lesions)
        file = io.BytesIO()
        picture.save(file, "JPEG", quality=88, subsampling=0)
        return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()

    def _shows(self, lesion: Lesion) -> bool:
        return bool(np.abs(self.plane.to_index(lesion.longest_lps_mm)[:, 0]).max() < self.slice_mm / 2)

    def _annotate(self, draw: ImageDraw.ImageDraw, lesions: Sequence[Lesion]) -> None:
        side = self.plane.shape[1]
        font = _font(side // 24)
        for lesion in filter(self._shows, lesions):
            for line in (lesion.longest_lps_mm, lesion.perpendicular_lps_mm):
                ends = self.plane.to_index(line)[:, :0:-1].ravel().tolist()
                draw.line(ends, "black", 4)
                draw.line(ends, "white", 2)
        draw.text((6, side / 2), "R", "silver", font, anchor="lm")
        draw.text((side - 6, side / 2), "L", "silver", font, anchor="rm")
        draw.line((8, side - 8, 8 + _SCALE_BAR_MM / self.plane.spacing_mm[2], side - 8), "silver", 2)
        draw.text((8, side - 12), f"{_SCALE_BAR_MM} mm", "silver", font, anchor="lb")


def _paint(picture: Image.Image, codes: np.ndarray, colors: Mapping[int, Color], opacity: float) -> None:
    """Tint each region, and draw its edge in full color."""
    around = np.pad(codes, 1)
    neighbors = (around[:-2, 1:-1], around[2:, 1:-1], around[1:-1, :-2], around[1:-1, 2:])
    is_edge = np.any([neighbor != codes for neighbor in neighbors], axis=0)
    tinted = Image.fromarray(codes)
    tinted.putpalette([part for code in range(max(colors) + 1) for part in colors.get(code, (0, 0, 0))])
    cover = np.where(is_edge, np.uint8(255), np.uint8(255 * opacity)) * (codes != 0)
    picture.paste(tinted.convert("RGB"), mask=Image.fromarray(cover))


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
