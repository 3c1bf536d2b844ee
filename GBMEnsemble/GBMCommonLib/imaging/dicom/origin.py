"""What DICOM results must know of the series that was segmented. An import keeps it beside the scan."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from GBMCommonLib.imaging.volume import Grid


class SourceImage(NamedTuple):
    sop_class_uid: str
    sop_instance_uid: str
    frame_index: int | None
    place: float
    """Along the grid's first axis, in continuous indices."""


@dataclass(frozen=True)
class Origin:
    shape: Sequence[int]
    affine: Sequence[Sequence[float]]
    images: Sequence[SourceImage]
    study: Mapping[str, str]
    """The attributes that results copy, by keyword. None holds the name or the birth date."""
    identifying: Mapping[str, str] | None = field(repr=False)
    """Those that do, if the user asked for them."""

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Self:
        """From its `asdict`, after a trip through JSON."""
        return cls(**{**stored, "images": [SourceImage(*image) for image in stored["images"]]})

    @property
    def grid(self) -> Grid:
        return Grid(tuple(self.shape), np.array(self.affine))

    @property
    def names_its_images(self) -> bool:
        """Some converters and anonymizers leave out the UIDs, and results then have nothing to refer to."""
        return all(image.sop_instance_uid for image in self.images)

    @property
    def files(self) -> list[tuple[str, str]]:
        """The SOP class and instance UIDs of the series' files."""
        return list(dict.fromkeys(image[:2] for image in self.images))
