"""A NIfTI header states its geometry up to three times: as pixdim, qform and sform."""

from typing import Any

import numpy as np

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.geometry import checked_grid, no_orientation, no_spacing
from GBMCommonLib.imaging.volume import Grid

_RAS_LPS = np.diag([-1.0, -1, 1, 1])
_REVERSED_AXES = [2, 1, 0, 3]
_METER, _MILLIMETER, _MICRON = 1, 2, 3
_MM_PER_UNIT = {_METER: 1000.0, _MICRON: 0.001}
_SCANNER_SPACE = 1
_SIZE_TOLERANCE = 0.002


def grid_from_header(header: np.void, shape: tuple[int, ...], name: str) -> Grid:
    """The grid in millimeters, unless the header's statements disagree about the size of a voxel."""
    affine = _RAS_LPS @ _chosen_form(header, name)[:, _REVERSED_AXES]
    affine[:3] *= _MM_PER_UNIT.get(int(header["xyzt_units"]) & 7, 1.0)
    return checked_grid(shape, affine, name)


def forms_of(grid: Grid) -> dict[str, Any]:
    """The header fields that state an unsheared grid."""
    form, spacing_mm = _RAS_LPS @ grid.affine[:, _REVERSED_AXES], grid.spacing_mm[::-1]
    handedness = np.sign(np.linalg.det(form))
    return {
        "pixdim": (handedness, *spacing_mm, 0, 0, 0, 0),
        "xyzt_units": _MILLIMETER,
        "qform_code": _SCANNER_SPACE,
        "sform_code": _SCANNER_SPACE,
        "quatern": _quaternion_vector(form[:3, :3] / spacing_mm * (1, 1, handedness)),
        "qoffset": form[:3, 3],
        "srow": form[:3],
    }


def _quaternion_vector(rotation: np.ndarray) -> np.ndarray:
    """By Bar-Itzhack's eigenvector, which holds for half turns too. scipy's rotations take 0.2 s to import."""
    matrix, trace = np.zeros((4, 4)), np.trace(rotation)
    matrix[:3, :3], matrix[3, 3] = rotation + rotation.T - trace * np.eye(3), trace
    matrix[3, :3] = (rotation - rotation.T)[(2, 0, 1), (1, 2, 0)]
    quaternion = np.linalg.eigh(matrix, "L")[1][:, -1]
    return quaternion[:3] * np.copysign(1, quaternion[3])


def _chosen_form(header: np.void, name: str) -> np.ndarray:
    pixdim = np.abs(header["pixdim"][1:4].astype(float))
    has_pixdim = bool(np.isfinite(pixdim).all() and pixdim.all())
    has_qform = has_pixdim and header["qform_code"] > 0
    if header["sform_code"] <= 0:
        if not has_qform:
            raise no_orientation(name) if has_pixdim else no_spacing(name)
        return _qform(header, pixdim)
    sform = np.vstack([header["srow"], (0, 0, 0, 1)])
    lengths = np.linalg.norm(sform[:3, :3], axis=0)
    if not (np.isfinite(sform).all() and lengths.all()):
        raise no_spacing(name)
    axes = sform[:3, :3] / lengths
    is_sheared = not np.allclose(axes.T @ axes, np.eye(3), rtol=0, atol=1e-4)
    # For a sheared grid, some programs store the lengths of the axes and others the perpendicular distances.
    has_same_volume = np.isclose(pixdim.prod(), abs(np.linalg.det(sform)), rtol=_SIZE_TOLERANCE, atol=0)
    if has_pixdim and not (is_sheared and has_same_volume):
        _check_same_size(pixdim, lengths, name)
    if not has_qform or is_sheared or header["sform_code"] == _SCANNER_SPACE:
        return sform
    # The forms can now differ only in position, which changes no volume. Slicer then follows the qform, and seeds and
    # outlines are made in Slicer. Where they are alike, the sform is the more precise.
    qform = _qform(header, pixdim)
    return sform if np.allclose(qform, sform, rtol=0, atol=1e-3) else qform


def _check_same_size(pixdim: np.ndarray, lengths: np.ndarray, name: str) -> None:
    if not np.allclose(pixdim, lengths, rtol=_SIZE_TOLERANCE, atol=0):
        first, second = (" x ".join(f"{length:.4g}" for length in sizes) for sizes in (pixdim, lengths))
        raise InputError(
            f"{name} gives two voxel spacings, {first} (qform and pixdim) and {second} (sform), so volumes are in "
            "doubt; correct its header or export it again from its source."
        )


def _qform(header: np.void, pixdim: np.ndarray) -> np.ndarray:
    vector = header["quatern"].astype(float)
    remainder = 1 - vector @ vector
    # The standard's own library treats a scalar part lost in rounding as a half turn.
    scalar, vector = (np.sqrt(remainder), vector) if remainder >= 1e-7 else (0.0, vector / np.linalg.norm(vector))
    skew = np.cross(np.eye(3), vector)
    form = np.eye(4)
    form[:3, :3] += 2 * scalar * skew + 2 * skew @ skew
    form[:3, :3] *= pixdim * (1, 1, -1 if header["pixdim"][0] < 0 else 1)
    form[:3, 3] = header["qoffset"]
    return form
