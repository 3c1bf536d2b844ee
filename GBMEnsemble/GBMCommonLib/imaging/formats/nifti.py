"""NIfTI-1 and NIfTI-2.

ITK is not used here. It pads a truncated file with zeros, turns a spacing of zero into 1 mm, rejects or straightens a
sheared sform, and reports success after writing to a full disk.
"""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.formats.compression import LEVEL, gzip, zlib
from GBMCommonLib.imaging.formats.nifti_geometry import forms_of, grid_from_header
from GBMCommonLib.imaging.formats.stored import StoredImage, damaged, two_dimensional, unusable_pixels
from GBMCommonLib.imaging.geometry import check_size
from GBMCommonLib.imaging.volume import Grid, Volume

# Each field's type and byte offset in NIfTI-1, then in NIfTI-2.
_FIELDS = {
    "sizeof_hdr": ("i4", 0, "i4", 0),
    "magic": ("S4", 344, "S4", 4),
    "dim": ("8i2", 40, "8i8", 16),
    "datatype": ("i2", 70, "i2", 12),
    "bitpix": ("i2", 72, "i2", 14),
    "pixdim": ("8f4", 76, "8f8", 104),
    "vox_offset": ("f4", 108, "i8", 168),
    "scl_slope": ("f4", 112, "f8", 176),
    "scl_inter": ("f4", 116, "f8", 184),
    "xyzt_units": ("u1", 123, "i4", 500),
    "qform_code": ("i2", 252, "i4", 344),
    "sform_code": ("i2", 254, "i4", 348),
    "quatern": ("3f4", 256, "3f8", 352),
    "qoffset": ("3f4", 268, "3f8", 376),
    "srow": ("(3,4)f4", 280, "(3,4)f8", 400),
}
_NIFTI_1 = np.dtype(cast(Any, {name: place[:2] for name, place in _FIELDS.items()}))
_NIFTI_2 = np.dtype(cast(Any, {name: place[2:] for name, place in _FIELDS.items()}))
_LAYOUTS = ((_NIFTI_1, 348, b"n+1"), (_NIFTI_2, 540, b"n+2"))
_TYPES = {2: "u1", 4: "i2", 8: "i4", 16: "f4", 64: "f8", 256: "i1", 512: "u2", 768: "u4", 1024: "i8", 1280: "u8"}
_UNUSABLE_TYPES = {32: "complex", 1792: "complex", 2048: "complex", 128: "color (RGB)", 2304: "color (RGBA)"}
_WRITTEN_OFFSET = 352
_CHUNK_BYTES = 1 << 18


def open_nifti(path: Path) -> StoredImage:
    with _opened(path) as stream:
        header, byte_order = _parse_header(stream.read(540), path)
    dimensions = int(header["dim"][0])
    sizes = header["dim"][1 : dimensions + 1].tolist()
    has_offset = header["vox_offset"] == 0 or header["sizeof_hdr"] <= header["vox_offset"] < 2**31
    if not 1 <= dimensions <= 7 or min(sizes) < 1 or not has_offset:
        raise damaged(path)
    if dimensions < 3:
        raise two_dimensional(path)
    if header["datatype"] not in _TYPES:
        raise unusable_pixels(path, _UNUSABLE_TYPES.get(int(header["datatype"]), "an unsupported type of"))
    shape, layers = tuple(sizes[2::-1]), math.prod(sizes[3:])
    check_size(shape, str(path), layers)
    dtype = np.dtype(byte_order + _TYPES[header["datatype"]])
    read = partial(_read_voxels, path, header, (layers, *shape), dtype)
    return StoredImage(grid_from_header(header, shape, str(path)), layers, read)


def holds_grid(grid: Grid) -> bool:
    """Whether Slicer and other ITK programs would read this grid back from NIfTI."""
    axes = grid.affine[:3, :3] / grid.spacing_mm
    return max(grid.shape) < 2**15 and np.allclose(axes.T @ axes, np.eye(3), rtol=0, atol=1e-4)


def write_nifti(volume: Volume, path: Path) -> None:
    """Write a .nii.gz whose qform and sform agree."""
    array = np.ascontiguousarray(volume.array, volume.array.dtype.newbyteorder("="))
    header = np.zeros((), _NIFTI_1)
    fields = {
        "sizeof_hdr": 348,
        "magic": b"n+1",
        "dim": (3, *array.shape[::-1], 1, 1, 1, 1),
        "datatype": {kind: code for code, kind in _TYPES.items()}[array.dtype.str[1:]],
        "bitpix": 8 * array.itemsize,
        "vox_offset": _WRITTEN_OFFSET,
        "scl_slope": 1,
        **forms_of(volume.grid),
    }
    for name, value in fields.items():
        header[name] = value
    # Without a time stamp, equal images give equal files.
    with gzip.GzipFile(path, "wb", compresslevel=LEVEL, mtime=0) as stream:
        stream.write(bytes(header.data).ljust(_WRITTEN_OFFSET, b"\0"))
        stream.write(array.data.cast("B"))


@contextmanager
def _opened(path: Path) -> Iterator[io.BufferedIOBase]:
    # Browsers unpack a .nii.gz and keep its name, so the suffix is no guide.
    with path.open("rb") as file:
        try:
            yield gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise damaged(path) from error


def _parse_header(start: bytes, path: Path) -> tuple[np.void, str]:
    for layout, size, magic in _LAYOUTS:
        for byte_order in ("<", ">"):
            header = np.frombuffer(start.ljust(size, b"\0"), layout.newbyteorder(byte_order), 1)[0]
            if header["sizeof_hdr"] == size and len(start) < size:
                raise damaged(path)
            if header["sizeof_hdr"] == size and header["magic"] == magic:
                return header, byte_order
    raise InputError(f"{path} is not a readable image; give a NIfTI, NRRD or MetaImage file, or a DICOM folder.")


def _read_voxels(path: Path, header: np.void, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    array = np.empty(shape, dtype)
    raw = array.reshape(-1).view(np.uint8).data
    with _opened(path) as stream:
        # Some programs leave the offset at zero, and start the voxels after the four bytes that end the header.
        stream.seek(int(header["vox_offset"]) or header["sizeof_hdr"] + 4)
        # In pieces, because gzip makes a copy of whatever it is asked for, and a small one stays in the cache.
        filled = sum(stream.readinto(raw[at : at + _CHUNK_BYTES]) for at in range(0, len(raw), _CHUNK_BYTES))
        # Reading past the end makes gzip test its checksum.
        stream.read(_CHUNK_BYTES)
    if filled < len(raw):
        raise damaged(path)
    slope, intercept = float(header["scl_slope"]), float(np.nan_to_num(header["scl_inter"]))
    if slope == 0 or not math.isfinite(slope) or (slope, intercept) == (1, 0):
        return array.astype(dtype.newbyteorder("="), copy=False)
    scaled = array.astype(np.result_type(dtype, np.float32))
    scaled *= slope
    scaled += intercept
    return scaled
