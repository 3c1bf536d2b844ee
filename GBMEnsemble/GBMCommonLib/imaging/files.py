"""Reading and writing images."""

from pathlib import Path

import numpy as np
import SimpleITK as sitk

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.itk import from_itk, to_itk
from GBMCommonLib.imaging.scan import checked_scan
from GBMCommonLib.imaging.volume import Volume


def read_volume(path: Path) -> Volume:
    """A 3D image with the values and type that it was stored with."""
    try:
        return from_itk(sitk.ReadImage(path))
    except RuntimeError as error:
        raise InputError(f"{path} is not a readable image; give a NIfTI, NRRD or MetaImage file.") from error


def read_scan(path: Path) -> Volume:
    """An MR scan that is fit to be segmented."""
    return checked_scan(read_volume(path), str(path))


def write_volume(volume: Volume, folder: Path, stem: str) -> Path:
    """Write STEM.nii.gz, or STEM.nrrd where NIfTI cannot hold the grid, and return the file."""
    axes = volume.grid.affine[:3, :3] / volume.grid.spacing_mm
    path = folder / (stem + (".nii.gz" if np.allclose(axes.T @ axes, np.eye(3), atol=1e-4) else ".nrrd"))
    sitk.WriteImage(to_itk(volume), path, useCompression=True, compressionLevel=1)
    return path
