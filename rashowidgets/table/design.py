"""Expanding variables into the numeric terms that a linear model needs."""

from collections.abc import Hashable, Iterable
from math import isnan
from typing import Any, NamedTuple

import numpy as np

from rashowidgets.table.schema import Schema

_MANY_LEVELS, _ROWS_PER_LEVEL = 20, 30
_BLOCK_CELLS = 2**18


class Term(NamedTuple):
    """A numeric variable (``level`` None), or one level of a category (NaN: it is missing)."""

    slot: int  # which of the design's variables
    level: Any
    name: Hashable


class Design:
    """Median imputation and one-hot encoding, with missing as a category of its own.

    An unseen category sets none of its variable's terms.

    Examples
    --------
    >>> from rashowidgets.table import Table
    >>> table = Table.from_data({"age": [30, None, 50], "home": ["own", "rent", "own"]})
    >>> design = Design(table.schema, [0, 1])
    >>> design.names
    ['age', 'home=own', 'home=rent']
    >>> design.expand(table.values, medians(table.values))[1]
    array([40.,  0.,  1.])
    """

    def __init__(self, schema: Schema, columns: Iterable[int], drop_first: bool = False) -> None:
        self.columns = tuple(map(int, columns))
        self.terms: list[Term] = []
        for slot, column in enumerate(self.columns):
            variable = schema.variables[column]
            if not variable.is_categorical:
                self.terms.append(Term(slot, None, variable.name))
                continue
            levels = [*range(len(variable.categories)), *[np.nan] * (variable.n_missing > 0)]
            self.terms += [
                Term(slot, level, f"{variable.name}={variable.format(level)}")
                for level in levels[drop_first:]
            ]

    @property
    def names(self) -> list[Hashable]:
        return [term.name for term in self.terms]

    @property
    def slots(self) -> np.ndarray:
        """For each term, the position of its variable in ``columns``."""
        return np.array([term.slot for term in self.terms], dtype=np.int64)

    def expand(self, values: np.ndarray, fill: np.ndarray | None = None) -> np.ndarray:
        """Rows x terms from rows x ``columns``. Without ``fill``, missing numbers stay NaN."""
        slots = self.slots
        expanded = np.asfortranarray(values.T[slots].T, dtype=float)
        if fill is not None:
            for position in np.flatnonzero(np.isnan(values).any(axis=0)[slots]).tolist():
                if self.terms[position].level is None:
                    cells = expanded[:, position]
                    cells[np.isnan(cells)] = fill[slots[position]]
        for position, (slot, level, _) in enumerate(self.terms):
            if level is not None:
                cells = values[:, slot]
                expanded[:, position] = np.isnan(cells) if isnan(level) else cells == level
        return expanded


def find_thin_categories(schema: Schema, n_rows: float) -> np.ndarray:
    """For each variable, whether its many levels have too few rows each to be fitted freely."""
    n_levels = np.array([len(variable.categories) for variable in schema.variables])
    return (n_levels > _MANY_LEVELS) & (n_rows < _ROWS_PER_LEVEL * n_levels)


def medians(values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Each column's median over the cells that are present, or 0 if none is."""
    if weights is not None:
        step = max(1, _BLOCK_CELLS // len(values))
        blocks = (values.T[at : at + step] for at in range(0, max(1, values.shape[1]), step))
        return np.concatenate([_weighted_medians(block, weights) for block in blocks])
    ordered = np.sort(values, axis=0)  # NaN sorts last
    present = len(values) - np.isnan(values).sum(axis=0)
    columns = np.arange(values.shape[1])
    return np.nan_to_num(
        (ordered[(present - 1) // 2, columns] + ordered[present // 2, columns]) / 2
    )


def _weighted_medians(by_column: np.ndarray, weights: np.ndarray) -> np.ndarray:
    order = by_column.argsort(axis=1)
    ordered = np.take_along_axis(by_column, order, axis=1)
    ends = np.where(np.isnan(ordered), 0, weights[order]).cumsum(axis=1)
    halves = (ends[:, -1:] * (0.5 + rounding) for rounding in (-1e-12, 1e-12))
    lower, upper = (ordered[np.arange(len(ends)), (ends > at).argmax(axis=1)] for at in halves)
    return np.nan_to_num((lower + upper) / 2)
