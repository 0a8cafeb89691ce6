"""One decision tree for a quantity."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from rashowidgets.models.errors import SQUARED_ERROR
from rashowidgets.models.tree.base import BaseTree
from rashowidgets.runtime.notices import plural
from rashowidgets.table import Rows


class RegressionTree(BaseTree):
    """A decision tree whose leaves predict a quantity.

    Attributes
    ----------
    error : float
        The mean squared error on the training rows.
    objective : float
        What the set is ordered by; see `RashomonTreeRegressor`.

    Examples
    --------
    >>> import pandas as pd
    >>> from rashowidgets import RashomonTreeRegressor
    >>> X = pd.DataFrame({"rooms": [1, 1, 2, 4, 5, 5]})
    >>> rent = [500, 520, 540, 900, 940, 980]
    >>> print(RashomonTreeRegressor(0.05).fit(X, rent).models_[0])
    if rooms <= 3 then 520 (3 rows)
    if rooms > 3 then 940 (3 rows)
    """

    @cached_property
    def leaf_values(self) -> np.ndarray:
        """What each leaf predicts, in the order of `rules`."""
        return self.shrunk_scores(self._training.objective.shrinkage)

    @property
    def leaf_scores(self) -> np.ndarray:
        return self.leaf_values

    def decide_swapped(self, rows: Rows, swapped: Mapping[int, Rows]) -> Iterator[np.ndarray]:
        _, copies = self._route(self.shape, self._numbering(), rows, swapped)
        return (self.leaf_values.take(copies[column].ravel()) for column in self.columns)

    def error_on(self, rows: Rows, truth: np.ndarray) -> float:
        """The same measure as `error`, on other rows and their values.

        :meta private:
        """
        return SQUARED_ERROR.error(self, rows, truth)

    def record(self) -> dict[str, Any]:
        return super().record() | {"objective": self.objective, "depth": self.depth}

    @property
    def number_format(self) -> str:
        """For values of the target, with as many decimals as its spread calls for.

        :meta private:
        """
        return f"z,.{self._training.decimals}f"

    def write(self, value: float) -> str:
        """:meta private:"""
        return format(value, self.number_format)

    def _describe(self, sums: np.ndarray, label: int | None) -> dict[str, Any]:
        return {"prediction": self._training.scores(sums).item()}

    def _leaf_lines(self, leaf: dict[str, Any]) -> list[str]:
        return [self.write(leaf["prediction"])]

    def _conclusion(self, leaf: dict[str, Any]) -> str:
        return f"{self.write(leaf['prediction'])} ({plural(leaf['rows'], 'row')})"
