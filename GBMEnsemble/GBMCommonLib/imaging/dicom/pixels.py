"""Decoding DICOM pixels."""

import tempfile
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

import numpy as np
import pydicom
from pydicom.dataset import FileDataset

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.dicom.headers import Frame, PlainPixels
from GBMCommonLib.imaging.dicom.identity import quiet_libraries
from GBMCommonLib.imaging.dicom.tags import read_header

_PIXEL_MODULE = (
    "Rows Columns NumberOfFrames SamplesPerPixel BitsAllocated BitsStored HighBit PixelRepresentation PixelData"
)


def read_slices(frames: Iterable[Frame], name: str) -> Iterator[np.ndarray]:
    """Each frame's rescaled values as float32, higher where the image is brighter."""
    for instance, in_file in groupby(frames, lambda frame: frame.instance):
        try:
            yield from _rescaled_slices(instance.path, list(in_file))
        except MemoryError:
            raise
        # Each decoder has its own exceptions.
        except Exception as error:
            raise damaged_file(name, instance.identity.scrubbed(instance.path.name)) from error


def damaged_file(name: str, file_name: str) -> InputError:
    return InputError(f"{name} has a truncated or unreadable file ({file_name}); export it again, uncompressed.")


def _rescaled_slices(path: Path, frames: list[Frame]) -> Iterator[np.ndarray]:
    decoded = None
    for frame in frames:
        if frame.plain_pixels:
            stored = _read_plain(path, frame.plain_pixels, frame.shape)
        else:
            decoded = _decode(path) if decoded is None else decoded
            stored = decoded[frame.index or 0].reshape(frame.shape)
        values, (slope, intercept) = stored.astype(np.float32), frame.rescale
        yield values if (slope, intercept) == (1, 0) else values * slope + intercept


def _read_plain(path: Path, pixels: PlainPixels, shape: tuple[int, int]) -> np.ndarray:
    array = np.fromfile(path, pixels.dtype, shape[0] * shape[1], offset=pixels.offset_bytes).reshape(shape)
    # Old scanners keep overlays in the unused bits.
    return array << pixels.unused_bits >> pixels.unused_bits if pixels.unused_bits else array


@quiet_libraries()
def _decode(path: Path) -> np.ndarray:
    dataset = read_header(path)
    array = _decode_with_itk(dataset) if dataset.file_meta.TransferSyntaxUID.is_compressed else dataset.pixel_array
    if dataset.PhotometricInterpretation == "MONOCHROME1":
        array = 2.0 ** (dataset.BitsStored - dataset.PixelRepresentation) - 1 - array
    return array.reshape(-1, dataset.Rows, dataset.Columns)


def _decode_with_itk(dataset: pydicom.Dataset) -> np.ndarray:
    """Slicer's pydicom has no decoder for lossless JPEG, the usual compression in a PACS, but ITK has them all.

    ITK gets a file with nothing but the pixels, as it would apply the first frame's rescaling to every frame.
    """
    import SimpleITK as sitk

    from GBMCommonLib.imaging.formats.itk_reader import quiet_stderr

    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "pixels.dcm")
        bare = FileDataset(path, {}, preamble=bytes(128), file_meta=dataset.file_meta, is_implicit_VR=False)
        bare.update({dataset[key].tag: dataset[key] for key in _PIXEL_MODULE.split() if key in dataset})
        bare.SOPClassUID, bare.PhotometricInterpretation = pydicom.uid.MRImageStorage, "MONOCHROME2"
        bare.save_as(path)
        with quiet_stderr():
            return sitk.GetArrayFromImage(sitk.ReadImage(path, imageIO="GDCMImageIO"))
