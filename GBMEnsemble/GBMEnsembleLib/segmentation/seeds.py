"""The user's clicks in the patient's space, and Slicer's point list file."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from GBMCommonLib.errors import InputError

MAX_SEEDS = 2000

_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/"
    "Modules/Loadable/Markups/Resources/Schema/markups-schema-v1.0.3.json#"
)
_KINDS = ("tumor", "background", "first", "last")
_TO_LPS = {"LPS": (1, 1, 1), "RAS": (-1, -1, 1)}
_TO_MM = {"mm": 1.0, "um": 0.001}


def _no_points() -> np.ndarray:
    return np.empty((0, 3))


@dataclass(frozen=True, eq=False)
class Seeds:
    """Points as rows of LPS millimeters: at least one in the tumor, and up to two that mark its end slices."""

    tumor_lps_mm: np.ndarray
    background_lps_mm: np.ndarray = field(default_factory=_no_points)
    ends_lps_mm: np.ndarray = field(default_factory=_no_points)
    name: str = "The point list"
    """What messages call these seeds."""

    def __post_init__(self) -> None:
        for kind in ("tumor_lps_mm", "background_lps_mm", "ends_lps_mm"):
            object.__setattr__(self, kind, np.array(getattr(self, kind), dtype=float).reshape(-1, 3))
            if not np.isfinite(getattr(self, kind)).all():
                raise InputError(f"{self.name} has a point without a valid position; place it again.")
        if not len(self.tumor_lps_mm):
            raise InputError(f"{self.name} has no tumor seed; place a point in the enhancing tumor, labeled 'tumor'.")
        if len(self.ends_lps_mm) > 2:
            raise InputError(f"{self.name} marks more than two end slices; keep one 'first' and one 'last' point.")
        if len(self.tumor_lps_mm) + len(self.background_lps_mm) > MAX_SEEDS:
            raise InputError(f"{self.name} has more than {MAX_SEEDS} seeds; keep a few of each kind.")

    @classmethod
    def from_points(cls, points: Iterable[tuple[str, ArrayLike]], name: str = "The point list") -> "Seeds":
        """Sort labeled LPS points by how their labels begin."""
        found: dict[str, list[ArrayLike]] = {kind: [] for kind in _KINDS}
        for label, position in points:
            kind = seed_kind(label)
            if kind is None:
                raise InputError(
                    f"{name} has a point labeled {label!r}, whose role is unknown; "
                    "begin each label with tumor, background, first or last."
                )
            found[kind].append(position)
        return cls(
            np.array(found["tumor"]), np.array(found["background"]), np.array(found["first"] + found["last"]), name
        )

    def points(self) -> list[tuple[str, Sequence[float]]]:
        """Labels with LPS positions, as `from_points` takes them."""
        numbered = [
            (f"{kind}-{number}", position)
            for kind, positions in (("tumor", self.tumor_lps_mm), ("background", self.background_lps_mm))
            for number, position in enumerate(positions.tolist(), 1)
        ]
        return [*numbered, *zip(("first", "last"), self.ends_lps_mm.tolist(), strict=False)]


def seed_kind(label: str) -> str | None:
    """`tumor`, `background`, `first` or `last`, whatever the label's letter case or its spelling of tumor."""
    text = label.strip().lower().replace("tumour", "tumor")
    return next((kind for kind in _KINDS if text.startswith(kind)), None)


def read_seeds(path: Path) -> Seeds:
    """The placed points of a .mrk.json file."""
    if not path.is_file():
        raise InputError(f"{path} is not a file; give the .mrk.json point list that holds the seeds.")
    try:
        points = [point for markup in json.loads(path.read_bytes())["markups"] for point in _placed_points(markup)]
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is not a complete Slicer point list; save the seeds again as .mrk.json.") from error
    return Seeds.from_points(points, str(path))


def write_seeds(seeds: Seeds, path: Path) -> None:
    points = [{"label": label, "position": at, "positionStatus": "defined"} for label, at in seeds.points()]
    markup = {"type": "Fiducial", "coordinateSystem": "LPS", "coordinateUnits": "mm", "controlPoints": points}
    path.write_text(json.dumps({"@schema": _SCHEMA, "markups": [markup]}, indent=2) + "\n", encoding="utf-8")


def _placed_points(markup: dict) -> list[tuple[str, np.ndarray]]:
    units = markup.get("coordinateUnits", "mm")  # A name, or a code that begins with the name.
    millimeters = _TO_MM[units if isinstance(units, str) else units[0]]
    scale = np.multiply(_TO_LPS[markup.get("coordinateSystem", "LPS")], millimeters)
    return [
        (point.get("label", "").strip(), np.array(point["position"], dtype=float).reshape(3) * scale)
        for point in markup.get("controlPoints", [])
        if point.get("positionStatus", "defined") == "defined"
    ]
