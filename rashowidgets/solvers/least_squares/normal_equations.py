"""The normal equations of ``WIDTH`` folds at once, one in each lane.

No design matrix is built. A row has one nonzero term per variable, however many categories that
has, so the products are added up row by row, and standardized afterwards.
"""

from typing import Any, NamedTuple

import numpy as np

from rashowidgets.runtime.arrays import aligned_zeros
from rashowidgets.runtime.jit import inner_kernel
from rashowidgets.solvers.folds import NUMERIC, Columns, Folds
from rashowidgets.solvers.lanes import inverse_spread, weights_by_lane
from rashowidgets.solvers.least_squares.lasso_quadratic import Quadratic
from rashowidgets.solvers.simd.vectors import WIDTH, lane, load, splat, store, where

_TILE = 20  # rows; few enough for their cells to stay in the fastest cache


class Sample(NamedTuple):
    """``weights`` is groups x rows x lanes. Fold ``f`` is lane ``f % WIDTH`` of its group."""

    columns: Columns
    folds: Folds
    y: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, columns: Columns, folds: Folds, y: np.ndarray) -> "Sample":
        return cls(columns, folds, y, weights_by_lane(folds, len(folds.train), len(y)))


class Normal(NamedTuple):
    """The terms are the intercept, those of the variables, and last ``y``. So are the slots."""

    quadratic: Quadratic
    shift: np.ndarray  # terms x lanes: what was taken off a number before it was multiplied
    mean: np.ndarray  # of what was left
    inverse_scale: np.ndarray
    slot_terms: np.ndarray  # slots x a tile of rows: each row's nonzero term
    slot_cells: np.ndarray  # and its value, by lane; a spare slot holds one of them weighted
    has_one_term: np.ndarray

    @classmethod
    def zeros(cls, n_terms: int, n_variables: int) -> "Normal":
        shift, mean, inverse_scale = aligned_zeros(3, n_terms + 1, WIDTH)
        slots = n_variables + 2
        terms, cells = np.zeros((slots, _TILE), np.uint64), aligned_zeros(slots + 1, _TILE, WIDTH)
        cells[0] = 1
        quadratic = Quadratic.zeros(n_terms + 1)
        return cls(quadratic, shift, mean, inverse_scale, terms, cells, np.ones(slots, bool))


class Shared(NamedTuple):
    """What `pose` wrote for all variables at once. It may be empty."""

    products: np.ndarray
    shift: np.ndarray
    mean: np.ndarray
    inverse_scale: np.ndarray

    @classmethod
    def of(cls, whole: Normal | None) -> "Shared":
        if whole is None:
            return cls(np.empty((0, 0, WIDTH)), *np.empty((3, 0, WIDTH)))
        return cls(whole.quadratic.hessian, whole.shift, whole.mean, whole.inverse_scale)


@inner_kernel
def is_numeric(columns: Columns, variable: int) -> bool:
    return columns.term_level[columns.term_start[variable]] == NUMERIC


@inner_kernel
def count_terms(columns: Columns, variable: int) -> int:
    return columns.term_start[variable + 1] - columns.term_start[variable]


@inner_kernel
def _cell(columns: Columns, variable: Any, group: int, row: Any) -> Any:
    value = columns.values[variable, row]
    if value == value:
        return splat(value)
    return load(columns.fills, (columns.fill_row[variable], group * WIDTH))


@inner_kernel
def _find_shifts(sample: Sample, candidate: np.ndarray, group: int, normal: Normal) -> int:
    """Numbers are centered first, or a large offset would swamp their products."""
    n_terms = 1
    for variable in candidate:
        for term in range(n_terms, n_terms + count_terms(sample.columns, variable)):
            store(normal.shift, (term, 0), 0.0)
        if is_numeric(sample.columns, variable):
            sums = counts = splat(0.0)
            for row in range(len(sample.y)):
                weight = load(sample.weights, (group, row, 0))
                sums += weight * _cell(sample.columns, variable, group, row)
                counts += weight
            store(normal.shift, (n_terms, 0), sums / counts)
        n_terms += count_terms(sample.columns, variable)
    return n_terms


@inner_kernel
def _read_tile(
    sample: Sample, candidate: np.ndarray, group: int, start: Any, size: Any, normal: Normal
) -> None:
    columns, terms, cells = sample.columns, normal.slot_terms, normal.slot_cells
    first, last = 1, len(candidate) + 1
    for slot in range(1, last):
        variable = np.uint64(candidate[slot - 1])
        normal.has_one_term[slot] = numeric = is_numeric(columns, variable)
        shift = load(normal.shift, (first, 0))
        for i in range(size):
            cell = _cell(columns, variable, group, start + i)
            terms[slot, i] = first if numeric else first + np.int64(lane(cell, 0))
            store(cells, (slot, i, 0), cell - shift if numeric else splat(1.0))
        first += count_terms(columns, variable)
    for i in range(size):
        terms[last, i] = first
        store(cells, (last, i, 0), sample.y[start + i])


@inner_kernel
def _add_products(sample: Sample, group: int, start: Any, size: Any, normal: Normal) -> None:
    products, terms, cells = normal.quadratic.hessian, normal.slot_terms, normal.slot_cells
    spare = len(terms)
    for a in range(len(terms)):
        for i in range(size):
            weight = load(sample.weights, (group, start + i, 0))
            store(cells, (spare, i, 0), weight * load(cells, (a, i, 0)))
        for b in range(a + 1):
            if normal.has_one_term[a] and normal.has_one_term[b]:
                # Taking turns, two sums need not wait for each other.
                sums = other_sums = splat(0.0)
                for i in range(size):
                    product = load(cells, (spare, i, 0)) * load(cells, (b, i, 0))
                    sums, other_sums = other_sums, sums + product
                at = (terms[a, 0], terms[b, 0], 0)
                store(products, at, load(products, at) + sums + other_sums)
                continue
            for i in range(size):
                at = (terms[a, i], terms[b, i], 0)
                product = load(cells, (spare, i, 0)) * load(cells, (b, i, 0))
                store(products, at, load(products, at) + product)


@inner_kernel
def _standardize(normal: Normal, n_terms: int) -> None:
    """Center the products of every term and of ``y``, and scale those of the terms."""
    products = normal.quadratic.hessian
    count = load(products, (0, 0, 0))
    for a in range(1, n_terms + 1):
        sums = load(products, (a, 0, 0))
        mean = sums / count
        center = mean + load(normal.shift, (a, 0))
        variance = load(products, (a, a, 0)) / count - mean * mean
        # Sums of fractional weights round, so a level that every row has can seem to vary.
        variance = where(variance > 1e-11 * mean * mean, variance, 0.0)
        inverse = inverse_spread(variance, center) if a < n_terms else splat(1.0)
        store(normal.mean, (a, 0), mean)
        store(normal.inverse_scale, (a, 0), inverse)
        store(products, (a, 0, 0), 0.0)
        for b in range(1, a + 1):
            centered = load(products, (a, b, 0)) - sums * load(normal.mean, (b, 0))
            store(products, (a, b, 0), centered * inverse * load(normal.inverse_scale, (b, 0)))


@inner_kernel
def pose(sample: Sample, candidate: np.ndarray, group: int, normal: Normal) -> int:
    """Write the standardized products of the terms and ``y``; return the number of terms."""
    quadratic = normal.quadratic
    n_terms = _find_shifts(sample, candidate, group, normal)
    for a in range(n_terms + 1):
        for b in range(a + 1):
            store(quadratic.hessian, (a, b, 0), 0.0)
    for row in range(0, len(sample.y), _TILE):
        start, size = np.uint64(row), np.uint64(min(_TILE, len(sample.y) - row))
        _read_tile(sample, candidate, group, start, size, normal)
        _add_products(sample, group, start, size, normal)
    _standardize(normal, n_terms)
    return n_terms


@inner_kernel
def copy_part(shared: Shared, term_start: np.ndarray, candidate: np.ndarray, normal: Normal) -> int:
    """As `pose`, without a pass over the rows."""
    sources, n_terms = normal.quadratic.support, 1  # which the solver has yet to use
    sources[0] = 0
    for variable in candidate:
        for term in range(term_start[variable], term_start[variable + 1]):
            sources[n_terms] = term + 1
            n_terms += 1
    sources[n_terms] = len(shared.products) - 1
    for a in range(n_terms + 1):
        store(normal.shift, (a, 0), load(shared.shift, (sources[a], 0)))
        store(normal.mean, (a, 0), load(shared.mean, (sources[a], 0)))
        store(normal.inverse_scale, (a, 0), load(shared.inverse_scale, (sources[a], 0)))
        for b in range(a + 1):
            product = load(shared.products, (sources[a], sources[b], 0))
            store(normal.quadratic.hessian, (a, b, 0), product)
    return n_terms


@inner_kernel
def unscale(normal: Normal, n_terms: int, out: np.ndarray) -> None:
    """Write the intercept and slopes, terms x lanes, for terms less their ``shift``."""
    intercept = load(normal.mean, (n_terms, 0))
    for term in range(1, n_terms):
        slope = load(normal.quadratic.point, (term, 0)) * load(normal.inverse_scale, (term, 0))
        intercept -= slope * load(normal.mean, (term, 0))
        store(out, (term, 0), slope)
    store(out, (0, 0), intercept)
