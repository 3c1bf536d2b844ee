"""A labeled case as the seeded methods need it."""

import zlib
from dataclasses import dataclass

import numpy as np

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.compartments import Compartment
from GBMCommonLib.imaging.volume import Volume
from GBMCommonLib.training.cases import Case
from GBMEnsembleLib.segmentation.prepared import PreparedScan


@dataclass(frozen=True, eq=False)
class LabeledScan:
    """`tumor` is the enhancing label on the prepared scan's grid. `rng` depends on the case's name alone."""

    scan: PreparedScan
    tumor: Volume
    rng: np.random.Generator

    @classmethod
    def of(cls, case: Case) -> "LabeledScan":
        scan = case.scan()
        tumor = scan.with_array(case.labels(scan).array == Compartment.ENHANCING)
        if not tumor.array.any():
            raise InputError(f"{case.folder} has no enhancing label to place seeds in; leave the case out.")
        return cls(PreparedScan(scan), tumor.reoriented(), np.random.default_rng(zlib.crc32(case.name.encode())))
