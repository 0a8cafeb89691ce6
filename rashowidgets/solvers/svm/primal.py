"""A head start for the linear machine on a long table, in time that grows only as the rows do.

Newton's method minimizes the primal objective with the hinge's corner rounded over a band
(Chapelle 2007). Once the band is narrower than the dual's tolerance, the slopes of the rounded
hinge are dual coefficients that leave little or nothing to be done.
"""

from typing import NamedTuple

import numpy as np

from rashowidgets.runtime.arrays import aligned_zeros
from rashowidgets.runtime.jit import inner_kernel, stop_requested
from rashowidgets.solvers.simd import cholesky
from rashowidgets.solvers.simd.vectors import (
    WIDTH,
    first_lane,
    load,
    maximum,
    minimum,
    splat,
    store,
    total,
    where,
)
from rashowidgets.solvers.svm.dual import Dual, set_coefficient

_BANDS = (2.0, 0.3, 0.05, 0.01, 0.002, 0.0004)
_MOST_STEPS = 100
_TOLERANCE = 1e-5  # for the gradient, which is how far the dual's slopes are from the primal's


class Primal(NamedTuple):
    """The intercept comes first. The last axis is the lane, as `cholesky` wants it."""

    slopes: np.ndarray
    gradient: np.ndarray
    step: np.ndarray
    hessian: np.ndarray

    @classmethod
    def zeros(cls, n_terms: int) -> "Primal":
        slopes, gradient, step = aligned_zeros(3, n_terms, WIDTH)
        return cls(slopes, gradient, step, aligned_zeros(n_terms, n_terms, WIDTH))


@inner_kernel
def _evaluate(design: np.ndarray, dual: Dual, band: float, primal: Primal) -> float:
    """Return the objective; write its gradient and Hessian, and the dual coefficients."""
    n, gradient, hessian = len(design), primal.gradient, primal.hessian
    for a in range(n):
        store(gradient, (a, 0), 0.0)
        for b in range(a + 1):
            store(hessian, (a, b, 0), 0.0)
    losses = splat(0.0)
    for at in range(0, len(dual.sign), WIDTH):
        decision = splat(0.0)
        for a in range(n):
            decision += load(primal.slopes, (a, 0)) * load(design, (a, at))
        bound = load(dual.lower, at) + load(dual.upper, at)
        shortfall = 1 - where(bound > 0, decision, -decision)
        share = minimum(maximum(shortfall * (1 / band), 0), 1)
        losses += abs(bound) * share * (shortfall - 0.5 * band * share)
        store(dual.coefficient, at, share * bound)
        for a in range(n):
            store(gradient, (a, 0), load(gradient, (a, 0)) - share * bound * load(design, (a, at)))
        curvature = where((share > 0) & (share < 1), abs(bound) * (1 / band), 0)
        if first_lane(curvature > 0) < WIDTH:
            for a in range(n):
                weighted = curvature * load(design, (a, at))
                for b in range(a + 1):
                    product = weighted * load(design, (b, at))
                    store(hessian, (a, b, 0), load(hessian, (a, b, 0)) + product)
    objective = total(losses)
    for a in range(n):
        slope = primal.slopes[a, 0] if a else 0.0
        objective += 0.5 * slope * slope
        store(gradient, (a, 0), total(load(gradient, (a, 0))) + slope)
        for b in range(a):
            store(hessian, (a, b, 0), total(load(hessian, (a, b, 0))))
        diagonal = total(load(hessian, (a, a, 0)))
        store(hessian, (a, a, 0), diagonal + (a > 0 or diagonal == 0))
    return objective


@inner_kernel
def _minimize(
    design: np.ndarray, dual: Dual, band: float, primal: Primal, flag: np.ndarray
) -> None:
    n, slopes, step = len(design), primal.slopes, primal.step
    best = np.inf
    for _ in range(_MOST_STEPS):
        objective = _evaluate(design, dual, band, primal)
        steepest = 0.0
        for a in range(n):
            steepest = max(steepest, abs(primal.gradient[a, 0]))
        if steepest < _TOLERANCE or stop_requested(flag):
            break
        if objective <= best * (1 + 1e-12):
            best = objective
            cholesky.factor(primal.hessian, n)
            cholesky.solve(primal.hessian, n, primal.gradient, step)
            for a in range(n):
                store(slopes, (a, 0), load(slopes, (a, 0)) - load(step, (a, 0)))
        else:
            for a in range(n):
                store(slopes, (a, 0), load(slopes, (a, 0)) + 0.75 * load(step, (a, 0)))
                store(step, (a, 0), 0.25 * load(step, (a, 0)))


@inner_kernel
def start_from_primal(design: np.ndarray, dual: Dual, primal: Primal, flag: np.ndarray) -> None:
    """Set the dual's coefficients, but not its residuals. ``design`` starts with a row of ones."""
    for a in range(len(design)):
        store(primal.slopes, (a, 0), 0.0)
    for band in _BANDS:
        _minimize(design, dual, band, primal, flag)
    # The coefficients must sum to zero, even where Newton's method has not quite converged.
    excess = -primal.gradient[0, 0]
    for row, value in enumerate(dual.coefficient):
        cut = min(max(excess, min(value, 0.0)), max(value, 0.0))
        excess -= cut
        set_coefficient(dual, row, value - cut)
