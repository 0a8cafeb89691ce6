"""Batches of logistic, multinomial and Poisson regressions on subsets of a table's variables."""

from typing import NamedTuple

import numpy as np

from rashowidgets.runtime.jit import entry_kernel
from rashowidgets.solvers.folds import Columns, Folds
from rashowidgets.solvers.glm.newton import GlmObjective, Newton, empty_newton, minimize
from rashowidgets.solvers.lanes import (
    Layout,
    Scaled,
    empty_scaled,
    predict_test_rows,
    standardize,
    unscale,
    untested,
)
from rashowidgets.solvers.simd.vectors import WIDTH, lane, store


class Fits(NamedTuple):
    """What each candidate gave.

    ``coefficients`` is candidates x outputs x terms, from the fit on every row: the intercept and
    then slopes in the data's units. ``loss`` and ``rank`` are that fit's objective and number of
    free parameters. ``held_out`` is candidates x outputs x held-out rows, of linear predictors.
    """

    coefficients: np.ndarray
    loss: np.ndarray
    rank: np.ndarray
    held_out: np.ndarray


def fit_candidates(
    columns: Columns,
    candidates: np.ndarray,
    objective: GlmObjective,
    intercepts: np.ndarray,
    everything: Layout,
    flag: np.ndarray,
    tested: tuple[Folds, Layout] | None = None,
) -> Fits:
    """Fit each row of variables on the last group of ``everything``, and in the ``tested`` folds.

    ``intercepts`` are those of the model without variables, where each search starts.
    """
    n, n_outputs = len(candidates), objective.n_outputs
    n_terms = 1 + int(columns.count_terms(candidates).max())
    folds, layout = tested or untested(everything)
    length = max(len(everything.y), len(layout.y))
    fits = Fits(
        np.zeros((n, n_outputs, n_terms)),
        np.empty(n),
        np.empty(n, dtype=np.int64),
        np.empty((n, n_outputs, len(folds.test_rows))),
    )
    scaled = empty_scaled(n_terms, length)
    work = empty_newton(n_terms, n_outputs, length, layout.pooled)
    start = np.zeros(n_terms * n_outputs)
    candidates = np.array(candidates, dtype=np.int64, order="C")
    data = (columns, folds, everything, layout)
    _fit_candidates(*data, candidates, objective, intercepts, scaled, work, start, flag, fits)
    return fits


@entry_kernel
def _fit_candidates(
    columns: Columns,
    folds: Folds,
    everything: Layout,
    layout: Layout,
    candidates: np.ndarray,
    objective: GlmObjective,
    intercepts: np.ndarray,
    scaled: Scaled,
    work: Newton,
    start: np.ndarray,
    flag: np.ndarray,
    fits: Fits,
) -> None:
    n_folds, n_outputs = len(folds.test_start) - 1, objective.n_outputs
    width = 1 if layout.pooled else WIDTH
    for index in range(len(candidates)):
        # The fit on every row comes first: it is the start of every fold's.
        for group in range(-1, (n_folds + width - 1) // width):
            is_fold = group >= 0
            rows, part = (layout, group) if is_fold else (everything, len(everything.weights) - 1)
            n_terms = standardize(columns, candidates[index], rows, part, scaled)
            for i in range(n_terms * n_outputs):
                cold = intercepts[i // n_terms] if i % n_terms == 0 else 0.0
                store(work.coefficients, (i, 0), start[i] if is_fold else cold)
            loss, rank = minimize(
                scaled.design, n_terms, rows, part, objective, work, is_fold, flag
            )
            if is_fold:
                predict_test_rows(
                    folds,
                    group * width,
                    width,
                    scaled,
                    n_terms,
                    work.coefficients,
                    fits.held_out[index],
                )
            else:
                fits.loss[index], fits.rank[index] = lane(loss, 0), rank
                for i in range(n_terms * n_outputs):
                    start[i] = work.coefficients[i, 0]
                unscale(start, scaled, n_terms, fits.coefficients[index])
