"""Ordinary columns as vectors, so that rows can be near each other."""

import numpy as np
import pandas as pd

from rashowidgets.active.vectors.sources import PoolRows, VectorSource
from rashowidgets.runtime.arrays import some_rows
from rashowidgets.table import Rows

_MOST_VARIABLES, _MOST_CATEGORIES = 256, 16
_LEVELS = np.linspace(0, 1, 33)


class PlainColumns(VectorSource):
    """A number is its rank from 0 to 1, with a gap in the middle; a category is a flag."""

    name = "columns"

    def __init__(self, knots: dict[int, tuple[np.ndarray, ...]] | None = None) -> None:
        self._knots = knots or {}

    def fit(self, sample: PoolRows) -> tuple["PlainColumns", np.ndarray]:
        variables, knots = sample.schema.variables, dict[int, tuple[np.ndarray, ...]]()
        for column in np.sort(some_rows(len(variables), _MOST_VARIABLES)).tolist():
            cells = pd.Series(sample.column(column)).dropna()
            if variables[column].is_categorical or cells.empty:
                knots[column] = (cells.value_counts().index[:_MOST_CATEGORIES].to_numpy(),)
            else:
                ranks = pd.Series(_LEVELS).groupby(np.quantile(cells, _LEVELS)).mean()
                knots[column] = ranks.index.to_numpy(), ranks.to_numpy()
        return (fitted := PlainColumns(knots)), fitted.read(sample)

    def read(self, rows: Rows) -> np.ndarray:
        parts = [np.zeros(len(rows))]
        for column, knots in self._knots.items():
            cells = rows.column(column)
            if len(knots) == 1:
                parts += [0.4 * (cells == code) for code in knots[0]]
            else:
                parts.append(np.where(np.isnan(cells), 0.5, np.interp(cells, knots[0], knots[1])))
        return np.array(parts, np.float32).T
