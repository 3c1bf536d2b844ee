"""Reading through ITK, without the messages that its C++ libraries print."""

import math
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from GBMCommonLib.imaging.formats.stored import StoredImage, damaged, two_dimensional, unusable_pixels
from GBMCommonLib.imaging.geometry import check_size, checked_grid

_STDERR = 2
_stderr_lock = threading.RLock()


def open_with_itk(path: Path, image_io: str, mm_per_unit: float = 1.0) -> StoredImage:
    """An image whose extra dimensions or components become layers."""
    reader = sitk.ImageFileReader()
    reader.SetImageIO(image_io)
    reader.SetFileName(str(path))
    with _reading(path):
        reader.ReadImageInformation()
    sizes = reader.GetSize()
    if len(sizes) < 3:
        raise two_dimensional(path)
    if reader.GetPixelID() in (sitk.sitkComplexFloat32, sitk.sitkComplexFloat64):
        raise unusable_pixels(path, "complex")
    if min(sizes) < 1:
        raise damaged(path)
    shape, layers = sizes[2::-1], math.prod(sizes[3:]) * reader.GetNumberOfComponents()
    check_size(shape, str(path), layers)
    affine = np.eye(4)
    affine[:3, :3] = (np.reshape(reader.GetDirection(), (len(sizes), -1)) * reader.GetSpacing())[:3, 2::-1]
    affine[:3, 3] = reader.GetOrigin()[:3]
    affine[:3] *= mm_per_unit
    return StoredImage(checked_grid(shape, affine, str(path)), layers, partial(_read_layers, reader, path, shape))


@contextmanager
def quiet_stderr() -> Iterator[None]:
    """Discard what compiled code prints, so that a failure reaches the user as our one sentence."""
    with _stderr_lock, ExitStack() as restore:
        # A program with no console, such as Slicer on Windows, has no such stream.
        with suppress(OSError):
            original = os.dup(_STDERR)
            restore.callback(os.close, original)
            restore.callback(os.dup2, original, _STDERR)
            os.dup2(restore.enter_context(Path(os.devnull).open("wb")).fileno(), _STDERR)
        yield


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        with quiet_stderr():
            yield
    except RuntimeError as error:
        raise damaged(path) from error


def _read_layers(reader: sitk.ImageFileReader, path: Path, shape: tuple[int, ...]) -> np.ndarray:
    with _reading(path):
        array = sitk.GetArrayFromImage(reader.Execute())
    return np.moveaxis(array.reshape(-1, *shape, reader.GetNumberOfComponents()), -1, 0).reshape(-1, *shape)
