"""Logistic regression with bounds on its weights, which scikit-learn's lacks."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit


def fit_logistic(
    columns: np.ndarray, truth: np.ndarray, prior: np.ndarray, bounds: Sequence[tuple], *, shrinkage: float = 0.0
) -> np.ndarray:
    """A weight for each column. The search starts at `prior`, toward which `shrinkage` also draws the result."""

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds, departure = columns @ weights, weights - prior
        value = np.mean(np.logaddexp(0, log_odds) - truth * log_odds) + shrinkage * departure @ departure
        return value, (expit(log_odds) - truth) @ columns / len(truth) + 2 * shrinkage * departure

    return minimize(loss, prior, jac=True, bounds=bounds).x
