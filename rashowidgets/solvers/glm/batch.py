"""Batches of generalized linear models on subsets of a table's variables."""

from typing import NamedTuple

import numpy as np

from rashowidgets.runtime.jit import entry_kernel
from rashowidgets.solvers.folds import Columns, Folds
from rashowidgets.solvers.glm.lasso import minimize_lasso
from rashowidgets.solvers.glm.newton import GlmObjective, Newton, empty_newton, minimize
from rashowidgets.solvers.lanes import (
    Layout,
    Scaled,
    empty_scaled,
    predict_test_rows,
    standardize,
    unscale,
)
from rashowidgets.solvers.least_squares.lasso_quadratic import Quadratic
from rashowidgets.solvers.simd.vectors import WIDTH, lane, store


class Fits(NamedTuple):
    """What each candidate gave.

    ``coefficients`` is candidates x penalties x outputs x terms, from the fit on every row: the
    intercept and then slopes in the data's units. ``held_out`` has the linear predictors of the
    held-out rows in place of the terms. Without the lasso there is one penalty, and ``loss`` and
    ``rank`` are the objective and the number of free parameters of the fit on every row.
    """

    coefficients: np.ndarray
    loss: np.ndarray
    rank: np.ndarray
    held_out: np.ndarray


class GlmTask(NamedTuple):
    """What to fit on the last group of ``everything``, starting from ``intercepts``.

    Each of ``lassos`` multiplies the absolute slopes beside the summed loss: it is 1 / C. They take
    the place of the objective's ridge.
    """

    everything: Layout
    objective: GlmObjective
    intercepts: np.ndarray
    lassos: np.ndarray = np.zeros(1)


class _Buffers(NamedTuple):
    scaled: Scaled
    newton: Newton
    point: np.ndarray  # the parameters that the solver improves
    starts: np.ndarray  # penalties x parameters, from the fit on every row


def fit_candidates(
    task: GlmTask,
    columns: Columns,
    candidates: np.ndarray,
    flag: np.ndarray,
    tested: tuple[Folds, Layout] | None = None,
) -> Fits:
    """Fit each row of variables on every row of the table, and in the ``tested`` folds."""
    untested = Folds(task.everything.weights, np.empty(0, np.int64), np.zeros(1, np.int64))
    folds, layout = tested or (untested, task.everything)
    n, n_outputs = len(candidates), len(task.intercepts)
    n_terms = 1 + int(columns.count_terms(candidates).max())
    length = max(len(task.everything.y), len(layout.y))
    newton, quadratic = empty_newton(n_terms, n_outputs, length, layout.pooled), None
    if task.lassos.any():
        quadratic = Quadratic.zeros(n_terms * n_outputs)
        quadratic = quadratic._replace(hessian=newton.hessian, gradient=newton.gradient)
    point = newton.coefficients if quadratic is None else quadratic.point
    starts = np.zeros((len(task.lassos), n_terms * n_outputs))
    buffers = _Buffers(empty_scaled(n_terms, length), newton, point, starts)
    shape = n, len(task.lassos), n_outputs
    held_out = np.empty((*shape, len(folds.test_rows)))
    fits = Fits(np.zeros((*shape, n_terms)), np.empty(n), np.empty(n, np.int64), held_out)
    candidates = np.array(candidates, dtype=np.int64, order="C")
    _fit_candidates(task, columns, candidates, folds, layout, buffers, quadratic, flag, fits)
    return fits


@entry_kernel
def _fit_candidates(
    task: GlmTask,
    columns: Columns,
    candidates: np.ndarray,
    folds: Folds,
    layout: Layout,
    buffers: _Buffers,
    quadratic: Quadratic | None,
    flag: np.ndarray,
    fits: Fits,
) -> None:
    scaled, newton, point, starts = buffers
    design, objective = scaled.design, task.objective
    n_folds, width = len(folds.test_start) - 1, 1 if layout.pooled else WIDTH
    for index in range(len(candidates)):
        # The fit on every row comes first: it is the start of every fold's.
        for group in range(-1, (n_folds + width - 1) // width):
            is_fold = group >= 0
            rows = layout if is_fold else task.everything
            part = group if is_fold else len(rows.weights) - 1
            n_terms = standardize(columns, candidates[index], rows, part, scaled)
            n = n_terms * len(task.intercepts)
            for setting, penalty in enumerate(task.lassos):
                if is_fold or setting == 0:
                    for i in range(n):
                        cold = task.intercepts[i // n_terms] if i % n_terms == 0 else 0.0
                        store(point, (i, 0), starts[setting, i] if is_fold else cold)
                if quadratic is None:  # and then the lasso is never compiled
                    loss, rank = minimize(
                        design, n_terms, rows, part, objective, newton, is_fold, is_fold, flag
                    )
                    if not is_fold:
                        fits.loss[index], fits.rank[index] = lane(loss, 0), rank
                else:
                    minimize_lasso(
                        design,
                        n_terms,
                        rows,
                        part,
                        objective,
                        newton,
                        quadratic,
                        penalty,
                        is_fold,
                        flag,
                    )
                if is_fold:
                    own = fits.held_out[index, setting]
                    predict_test_rows(folds, group * width, width, scaled, n_terms, point, own)
                else:
                    for i in range(n):
                        starts[setting, i] = point[i, 0]
                    unscale(starts[setting], scaled, n_terms, fits.coefficients[index, setting])
