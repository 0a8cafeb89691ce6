"""A submodel, with the uncertainty that it inherits from the reference."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rashowidgets.models.linear import LinearModel
from rashowidgets.models.losses import mean_over_copies, squared_errors
from rashowidgets.models.model import Model
from rashowidgets.projection.linalg import fewer_rows, row_blocks
from rashowidgets.projection.predictive import draw_outcomes, quantile
from rashowidgets.projection.references.reference import Projection
from rashowidgets.projection.terms import Terms
from rashowidgets.runtime.arrays import evenly
from rashowidgets.runtime.checks import require_count
from rashowidgets.solvers.glm.families import LOGISTIC, Univariate
from rashowidgets.table import Rows, Schema
from rashowidgets.table.design import Design
from rashowidgets.table.variable import UNSEEN

_DRAWS_OF_AN_INTERVAL = 500
_LARGEST_CURVATURE = 0.1  # of the logistic function
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(5)


class ProjectedModel(LinearModel):
    """The projection of a reference model onto some variables.

    Attributes
    ----------
    draws : DataFrame
        Intercept, coefficients and, for a gaussian outcome, sigma, in the data's own units.
        Row s is the projection of the reference's draw s.
    error : float
        Minus the cross-validated log predictive density per row, with the variables held fixed.
        The search's ``dominating_rows_`` do not count.
    lost_power : float
        The KL divergence from the reference, as a share of that of the model with no variable.

    Examples
    --------
    >>> import rashowidgets as rw
    >>> X, y = rw.datasets.load_diabetes()
    >>> model = rw.ProjectionRegressor().fit(X, y).project(["bmi", "ltg"])
    >>> list(model.draws)
    ['intercept', 'bmi', 'ltg', 'sigma']
    >>> model.predict_interval(X[:1]).round(-2)
       prediction  lower  upper
    0       200.0  100.0  300.0
    """

    family: Univariate

    def __init__(
        self,
        schema: Schema,
        columns: Sequence[int],
        terms: Terms,
        projection: Projection,
        error: float,
        lost_power: float,
    ) -> None:
        self.lost_power = lost_power
        self.draws = terms.to_frame(projection.terms, projection.coefficients, projection.sigma)
        self._values = self.draws.to_numpy()[:, : len(projection.terms)].T.copy()
        self._sigma, self._unit = projection.sigma * terms.y_scale, terms.y_scale
        self._commonest = {
            slot: terms.design.terms[terms.commonest[column] - 1].level
            for slot, column in enumerate(columns)
            if column in terms.commonest
        }
        mean = self._values.mean(axis=1)
        super().__init__(
            schema,
            Design(schema, columns, drop_first=True),
            error,
            fill=terms.fill[list(columns)],
            coef=mean[1:],
            intercept=mean[0],
            spread=terms.spread[projection.terms[1:] - 1],
            family=terms.family,
        )

    def scores(self, rows: Rows) -> np.ndarray:
        if self.family.is_gaussian:
            return super().scores(rows)
        parts = [self.family.mean(part).mean(axis=1) for part in self._predictors(rows)]
        mean = np.concatenate([np.empty(0), *parts])
        return np.column_stack([1 - mean, mean]) if self.family.code == LOGISTIC else mean

    def decide(self, rows: Rows) -> np.ndarray:
        if self.family.code != LOGISTIC:
            return self.scores(rows)
        # The mean probability decides. It differs from that of the mean predictor by less than a
        # multiple of the predictor's variance, which settles most rows without the draws.
        center, variance = self._moments(rows)
        doubt = _LARGEST_CURVATURE / 2 * variance
        decided = (center > 0).astype(np.int64)
        if len(close := np.flatnonzero(abs(self.family.mean(center) - 0.5) <= doubt)):
            decided[close] = self.scores(rows.take(close)).argmax(axis=1)
        return decided

    def decide_swapped(self, rows: Rows, swapped: Mapping[int, Rows]) -> Iterator[np.ndarray]:
        kind = LinearModel if self.family.is_gaussian else Model
        return kind.decide_swapped(self, rows, swapped)

    def brier_rises(
        self, rows: Rows, swapped: Mapping[int, Rows], truth: np.ndarray
    ) -> Iterator[np.ndarray]:
        # A normal predictor stands in for the draws, which take far longer.
        def scores(rows: Rows) -> np.ndarray:
            center, variance = self._moments(rows)
            mean = _WEIGHTS @ self.family.mean(center + _NODES[:, None] * np.sqrt(variance))
            return mean / _WEIGHTS.sum()

        before = squared_errors(scores(rows), truth)
        return (mean_over_copies(scores(swapped[c]), truth) - before for c in self.columns)

    def _moments(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the variance of each row's predictor, over the draws."""
        x = self._expand(rows)
        deviations = x @ self._scatter[1:] + self._scatter[0]
        return x @ self.coef[0] + self.intercept, np.vecdot(deviations, deviations)

    def _expand(self, rows: Rows) -> np.ndarray:
        """Rows x terms. A level, or a gap, that training did not have counts as the commonest."""
        values = rows.values(self.columns)
        for slot, level in self._commonest.items():
            cells, had_gaps = values[:, slot], self.schema.variables[self.columns[slot]].n_missing
            cells[(cells == UNSEEN) | (np.isnan(cells) & (not had_gaps))] = level
        return self.design.expand(values, self.fill)

    def level_effects(self, coef: np.ndarray) -> dict[int, np.ndarray]:
        """As in `_expand`.

        :meta private:
        """
        effects = super().level_effects(coef)
        for slot, level in self._commonest.items():
            n_unknown = 1 if self.schema.variables[self.columns[slot]].n_missing else 2
            effects[slot][:, -n_unknown:] = effects[slot][:, [-2 if np.isnan(level) else level]]
        return effects

    @cached_property
    def largest_difference(self) -> float:
        """How far the one equation that is exported lies from this model, on the training rows.

        The model averages the predictions of its draws, and the equation has their mean
        coefficients. For a gaussian outcome the two are the same.
        """
        if self.family.is_gaussian:
            return 0.0
        assert self.origin is not None
        rows = self.origin.table.rows().with_offset(np.zeros(len(self.origin.table)))
        return float(np.abs(self.scores(rows) - super().scores(rows)).max())

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"largest_difference": self.largest_difference}

    @cached_property
    def _scatter(self) -> np.ndarray:
        """A factor of the covariance of the coefficients."""
        deviations = self._values - self._values.mean(axis=1, keepdims=True)
        return fewer_rows(deviations.T).T / np.sqrt(deviations.shape[1])

    def predict_interval(self, X: Any, level: float = 0.9, offset: Any = None) -> pd.DataFrame:
        """Each row's prediction, and an interval that is likely to hold its outcome.

        For two classes, these are the probability of the second and its credible interval.

        Parameters
        ----------
        X : DataFrame or array-like
            Rows that have this model's variables.
        level : float, default 0.9
            The probability that the interval holds, with equal tails on either side.
        offset : array-like, optional
            For counts, the logarithm of each row's exposure. Without it, the exposure is 1.

        Returns
        -------
        DataFrame
            ``prediction``, ``lower`` and ``upper``, with the index of ``X``.
        """
        if not 0 < level < 1:
            raise ValueError(f"level must lie between 0 and 1, such as 0.9, not {level!r}.")
        rows, draws = self.exposed_rows(X, offset), evenly(len(self._sigma), _DRAWS_OF_AN_INTERVAL)
        shares = (1 - level) / 2, (1 + level) / 2
        unit, sigma = self._unit, self._sigma[draws]
        bounds = [
            [unit * quantile(self.family, share, part / unit, sigma / unit) for share in shares]
            for part in self._predictors(rows, draws)
        ]
        lower, upper = np.concatenate([np.empty((2, 0)), *bounds], axis=1)
        scores = self.scores(rows)
        prediction = scores if scores.ndim == 1 else scores[:, 1]
        return pd.DataFrame(
            {"prediction": prediction, "lower": lower, "upper": upper}, index=rows.index
        )

    def simulate(
        self, X: Any, n: int = 100, random_state: int | None = 0, offset: Any = None
    ) -> np.ndarray:
        """Draw outcomes from the posterior predictive distribution.

        Parameters
        ----------
        X : DataFrame or array-like
            Rows that have this model's variables.
        n : int, default 100
            How many outcomes to draw for each row. Each set uses one draw of the coefficients.
        random_state : int or None, default 0
            The seed.
        offset : array-like, optional
            As for `predict_interval`.

        Returns
        -------
        ndarray
            ``n`` x rows. Two classes are given as 0 and 1.
        """
        require_count("n", n)
        rng, draws = np.random.default_rng(random_state), np.arange(n) * len(self._sigma) // n
        parts = self._predictors(self.exposed_rows(X, offset), draws)
        outcomes = [draw_outcomes(self.family, part, self._sigma[draws], rng) for part in parts]
        return np.concatenate([np.empty((0, n)), *outcomes]).T

    def _predictors(self, rows: Rows, draws: Any = slice(None)) -> Iterator[np.ndarray]:
        """Blocks of rows x draws."""
        x, values = self._expand(rows), self._values[:, draws]
        offset = rows.offset if self.takes_offset else None
        for part in row_blocks(len(x), values.shape[1]):
            predictors = x[part] @ values[1:] + values[0]
            yield predictors if offset is None else predictors + offset[part, None]
