"""Folds laid out for vectors, and each fold's imputed, encoded and standardized design.

There are two layouts, and the solvers read both with the same code. On a short table each lane
holds a fold, so a vector is one row in ``WIDTH`` folds. Otherwise the lanes are *pooled*: a vector
is ``WIDTH`` rows of one fold, and sums over rows end with a sum over lanes.
"""

from typing import Any, NamedTuple

import numpy as np

from rashowidgets.runtime.arrays import aligned_zeros
from rashowidgets.runtime.jit import inner_kernel, step_kernel
from rashowidgets.solvers.folds import NUMERIC, Columns, Folds
from rashowidgets.solvers.simd.functions import sqrt
from rashowidgets.solvers.simd.padding import pad
from rashowidgets.solvers.simd.vectors import WIDTH, load, padded, splat, store, total, where

_MOST_ROWS_FOR_FOLD_LANES = 200
_ROWS_IN_CACHE = 2_000
ROUNDING = 1e-29  # A variance below this share of the squared mean is that of a constant.


class Layout(NamedTuple):
    """``weights[group]`` and ``y`` for each position; a group is one fold, or ``WIDTH`` of them."""

    y: np.ndarray
    weights: np.ndarray
    pooled: bool


class Scaled(NamedTuple):
    """``design`` is terms x positions, the intercept first; the other two are terms x lanes."""

    design: np.ndarray
    center: np.ndarray
    inverse_scale: np.ndarray


def pooled_layout(y: np.ndarray, folds: Folds) -> Layout:
    """A group for each fold, the one with every row included."""
    return Layout(pad(y), folds.train, True)


def fastest_layout(y: np.ndarray, folds: Folds) -> Layout:
    """Folds as lanes where there are enough of them and the rows stay in the cache."""
    n_lanes = padded(folds.n_folds)
    if len(y) > _MOST_ROWS_FOR_FOLD_LANES or 2 * folds.n_folds <= n_lanes or n_lanes == 0:
        return pooled_layout(y, folds)
    weights = weights_by_lane(folds, folds.n_folds, len(y))
    return Layout(pad(np.repeat(y, WIDTH)), weights.reshape(len(weights), -1), False)


def weights_by_lane(folds: Folds, n_lanes: int, n_rows: int) -> np.ndarray:
    """Groups x rows x lanes. Lanes past the last fold hold every row."""
    weights = aligned_zeros(padded(n_lanes) // WIDTH, n_rows, WIDTH)
    for group, own in enumerate(weights):
        lanes = np.minimum(group * WIDTH + np.arange(WIDTH), folds.n_folds)
        for start in range(0, n_rows, _ROWS_IN_CACHE):
            rows = slice(start, min(start + _ROWS_IN_CACHE, n_rows))
            own[rows] = folds.train[lanes, rows].T
    return weights


def empty_scaled(n_terms: int, length: int) -> Scaled:
    """Room for ``n_terms``, the intercept included, at ``length`` positions."""
    scaled = Scaled(*(aligned_zeros(n_terms, width) for width in (length, WIDTH, WIDTH)))
    scaled.design[0] = scaled.inverse_scale[0] = 1
    return scaled


@inner_kernel
def pool(vector: Any, pooled: bool) -> Any:
    """Finish a sum over rows."""
    return splat(total(vector)) if pooled else vector


@inner_kernel
def inverse_spread(variance: Any, mean: Any) -> Any:
    """The factor that standardizes a term, or 0 for a constant."""
    return where(variance > ROUNDING * mean * mean, 1.0 / sqrt(variance), 0.0)


@step_kernel
def standardize(
    columns: Columns, candidate: np.ndarray, layout: Layout, group: int, scaled: Scaled
) -> int:
    """Write the design of these variables in a group of folds; return its number of terms.

    Test rows are scaled too. A term that is constant in training becomes zero.
    """
    design, weights, pooled = scaled.design, layout.weights, layout.pooled
    length = len(layout.y)
    count = splat(0.0)
    for at in range(0, length, WIDTH):
        count += load(weights, (group, at))
    share = 1.0 / pool(count, pooled)
    term = 1
    for variable in candidate:
        if pooled:
            fill = splat(columns.fills[columns.fill_row[variable], group])
        else:
            fill = load(columns.fills, (columns.fill_row[variable], group * WIDTH))
        for source in range(columns.term_start[variable], columns.term_start[variable + 1]):
            level = columns.term_level[source]
            mean = splat(0.0)
            for at in range(0, length, WIDTH):
                if pooled:
                    x = load(columns.values, (variable, at))
                else:
                    x = splat(columns.values[variable, at // WIDTH])
                x = where(x == x, x, fill)
                if level != NUMERIC:
                    x = where(x == level, splat(1.0), 0.0)
                store(design, (term, at), x)
                mean += x * load(weights, (group, at))
            mean = pool(mean, pooled) * share
            drift = variance = splat(0.0)
            for at in range(0, length, WIDTH):
                x = load(design, (term, at)) - mean
                weighted = x * load(weights, (group, at))
                drift += weighted
                variance += weighted * x
            drift = pool(drift, pooled) * share
            mean += drift
            variance = pool(variance, pooled) * share - drift * drift
            inverse = inverse_spread(variance, mean)
            for at in range(0, length, WIDTH):
                store(design, (term, at), (load(design, (term, at)) - mean) * inverse)
            store(scaled.center, (term, 0), mean)
            store(scaled.inverse_scale, (term, 0), inverse)
            term += 1
    return term


@step_kernel
def predict_test_rows(
    folds: Folds,
    first: int,
    width: int,
    scaled: Scaled,
    n_terms: int,
    coefficients: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write the linear predictors of the test rows of ``width`` folds."""
    for offset in range(min(width, len(folds.test_start) - 1 - first)):
        for output in range(len(out)):
            for i in range(folds.test_start[first + offset], folds.test_start[first + offset + 1]):
                at = np.uintp(folds.test_rows[i] * width + offset)
                eta = 0.0
                for term in range(n_terms):
                    coefficient = coefficients[np.uintp(output * n_terms + term), offset]
                    eta += coefficient * scaled.design[term, at]
                out[output, i] = eta


@step_kernel
def unscale(standard: np.ndarray, scaled: Scaled, n_terms: int, out: np.ndarray) -> None:
    """Write outputs x terms in the data's units, from a pooled fit's flat coefficients."""
    for output in range(len(out)):
        for term in range(n_terms):
            slope = standard[output * n_terms + term] * scaled.inverse_scale[term, 0]
            out[output, term] = slope
            out[output, 0] -= slope * scaled.center[term, 0]
