"""The files of a seeded result, the same from the command line and from Slicer."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from GBMCommonLib.imaging.compartments import Compartment
from GBMCommonLib.imaging.dicom.export import DICOM_FILES, write_dicom_results
from GBMCommonLib.imaging.files import write_volume
from GBMCommonLib.imaging.measures import lesion_volumes_ml, volume_ml
from GBMCommonLib.imaging.picture import three_planes
from GBMCommonLib.imaging.segmentation_file import write_segmentation
from GBMCommonLib.imaging.volume import Volume
from GBMCommonLib.outputs import staged_folder, write_summary
from GBMEnsembleLib.segmentation.methods import MEMBERS, METHODS
from GBMEnsembleLib.segmentation.outline import Outline

_SEGMENTS = (Compartment.ENHANCING,)
_IMAGES = ("labels", "confidence", "disagreement", *(f"confidence-{name}" for name in MEMBERS))


def holds_results(folder: Path) -> bool:
    """Whether writing to the folder would replace an earlier outline."""
    return any(any(folder.glob(pattern)) for pattern in ("summary.json", "labels.n*", "segmentation.*"))


def write_results(
    folder: Path,
    scan: Volume,
    outline: Outline,
    labels: Volume | None = None,
    inputs: Iterable[Path] = (),
    *,
    source: Path | None = None,
    identified: bool = False,
    synthetic: bool = False,
) -> None:
    """Write all the files or none. `labels`, on the scan's grid, is the outline as the user has edited it.

    If `source`, the scan's file or folder, is DICOM, so are two more files; they name the patient only if `identified`.
    """
    edited = labels is not None and bool(((labels.array != 0) != (outline.labels.array != 0)).any())
    labels = (
        outline.labels
        if labels is None
        else labels.with_array((labels.array != 0).astype("uint8") * Compartment.ENHANCING.value)
    )
    measures = {
        "volume_ml": volume_ml(labels),
        "lesions_ml": lesion_volumes_ml(labels),
        "seconds": outline.seconds,
        "edited": edited,
        "synthetic": synthetic,
        "warnings": list(outline.warnings),
        "settings": {
            "method": outline.method,
            "threshold": outline.threshold,
            "seeds_lps_mm": dict(outline.seeds.points()),
        },
    }
    remarks = [METHODS[outline.method].title, *["edited"] * edited, *["synthetic scan"] * synthetic]
    caption = f"{measures['volume_ml']:.2f} mL ({', '.join(remarks)})"
    maps = {"confidence": outline.confidence} | {
        f"confidence-{name}": member for name, member in outline.members.items()
    }
    if outline.disagreement is not None:
        maps["disagreement"] = outline.disagreement

    stale = [*DICOM_FILES, *(stem + suffix for stem in _IMAGES for suffix in (".nii.gz", ".nrrd"))]
    with staged_folder(folder, inputs=inputs, replaces=stale) as scratch, ThreadPoolExecutor(2) as writers:
        # Compression takes longer than the segmentation, and runs outside the interpreter's lock.
        written = writers.map(lambda stem: write_volume(maps[stem].uncropped(scan.grid), scratch, stem), maps)
        write_volume(labels, scratch, "labels")
        write_segmentation(labels, scratch / "segmentation.seg.nrrd", _SEGMENTS)
        write_dicom_results(scratch, source, labels, _SEGMENTS, outline.method, automatic=False, identified=identified)
        three_planes(scan, labels, caption).save(scratch / "outline.png")
        write_summary(scratch, measures, outline.models)
        list(written)
