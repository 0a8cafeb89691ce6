"""Columns that give the target away."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from rashowidgets.runtime.notices import name_some
from rashowidgets.table import Table

EXPLAINED = 0.9  # of the target's Gini impurity, or of the variance of its ranks
_FEWEST_ROWS, _MOST_ROWS = 30, 3000
_CELLS, _ROWS_OF_A_WIDE_TABLE = 1_000_000, 300
_BLOCK_COLUMNS = 256
_MOST_NAMED = 100


def suspects(table: Table) -> list[Hashable]:
    """The variables that alone predict the target almost perfectly, the strongest first.

    Sorted by such a variable, neighboring rows have nearly the same target. That holds for any
    shape of relation, for categories and for missing cells, and nothing has to be fitted.

    Examples
    --------
    >>> import rashowidgets as rw
    >>> X, y = rw.datasets.load_diabetes()
    >>> suspects(Table.from_data(X.assign(bill=y**2), y, "regression"))
    ['bill']
    """
    rows = _sample(table)
    y = table.y[rows]
    if len(rows) < _FEWEST_ROWS or y.min() == y.max() or not table.schema.variables:
        return []
    if table.schema.classes is None:
        y = pd.Series(y).rank().to_numpy()
        by_chance = 2 * y.var(ddof=1)
    else:
        by_chance = 1 - np.square(np.bincount(y) / len(y)).sum()
    loss, gaps = np.square if table.schema.classes is None else np.bool_, []
    for start in range(0, table.values.shape[1], _BLOCK_COLUMNS):
        block = table.values[:, start : start + _BLOCK_COLUMNS].T[:, rows]
        gaps.append(loss(np.diff(y[block.argsort(kind="stable")])).mean(axis=1))
    explained = pd.Series(1 - np.concatenate(gaps) / by_chance)
    found = explained[explained >= EXPLAINED].sort_values(ascending=False, kind="stable")
    return [table.schema.names[column] for column in found.index]


def warning(names: Sequence[Hashable]) -> list[str]:
    """What to say about suspects; nothing if there are none."""
    if not names:
        return []
    who = f"{'Each of ' * (len(names) > 1)}{name_some(names, _MOST_NAMED)}"
    return [
        f"{who} alone predicts the target almost perfectly. If a column is derived from the "
        "target, or known only after it, search without it."
    ]


def affordable_rows(n_columns: int) -> int:
    """How many rows a quick look can read."""
    return max(_CELLS // max(n_columns, 1), _ROWS_OF_A_WIDE_TABLE)


def _sample(table: Table) -> np.ndarray:
    """Shuffled rows, so that ties say nothing: one of each group, and enough of a rare class."""
    rows = np.random.default_rng(0).permutation(len(table))
    if table.groups is not None:
        rows = rows[~pd.Index(table.groups[rows]).duplicated()]
    most = min(affordable_rows(table.values.shape[1]), _MOST_ROWS)
    if table.schema.classes is None:
        return rows[:most]
    turns = pd.Series(rows).groupby(table.y[rows]).cumcount().to_numpy()
    return rows[np.sort(turns.argsort(kind="stable")[:most])]
