"""Rows in which one variable has been given the cells of other rows."""

from collections.abc import Callable, Collection, Iterable, Iterator

import numpy as np
import pandas as pd

from rashowidgets.models import Model
from rashowidgets.table import Rows
from rashowidgets.table.weights import subset

_WORTH_SPARING = 0.7  # the share of distinct rows above which picking them out does not pay


def used_columns(models: Iterable[Model]) -> list[int]:
    return sorted({column for model in models for column in model.columns})


def swap_cells(
    rows: Rows,
    needed: Collection[int],
    swapped: Iterable[int],
    at: np.ndarray,
    donors: np.ndarray,
    source: Rows | None = None,
) -> dict[int, Rows]:
    """For each ``swapped`` column, the rows ``at`` with that column's cells from ``donors``.

    Those are positions in ``source``, by default ``rows`` itself. Cells move both raw and
    encoded, so nothing is read twice and any estimator gets its own types. Variables that are not
    ``needed`` are left behind, for tables can be very wide.
    """
    names, givers = rows.schema.names, rows if source is None else source
    unneeded = set(names) - {names[column] for column in needed}
    encoded = {column: rows.column(column)[at] for column in needed}
    frame = rows.frame.iloc[at, [name not in unneeded for name in rows.frame.columns]]
    frame = frame.reset_index(drop=True)

    def swap(column: int) -> Rows:
        other = frame.copy(deep=False)
        other[names[column]] = givers.frame[names[column]].array.take(donors)
        cells = encoded | {column: givers.column(column)[donors]}
        return Rows(rows.schema, other, cells, subset(rows.offset, at))

    return {column: swap(column) for column in swapped}


class Shuffled:
    """The rows ``part`` of ``source``, in a copy for each of ``orders``, for each column."""

    def __init__(
        self,
        source: Rows,
        part: np.ndarray,
        orders: list[np.ndarray],
        columns: list[int],
        weights: np.ndarray | None,
    ) -> None:
        self.source, self.part, self.rows = source, part, source.take(part)
        self.weights = subset(weights, part)
        self._at = np.tile(np.arange(len(part)), len(orders))
        self._donors = np.concatenate([order[part] for order in orders])
        self.swapped = swap_cells(self.rows, columns, columns, self._at, self._donors, source)
        self._distinct: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def _find_distinct(self, column: int) -> tuple[np.ndarray, np.ndarray]:
        """One swapped row of each new kind, and the kind of all, the unswapped rows being first."""
        cells = self.source.frame[self.source.schema.names[column]]
        codes = pd.factorize(cells.iloc[np.append(self.part, self._donors)])[0]
        n_rows = len(self.part)
        kinds, keys = pd.factorize(codes * n_rows + np.append(np.arange(n_rows), self._at))
        examples = np.empty(len(keys), np.int64)
        examples[kinds] = np.arange(len(kinds)) - n_rows
        return examples[n_rows:], kinds[n_rows:]

    def sparingly(
        self, model: Model, predict: Callable[[Rows], np.ndarray], unswapped: np.ndarray
    ) -> Iterator[np.ndarray]:
        """``predict`` on each of the model's swapped columns, without the rows that repeat.

        However often a flag is shuffled, a row has only one other value to take.
        ``unswapped`` is what ``predict`` gives for the rows as they are.
        """
        for column in model.columns:
            if column not in self._distinct:
                self._distinct[column] = self._find_distinct(column)
            new, kinds = self._distinct[column]
            if len(new) > _WORTH_SPARING * len(kinds):
                yield predict(self.swapped[column])
                continue
            found = unswapped
            if len(new):
                places = self._at[new], self._donors[new]
                rows = swap_cells(self.rows, model.columns, [column], *places, self.source)
                found = np.concatenate([unswapped, predict(rows[column])])
            yield found[kinds]
