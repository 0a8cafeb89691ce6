"""Minimize a convex quadratic plus an L1 penalty, one problem in each lane.

Coordinate descent alone crawls on correlated variables. Here it only lets coefficients in; Newton
steps on the nonzero ones, cut short where one reaches zero, then find the exact minimum.
"""

from typing import Any, NamedTuple

import numpy as np

from rashowidgets.runtime.arrays import aligned_zeros
from rashowidgets.runtime.jit import inner_kernel, step_kernel
from rashowidgets.solvers.simd import cholesky
from rashowidgets.solvers.simd.vectors import WIDTH, first_lane, load, minimum, splat, store, where

_DAMPING = 1e-10  # Along a flat direction, the step then runs until a coefficient is zero.
_SLACK = 1 + 1e-7
_STEPS_PER_PARAMETER = 20


class Quadratic(NamedTuple):
    """The last axis is the lane. Only the lower triangle of ``hessian`` is read.

    ``gradient`` is that of the quadratic at ``point``, and the two change together. Every
    ``n_terms``-th parameter is an intercept, which bears no penalty.
    """

    hessian: np.ndarray
    gradient: np.ndarray
    point: np.ndarray
    reduced: np.ndarray
    step: np.ndarray
    support: np.ndarray

    @classmethod
    def zeros(cls, n: int) -> "Quadratic":
        hessian, reduced = aligned_zeros(2, n, n, WIDTH)
        gradient, point, step = aligned_zeros(3, n, WIDTH)
        return cls(hessian, gradient, point, reduced, step, np.zeros(n, np.int64))


@inner_kernel
def _move(problem: Quadratic, n: int, parameter: int, target: Any) -> None:
    change = target - load(problem.point, (parameter, 0))
    store(problem.point, (parameter, 0), target)
    for i in range(n):
        curvature = load(problem.hessian, (max(i, parameter), min(i, parameter), 0))
        store(problem.gradient, (i, 0), load(problem.gradient, (i, 0)) + curvature * change)


@inner_kernel
def _admit(problem: Quadratic, n: int, n_terms: int, penalty: Any) -> bool:
    """Move each zero whose gradient outweighs the penalty, and say whether there was one."""
    admitted = False
    for i in range(n):
        value, gradient = load(problem.point, (i, 0)), load(problem.gradient, (i, 0))
        enters = (value == 0) & (abs(gradient) > _SLACK * penalty)
        if i % n_terms and first_lane(enters) < WIDTH:
            pull = gradient - where(gradient > 0, penalty, -penalty)
            curvature = load(problem.hessian, (i, i, 0)) + _DAMPING
            _move(problem, n, i, where(enters, -pull / curvature, value))
            admitted = True
    return admitted


@step_kernel
def step_on_support(
    problem: Quadratic, n: int, n_terms: int, penalty: Any, is_repeat: bool
) -> bool:
    """Take a Newton step, and say whether it was cut short to keep a penalized sign.

    A step that ``is_repeat`` has the support of the last, and uses its factors.
    """
    point, support, step = problem.point, problem.support, problem.step
    size = np.int64(0)
    for i in range(n):
        value = load(point, (i, 0))
        price = penalty if i % n_terms else splat(0.0)
        is_free = (value != 0) | (price == 0)
        if first_lane(is_free) < WIDTH:
            for k in range(0 if is_repeat else size):
                entry = where(is_free, load(problem.hessian, (i, support[k], 0)), 0.0)
                other_is_free = load(problem.reduced, (k, k, 0)) > 0
                store(problem.reduced, (size, k, 0), where(other_is_free, entry, 0.0))
            if not is_repeat:
                diagonal = load(problem.hessian, (i, i, 0)) * (1 + _DAMPING) + _DAMPING
                store(problem.reduced, (size, size, 0), where(is_free, diagonal, 0.0))
            slope = load(problem.gradient, (i, 0)) + where(value > 0, price, -price)
            store(step, (size, 0), where(is_free, slope, 0.0))
            support[size] = i
            size += 1
    if not is_repeat:
        cholesky.factor(problem.reduced, size)
    cholesky.solve(problem.reduced, size, step, step)

    length = splat(1.0)
    for k in range(size):
        if support[k] % n_terms:
            to_zero = load(point, (support[k], 0)) / load(step, (k, 0))
            length = where((to_zero > 0) & (penalty > 0), minimum(to_zero, length), length)
    for k in range(size):
        value, full_step = load(point, (support[k], 0)), load(step, (k, 0))
        target = value - length * full_step
        if support[k] % n_terms:
            target = where((value / full_step == length) & (penalty > 0), 0.0, target)
        _move(problem, n, support[k], target)
    return first_lane(length < 1) < WIDTH


@inner_kernel
def minimize_quadratic(problem: Quadratic, n: int, n_terms: int, penalty: Any) -> None:
    """Take the first ``n`` parameters of ``problem.point`` to the minimum."""
    for _ in range(_STEPS_PER_PARAMETER * n):
        cut_short = step_on_support(problem, n, n_terms, penalty, np.bool_(False))
        if not cut_short and not _admit(problem, n, n_terms, penalty):
            break
