"""The posterior predictive distribution, which is a mixture over the draws."""

import numpy as np
from scipy.special import ndtr, ndtri, pdtr

from rashowidgets.solvers.glm.families import LOGISTIC, POISSON, Univariate

_MOST_STEPS = 64
_LAST_STEP = 0.005  # of sigma. A Newton step leaves an error of about its square


def draw_outcomes(
    family: Univariate, predictor: np.ndarray, sigma: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """One for each row and draw."""
    mean = family.mean(predictor)
    if family.code == LOGISTIC:
        return (rng.random(mean.shape) < mean).astype(float)
    return rng.poisson(mean).astype(float) if family.code == POISSON else rng.normal(mean, sigma)


def quantile(
    family: Univariate, share: float, predictor: np.ndarray, sigma: np.ndarray
) -> np.ndarray:
    """Of each row's outcome, from rows x draws; for two classes, of its probability."""
    if family.code == LOGISTIC:
        return family.mean(np.quantile(predictor, share, axis=1))
    if family.code == POISSON:
        return _of_counts(share, family.mean(predictor))
    return _of_normals(share, predictor, sigma)


def _of_normals(share: float, predictor: np.ndarray, sigma: np.ndarray) -> np.ndarray:
    """By Newton's method from the normal of the same variance, or else by halving."""
    each = predictor + sigma * ndtri(share)
    low, high = each.min(axis=1), each.max(axis=1)
    spread = np.sqrt(predictor.var(axis=1) + np.mean(sigma**2))
    y = (predictor.mean(axis=1) + spread * ndtri(share)).clip(low, high)
    for _ in range(_MOST_STEPS):
        z = (y[:, None] - predictor) / sigma
        excess = ndtr(z).mean(axis=1) - share
        density = np.exp(-0.5 * z * z) @ (1 / sigma) / (np.sqrt(2 * np.pi) * len(sigma))
        low, high = np.where(excess < 0, y, low), np.where(excess < 0, high, y)
        step = excess / (density + 1e-300)
        is_inside = (low <= y - step) & (y - step <= high)
        y = np.where(is_inside, y - step, (low + high) / 2)
        if (np.where(is_inside, abs(step), high - low) <= _LAST_STEP * sigma.min()).all():
            break
    return y


def _of_counts(share: float, rate: np.ndarray) -> np.ndarray:
    reach = abs(ndtri(share)) / 2 + 1  # the root of a count varies by about one half
    low = np.floor(np.maximum(np.sqrt(rate.min(axis=1)) - reach, 0) ** 2)
    high = np.ceil((np.sqrt(rate.max(axis=1)) + reach) ** 2)
    for _ in range(_MOST_STEPS):
        if not len(rows := np.flatnonzero(low < high)):
            break
        middle = (low[rows] + high[rows]) // 2
        is_past = pdtr(middle[:, None], rate[rows]).mean(axis=1) >= share
        high[rows[is_past]], low[rows[~is_past]] = middle[is_past], middle[~is_past] + 1
    return high
