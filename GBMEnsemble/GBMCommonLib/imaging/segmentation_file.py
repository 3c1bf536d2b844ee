"""Slicer's .seg.nrrd format."""

from pathlib import Path

import numpy as np
import SimpleITK as sitk

from GBMCommonLib.imaging.compartments import Compartment
from GBMCommonLib.imaging.itk import to_itk
from GBMCommonLib.imaging.volume import Volume


def write_segmentation(labels: Volume, path: Path, compartments: tuple[Compartment, ...] = tuple(Compartment)) -> None:
    """Write one named, colored and coded segment for each of `compartments`, empty or not."""
    image = to_itk(labels.with_array(labels.array.astype(np.uint8, copy=False)))
    image.SetMetaData("Segmentation_MasterRepresentation", "Binary labelmap")
    image.SetMetaData("Segmentation_ReferenceImageExtentOffset", "0 0 0")
    for number, compartment in enumerate(compartments):
        fields = {
            "ID": compartment.name.lower(),
            "Name": compartment.title,
            "Color": " ".join(map(str, compartment.color)),
            "LabelValue": str(compartment.value),
            "Layer": "0",
            "Extent": " ".join(f"0 {size - 1}" for size in image.GetSize()),
            "Tags": f"TerminologyEntry:{compartment.terminology}|",
        }
        for key, value in fields.items():
            image.SetMetaData(f"Segment{number}_{key}", value)
    sitk.WriteImage(image, path, useCompression=True, compressionLevel=1)
