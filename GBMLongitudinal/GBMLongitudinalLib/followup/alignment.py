"""Registering a patient's visits to each other."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.registration import Reference
from GBMCommonLib.imaging.resampling import rescale
from GBMCommonLib.imaging.volume import Volume
from GBMCommonLib.progress import Progress, silent
from GBMLongitudinalLib.followup.maps import matrix_of
from GBMLongitudinalLib.followup.measuring import with_alignments
from GBMLongitudinalLib.followup.study import Patient

_REGISTERING_THREADS = 2


def with_visits_aligned(patient: Patient, scans: Mapping[str, Volume], progress: Progress = silent) -> Patient:
    """Register the scans, given by time point label, rigidly to the earliest, and follow the lesions accordingly."""
    visits = [visit for visit in patient.visits if visit.label in scans]
    matrices: dict[str, np.ndarray | None] = {visit.label: np.eye(4) for visit in visits[:1]}
    if visits[1:]:
        progress(0, "Aligning the visits")
        reference, pool = Reference(_as_float(scans[visits[0].label])), ThreadPoolExecutor(_REGISTERING_THREADS)
        try:
            found = pool.map(lambda visit: _to_reference(reference, scans[visit.label]), visits[1:])
            for number, visit in enumerate(visits[1:]):
                progress(number / (len(visits) - 1), f"Aligning {visit.label}")
                matrices[visit.label] = next(found)
        finally:
            pool.shutdown(cancel_futures=True)
    for visit in visits:
        if matrices[visit.label] is None:
            note = f"The scan could not be aligned with {visits[0].label}; check that it is the same patient's."
            patient = patient.with_visit(replace(visit, notes=tuple(dict.fromkeys((*visit.notes, note)))))
    return with_alignments(patient, matrices)


def preview(scan: Volume) -> Volume:
    """The scan in 8 bits and no finer than 1 mm: enough to align and to draw, and small enough to keep."""
    if scan.grid.spacing_mm.min() < 0.9:
        scan = rescale(scan, scan.grid.with_spacing(np.maximum(scan.grid.spacing_mm, 1)))
    sample = scan.array[::2, ::2, ::2]
    black, white = float(sample.min()), float(np.percentile(sample[sample > sample.mean()], 99.9))
    return scan.with_array(np.clip((scan.array - black) * (255 / (white - black)) + 0.5, 0, 255).astype(np.uint8))


def _to_reference(reference: Reference, scan: Volume) -> np.ndarray | None:
    try:
        return np.linalg.inv(matrix_of(reference.register(_as_float(scan)).transform))
    except InputError:
        return None


def _as_float(scan: Volume) -> Volume:
    return scan.with_array(scan.array.astype(np.float32, copy=False))
