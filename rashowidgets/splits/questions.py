"""Many splits that are asked of the same rows again and again, as a committee asks them."""

from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from rashowidgets.runtime.arrays import some_rows
from rashowidgets.runtime.jit import inner_kernel, kernel
from rashowidgets.splits.binning import plain_splits
from rashowidgets.splits.bits import as_words
from rashowidgets.splits.split import Splits, says_yes
from rashowidgets.table import Rows, Table

_MOST_CUTS = 16
_CUTS_IN_ALL = 4096  # A wide table gets fewer cuts for each column, down to one.
_CATEGORIES_IN_ALL = 8192
_SAMPLED_ROWS, _SAMPLED_CELLS = 20_000, 2_000_000


class Answers:
    """Splits x rows, as bytes and as bits."""

    def __init__(self, flags: np.ndarray) -> None:
        self.flags = np.ascontiguousarray(flags).view(np.uint8)

    def take(self, rows: np.ndarray) -> "Answers":
        return Answers(self.flags.take(rows, axis=1))

    @cached_property
    def words(self) -> np.ndarray:
        return as_words(self.flags)


class Questions:
    """Splits that are chosen once, from the unlabeled table.

    Attributes
    ----------
    columns : ndarray
        The column of each split.
    is_cut : ndarray
        Whether a split is one of several thresholds on an ordered column.
    yes_shares : ndarray
        The share of the table that says yes to each.
    """

    def __init__(self, pool: Table, splits: Splits) -> None:
        self.splits = splits
        self.columns = np.array([split.column for split in splits], dtype=np.int64)
        self._bounds = np.array([[s.low for s in splits], [s.high for s in splits]], dtype=float)
        is_threshold = self._bounds[0] == -np.inf
        self.is_cut = is_threshold & (np.bincount(self.columns, is_threshold)[self.columns] > 1)
        self.yes_shares = self.answer_values(_sample(pool).values).flags.mean(axis=1)
        self._known: WeakKeyDictionary[Rows, Answers] = WeakKeyDictionary()

    @classmethod
    def at_quantiles(cls, pool: Table) -> "Questions":
        n_cuts = int(np.clip(_CUTS_IN_ALL // pool.values.shape[1], 1, _MOST_CUTS))
        sample = _sample(pool)
        return cls(pool, _without_rarest_categories(sample, plain_splits(sample, n_cuts)))

    def answer_values(self, values: np.ndarray) -> Answers:
        """`Splits.answers` for a few rows, without a call for each split."""
        flags = np.empty((len(self.splits), len(values)), dtype=np.uint8)
        _answer(np.array(values.T, order="C"), self.columns, self._bounds, flags)
        return Answers(flags)

    def answer(self, rows: Rows) -> Answers:
        """The pool is voted on after every label, so answers last as long as their rows do."""
        if rows not in self._known:
            self._known[rows] = self.answer_values(rows.values())
        return self._known[rows]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_known": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _known=WeakKeyDictionary())


def _sample(pool: Table) -> Table:
    size = int(np.clip(_SAMPLED_CELLS // pool.values.shape[1], 500, _SAMPLED_ROWS))
    return pool if len(pool) <= size else pool.take(some_rows(len(pool), size))


def _without_rarest_categories(sample: Table, splits: Splits) -> Splits:
    variables = sample.schema.variables
    places = [at for at, split in enumerate(splits) if variables[split.column].is_categorical]
    most = max(_CATEGORIES_IN_ALL, 4 * sum(variable.is_categorical for variable in variables))
    if len(places) <= most:
        return splits
    counts = [
        np.count_nonzero(splits[at].answers(sample.values[:, splits[at].column])) for at in places
    ]
    rarest = {places[at] for at in np.argsort(counts, kind="stable")[:-most].tolist()}
    return Splits(split for at, split in enumerate(splits) if at not in rarest)


_says_yes = inner_kernel(says_yes)


@kernel(_nrt=False)
def _answer(values: np.ndarray, columns: np.ndarray, bounds: np.ndarray, flags: np.ndarray) -> None:
    for split in range(len(columns)):
        cells, low, high = values[columns[split]], bounds[0, split], bounds[1, split]
        for row in range(len(cells)):
            flags[split, row] = _says_yes(cells[row], low, high)
