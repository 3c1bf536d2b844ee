"""A scan's broad shading and its intensity scale, measured so that resampling the scan hardly changes them."""

from itertools import combinations_with_replacement

import numpy as np
from scipy import ndimage

from GBMCommonLib.imaging.resampling import rescale
from GBMCommonLib.imaging.tissue import Levels
from GBMCommonLib.imaging.volume import Volume

_FINE_MM, _SAMPLE_MM = 2.0, 4.0
_EDGE_BLUR_MM = 3.0
_EDGE_SHARES = (0.8, 0.95)  # Of the blurred mask: from 2.5 to 5 mm inside a flat edge.
_TREND_BLUR_MM, _LEVELS_BLUR_MM = 2.0, 1.2
_FEWEST_SAMPLES = 100
_OUTLIER_DEVIATIONS = 3.4
_PERCENTILES = (1, 20, 50, 80)  # Edema fills up to about a fifth of the interior.


class Interior:
    """A brain that fades out toward its edge, where the values depend on who stripped the scan and on its grid."""

    def __init__(self, mask: Volume) -> None:
        share = rescale(mask, mask.grid.with_spacing(_FINE_MM))
        blurred = ndimage.gaussian_filter(share.array, _EDGE_BLUR_MM / _FINE_MM)
        blurred /= blurred.max()  # A porous mask has an interior too.
        self._weights = share.with_array(np.interp(blurred, _EDGE_SHARES, (0, 1)).astype(np.float32))
        self._grid = share.grid.with_spacing(_SAMPLE_MM)

    def log_trend(self, scan: Volume) -> Volume:
        """A quadratic through the logarithm of ordinary tissue, for `without_field`. Tumor and fluid do not count."""
        values, weights = self._sample(scan, _TREND_BLUR_MM)
        inside = (weights > 0.05) & (values > 0)
        solid = weights[inside] > 0.5
        if solid.sum() < _FEWEST_SAMPLES:
            return Volume(np.zeros_like(values), self._grid)
        axes = np.meshgrid(*(np.linspace(-1, 1, size) for size in values.shape), indexing="ij")
        factors = [np.ones(values.shape), *axes]
        terms = np.stack([first * second for first, second in combinations_with_replacement(factors, 2)], axis=-1)
        rows, logs, weights = terms[inside], np.log(values[inside]), weights[inside]
        misfit = logs - np.median(logs[solid])
        # Tukey's weights. A plane comes first, so that the curve does not start by bending toward a tumor.
        for count in [len(factors)] * 3 + [terms.shape[-1]] * 11:
            reach = _OUTLIER_DEVIATIONS * np.median(np.abs(misfit[solid])) + 1e-6
            weighted = rows[:, :count].T * (weights * np.maximum(1 - (misfit / reach) ** 2, 0) ** 2)
            fit = np.linalg.lstsq(weighted @ rows[:, :count], weighted @ logs, rcond=None)[0]
            misfit = logs - rows[:, :count] @ fit
        trend = terms @ fit
        return Volume(trend - trend[inside].mean(), self._grid)

    def levels(self, scan: Volume) -> Levels:
        """Levels without the noise and fine detail, whose share of the spread changes with every resampling."""
        values, weights = self._sample(scan, _LEVELS_BLUR_MM)
        inside = weights > 0.01
        found = np.percentile(values[inside], _PERCENTILES, method="inverted_cdf", weights=weights[inside] ** 2)
        return Levels.between(found, values[inside])

    def _sample(self, scan: Volume, blur_mm: float) -> tuple[np.ndarray, np.ndarray]:
        """Local means of the interior alone, and how much of it each one holds."""
        weighted = rescale(scan, self._weights.grid).array * self._weights.array
        sums, weights = (
            rescale(self._weights.with_array(ndimage.gaussian_filter(array, blur_mm / _FINE_MM)), self._grid).array
            for array in (weighted, self._weights.array)
        )
        return sums / np.maximum(weights, 1e-3), weights
