"""Turning the outputs of an estimator with class weights back into probabilities.

Weights multiply each class's odds, but by how much depends on the model: fully in a logistic
regression, hardly at all in a deep forest. So the factors are read off the outputs.
"""

from typing import Any

import numpy as np

_WEIGHTING = {"class_weight": None, "scale_pos_weight": 1, "is_unbalance": False}
_STANDARD_ERRORS = 2
_MAX_STEPS, _TOLERANCE = 200, 1e-6


def is_class_weighted(estimator: Any) -> bool:
    """Whether it, or an estimator inside it, was told to favor some class."""
    estimator = getattr(estimator, "best_estimator_", estimator)
    settings = estimator.get_params() if hasattr(estimator, "get_params") else {}
    named = ((key.rpartition("__")[2], value) for key, value in settings.items())
    return any(key in _WEIGHTING and value not in (None, _WEIGHTING[key]) for key, value in named)


def reweighted(scores: np.ndarray, factors: np.ndarray) -> np.ndarray:
    weighted = scores * factors
    return weighted / weighted.sum(axis=1, keepdims=True)


def correction(
    scores: np.ndarray, truth: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray | None:
    """A factor for each class that makes its mean probability its share of the rows.

    None if the two already agree, within the noise of that share.
    """
    n_rows, n_classes = len(scores) if weights is None else weights.sum(), scores.shape[1]
    shares = (np.bincount(truth, weights, n_classes) + 0.5) / (n_rows + n_classes / 2)
    noise = np.sqrt(shares * (1 - shares) / n_rows)
    if (np.abs(np.average(scores, 0, weights) - shares) <= _STANDARD_ERRORS * noise).all():
        return None
    factors = np.ones(n_classes)
    for _ in range(_MAX_STEPS):  # iterative proportional fitting
        means = np.average(reweighted(scores, factors), 0, weights)
        steps = np.divide(shares, means, out=np.ones(n_classes), where=means > 0)
        factors = np.maximum(factors * steps / (factors * steps).max(), _TOLERANCE)
        if np.ptp(steps[means > 0]) < _TOLERANCE:
            break
    return factors
