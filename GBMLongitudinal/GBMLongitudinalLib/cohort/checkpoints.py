"""One patient's finished work on disk. Whatever is missing, damaged or out of date is simply done again."""

import json
import zipfile
import zlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.compartments import Compartment
from GBMCommonLib.imaging.volume import Grid, Volume
from GBMCommonLib.outputs import staged_folder
from GBMLongitudinalLib.cohort.fingerprints import content_digest
from GBMLongitudinalLib.followup.loading import LoadedVisit, VisitImages
from GBMLongitudinalLib.followup.outlines import RaterOutline
from GBMLongitudinalLib.followup.storage import from_json, to_json
from GBMLongitudinalLib.followup.study import Patient

CHECKPOINT_FORMAT = 1
_UNREADABLE = (OSError, ValueError, KeyError, TypeError, EOFError, InputError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class Checkpoints:
    report_folder: Path

    @property
    def _folder(self) -> Path:
        return self.report_folder / ".checkpoints"

    def finished(self, digest: str) -> Patient | None:
        """The patient, if its report was written from the same inputs and is still as it was written."""
        try:
            stored = json.loads((self._folder / "patient.json").read_text(encoding="utf-8"))
            current = stored["format_version"] == CHECKPOINT_FORMAT and stored["digest"] == digest
            if current and all(content_digest(self.report_folder / name) == was for name, was in stored["files"]):
                return from_json(stored["patient"])
        except _UNREADABLE:
            pass
        return None

    def finish(self, digest: str, patient: Patient, files: Collection[str], visit_digests: Collection[str]) -> None:
        """Record the report as written, and drop the visits that it no longer uses."""
        written = [(name, content_digest(self.report_folder / name)) for name in files]
        stored = {"format_version": CHECKPOINT_FORMAT, "digest": digest, "files": written, "patient": to_json(patient)}
        stale = [path.name for path in self._folder.glob("*.npz") if path.stem not in visit_digests]
        with staged_folder(self._folder, replaces=stale) as scratch:
            (scratch / "patient.json").write_text(json.dumps(stored), encoding="utf-8")

    def visit(self, digest: str) -> LoadedVisit | None:
        """The measured visit with its outlines, but without its scan."""
        try:
            with (self._folder / f"{digest}.npz").open("rb") as file, np.load(file, allow_pickle=False) as stored:
                if stored["format_version"] != CHECKPOINT_FORMAT:
                    return None
                holder = from_json(stored["visit"].tobytes().decode())
                (visit,) = holder.visits
                outlines = {
                    rater: _outline(stored, number, measurement.automatic)
                    for number, (rater, measurement) in enumerate(visit.measurements.items())
                }
                return LoadedVisit(visit, VisitImages(None, outlines), holder.models)
        except _UNREADABLE:
            return None

    def keep_visit(self, digest: str, loaded: LoadedVisit) -> None:
        holder = to_json(Patient("", (loaded.visit,), models=loaded.models))
        arrays: dict = {"format_version": CHECKPOINT_FORMAT, "visit": np.frombuffer(holder.encode(), np.uint8)}
        for number, rater in enumerate(loaded.visit.measurements):
            outline = loaded.images.outlines[rater]
            arrays |= {
                f"block{number}": outline.block.array,
                f"affines{number}": [outline.block.grid.affine, outline.grid.affine],
                f"shape{number}": outline.grid.shape,
                f"compartments{number}": sorted(outline.compartments),
            }
        with staged_folder(self._folder) as scratch:
            np.savez_compressed(scratch / f"{digest}.npz", **arrays)


def _outline(stored: Mapping[str, np.ndarray], number: int, automatic: bool) -> RaterOutline:
    block, (block_affine, affine) = stored[f"block{number}"], stored[f"affines{number}"]
    compartments = frozenset(map(Compartment, stored[f"compartments{number}"].tolist()))
    grid = Grid(tuple(stored[f"shape{number}"]), affine)
    return RaterOutline(Volume(block, Grid(block.shape, block_affine)), grid, compartments, automatic)
