"""Cross-validation folds, and the columns that are fitted on them, as plain arrays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rashowidgets.runtime.arrays import aligned_zeros
from rashowidgets.solvers.simd.padding import pad
from rashowidgets.solvers.simd.vectors import padded

NUMERIC = -1


class Folds(NamedTuple):
    """Fold ``f`` is tested on ``test_rows[test_start[f] : test_start[f + 1]]``.

    ``train[f, row]`` counts how often the row is in that fold's training part. One more fold, the
    last, trains on every row and tests none. Rows are padded with zeros to whole vectors.
    """

    train: np.ndarray
    test_rows: np.ndarray
    test_start: np.ndarray

    @property
    def n_folds(self) -> int:
        """The number of tested folds, which is also the index of the fold with every row."""
        return len(self.test_start) - 1


class Columns(NamedTuple):
    """A table's variables, and the terms that they give a model.

    ``values`` is variables x rows, with NaN for missing cells, padded with zeros to whole vectors.
    Variable ``v`` has the terms ``term_start[v] : term_start[v + 1]``. A term is the variable
    itself where ``term_level`` is ``NUMERIC``, and otherwise the indicator of that category code.
    In fold ``f`` a missing cell reads ``fills[fill_row[v], f]``.
    """

    values: np.ndarray
    term_start: np.ndarray
    term_level: np.ndarray
    fills: np.ndarray
    fill_row: np.ndarray

    def count_terms(self, candidates: np.ndarray) -> np.ndarray:
        """The number of terms of each row of variables, the intercept apart."""
        return (self.term_start[candidates + 1] - self.term_start[candidates]).sum(axis=-1)

    def is_numeric(self, variables: np.ndarray) -> np.ndarray:
        return self.term_level[self.term_start[variables]] == NUMERIC

    def take(self, variables: np.ndarray) -> "Columns":
        """A copy of some variables."""
        values = pad(self.values[variables])
        levels = [self.term_level[self.term_start[v] : self.term_start[v + 1]] for v in variables]
        starts = np.cumsum([0, *map(len, levels)])
        return Columns(values, starts, np.concatenate(levels), self.fills, self.fill_row[variables])


def pack_folds(splits: Sequence[tuple[np.ndarray, np.ndarray]], n_rows: int) -> Folds:
    """Turn (training rows, test rows) pairs into arrays. There may be none."""
    train = aligned_zeros(len(splits) + 1, padded(n_rows))
    train[-1, :n_rows] = 1
    for fold, (rows, _) in enumerate(splits):
        train[fold, :n_rows] = np.bincount(rows, minlength=n_rows)
    tests = [np.empty(0, dtype=np.int64), *(rows for _, rows in splits)]
    return Folds(train, np.concatenate(tests), np.cumsum([len(rows) for rows in tests]))


def pack_columns(values: np.ndarray, n_levels: np.ndarray, folds: Folds) -> Columns:
    """Lay out rows x variables ``values``; ``n_levels`` is 0 for numeric variables.

    A missing number reads as the training part's median, a missing category as the last level.
    """
    n_rows, n_variables = values.shape
    by_variable = pad(values.T)
    widths = np.maximum(n_levels, 1)
    term_start = np.concatenate([[0], np.cumsum(widths)])
    term_level = np.arange(term_start[-1]) - np.repeat(term_start[:-1], widths)
    term_level[np.repeat(n_levels == 0, widths)] = NUMERIC

    incomplete = np.flatnonzero(np.isnan(by_variable).any(axis=1))
    fill_row = np.zeros(n_variables, dtype=np.int64)
    fill_row[incomplete] = np.arange(1, len(incomplete) + 1)
    fills = np.zeros((len(incomplete) + 1, padded(len(folds.train))))
    for variable in incomplete:
        column = by_variable[variable, :n_rows]
        seen = np.flatnonzero(~np.isnan(column))
        if n_levels[variable]:
            fills[fill_row[variable]] = n_levels[variable] - 1
        elif len(seen):
            fills[fill_row[variable], : len(folds.train)] = _medians(column, seen, folds.train)
    fills[:, len(folds.train) :] = fills[:, [folds.n_folds]]
    return Columns(by_variable, term_start, term_level, fills, fill_row)


def _medians(column: np.ndarray, seen: np.ndarray, train: np.ndarray) -> np.ndarray:
    ordered = seen[np.argsort(column[seen])]
    counts = train[:, ordered].cumsum(axis=1)
    half = counts[:, -1:] / 2
    lower, upper = (counts >= half).argmax(axis=1), (counts > half).argmax(axis=1)
    return (column[ordered[lower]] + column[ordered[upper]]) / 2
