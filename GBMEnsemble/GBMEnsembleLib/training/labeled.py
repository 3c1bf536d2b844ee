"""A labeled case as the seeded methods need it."""

import zlib
from dataclasses import dataclass

import numpy as np

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.compartments import CORE, Compartment
from GBMCommonLib.imaging.volume import Volume
from GBMCommonLib.training.cases import Case
from GBMEnsembleLib.segmentation.prepared import PreparedScan


@dataclass(frozen=True, eq=False)
class LabeledScan:
    """`tumor` (the enhancing label) and `core` lie on the prepared scan's grid. `rng` depends on the name alone."""

    scan: PreparedScan
    tumor: Volume
    core: Volume
    rng: np.random.Generator

    @classmethod
    def of(cls, case: Case) -> "LabeledScan":
        scan = case.scan()
        labels = case.labels(scan).reoriented()
        tumor = labels.with_array(labels.array == Compartment.ENHANCING)
        if not tumor.array.any():
            raise InputError(f"{case.folder} has no enhancing label to place seeds in; leave the case out.")
        core = labels.with_array(np.isin(labels.array, CORE))
        return cls(PreparedScan(scan), tumor, core, np.random.default_rng(zlib.crc32(case.name.encode())))
