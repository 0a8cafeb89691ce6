"""A long table sorted by fold, for cross-validation in which each row is tested once.

Fold ``f`` then trains on every block of rows but block ``f``, so a sum over one block serves all
the other folds. Numbers are standardized once for all folds: a fold's own scaling would change
nothing but the ridge on each slope.
"""

from typing import NamedTuple

import numpy as np

from rashowidgets.runtime.arrays import aligned_zeros
from rashowidgets.solvers.folds import NUMERIC, Columns, Folds
from rashowidgets.solvers.simd.vectors import WIDTH, padded

_MOST_CELLS = 20_000_000  # The table is copied.
_SMALL_VARIANCE = 1e-6  # of a fold, as a share of that of all rows
_NO_SHARE = 1e-12


class Blocks(NamedTuple):
    """Block ``b`` has the positions ``starts[b] : starts[b + 1]``, padded with rows of no weight.

    ``values`` is variables x positions. Each term has its ``source`` variable and its ``level``,
    and for each fold a lane of ``fills`` and of ``variances``. The lanes after the folds' are
    those of every row. A constant term has the variance 1.
    """

    values: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    starts: np.ndarray
    source: np.ndarray
    level: np.ndarray
    fills: np.ndarray
    variances: np.ndarray


class Blocked(NamedTuple):
    """A term of ``blocks`` is ``(x - center) * inverse_scale``."""

    blocks: Blocks
    center: np.ndarray
    inverse_scale: np.ndarray
    test_start: np.ndarray


def sort_by_fold(columns: Columns, folds: Folds, y: np.ndarray) -> Blocked | None:
    """None unless each row is tested once, by at most 15 folds that train on all the other rows."""
    if (
        folds.n_folds >= WIDTH
        or columns.values.size > _MOST_CELLS
        or not _is_one_pass(folds, len(y))
    ):
        return None
    rows = folds.test_rows if folds.n_folds else np.arange(len(y))
    parts = np.split(rows, folds.test_start[1:-1])
    starts = np.cumsum([0, *(padded(len(part)) for part in parts)])
    order = np.concatenate([np.resize(part, padded(len(part))) for part in parts])
    values = aligned_zeros(len(columns.values), len(order))
    np.take(columns.values, order, axis=1, out=values, mode="clip")
    sorted_y, weights = aligned_zeros(2, len(order))
    sorted_y[:] = y[order]
    for start, part in zip(starts, parts, strict=False):
        weights[start : start + len(part)] = folds.train[-1, part]

    source = np.repeat(np.arange(len(values)), np.diff(columns.term_start))
    fills = columns.fills[columns.fill_row[source], :WIDTH]
    blocks = Blocks(
        values,
        sorted_y,
        weights[None],
        starts,
        source,
        columns.term_level,
        fills,
        np.ones_like(fills),
    )
    blocked = Blocked(blocks, np.zeros(len(source)), np.ones(len(source)), folds.test_start)
    # Lanes x blocks: what each fold trains on.
    trains = (np.arange(WIDTH)[:, None] != np.arange(len(parts))) | (folds.n_folds == 0)
    _measure_levels(blocks, trains)
    return blocked if _standardize_numbers(blocked, trains) else None


def _is_one_pass(folds: Folds, n_rows: int) -> bool:
    if folds.n_folds == 0:
        return True
    sizes = np.diff(folds.test_start)
    if not sizes.all() or (np.bincount(folds.test_rows, minlength=n_rows) != 1).any():
        return False
    differs = folds.train[:-1] != folds.train[-1]
    tested = np.repeat(np.arange(folds.n_folds), sizes), folds.test_rows
    return np.count_nonzero(differs) == n_rows and not folds.train[tested].any()


def _measure_levels(blocks: Blocks, trains: np.ndarray) -> None:
    """Write the variances of the categories' terms."""
    n_blocks = trains.shape[1]
    block = np.repeat(np.arange(n_blocks), np.diff(blocks.starts))
    for variable in np.unique(blocks.source[blocks.level != NUMERIC]):
        terms = np.flatnonzero(blocks.source == variable)
        codes = np.nan_to_num(blocks.values[variable], nan=len(terms) - 1).astype(np.int64)
        sums = np.bincount(codes * n_blocks + block, blocks.weights[0], len(terms) * n_blocks)
        counts = sums.reshape(-1, n_blocks) @ trains.T
        shares = counts / counts.sum(axis=0)
        variances = shares * (1 - shares)
        blocks.variances[terms] = np.where(variances > _NO_SHARE, variances, 1)


def _standardize_numbers(blocked: Blocked, trains: np.ndarray) -> bool:
    """False if a fold's training rows would be lost in rounding, beside a far outlier."""
    blocks = blocked.blocks
    terms = np.flatnonzero(blocks.level == NUMERIC)
    cells, fills = blocks.values[blocks.source[terms]], blocks.fills[terms]
    is_missing = np.isnan(cells)
    np.copyto(cells, fills[:, -1:], where=is_missing)
    is_varying = np.ptp(cells, axis=1) > 0
    center = cells.mean(axis=1, keepdims=True)
    cells -= center
    squares = np.einsum("ij,ij->i", cells, cells) / cells.shape[1]
    if not (np.isfinite(squares) & (squares > 0))[is_varying].all():
        return False
    inverse = np.divide(1, np.sqrt(squares), out=np.zeros(len(terms)), where=is_varying)[:, None]
    cells *= inverse
    fills = (fills - center) * inverse

    def in_training(amounts: np.ndarray, power: int = 1) -> np.ndarray:
        spans = map(slice, blocks.starts, blocks.starts[1:])
        return (trains @ [amounts[:, span] ** power @ blocks.weights[0, span] for span in spans]).T

    count, missing = in_training(np.ones((1, cells.shape[1]))), np.zeros_like(fills)
    is_incomplete = is_missing.any(axis=1)
    missing[is_incomplete] = in_training(is_missing[is_incomplete])
    means = (in_training(cells) + missing * (fills - fills[:, -1:])) / count
    squares = (in_training(cells, 2) + missing * (fills**2 - fills[:, -1:] ** 2)) / count
    variances = squares - means**2
    is_small = variances < _SMALL_VARIANCE
    for number, lane in np.argwhere(is_small & is_varying[:, None]):
        own = blocks.values[blocks.source[terms[number]]]
        own = own[np.repeat(trains[lane], np.diff(blocks.starts))]
        if np.ptp(np.nan_to_num(own, nan=blocks.fills[terms[number], lane])) > 0:
            return False
    np.copyto(cells, np.nan, where=is_missing)
    blocks.values[blocks.source[terms]], blocks.fills[terms] = cells, fills
    blocks.variances[terms] = np.where(is_small, 1, variances)
    blocked.center[terms], blocked.inverse_scale[terms] = center[:, 0], inverse[:, 0]
    return True
