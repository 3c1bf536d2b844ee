"""Slicer's .seg.nrrd format."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.compartments import Compartment
from GBMCommonLib.imaging.formats.nrrd import write_nrrd
from GBMCommonLib.imaging.formats.stored import StoredImage, damaged
from GBMCommonLib.imaging.segments import RaterLabels, Segment, merge_segments, terminology_code
from GBMCommonLib.imaging.volume import Volume
from GBMCommonLib.outputs import UNEDITED_FIELD

SEGMENTATION_FORMAT = 1


def write_segmentation(labels: Volume, path: Path, compartments: tuple[Compartment, ...] = tuple(Compartment)) -> None:
    """Write one named, colored and coded segment for each of `compartments`, empty or not."""
    fields = {
        UNEDITED_FIELD: str(SEGMENTATION_FORMAT),
        "Segmentation_MasterRepresentation": "Binary labelmap",
        "Segmentation_ReferenceImageExtentOffset": "0 0 0",
    }
    for number, compartment in enumerate(compartments):
        segment = {
            "ID": compartment.name.lower(),
            "Name": compartment.title,
            "Color": " ".join(map(str, compartment.color)),
            "LabelValue": str(compartment.value),
            "Layer": "0",
            "Extent": " ".join(f"0 {size - 1}" for size in labels.grid.shape[::-1]),
            "Tags": f"TerminologyEntry:{compartment.terminology}|",
        }
        fields |= {f"Segment{number}_{key}": value for key, value in segment.items()}
    write_nrrd(labels.with_array(labels.array.astype(np.uint8, copy=False)), path, fields)


def is_segmentation(image: StoredImage) -> bool:
    """Whether the header describes segments, whatever the file is called."""
    return any(re.match(r"Segment(\d+|ation)_", key) for key in image.fields)


def read_segmentation(image: StoredImage, path: Path) -> RaterLabels:
    """The labels of an opened .seg.nrrd, on its own grid, which Slicer may have cropped to the segments."""
    if any(key.endswith("Representation") and "Fractional" in value for key, value in image.fields.items()):
        raise InputError(f"{path} holds fractional segments; convert them to a binary labelmap and save it again.")
    return merge_segments(_segments(image.read(), image.fields, path), image.grid, str(path))


def _segments(layers: np.ndarray, fields: Mapping[str, str], path: Path) -> Iterator[Segment]:
    unclaimed = layers != 0
    for number in sorted({int(found[1]) for key in fields if (found := re.match(r"Segment(\d+)_", key))}):
        value = fields.get(f"Segment{number}_LabelValue")
        try:
            # Before Slicer 4.11 each segment had a layer to itself, and no label value.
            layer = int(fields.get(f"Segment{number}_Layer", number if len(layers) > 1 else 0))
            mask = layers[layer] != 0 if value is None else layers[layer] == int(value)
        except (ValueError, IndexError) as error:
            raise damaged(path) from error
        unclaimed[layer] &= ~mask
        name = fields.get(f"Segment{number}_Name") or fields.get(f"Segment{number}_ID", "")
        yield Segment(name, mask, terminology_code(fields.get(f"Segment{number}_Tags", "")))
    if unclaimed.any():
        raise InputError(
            f"{path} holds the value {layers[unclaimed][0]:g}, which belongs to none of its segments; "
            "open it in Slicer, check it and save it again."
        )
