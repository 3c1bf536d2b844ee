"""Labeled cases, prepared as a user's visit would be."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from GBMCommonLib.imaging.compartments import Compartment
from GBMCommonLib.imaging.resampling import resample
from GBMCommonLib.imaging.sequences import SEQUENCES
from GBMCommonLib.imaging.volume import Volume, bounding_box
from GBMCommonLib.training.cases import Case
from GBMLongitudinalLib.compartments.necrosis import necrotic_chance
from GBMLongitudinalLib.compartments.network_inputs import scaled_images
from GBMLongitudinalLib.compartments.preparation import prepare
from GBMLongitudinalLib.compartments.visit import Visit
from GBMLongitudinalLib.training.heads import Head


@dataclass(frozen=True)
class Example:
    """A visit, and its reference labels on the same grid."""

    visit: Visit
    labels: Volume

    @classmethod
    def of(cls, case: Case) -> "Example":
        scans = {key: case.scan(key) for key in SEQUENCES}
        visit = prepare(scans, sources=dict.fromkeys(scans, case.name)).visit
        return cls(visit, with_divided_core(resample(case.labels(scans["t1c"]), visit.brain.grid, nearest=True), visit))

    def visit_with(self, sequences: Collection[str]) -> Visit:
        return replace(self.visit, channels={key: self.visit.channels[key] for key in sequences})

    def head(self) -> Head:
        return Head.of(scaled_images(self.visit)[0], self.visit.brain.array, self.labels.array)


def with_divided_core(labels: Volume, visit: Visit) -> Volume:
    """The labels with non-enhancing tumor split off from necrosis by rule, unless the expert has told them apart."""
    box, t1c, divided = bounding_box(labels.array, 6), visit.channels["t1c"], labels.array.copy()
    if box is not None and not np.any(divided == Compartment.NON_ENHANCING):
        block = divided[box]
        necrotic = necrotic_chance(block == Compartment.ENHANCING, t1c.values[box], t1c.landmarks) > 0.5
        block[(block == Compartment.NECROSIS) & ~necrotic] = Compartment.NON_ENHANCING
    return labels.with_array(divided)
