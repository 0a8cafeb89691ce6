"""Pareto-smoothed importance weights that leave out one row (Vehtari et al. 2017).

All rows are smoothed at once: ArviZ takes them one by one, which would nearly double a usual fit.
"""

import numpy as np
from scipy.special import exprel, softmax

_LARGEST_PARETO_K = 0.7
_SHORTEST_TAIL = 5
# Weights within this factor of their mean are reliable whatever the shape of their tail.
_EVEN_WEIGHTS = 3
# The shape is drawn toward one half, as if by this many more draws.
_PRIOR_DRAWS = 10


def leave_one_out(log_density: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights (rows x draws) and each row's Pareto k, NaN where no tail can be fitted."""
    weights = np.exp(log_density.min(axis=1, keepdims=True) - log_density)
    n_draws, pareto_k = weights.shape[1], np.full(len(weights), np.nan)
    length = int(min(n_draws / 5, 3 * np.sqrt(n_draws)))
    if length >= _SHORTEST_TAIL:
        largest = np.argsort(weights, axis=1)[:, -length - 1 :]
        tails = np.take_along_axis(weights, largest, axis=1)
        with np.errstate(all="ignore"):  # ties in a tail make its fit NaN
            pareto_k, scale = _fit_pareto(tails[:, 1:] - tails[:, :1])
            depths = -np.log1p(-(np.arange(length) + 0.5) / length)
            smoothed = tails[:, :1] + scale[:, None] * depths * exprel(pareto_k[:, None] * depths)
        is_fitted = np.isfinite(smoothed).all(axis=1) & (tails[:, -_SHORTEST_TAIL] < 1)
        pareto_k[~is_fitted] = np.nan
        smoothed = np.where(is_fitted[:, None], np.minimum(smoothed, 1), tails[:, 1:])
        np.put_along_axis(weights, largest[:, 1:], smoothed, axis=1)
    return weights / weights.sum(axis=1, keepdims=True), pareto_k


def _fit_pareto(excesses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Shape and scale of each ascending row, by the method of Zhang and Stephens (2009)."""
    count = excesses.shape[1]
    n_points, quartile = 30 + int(np.sqrt(count)), excesses[:, [int(count / 4 + 0.5) - 1]]
    spreads = np.sqrt(n_points / (np.arange(n_points) + 0.5)) - 1
    rates = spreads / (3 * quartile) - 1 / excesses[:, -1:]  # a grid of shape / scale
    shapes = np.log1p(rates[:, :, None] * excesses[:, None]).mean(axis=2)
    rate = np.vecdot(softmax(count * (np.log(rates / shapes) - shapes), axis=1), rates)
    shape = np.log1p(rate[:, None] * excesses).mean(axis=1)
    return (count * shape + 0.5 * _PRIOR_DRAWS) / (count + _PRIOR_DRAWS), shape / rate


def max_pareto_k(n_draws: int) -> float:
    """The heaviest tail that this many draws can be trusted on (Vehtari et al. 2024)."""
    return min(1 - 1 / float(np.log10(n_draws)), _LARGEST_PARETO_K)


def is_reliable(weights: np.ndarray, pareto_k: np.ndarray) -> np.ndarray:
    n_draws = weights.shape[1]
    return (pareto_k <= max_pareto_k(n_draws)) | (weights.max(axis=1) * n_draws <= _EVEN_WEIGHTS)
