"""Batches of logistic and multinomial regressions with the lasso's penalty.

Each Newton step minimizes the likelihood's quadratic model plus the penalty. With three or more
classes every class has penalized slopes of its own. The likelihood depends only on their
differences from the first class's, which come last among the parameters.
"""

from typing import Any, NamedTuple

import numpy as np

from rashowidgets.runtime.arrays import aligned_zeros
from rashowidgets.runtime.jit import entry_kernel, inner_kernel, stop_requested
from rashowidgets.solvers.folds import Columns, Folds
from rashowidgets.solvers.glm.newton import (
    GlmObjective,
    Newton,
    empty_newton,
    fill_hessian,
    has_risen,
    loss_and_gradient,
)
from rashowidgets.solvers.lanes import (
    Layout,
    Scaled,
    empty_scaled,
    predict_test_rows,
    standardize,
    unscale,
    untested,
)
from rashowidgets.solvers.least_squares.lasso_quadratic import Quadratic, minimize_quadratic
from rashowidgets.solvers.simd.vectors import WIDTH, first_lane, load, splat, store, where

_MOST_STEPS = 200
_TOLERANCE = 1e-6  # for the Newton decrement, so about the error of the coefficients that follow


class LassoPath(NamedTuple):
    """A penalty multiplies the absolute slopes beside the summed loss: it is 1 / C."""

    columns: Columns
    everything: Layout
    objective: GlmObjective
    penalties: np.ndarray


class _Buffers(NamedTuple):
    """``newton`` and ``quadratic`` share their gradient and Hessian."""

    objective: GlmObjective
    scaled: Scaled
    newton: Newton
    quadratic: Quadratic
    starts: np.ndarray  # penalties x parameters, from the fit on every row


def fit_path(
    path: LassoPath,
    candidates: np.ndarray,
    flag: np.ndarray,
    tested: tuple[Folds, Layout] | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Fit on every row, and in the ``tested`` folds.

    Both results are candidates x penalties x outputs x something: the intercept and the slopes
    in the data's units, and the logits of the held-out rows.
    """
    folds, layout = tested or untested(path.everything)
    is_binary = path.objective.n_outputs == 1
    n_outputs = 1 if is_binary else path.objective.n_outputs + 1
    n_terms = 1 + int(path.columns.count_terms(candidates).max())
    length = max(len(layout.y), len(path.everything.y))
    newton = empty_newton(n_terms, n_outputs, length)
    buffers = _Buffers(
        path.objective,
        empty_scaled(n_terms, length),
        newton,
        Quadratic.zeros(n_terms * n_outputs)._replace(
            hessian=newton.hessian, gradient=newton.gradient
        ),
        aligned_zeros(len(path.penalties), n_terms * n_outputs),
    )
    shape = (len(candidates), len(path.penalties), n_outputs)
    coefficients, logits = np.zeros((*shape, n_terms)), np.empty((*shape, len(folds.test_rows)))
    candidates = np.array(candidates, dtype=np.int64, order="C")
    _fit_paths(path, candidates, folds, layout, buffers, flag, coefficients, logits)
    if is_binary:
        return coefficients, logits
    return np.roll(coefficients, 1, axis=2), np.roll(logits, 1, axis=2)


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
def _minimize(
    buffers: _Buffers,
    n: int,
    n_terms: int,
    layout: Layout,
    group: int,
    penalty: float,
    flag: np.ndarray,
) -> None:
    """Improve ``quadratic.point``. ``newton.step`` holds the point before the latest step."""
    objective, newton, design = buffers.objective, buffers.newton, buffers.scaled.design
    point, before = buffers.quadratic.point, newton.step
    n_others = objective.n_outputs * n_terms
    best = splat(np.inf)
    for _ in range(_MOST_STEPS):
        for i in range(n_others):
            first = load(point, (n_others + i % n_terms, 0)) if n > n_others else splat(0.0)
            store(newton.coefficients, (i, 0), load(point, (i, 0)) - first)
        loss = loss_and_gradient(design, n_terms, layout, group, objective, newton)
        loss += penalty * _absolute_slopes(point, n, n_terms)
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
        minimize_quadratic(buffers.quadratic, n, n_terms, splat(penalty))
        decrement = splat(0.0)
        for i in range(n):
            row = splat(0.0)
            for j in range(i + 1):
                change = load(point, (j, 0)) - load(before, (j, 0))
                row += (2.0 if j < i else 1.0) * change * load(newton.hessian, (i, j, 0))
            decrement += row * change
        unfinished = decrement > _TOLERANCE * min(1.0, 10 * penalty)
        if first_lane(unfinished) == WIDTH or stop_requested(flag):
            break


@entry_kernel
def _fit_paths(
    path: LassoPath,
    candidates: np.ndarray,
    folds: Folds,
    layout: Layout,
    buffers: _Buffers,
    flag: np.ndarray,
    coefficients: np.ndarray,
    logits: np.ndarray,
) -> None:
    scaled, point, starts = buffers.scaled, buffers.quadratic.point, buffers.starts
    n_folds, width = len(folds.test_start) - 1, 1 if layout.pooled else WIDTH
    for index in range(len(candidates)):
        for group in range(-1, (n_folds + width - 1) // width):
            is_fold = group >= 0
            rows = layout if is_fold else path.everything
            part = group if is_fold else len(rows.weights) - 1
            n_terms = standardize(path.columns, candidates[index], rows, part, scaled)
            n = n_terms * logits.shape[2]
            for setting, penalty in enumerate(path.penalties):
                if is_fold or setting == 0:
                    for i in range(n):
                        store(point, (i, 0), starts[setting, i] if is_fold else 0.0)
                _minimize(buffers, n, n_terms, rows, part, penalty, flag)
                if is_fold:
                    own = logits[index, setting]
                    predict_test_rows(folds, group * width, width, scaled, n_terms, point, own)
                else:
                    for i in range(n):
                        starts[setting, i] = point[i, 0]
                    unscale(starts[setting], scaled, n_terms, coefficients[index, setting])
