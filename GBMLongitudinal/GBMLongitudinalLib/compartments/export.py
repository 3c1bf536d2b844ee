"""The files of an automatic result, the same from the command line and from Slicer."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from GBMCommonLib.imaging.compartments import Compartment
from GBMCommonLib.imaging.dicom.export import DICOM_FILES, write_dicom_results
from GBMCommonLib.imaging.files import write_volume
from GBMCommonLib.imaging.picture import three_planes
from GBMCommonLib.imaging.resampling import resample
from GBMCommonLib.imaging.segmentation_file import write_segmentation
from GBMCommonLib.imaging.sequences import SEQUENCES
from GBMCommonLib.outputs import staged_folder, write_summary
from GBMLongitudinalLib.compartments.methods import METHODS
from GBMLongitudinalLib.compartments.ranges import COVERAGE
from GBMLongitudinalLib.compartments.result import Segmentation

PICTURE = "compartments.png"

_FINEST_PICTURE_MM = 0.85  # Finer copies of four sequences would cost more memory than the segmentation.


def write_results(
    folder: Path,
    segmentation: Segmentation,
    inputs: Iterable[Path] = (),
    *,
    source: Path | None = None,
    identified: bool = False,
) -> None:
    """Write all the files or none. If `source`, the T1c's path, is DICOM, then DICOM results are among them."""
    labels = segmentation.labels
    images = {"labels": labels, "brain-mask": segmentation.brain_mask, "confidence": segmentation.confidence}
    stale = [stem + suffix for stem in images for suffix in (".nii.gz", ".nrrd")]
    with (
        staged_folder(folder, inputs=inputs, replaces=[*stale, *DICOM_FILES]) as scratch,
        ThreadPoolExecutor(2) as pool,
    ):
        written = pool.map(lambda stem: write_volume(images[stem], scratch, stem), images)
        write_segmentation(labels, scratch / "segmentation.seg.nrrd")
        picture(segmentation).save(scratch / PICTURE, compress_level=1)
        title = METHODS[segmentation.method]
        write_dicom_results(scratch, source, labels, Compartment, title, automatic=True, identified=identified)
        write_summary(scratch, _measures(segmentation), segmentation.models)
        list(written)


def picture(segmentation: Segmentation) -> Image.Image:
    """The outlines on every sequence, which also shows how well they are aligned. Outside the brain mask is dimmed."""
    volumes_ml, rows = segmentation.volumes_ml, []
    caption = f"enhancing {volumes_ml['enhancing']:.2f} mL, whole tumor {volumes_ml['whole_tumor']:.2f} mL"
    grid = segmentation.labels.grid.with_spacing(np.maximum(segmentation.labels.grid.spacing_mm, _FINEST_PICTURE_MM))
    labels, brain = (resample(each, grid, nearest=True) for each in (segmentation.labels, segmentation.brain_mask))
    for key in segmentation.sequences:
        values = segmentation.scan_on(grid, key).array
        dimmed = np.where(brain.array, values, 0.35 * values + 0.65 * values.min())
        rows.append(three_planes(labels.with_array(dimmed), labels, f"{SEQUENCES[key]}: {caption}"))
    return Image.fromarray(np.vstack([np.asarray(row) for row in rows]))


def _measures(segmentation: Segmentation) -> dict[str, Any]:
    return {
        "volume_ml": segmentation.volumes_ml["enhancing"],
        "volumes_ml": dict(segmentation.volumes_ml),
        "ranges_ml": dict(segmentation.ranges_ml),
        "range_coverage": COVERAGE if segmentation.ranges_ml else None,
        "less_certain": segmentation.less_certain,
        "notes": segmentation.notes,
        "registration": {
            key: {"shift_mm": found.shift_mm, "agreement": found.agreement}
            for key, found in segmentation.alignments.items()
        },
        "seconds": segmentation.seconds,
        "stage_seconds": dict(segmentation.stage_seconds),
        "settings": {"method": segmentation.method, "sequences": segmentation.sequences},
    }
