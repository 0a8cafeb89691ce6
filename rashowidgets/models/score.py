"""A risk score: yes-or-no rules with whole points, and the risk of each total."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from rashowidgets.models.model import Model
from rashowidgets.models.summaries import labeled_rows
from rashowidgets.runtime.notices import percent
from rashowidgets.splits import Split
from rashowidgets.table import Rows, Schema


class RiskScore(Model):
    """A model for two classes that can be added up on paper.

    A row gets the points of each rule that holds for it. Its risk, the probability of the second
    class, is ``1 / (1 + exp(-(intercept + slope * total)))``. A missing cell meets no rule but
    "is missing".

    Attributes
    ----------
    rules : tuple of Split
    rule_points : tuple of int
        The points of each rule.
    intercept, slope : float
        The log odds of a total of zero, and what each point adds to them.
    error : float
        The log loss on the training rows.

    Examples
    --------
    >>> import pandas as pd
    >>> from rashowidgets.splits import Split
    >>> from rashowidgets.table import Table
    >>> schema = Table.from_data(pd.DataFrame({"smokes": [0, 1]}), ["healthy", "ill"]).schema
    >>> score = RiskScore(schema, [Split.flag(schema.variables[0], 0)], [2], -1.0, 0.5, 0.5)
    >>> score.risks.round(2).values.tolist()
    [[0.0, 0.27], [2.0, 0.5]]
    """

    def __init__(
        self,
        schema: Schema,
        rules: Iterable[Split],
        rule_points: Iterable[int],
        intercept: float,
        slope: float,
        error: float,
    ) -> None:
        self.rules, self.rule_points = tuple(rules), tuple(map(int, rule_points))
        self.intercept, self.slope = float(intercept), float(slope)
        super().__init__(schema, sorted({rule.column for rule in self.rules}), error)

    @property
    def size(self) -> int:
        """The number of rules."""
        return len(self.rules)

    @property
    def points(self) -> pd.DataFrame:
        """A row for each rule: variable, rule, points."""
        return pd.DataFrame(
            {
                "variable": pd.Series([rule.variable for rule in self.rules], dtype=object),
                "rule": [rule.rule for rule in self.rules],
                "points": np.array(self.rule_points, dtype=np.int64),
            }
        )

    @property
    def risks(self) -> pd.DataFrame:
        """A row for each total that a row can reach, rising: total, probability."""
        totals = np.zeros(1, np.int64)
        for column in self.columns:
            totals = np.unique(
                np.add.outer(totals, self.possible_answers(column) @ self.rule_points)
            )
        return pd.DataFrame({"total": totals, "probability": self._risk(totals)})

    def possible_answers(self, column: int) -> np.ndarray:
        """Ways x rules: which of the rules on one variable can hold together.

        :meta private:
        """
        # Answers change only at the bounds, and each stretch includes its upper one.
        own = [rule for rule in self.rules if rule.column == column]
        cells = np.array([np.nan, np.inf, *(x for r in own for x in (r.low, r.high, *r.levels))])
        answers = [rule.answers(cells) & (rule.column == column) for rule in self.rules]
        return np.unique(np.column_stack(answers), axis=0)

    def calibration(self, X: Any, y: Any) -> pd.DataFrame:
        """Set the predicted risk of each total beside what happened.

        Parameters
        ----------
        X, y
            Raw rows and their classes. On the training rows, the agreement is flattered.

        Returns
        -------
        DataFrame
            `risks`, with the number of ``rows`` of each total and their ``observed`` share of the
            second class, which is NaN without any.
        """
        rows, truth = labeled_rows(self.schema, X, y)
        risks = self.risks
        places = np.searchsorted(risks["total"], self.totals(rows))
        weights = np.ones(len(rows)) if rows.weights is None else rows.weights
        counts, sizes, events = (
            np.bincount(places, each, len(risks)) for each in (None, weights, weights * truth)
        )
        return risks.assign(rows=counts, observed=events / np.where(counts, sizes, np.nan))

    def totals(self, X: Any) -> np.ndarray:
        """Add up each row's points.

        Parameters
        ----------
        X : DataFrame or array-like
            Raw rows, with at least the score's own variables.

        Returns
        -------
        ndarray of int
        """
        rows = self.schema.rows(X)
        totals = np.zeros(len(rows), np.int16)
        for rule, points in self._pairs():
            totals += np.int16(points) * rule.answers(rows.column(rule.column))
        return totals.astype(np.int64)

    def scores(self, rows: Rows) -> np.ndarray:
        reach = sum(map(abs, self.rule_points))
        risks = self._risk(np.arange(-reach, reach + 1))
        return np.column_stack([1 - risks, risks]).take(self.totals(rows) + reach, axis=0)

    def record(self) -> dict[str, Any]:
        own = {"rules": tuple(rule.rule for rule in self.rules), "points": self.rule_points}
        return super().record() | own

    def _pairs(self) -> list[tuple[Split, int]]:
        return list(zip(self.rules, self.rule_points, strict=True))

    def _risk(self, totals: np.ndarray) -> np.ndarray:
        return expit(self.intercept + self.slope * totals)

    def __str__(self) -> str:
        assert self.schema.classes is not None
        rules = [f"{points:+3d}  {rule.rule}" for rule, points in self._pairs()]
        risks = [f"{total:3d}  {percent(risk, 0)}" for total, risk in self.risks.itertuples(False)]
        return "\n".join([*rules, f"Risk of {self.schema.classes[1]}, by total:", *risks])
