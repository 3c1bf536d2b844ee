"""NRRD. ITK reads the voxels, but it ignores units and assumes 1 mm where a header is silent."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.formats.compression import LEVEL, gzip
from GBMCommonLib.imaging.formats.stored import StoredImage, check_data_file, damaged, two_dimensional, unusable_pixels
from GBMCommonLib.imaging.geometry import no_orientation, no_spacing
from GBMCommonLib.imaging.volume import Volume

_MAX_HEADER_BYTES = 1 << 22
_MM_PER_UNIT = {
    r"mm|millimet(er|re)s?|": 1.0,
    r"cm|centimet(er|re)s?": 10.0,
    r"m|met(er|re)s?": 1000.0,
    r"[uµμ]m|microns?|micromet(er|re)s?": 0.001,
}
_TYPE_NAMES = {"float32": "float", "float64": "double"}


def open_nrrd(path: Path) -> StoredImage:
    from GBMCommonLib.imaging.formats.itk_reader import open_with_itk

    fields = _read_fields(path)
    if fields.get("dimension") in ("1", "2"):
        raise two_dimensional(path)
    if "color" in fields.get("kinds", "").lower():
        raise unusable_pixels(path, "color (RGB)")
    _check_directions(fields, path)
    check_data_file(path, fields.get("data file") or fields.get("datafile"))
    return replace(open_with_itk(path, "NrrdImageIO", _mm_per_unit(fields, path)), fields=fields)


def write_nrrd(volume: Volume, path: Path, fields: Mapping[str, str] | None = None) -> None:
    """Write any grid exactly. Unlike ITK's writer, this one fails when the disk is full."""
    array = np.ascontiguousarray(volume.array, volume.array.dtype.newbyteorder("<"))
    lines = [
        "NRRD0004",
        f"type: {_TYPE_NAMES.get(array.dtype.name, array.dtype.name)}",
        "dimension: 3",
        "space: left-posterior-superior",
        f"sizes: {' '.join(map(str, array.shape[::-1]))}",
        f"space directions: {' '.join(map(_vector, volume.grid.affine[:3, 2::-1].T))}",
        "kinds: domain domain domain",
        "endian: little",
        "encoding: gzip",
        f"space origin: {_vector(volume.grid.affine[:3, 3])}",
        *(f"{key}:={value}" for key, value in (fields or {}).items()),
    ]
    path.write_bytes("\n".join([*lines, "\n"]).encode() + gzip.compress(array.data.cast("B"), LEVEL, mtime=0))


def _vector(values: Iterable[float]) -> str:
    return f"({','.join(f'{value:.17g}' for value in values)})"


def _read_fields(path: Path) -> dict[str, str]:
    with path.open("rb") as file:
        header = re.split(rb"\r?\n\r?\n", file.read(_MAX_HEADER_BYTES), maxsplit=1)
    fields = dict(re.findall(r"^([^#:\n]+):[= ] *(.*?)\s*?$", header[0].decode(errors="replace"), re.MULTILINE))
    if len(header) == 1 and not {"data file", "datafile"} & fields.keys():
        raise damaged(path)
    return fields


def _check_directions(fields: Mapping[str, str], path: Path) -> None:
    vectors = re.findall(r"\((.*?)\)", fields.get("space directions", ""))
    if not vectors:
        raise no_orientation(str(path)) if "spacings" in fields else no_spacing(str(path))
    try:
        lengths = np.linalg.norm(np.array([vector.split(",") for vector in vectors[:3]], float), axis=1)
    except ValueError as error:
        raise damaged(path) from error
    if len(lengths) < 3 or not (lengths > 0).all():
        raise no_spacing(str(path))


def _mm_per_unit(fields: Mapping[str, str], path: Path) -> float:
    units = re.findall(r'"(.*?)"', fields.get("space units", "").lower())[:3] or [""]
    for spellings, millimeters in _MM_PER_UNIT.items():
        if all(re.fullmatch(spellings, unit) for unit in units):
            return millimeters
    raise InputError(
        f"{path} gives its spacing in unknown or mixed units ({', '.join(units)}); save it in millimeters."
    )
