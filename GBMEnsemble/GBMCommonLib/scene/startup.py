"""What a module tells Slicer once it has started: our terminology and its sample data."""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import slicer

from GBMCommonLib.imaging.compartments import LESION_CATEGORY, TERMINOLOGY_NAME, Compartment

_SCHEMA = "https://raw.githubusercontent.com/qiicr/dcmqi/master/doc/segment-context-schema.json#"


def register_terminology() -> None:
    """Let Slicer's terminology browser and DICOM export resolve the codes of our segments."""
    types = [
        {**_coded(compartment.code), "recommendedDisplayRGBValue": [round(255 * part) for part in compartment.color]}
        for compartment in Compartment
    ]
    context = {
        "SegmentationCategoryTypeContextName": TERMINOLOGY_NAME,
        "@schema": _SCHEMA,
        "SegmentationCodes": {"Category": [{**_coded(LESION_CATEGORY), "showAnatomy": True, "Type": types}]},
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "terminology.json"
        path.write_text(json.dumps(context), encoding="utf-8")
        slicer.modules.terminologies.logic().LoadTerminologyFromFile(str(path))


def register_sample(name: str, thumbnail: str, load: Callable[[], Any]) -> None:
    """Add a button to the Sample Data module that calls `load`, and downloads nothing."""
    import SampleData

    SampleData.SampleDataLogic.registerCustomSampleDataSource(
        category="GBMVolumetry",
        sampleName=name,
        uris="",
        fileNames=name,
        thumbnailFileName=thumbnail,
        customDownloader=lambda _source: load(),
    )


def _coded(code: tuple[str, str, str]) -> dict[str, str]:
    return dict(zip(("CodingSchemeDesignator", "CodeValue", "CodeMeaning"), code, strict=True))
