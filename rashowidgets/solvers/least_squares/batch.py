"""Batches of least-squares fits, plain or with the lasso's penalty, on subsets of variables.

A penalty is scikit-learn's ``alpha``. Where terms are collinear, the plain fit is the one of least
norm, as in scikit-learn. Only plain fits are whitened: a penalty depends on the columns as they
are, and leaves no slope on so small a part of them.
"""

from typing import NamedTuple

import numpy as np

from rashowidgets.runtime.jit import entry_kernel, inner_kernel, stop_requested
from rashowidgets.solvers.folds import Columns
from rashowidgets.solvers.least_squares.collinear import fit_stably, whiten_where_needed
from rashowidgets.solvers.least_squares.lasso_quadratic import (
    Quadratic,
    minimize_quadratic,
    step_on_support,
)
from rashowidgets.solvers.least_squares.normal_equations import (
    Normal,
    Sample,
    count_terms,
    is_numeric,
    pose,
    unscale,
)
from rashowidgets.solvers.simd import cholesky
from rashowidgets.solvers.simd.vectors import WIDTH, largest, load, splat

_MOST_REFINEMENTS = 8  # Steps are slightly damped, and each one corrects the last.
_SMALL_STEP = 1e-4


class LeastSquares(NamedTuple):
    """Fits on every row: candidates x 1 x (intercept, slopes in the data's units), and so on."""

    coefficients: np.ndarray
    residual_squares: np.ndarray
    rank: np.ndarray


def held_out_values(
    sample: Sample, candidates: np.ndarray, penalties: np.ndarray, flag: np.ndarray
) -> np.ndarray:
    """Candidates x penalties x 1 x held-out rows."""
    values = _held_out_values(sample, candidates, penalties, flag)
    near = {} if penalties.any() else whiten_where_needed(sample.columns, candidates, len(sample.y))
    for position, whitened in near.items():
        own = sample._replace(columns=whitened.columns)
        values[position] = _held_out_values(own, whitened.candidate, penalties, flag)[0]
    return values


def _held_out_values(
    sample: Sample, candidates: np.ndarray, penalties: np.ndarray, flag: np.ndarray
) -> np.ndarray:
    candidates, normal, slopes = _allocate(sample, candidates)
    out = np.empty((len(candidates), len(penalties), len(sample.folds.test_rows)))
    _cross_validate(sample, candidates, penalties, normal, slopes, flag, out)
    return out[:, :, None]


def fit_least_squares(
    sample: Sample, candidates: np.ndarray, penalties: np.ndarray
) -> LeastSquares:
    """Fit each candidate on every row, with its own penalty."""

    def fit(columns: Columns, candidates: np.ndarray) -> LeastSquares:
        own, n = sample._replace(columns=columns), len(candidates)
        candidates, normal, slopes = _allocate(own, candidates)
        fits = LeastSquares(np.zeros((n, 1, len(slopes))), np.empty(n), np.zeros(n, np.int64))
        _fit_every_row(own, candidates, penalties, normal, slopes, fits)
        return fits

    if penalties.any():
        return fit(sample.columns, candidates)
    return fit_stably(fit, sample.columns, candidates, len(sample.y))


def _allocate(sample: Sample, candidates: np.ndarray) -> tuple[np.ndarray, Normal, np.ndarray]:
    n_terms = 1 + int(sample.columns.count_terms(candidates).max())
    candidates = np.array(candidates, dtype=np.int64, order="C")
    return candidates, Normal.zeros(n_terms, candidates.shape[1]), np.empty((n_terms, WIDTH))


@inner_kernel
def _solve(quadratic: Quadratic, n_terms: int, penalty: float) -> None:
    count = load(quadratic.hessian, (0, 0, 0))
    if penalty > 0:
        minimize_quadratic(quadratic, n_terms, n_terms, penalty * count)
    else:
        for _ in range(_MOST_REFINEMENTS):
            step_on_support(quadratic, n_terms, n_terms, splat(0.0))
            size = splat(0.0)
            for term in range(n_terms):
                size += abs(load(quadratic.step, (term, 0)))
            if largest(size) < _SMALL_STEP:
                break


@inner_kernel
def _predict(
    sample: Sample,
    candidate: np.ndarray,
    fold: int,
    shift: np.ndarray,
    slopes: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write the predictions for the test rows of the folds from ``fold`` on, one in each lane."""
    columns, folds, lanes = sample.columns, sample.folds, sample.test_lanes
    start = np.uint64(folds.test_start[fold])
    stop = np.uint64(folds.test_start[min(fold + WIDTH, len(folds.test_start) - 1)])
    for i in range(start, stop):
        out[i] = slopes[0, lanes[i]]
    first = 1
    for variable in candidate:
        values, fills = columns.values[variable], columns.fills[columns.fill_row[variable], fold:]
        own_slopes, centers, numeric = slopes[first:], shift[first], is_numeric(columns, variable)
        for i in range(start, stop):
            value, own = values[np.uint64(folds.test_rows[i])], lanes[i]
            value = value if value == value else fills[own]
            if numeric:
                out[i] += own_slopes[0, own] * (value - centers[own])
            else:
                out[i] += own_slopes[np.int64(value), own]
        first += count_terms(columns, variable)


@entry_kernel
def _cross_validate(
    sample: Sample,
    candidates: np.ndarray,
    penalties: np.ndarray,
    normal: Normal,
    slopes: np.ndarray,
    flag: np.ndarray,
    out: np.ndarray,
) -> None:
    n_folds = len(sample.folds.test_start) - 1
    for index, candidate in enumerate(candidates):
        for first in range(0, n_folds, WIDTH):
            if stop_requested(flag):
                return
            n_terms = pose(sample, candidate, first // WIDTH, normal)
            for setting, penalty in enumerate(penalties):
                _solve(normal.quadratic, n_terms, penalty)
                unscale(normal, n_terms, slopes)
                _predict(sample, candidate, first, normal.shift, slopes, out[index, setting])


@entry_kernel
def _fit_every_row(
    sample: Sample,
    candidates: np.ndarray,
    penalties: np.ndarray,
    normal: Normal,
    slopes: np.ndarray,
    fits: LeastSquares,
) -> None:
    quadratic, products = normal.quadratic, normal.quadratic.hessian
    own = WIDTH - 1  # The last lane of the last group always holds every row.
    for index, candidate in enumerate(candidates):
        n_terms = pose(sample, candidate, len(sample.weights) - 1, normal)
        _solve(quadratic, n_terms, penalties[index])
        unscale(normal, n_terms, slopes)
        squares = products[n_terms, n_terms, own]
        for term in range(n_terms):
            fits.coefficients[index, 0, term] = slopes[term, own]
            fits.coefficients[index, 0, 0] -= slopes[term, own] * normal.shift[term, own]
            pull = quadratic.gradient[term, own] - products[n_terms, term, own]
            squares += quadratic.point[term, own] * pull
        fits.residual_squares[index] = squares
        cholesky.factor(products, n_terms)
        for term in range(n_terms):
            fits.rank[index] += products[term, term, own] > 0
