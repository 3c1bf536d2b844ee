"""MetaImage. ITK reads the voxels, but it assumes 1 mm where a header is silent and ignores errors in decompression."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from GBMCommonLib.imaging.formats.compression import zlib
from GBMCommonLib.imaging.formats.itk_reader import open_with_itk
from GBMCommonLib.imaging.formats.stored import StoredImage, check_data_file, damaged
from GBMCommonLib.imaging.geometry import no_spacing

_MAX_HEADER_BYTES = 1 << 20
_ZLIB_OR_GZIP = 32 + zlib.MAX_WBITS


def open_metaimage(path: Path) -> StoredImage:
    with path.open("rb") as file:
        start = file.read(_MAX_HEADER_BYTES)
    last_line = re.search(rb"^ElementDataFile *=.*\n?", start, re.MULTILINE)
    if last_line is None:
        raise damaged(path)
    header = start[: last_line.end()].decode(errors="replace")
    fields = dict(re.findall(r"^(\w+) *= *(.*?)\s*?$", header, re.MULTILINE))
    _check_spacing(fields.get("ElementSpacing") or fields.get("ElementSize", ""), path)
    data_file = None if fields["ElementDataFile"].upper() == "LOCAL" else fields["ElementDataFile"]
    check_data_file(path, data_file)
    image = open_with_itk(path, "MetaImageIO")
    if fields.get("CompressedData", "").lower() not in ("true", "1"):
        return image
    place = (path.parent / data_file, 0) if data_file else (path, last_line.end())
    return replace(image, read=partial(_read_compressed, image, *place))


def _check_spacing(text: str, path: Path) -> None:
    try:
        spacing = np.abs(np.array(text.split()[:3], float))
    except ValueError as error:
        raise no_spacing(str(path)) from error
    if not (spacing.size and (spacing > 0).all()):
        raise no_spacing(str(path))


def _read_compressed(image: StoredImage, path: Path, offset: int) -> np.ndarray:
    inflater, inflated_bytes = zlib.decompressobj(_ZLIB_OR_GZIP), 0
    with path.open("rb") as file:
        file.seek(offset)
        try:
            while chunk := file.read(1 << 16):
                inflated_bytes += len(inflater.decompress(chunk))
        except zlib.error as error:
            raise damaged(path) from error
    if not inflater.eof or inflated_bytes < (array := image.read()).nbytes:
        raise damaged(path)
    return array
