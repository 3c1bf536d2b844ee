"""Reading and writing images. ITK and pydicom are imported only for the formats that need them."""

from pathlib import Path

import numpy as np

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.dicom import is_dicom
from GBMCommonLib.imaging.formats.nifti import holds_grid, open_nifti, write_nifti
from GBMCommonLib.imaging.formats.nrrd import open_nrrd, write_nrrd
from GBMCommonLib.imaging.formats.stored import StoredImage
from GBMCommonLib.imaging.scan import checked_scan
from GBMCommonLib.imaging.volume import Grid, Volume

IMAGE_SUFFIXES = (".nii.gz", ".nii", ".nrrd", ".nhdr", ".mha", ".mhd")


def read_scan(path: Path) -> Volume:
    """An MR scan that is fit to be segmented."""
    return checked_scan(read_volume(path), str(path), copy=False)


def read_volume(path: Path) -> Volume:
    """A 3D image with the values that it was stored with, from a file or a DICOM folder."""
    return only_volume(open_image(path), path)


def read_grid(path: Path) -> Grid:
    """An image's grid, from its header alone."""
    return open_image(path).grid


def open_image(path: Path) -> StoredImage:
    """Read and check the header. The voxels are read on demand."""
    path = Path(path)
    try:
        if is_dicom(path):
            from GBMCommonLib.imaging.dicom.reading import open_dicom

            return open_dicom(path)
        with path.open("rb") as file:
            magic = file.read(4)
    except FileNotFoundError as error:
        raise InputError(f"{path} does not exist; check the path.") from error
    except OSError as error:
        raise InputError(f"{path} cannot be opened ({error.strerror}); check the path and its permissions.") from error
    if not magic:
        raise InputError(f"{path} is empty; copy or export it again.")
    if magic == b"NRRD":
        return open_nrrd(path)
    if path.suffix.lower() in (".mha", ".mhd"):
        from GBMCommonLib.imaging.formats.metaimage import open_metaimage

        return open_metaimage(path)
    return open_nifti(path)


def only_volume(image: StoredImage, path: Path) -> Volume:
    """The one volume in an opened file. Which of several is meant is never guessed."""
    if image.layers > 1:
        raise InputError(
            f"{path} is a 4D image of {image.layers} volumes or channels; "
            "separate them with 'gbm-longitudinal split' and give the one you need."
        )
    return Volume(image.read()[0], image.grid)


def write_volume(volume: Volume, folder: Path, stem: str) -> Path:
    """Write STEM.nii.gz, or STEM.nrrd where NIfTI cannot hold the grid, and return the file."""
    stored_type = {"bool": np.uint8, "float16": np.float32}.get(volume.array.dtype.name, volume.array.dtype)
    suffix, write = (".nii.gz", write_nifti) if holds_grid(volume.grid) else (".nrrd", write_nrrd)
    path = folder / (stem + suffix)
    write(volume.with_array(volume.array.astype(stored_type, copy=False)), path)
    return path
