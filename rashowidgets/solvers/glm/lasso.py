"""Newton's method for a generalized linear model with the lasso's penalty.

Each Newton step minimizes the likelihood's quadratic model plus the penalty. With three or more
classes every class has penalized slopes of its own. The likelihood depends only on their
differences from the first class's, which come last among the parameters.
"""

from typing import Any

import numpy as np

from rashowidgets.runtime.jit import inner_kernel, stop_requested
from rashowidgets.solvers.glm.newton import (
    GlmObjective,
    Newton,
    fill_hessian,
    has_risen,
    loss_and_gradient,
    may_overshoot,
)
from rashowidgets.solvers.lanes import Layout
from rashowidgets.solvers.least_squares.lasso_quadratic import Quadratic, minimize_quadratic
from rashowidgets.solvers.simd.vectors import WIDTH, first_lane, load, maximum, splat, store, where

_MOST_STEPS = 200
_TOLERANCE = 1e-6  # for the Newton decrement, so about the error of the coefficients that follow


@inner_kernel
def _absolute_slopes(point: np.ndarray, n: int, n_terms: int) -> Any:
    slopes = splat(0.0)
    for i in range(n):
        if i % n_terms:
            slopes += abs(load(point, (i, 0)))
    return slopes


@inner_kernel
def _add_first_class(newton: Newton, n_others: int, n_terms: int) -> None:
    """Raising the first class's parameters is lowering those of every other class."""
    gradient, hessian = newton.gradient, newton.hessian
    for term in range(n_terms):
        own = n_others + term
        slope = splat(0.0)
        for i in range(term, n_others, n_terms):
            slope -= load(gradient, (i, 0))
        store(gradient, (own, 0), slope)
        for j in range(own + 1):
            curvature = splat(0.0)
            for i in range(term, n_others, n_terms):
                curvature -= load(hessian, (max(i, j), min(i, j), 0))
            store(hessian, (own, j, 0), curvature)


@inner_kernel
def minimize_lasso(
    design: np.ndarray,
    n_terms: int,
    layout: Layout,
    group: int,
    objective: GlmObjective,
    newton: Newton,
    quadratic: Quadratic,
    penalty: float,
    is_near: bool,
    flag: np.ndarray,
) -> None:
    """Improve ``quadratic.point``. ``newton`` and ``quadratic`` share gradient and Hessian."""
    point, before = quadratic.point, newton.step  # the point before the latest step
    n_others = objective.n_outputs * n_terms
    n = n_others + n_terms if objective.n_outputs > 1 else n_others
    best = previous = splat(np.inf)
    needs_loss = not is_near
    for _ in range(_MOST_STEPS):
        for i in range(n_others):
            first = load(point, (n_others + i % n_terms, 0)) if n > n_others else splat(0.0)
            store(newton.coefficients, (i, 0), load(point, (i, 0)) - first)
        loss = loss_and_gradient(design, n_terms, layout, group, objective, newton, needs_loss)
        loss += penalty * _absolute_slopes(point, n, n_terms)
        loss = loss if needs_loss else splat(np.inf)
        overshot = has_risen(loss, best)
        if first_lane(overshot) < WIDTH:
            for i in range(n):
                value = load(point, (i, 0))
                store(point, (i, 0), where(overshot, 0.5 * (value + load(before, (i, 0))), value))
            continue
        best = loss
        fill_hessian(design, n_terms, layout, group, objective, newton)
        if n > n_others:
            _add_first_class(newton, n_others, n_terms)
        for i in range(n):
            store(before, (i, 0), load(point, (i, 0)))
        minimize_quadratic(quadratic, n, n_terms, splat(penalty))
        decrement = move = splat(0.0)
        for i in range(n):
            row = splat(0.0)
            for j in range(i + 1):
                change = load(point, (j, 0)) - load(before, (j, 0))
                row += (2.0 if j < i else 1.0) * change * load(newton.hessian, (i, j, 0))
            decrement += row * change
            move = maximum(move, abs(change))
        if not needs_loss and first_lane(may_overshoot(decrement, previous, move)) < WIDTH:
            for i in range(n):
                store(point, (i, 0), load(before, (i, 0)))
            needs_loss = True
            continue
        previous = decrement
        unfinished = decrement > _TOLERANCE * min(1.0, 10 * penalty)
        if first_lane(unfinished) == WIDTH or stop_requested(flag):
            break
