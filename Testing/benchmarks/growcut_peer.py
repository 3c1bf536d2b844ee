"""Slicer's GrowCut filter, and seeded methods run beside it with both readers' seeds."""

import time
from collections import defaultdict

import numpy as np
import slicer
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkImageData

from benchmarks.goals import show, validation_cases
from benchmarks.reliability import Reliability
from GBMCommonLib.imaging.compartments import Compartment
from GBMCommonLib.imaging.measures import dice
from GBMEnsembleLib.segmentation.marks import Marks
from GBMEnsembleLib.segmentation.pipeline import segment
from GBMEnsembleLib.segmentation.prepared import PreparedScan
from GBMEnsembleLib.segmentation.seeds import Seeds, read_seeds

PEER, ONE_CLICK = "Slicer's GrowCut", "one click"


class Contest:
    """Each attribute has a list, or for `reliability` a tally, for each method and for the peer."""

    def __init__(self, data, methods):
        self.dice, self.a_against_b, self.against_peer, self.seconds = (defaultdict(list) for _ in range(4))
        self.reliability = defaultdict(Reliability)
        for case in validation_cases(data):
            scan = case.scan()
            truth = case.labels(scan).array == Compartment.ENHANCING
            readers = [read_seeds(data / "seeds" / f"{case.name}.{reader}.mrk.json") for reader in "ab"]
            runs = {PEER: [slicer_growcut(scan, seeds) for seeds in readers]}
            runs |= {method: [self._ours(scan, seeds, method, truth) for seeds in readers] for method in methods}
            for name, run in runs.items():
                masks, seconds = zip(*run, strict=True)
                self.dice[name] += [dice(mask, truth) for mask in masks]
                self.against_peer[name] += [dice(mask, peer[0]) for mask, peer in zip(masks, runs[PEER], strict=True)]
                self.a_against_b[name].append(dice(*masks))
                self.seconds[name] += seconds

    def _ours(self, scan, seeds, method, truth):
        chosen = (Seeds(seeds.tumor_lps_mm[:1]), "ensemble") if method == ONE_CLICK else (seeds, method)
        outline = segment(PreparedScan(scan), *chosen)
        self.reliability[method].add(outline.confidence.array, truth[scan.grid.box_of(outline.confidence.grid)])
        return outline.labels.array != 0, outline.seconds

    def time_ratio(self, method):
        return sum(self.seconds[method]) / sum(self.seconds[PEER])

    def print(self):
        rows = [
            (
                name,
                np.mean(each),
                np.median(each),
                np.mean(self.a_against_b[name]),
                np.mean(self.seconds[name]),
                self.time_ratio(name),
            )
            for name, each in self.dice.items()
        ]
        show(("Method", "Mean Dice", "Median Dice", "a against b", "Mean seconds", "Time ratio"), rows)


def as_vtk(array, spacing_mm):
    image = vtkImageData()
    image.SetDimensions(array.shape[::-1])
    image.SetSpacing(spacing_mm[::-1])
    image.GetPointData().SetScalars(numpy_to_vtk(array.ravel(), deep=True))
    return image


def slicer_growcut(scan, seeds):
    """The filter's mask within Huo's volume of interest, and the time of the filter alone."""
    marks = Marks.of(seeds, scan.grid)
    block = scan.cropped(marks.volume_of_interest())
    marks, painted = marks.on(block.grid), np.zeros(block.grid.shape, np.int16)
    painted[marks.voxels(marks.tumor)], painted[marks.voxels(marks.background)] = 1, 2
    grow_cut = slicer.vtkImageGrowCutSegment()
    grow_cut.SetIntensityVolume(as_vtk(block.array, block.grid.spacing_mm))
    grow_cut.SetSeedLabelVolume(as_vtk(painted, block.grid.spacing_mm))
    started = time.perf_counter()
    grow_cut.Update()
    seconds = time.perf_counter() - started
    grown = vtk_to_numpy(grow_cut.GetOutput().GetPointData().GetScalars()).reshape(painted.shape)
    return block.with_array(grown == 1).uncropped(scan.grid).array, seconds
