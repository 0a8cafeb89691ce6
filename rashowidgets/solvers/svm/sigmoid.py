"""Platt scaling: probabilities from the margins that a model gave to rows it had not seen."""

import numpy as np
from scipy.special import expit

from rashowidgets.runtime.jit import kernel

_MOST_STEPS = 100


def fit_sigmoids(
    margins: np.ndarray, y: np.ndarray, n_repeats: float = 1.0, weights: np.ndarray | None = None
) -> np.ndarray:
    """Models x outputs x (slope, intercept), from models x outputs x rows.

    One output speaks for the second of two classes; of several, each is fitted against the rest.
    Each row of the table is among the margins ``n_repeats`` times.
    """
    n_models, n_outputs, _ = margins.shape
    sigmoids = np.empty((n_models, n_outputs, 2))
    weights = np.ones(len(y)) if weights is None else weights
    for output in range(n_outputs):
        is_own = y == (output if n_outputs > 1 else 1)
        n_own, n_others = weights[is_own].sum() / n_repeats, weights[~is_own].sum() / n_repeats
        # Platt's softened labels keep a perfect split from claiming certainty.
        labels = np.where(is_own, (n_own + 1) / (n_own + 2), 1 / (n_others + 2))
        own = np.ascontiguousarray(margins[:, output], dtype=np.float64)
        sigmoids[:, output] = _fit_each(own, labels, weights)
    return sigmoids


def apply_sigmoids(sigmoids: np.ndarray, margins: np.ndarray) -> np.ndarray:
    """Probabilities in the shape of ``margins``, whose last two axes are outputs and rows."""
    chances = expit(sigmoids[..., :1] * margins + sigmoids[..., 1:])
    if margins.shape[-2] > 1:
        chances += 1e-300
        chances /= chances.sum(axis=-2, keepdims=True)
    return chances


@kernel
def _fit_each(margins: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Newton's method, from a slope of zero. A slope that would be negative stays there."""
    sigmoids = np.empty((len(margins), 2))
    share = (labels * weights).sum() / weights.sum()
    for model, own in enumerate(margins):
        center = own.mean()
        slope, intercept = 0.0, np.log(share / (1 - share))
        slope_step, intercept_step, best = 0.0, 0.0, np.inf
        for _ in range(_MOST_STEPS):
            loss = pull = drift = bend = cross = mass = 0.0
            for row in range(len(own)):
                x = own[row] - center
                logit = slope * x + intercept
                odds = np.exp(-abs(logit))
                chance = (1.0 if logit > 0 else odds) / (1 + odds)
                loss += weights[row] * (max(logit, 0.0) + np.log(1 + odds) - labels[row] * logit)
                residual = weights[row] * (chance - labels[row])
                weight = weights[row] * chance * (1 - chance)
                pull, drift = pull + residual * x, drift + residual
                bend, cross, mass = bend + weight * x * x, cross + weight * x, mass + weight
            if loss > best + 1e-9:
                slope_step, intercept_step = slope_step / 2, intercept_step / 2
                slope, intercept = slope + slope_step, intercept + intercept_step
                continue
            best, determinant = loss, bend * mass - cross * cross
            if not determinant > 1e-18 * mass * mass or (slope == 0 and pull >= 0):
                break
            slope_step = (mass * pull - cross * drift) / determinant
            intercept_step = (bend * drift - cross * pull) / determinant
            slope, intercept = slope - slope_step, intercept - intercept_step
            if slope_step * pull + intercept_step * drift < 1e-5:
                break
        sigmoids[model, 0], sigmoids[model, 1] = slope, intercept - slope * center
    return sigmoids
