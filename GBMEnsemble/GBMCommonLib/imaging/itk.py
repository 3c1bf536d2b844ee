"""Volume to and from SimpleITK."""

import numpy as np
import SimpleITK as sitk

from GBMCommonLib.imaging.volume import Grid, Volume


def grid_of(image: sitk.Image) -> Grid:
    affine = np.eye(4)
    affine[:3, :3] = (np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing())[:, ::-1]
    affine[:3, 3] = image.GetOrigin()
    return Grid(image.GetSize()[::-1], affine)


def from_itk(image: sitk.Image) -> Volume:
    return Volume(sitk.GetArrayFromImage(image), grid_of(image))


def itk_geometry(grid: Grid) -> tuple[list[float], list[float], list[float]]:
    """Origin, spacing and direction, in SimpleITK's axis order."""
    direction = (grid.affine[:3, :3] / grid.spacing_mm)[:, ::-1]
    return grid.affine[:3, 3].tolist(), grid.spacing_mm[::-1].tolist(), direction.ravel().tolist()


def to_itk(volume: Volume) -> sitk.Image:
    """A copy; a boolean mask becomes 8-bit."""
    image = sitk.GetImageFromArray(volume.array.view(np.uint8) if volume.array.dtype == bool else volume.array)
    origin, spacing, direction = itk_geometry(volume.grid)
    image.SetOrigin(origin)
    image.SetSpacing(spacing)
    image.SetDirection(direction)
    return image
