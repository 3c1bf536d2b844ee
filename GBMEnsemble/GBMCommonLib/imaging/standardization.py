"""Putting scans from any scanner on one intensity scale, after Nyul 2000."""

from collections.abc import Sequence

import numpy as np

PERCENTILES = (1, 10, 20, 30, 40, 50, 60, 70, 80, 90, 99)


def find_landmarks(values: np.ndarray) -> np.ndarray:
    """The `PERCENTILES` of a brain's values, nudged apart where they coincide."""
    landmarks = np.percentile(values, PERCENTILES)
    least_step = 1e-3 * (float(np.ptp(landmarks)) or float(np.ptp(values)) or 1.0)
    return landmarks[0] + np.concatenate([[0], np.cumsum(np.maximum(np.diff(landmarks), least_step))])


def learn_standard(landmarks_of_scans: Sequence[np.ndarray]) -> np.ndarray:
    """The mean landmarks, once each scan's outer ones have been stretched to 0 and 100."""
    return np.mean([100 * (marks - marks[0]) / (marks[-1] - marks[0]) for marks in landmarks_of_scans], axis=0)


def standardize(values: np.ndarray, landmarks: np.ndarray, standard: np.ndarray) -> np.ndarray:
    """Map a scan's landmarks to the standard ones, piece by linear piece.

    The end pieces go on without clipping, because enhancement usually lies above the last landmark.
    """
    slopes = np.diff(standard) / np.diff(landmarks)
    below, above = np.minimum(values - landmarks[0], 0), np.maximum(values - landmarks[-1], 0)
    return (np.interp(values, landmarks, standard) + slopes[0] * below + slopes[-1] * above).astype(np.float32)
