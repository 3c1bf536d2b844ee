"""Doubts about a visit's files, for a person to look into."""

from collections.abc import Mapping

import numpy as np

from GBMCommonLib.imaging.compartments import Compartment
from GBMCommonLib.imaging.resampling import resample
from GBMCommonLib.imaging.volume import Volume
from GBMLongitudinalLib.followup.folder import VisitFiles
from GBMLongitudinalLib.followup.outlines import RaterOutline


def visit_notes(files: VisitFiles, scan: Volume | None, outlines: Mapping[str, RaterOutline]) -> list[str]:
    notes = [f"{name} is not plainly named as a scan or as labels, and was left out." for name in files.ignored]
    if files.scans and scan is None:
        notes.append("There is no T1c, so this visit was not segmented automatically.")
    if scan is not None:
        notes += [note for rater, outline in outlines.items() if (note := _misfit(rater, outline, scan))]
    return notes


def _misfit(rater: str, outline: RaterOutline, scan: Volume) -> str | None:
    """Labels of the wrong convention, or from another space, show as enhancement that is not the brightest part."""
    labels = outline.block.array
    if outline.is_empty:
        return None
    if not scan.grid.contains(outline.block.grid.to_world(np.argwhere(labels).mean(axis=0))):
        return f"The labels of {rater} lie outside the scan; check that they belong to it."
    values = resample(scan, outline.block.grid).array
    brightness = {part: np.median(inside) for part in Compartment if len(inside := values[labels == part]) >= 100}
    if brightness.get(Compartment.ENHANCING, np.inf) < max(brightness.values(), default=0):
        return f"What {rater} labels as enhancing is not the brightest part on the T1c; check the label convention."
    return None
