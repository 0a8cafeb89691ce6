"""Many small logistic regressions, on counts by cell. No fit passes over the rows.

``counts`` is fits x classes x cells, and the first term of a design is the intercept.
"""

import math
from functools import cache

import numpy as np
from scipy.special import expit

from rashowidgets.runtime.jit import entry_kernel, step_kernel

_MOST_STEPS = 60
_LONGEST_STEP = 2.0  # in any cell's log odds; beyond it Newton's method can overshoot
_TOLERANCE = 1e-6  # of the loss; the last step then about squares it
_DAMPING = 1e-10  # just enough to solve where terms coincide


@cache
def cell_design(size: int) -> np.ndarray:
    """Cells x terms: the intercept, then the answer to each of ``size`` rules."""
    answers = np.arange(2**size)[:, None] >> np.arange(size) & 1
    return np.column_stack([np.ones(2**size), answers])


def hessians(counts: np.ndarray, coef: np.ndarray) -> np.ndarray:
    """Fits x terms x terms, on the `cell_design`."""
    n_terms, sizes = coef.shape[1], counts.sum(axis=1)
    design = cell_design(n_terms - 1)
    risks = expit(coef @ design.T)
    products = (design[:, :, None] * design[:, None]).reshape(len(design), -1)
    found = ((sizes * risks * (1 - risks)) @ products).reshape(-1, n_terms, n_terms)
    return found + _DAMPING * sizes.sum(axis=1)[:, None, None] * np.eye(n_terms)


def fit_logistic(
    designs: np.ndarray, counts: np.ndarray, doubts: np.ndarray, start: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each fit's coefficients, and its mean log loss.

    ``designs`` is fits x cells x terms, or holds one for all. In fitting, but not in the loss, the
    share ``doubts`` of each class counts as the other class.
    """
    coef, losses = np.array(start, order="C"), np.empty(len(start))
    system = np.empty((coef.shape[1], coef.shape[1] + 1))
    _fit(np.ascontiguousarray(designs), np.ascontiguousarray(counts), doubts, coef, losses, system)
    return coef, losses


@entry_kernel
def _fit(
    designs: np.ndarray,
    counts: np.ndarray,
    doubts: np.ndarray,
    coefs: np.ndarray,
    losses: np.ndarray,
    system: np.ndarray,
) -> None:
    for at in range(len(coefs)):
        design, own, coef = designs[at % len(designs)], counts[at], coefs[at]
        for _ in range(_MOST_STEPS):
            if _newton_step(design, own, doubts, coef, system) < _TOLERANCE:
                break
        loss = n_rows = 0.0
        for cell in range(len(design)):
            size = own[0, cell] + own[1, cell]
            if size != 0:
                odds = 0.0
                for term in range(len(coef)):
                    odds += design[cell, term] * coef[term]
                if_first = max(odds, 0.0) + math.log(1 + math.exp(-abs(odds)))
                loss += size * if_first - own[1, cell] * odds
                n_rows += size
        losses[at] = loss / n_rows


@step_kernel
def _newton_step(
    design: np.ndarray, counts: np.ndarray, doubts: np.ndarray, coef: np.ndarray, system: np.ndarray
) -> float:
    """Move ``coef``, and return about twice the mean loss that was left to gain.

    ``system`` takes the upper half of the Hessian, beside the gradient, which becomes the step.
    """
    last, n_rows = len(coef), 0.0
    for i in range(last):
        for j in range(last + 1):
            system[i, j] = 0.0
    for cell in range(len(design)):
        size = counts[0, cell] + counts[1, cell]
        if size != 0:
            odds = 0.0
            for i in range(last):
                odds += design[cell, i] * coef[i]
            risk = 1 / (1 + math.exp(-odds))
            seen = counts[0, cell] * doubts[0] + counts[1, cell] * (1 - doubts[1])
            n_rows += size
            for i in range(last):
                value = design[cell, i]
                if value != 0:
                    system[i, last] += value * (seen - size * risk)
                    for j in range(i, last):
                        system[i, j] += value * size * risk * (1 - risk) * design[cell, j]
    gain = _solve(system, _DAMPING * n_rows)
    longest = _LONGEST_STEP
    for cell in range(len(design)):
        if counts[0, cell] + counts[1, cell] != 0:
            change = 0.0
            for i in range(last):
                change += design[cell, i] * system[i, last]
            longest = max(longest, abs(change))
    for i in range(last):
        coef[i] += system[i, last] * _LONGEST_STEP / longest
    return gain / n_rows


@step_kernel
def _solve(system: np.ndarray, damping: float) -> float:
    """Gaussian elimination of a symmetric system. Returns the right side times the solution."""
    last, product = len(system), 0.0
    for i in range(last):
        system[i, i] += damping
        product += system[i, last] * system[i, last] / system[i, i]
        for j in range(i + 1, last):
            factor = system[i, j] / system[i, i]
            for k in range(j, last + 1):
                system[j, k] -= factor * system[i, k]
    for i in range(last - 1, -1, -1):
        for j in range(i + 1, last):
            system[i, last] -= system[i, j] * system[j, last]
        system[i, last] /= system[i, i]
    return product
