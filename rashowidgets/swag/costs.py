"""What variables cost to measure, and models that weigh the cost of their mistakes."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rashowidgets.models import Model
from rashowidgets.table import Rows, Schema
from rashowidgets.table.schema import factors_of


class Prices(NamedTuple):
    """Each column's cost, and the two columns that each variable needs."""

    costs: np.ndarray
    factors: np.ndarray

    def of(self, candidates: np.ndarray) -> np.ndarray:
        """Each candidate's cost. A column that several of its products share is paid once."""
        needed = np.sort(self.factors[candidates].reshape(len(candidates), -1), axis=1)
        paid = np.where(np.diff(needed, axis=1, prepend=-1) > 0, self.costs[needed], 0)
        return np.sort(paid, axis=1).sum(axis=1)


def read_prices(costs: Any, schema: Schema) -> Prices:
    """From a dict or Series by name. A variable that is not named costs 1."""
    if not isinstance(costs, Mapping | pd.Series):
        raise ValueError("costs must be a dict or Series from variable names to their costs.")
    left_out = set(schema.header).difference(schema.names)
    given = {name: cost for name, cost in costs.items() if name not in left_out}
    for name, cost in given.items():
        if not (isinstance(cost, Real) and 0 <= float(cost) < np.inf):
            raise ValueError(f"The cost of {name!r} must be a number of 0 or more, not {cost!r}.")
    prices = np.ones(len(schema.names))
    prices[schema.columns(given)] = list(given.values())
    return Prices(prices, factors_of(schema))


class CheapestGuess(Model):
    """Predicts the class of least expected cost under the probabilities of ``model``."""

    def __init__(self, model: Model, costs: np.ndarray) -> None:
        super().__init__(model.schema, model.columns, model.error)
        self.model = model
        self.costs = costs

    def scores(self, rows: Rows) -> np.ndarray:
        return self.model.scores(rows)

    def decide(self, rows: Rows) -> np.ndarray:
        return (self.scores(rows) @ self.costs).argmin(axis=1)

    @property
    def coefficients(self) -> pd.DataFrame | None:
        return self.model.coefficients
