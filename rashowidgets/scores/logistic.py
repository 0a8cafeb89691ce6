"""Many small logistic regressions at once, on counts by cell. No fit passes over the rows.

``counts`` is fits x classes x cells. A design is fits x cells x terms, or one that all fits share.
"""

from functools import cache

import numpy as np

_MOST_STEPS = 60
_LONGEST_STEP = 2.0  # in any cell's log odds; beyond it Newton's method can overshoot
_TOLERANCE = 1e-6  # of the loss; the last step then about squares it
_DAMPING = 1e-10


@cache
def cell_design(size: int) -> np.ndarray:
    """Cells x terms: the intercept, then the answer to each of ``size`` rules."""
    answers = np.arange(2**size)[:, None] >> np.arange(size) & 1
    return np.column_stack([np.ones(2**size), answers])


def fit_logistic(design: np.ndarray, counts: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Fits x terms: the coefficients of least log loss."""
    coef, sizes = start.copy(), counts.sum(axis=1)
    active = np.arange(len(coef))
    for _ in range(_MOST_STEPS):
        own, n = design if design.ndim == 2 else design[active], sizes[active]
        risks = risk(log_odds(own, coef[active]))
        residuals = counts[active, 1] - n * risks
        gradient = residuals @ own if own.ndim == 2 else (residuals[:, None] @ own)[:, 0]
        step = np.linalg.solve(hessian(own, n, risks), gradient[..., None])[..., 0]
        longest = np.abs(log_odds(own, step)).max(axis=1, keepdims=True)
        coef[active] += step * (_LONGEST_STEP / np.maximum(longest, _LONGEST_STEP))
        active = active[(step * gradient).sum(axis=1) > _TOLERANCE * n.sum(axis=1)]
        if not len(active):
            break
    return coef


def log_odds(design: np.ndarray, coef: np.ndarray) -> np.ndarray:
    return coef @ design.T if design.ndim == 2 else (design @ coef[..., None])[..., 0]


def risk(odds: np.ndarray) -> np.ndarray:
    """The logistic function, several times quicker than scipy's."""
    return 1 / (1 + np.exp(np.minimum(-odds, 700)))


def hessian(design: np.ndarray, sizes: np.ndarray, risks: np.ndarray) -> np.ndarray:
    """Fits x terms x terms, damped just enough to be solved where terms coincide."""
    variances, n_terms = sizes * risks * (1 - risks), design.shape[-1]
    if design.ndim == 2:
        products = (design[:, :, None] * design[:, None]).reshape(len(design), -1)
        found = (variances @ products).reshape(-1, n_terms, n_terms)
    else:
        found = (design.swapaxes(1, 2) * variances[:, None]) @ design
    return found + _DAMPING * sizes.sum(axis=1)[:, None, None] * np.eye(n_terms)


def log_loss(counts: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """Each fit's mean loss, from the log odds of its cells."""
    sizes = counts.sum(axis=1)
    if_first = np.maximum(odds, 0) + np.log1p(np.exp(-np.abs(odds)))
    return (sizes * if_first - counts[:, 1] * odds).sum(axis=1) / sizes.sum(axis=1)
