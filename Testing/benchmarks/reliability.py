"""Whether a confidence map's chances come true as often as they say."""

from itertools import pairwise

import numpy as np

EDGES = np.array([0.02, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.98])
"""Voxels that are surer than this would flatter any map."""


class Reliability:
    def __init__(self):
        self._sums = np.zeros((3, len(EDGES) - 1))

    def add(self, chances, came_true):
        unsure = (chances > EDGES[0]) & (chances < EDGES[-1])
        chances, came_true = chances[unsure], came_true[unsure]
        self._sums += [np.histogram(chances, EDGES, weights=each)[0] for each in (None, chances, 1.0 * came_true)]

    @property
    def error(self):
        """The mean gap between the stated chance and the share that came true."""
        counts, stated, true = self._sums
        return float(np.abs(stated - true).sum() / counts.sum())

    def row(self, title):
        counts, _, true = self._sums
        return title, *(f"{hits / count:.0%}" if count else "" for hits, count in zip(true, counts, strict=True))


HEADING = ("Came true, of those said to be", *(f"{100 * a:.0f}-{100 * b:.0f} %" for a, b in pairwise(EDGES)))
