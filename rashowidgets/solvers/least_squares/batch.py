"""Batches of least-squares fits, plain or with the lasso's penalty, on subsets of variables.

A penalty is scikit-learn's ``alpha``. Where terms are collinear, the plain fit is the one of least
norm, as in scikit-learn. Only plain fits are whitened: a penalty depends on the columns as they
are, and leaves no slope on so small a part of them.
"""

from typing import NamedTuple

import numpy as np

from rashowidgets.runtime.jit import entry_kernel, inner_kernel, stop_requested
from rashowidgets.solvers.folds import Columns, Folds
from rashowidgets.solvers.least_squares.collinear import fit_stably, whiten_where_needed
from rashowidgets.solvers.least_squares.lasso_quadratic import (
    Quadratic,
    minimize_quadratic,
    step_on_support,
)
from rashowidgets.solvers.least_squares.normal_equations import (
    Normal,
    Sample,
    Shared,
    copy_part,
    count_terms,
    is_numeric,
    pose,
    unscale,
)
from rashowidgets.solvers.simd import cholesky
from rashowidgets.solvers.simd.vectors import WIDTH, largest, load, padded, splat, store

_MOST_REFINEMENTS = 8  # Steps are slightly damped, and each one corrects the last.
_SMALL_STEP = 1e-4
_MOST_PRODUCTS, _MOST_SHARED_TERMS = 5e8, 400  # about half a second, and 40 MB


class LeastSquares(NamedTuple):
    """Fits on every row: candidates x 1 x (intercept, slopes in the data's units), and so on."""

    coefficients: np.ndarray
    residual_squares: np.ndarray
    rank: np.ndarray


def pose_every_variable(sample: Sample) -> Normal | None:
    """The equations of all variables, of which each candidate's are a part, if they are cheap."""
    (n_variables, n_rows), n_terms = sample.columns.values.shape, sample.columns.term_start[-1]
    is_cheap = n_rows * (n_variables + 3) ** 2 <= _MOST_PRODUCTS and n_terms <= _MOST_SHARED_TERMS
    if not (is_cheap and sample.folds.n_folds < WIDTH):
        return None
    return _run(sample, np.arange(n_variables)[None], np.empty((1, 0)), False).normal


def held_out_values(
    sample: Sample,
    candidates: np.ndarray,
    penalties: np.ndarray,
    flag: np.ndarray,
    whole: Normal | None = None,
) -> np.ndarray:
    """Candidates x penalties x 1 x held-out rows. ``whole`` is from `pose_every_variable`."""
    each = np.tile(penalties, (len(candidates), 1))
    values = _run(sample, candidates, each, True, flag, whole).held_out
    near = {} if penalties.any() else whiten_where_needed(sample.columns, candidates, len(sample.y))
    for position, whitened in near.items():
        own = sample._replace(columns=whitened.columns)
        values[position] = _run(own, whitened.candidate, each[:1], True, flag).held_out[0]
    return values[:, :, None]


def fit_least_squares(
    sample: Sample, candidates: np.ndarray, penalties: np.ndarray, whole: Normal | None = None
) -> LeastSquares:
    """Fit each candidate on every row, with its own penalty."""

    def fit(columns: Columns, candidates: np.ndarray) -> LeastSquares:
        own, shared = sample._replace(columns=columns), whole if columns is sample.columns else None
        return _run(own, candidates, penalties[: len(candidates), None], False, whole=shared).fits

    if penalties.any():
        return fit(sample.columns, candidates)
    return fit_stably(fit, sample.columns, candidates, len(sample.y))


class _Outputs(NamedTuple):
    normal: Normal
    slopes: np.ndarray
    held_out: np.ndarray
    fits: LeastSquares


def _run(
    sample: Sample,
    candidates: np.ndarray,
    penalties: np.ndarray,
    in_folds: bool,
    flag: np.ndarray | None = None,
    whole: Normal | None = None,
) -> _Outputs:
    """``penalties`` has a row for each candidate."""
    n, n_terms = len(candidates), 1 + int(sample.columns.count_terms(candidates).max())
    out = _Outputs(
        Normal.zeros(n_terms, candidates.shape[1]),
        np.empty((n_terms, WIDTH)),
        np.empty((n, penalties.shape[1], len(sample.folds.test_rows) * in_folds)),
        LeastSquares(np.zeros((n, 1, n_terms)), np.empty(n), np.zeros(n, np.int64)),
    )
    n_groups = padded(sample.folds.n_folds) // WIDTH if in_folds else len(sample.weights)
    _fit_candidates(
        sample,
        np.array(candidates, dtype=np.int64, order="C"),
        np.array(penalties, dtype=np.float64, order="C"),
        np.arange(0 if in_folds else n_groups - 1, n_groups),
        Shared.of(whole),
        np.zeros(1, np.uint8) if flag is None else flag,
        *out,
    )
    return out


@inner_kernel
def _solve(quadratic: Quadratic, n_terms: int, penalty: float) -> None:
    count = load(quadratic.hessian, (0, 0, 0))
    if penalty > 0:
        minimize_quadratic(quadratic, n_terms, n_terms, penalty * count)
    else:
        for n_steps in range(_MOST_REFINEMENTS):
            step_on_support(quadratic, n_terms, n_terms, splat(0.0), n_steps > 0)
            size = splat(0.0)
            for term in range(n_terms):
                size += abs(load(quadratic.step, (term, 0)))
            if largest(size) < _SMALL_STEP:
                break


@inner_kernel
def _predict(
    columns: Columns,
    folds: Folds,
    candidate: np.ndarray,
    group: int,
    shift: np.ndarray,
    slopes: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write the predictions for the test rows of a group of folds, one in each lane."""
    for fold in range(group * WIDTH, min((group + 1) * WIDTH, len(folds.test_start) - 1)):
        start, stop = np.uint64(folds.test_start[fold]), np.uint64(folds.test_start[fold + 1])
        first, own = 1, fold % WIDTH
        for i in range(start, stop):
            out[i] = slopes[0, own]
        for variable in candidate:
            values, fill = columns.values[variable], columns.fills[columns.fill_row[variable], fold]
            slope, center = slopes[first, own], shift[first, own]
            numeric = is_numeric(columns, variable)
            for i in range(start, stop):
                value = values[np.uint64(folds.test_rows[i])]
                value = value if value == value else fill
                if numeric:
                    out[i] += slope * (value - center)
                else:
                    out[i] += slopes[np.uint64(first + np.int64(value)), own]
            first += count_terms(columns, variable)


@inner_kernel
def _describe(
    normal: Normal, n_terms: int, slopes: np.ndarray, fits: LeastSquares, index: int
) -> None:
    """Write the fit on every row, which the last lane of the last group always holds."""
    quadratic, products, own = normal.quadratic, normal.quadratic.hessian, WIDTH - 1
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


@entry_kernel
def _fit_candidates(
    sample: Sample,
    candidates: np.ndarray,
    penalties: np.ndarray,
    groups: np.ndarray,
    shared: Shared,
    flag: np.ndarray,
    normal: Normal,
    slopes: np.ndarray,
    held_out: np.ndarray,
    fits: LeastSquares,
) -> None:
    quadratic = normal.quadratic
    for index in range(len(candidates)):
        candidate = candidates[index]
        for group in groups:
            if stop_requested(flag):
                return
            if len(shared.products):
                n_terms = copy_part(shared, sample.columns.term_start, candidate, normal)
            else:
                n_terms = pose(sample, candidate, group, normal)
            for term in range(n_terms):
                store(quadratic.point, (term, 0), 0.0)
                store(quadratic.gradient, (term, 0), -load(quadratic.hessian, (n_terms, term, 0)))
            for setting in range(penalties.shape[1]):
                _solve(quadratic, n_terms, penalties[index, setting])
                unscale(normal, n_terms, slopes)
                if held_out.shape[2]:
                    out = held_out[index, setting]
                    _predict(
                        sample.columns, sample.folds, candidate, group, normal.shift, slopes, out
                    )
                else:
                    _describe(normal, n_terms, slopes, fits, index)
