"""What the models of a set predict, one by one and together."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from rashowidgets.models.model import Model
from rashowidgets.models.sets.members import RankedModels
from rashowidgets.runtime.job import current_job
from rashowidgets.runtime.notices import LimitError, plural
from rashowidgets.table import Rows

MAX_PREDICTIONS = 200_000_000


class SetPredictions(RankedModels):
    def _decide_each(self, X: Any) -> Iterator[np.ndarray]:
        rows, job = self.schema.rows(X), current_job()
        for model in self:
            job.check()
            yield model.decide(rows)

    def decisions(self, X: Any) -> np.ndarray:
        """What each model predicts for each row, in little memory.

        Parameters
        ----------
        X : DataFrame or array-like
            Raw rows, with the variables that the models use.

        Returns
        -------
        ndarray
            Models x rows: positions in ``schema.classes`` (int8), or values for regression.
        """
        rows = self.schema.rows(X)
        if self.count * len(rows) > MAX_PREDICTIONS:
            raise LimitError(
                f"{plural(self.count, 'model')} on {plural(len(rows), 'row')} is past the limit of "
                f"{MAX_PREDICTIONS:,} predictions. Use votes(X), fewer rows, or models[:1000]."
            )
        dtype = float if self.schema.classes is None else np.int8
        decisions = np.empty((self.count, len(rows)), dtype=dtype)
        for rank, decided in enumerate(self._decide_each(rows)):
            decisions[rank] = decided
        return decisions

    def predictions(self, X: Any) -> np.ndarray:
        """What each model predicts for each row.

        Parameters
        ----------
        X : DataFrame or array-like
            Raw rows, with the variables that the models use.

        Returns
        -------
        ndarray
            Models x rows: labels, or values for regression.
        """
        decisions = self.decisions(X)
        return decisions if self.schema.classes is None else self.schema.classes[decisions]

    def votes(self, X: Any) -> pd.DataFrame:
        """The share of the whole set that predicts each class.

        Parameters
        ----------
        X : DataFrame or array-like
            Raw rows, with the variables that the models use.

        Returns
        -------
        DataFrame
            Rows x classes.
        """
        classes, rows = self._require_classes(), self.schema.rows(X)
        self._require_models()
        tally = np.zeros(len(rows) * len(classes), dtype=np.int64)
        starts = np.arange(len(rows)) * len(classes)
        for decided in self._decide_each(rows):
            tally[starts + decided] += 1
        shares = tally.reshape(len(rows), len(classes)) / self.count
        return pd.DataFrame(shares, index=rows.index, columns=classes)

    @property
    def has_probabilities(self) -> bool:
        """Whether every model gives class probabilities."""
        if self.schema.classes is None:
            return False
        known = self.origin.has_probabilities
        return all(model.has_probabilities for model in self) if known is None else known

    def predict_proba(self, X: Any) -> np.ndarray:
        """The mean of the models' probabilities.

        Parameters
        ----------
        X : DataFrame or array-like
            Raw rows, with the variables that the models use.

        Returns
        -------
        ndarray
            Rows x classes, in sorted order.
        """
        if self.schema.classes is None:
            raise TypeError("Regression models have no class probabilities; use predict(X).")
        if not self.has_probabilities:
            raise TypeError("Some of these models give no probabilities; use votes(X) or predict.")
        self._require_models()
        return self._mean_scores(self.schema.rows(X))

    def predict(self, X: Any, offset: Any = None) -> np.ndarray:
        """The class of the largest mean probability, or the mean for regression.

        Under class weights or costs it is the class of least expected cost. Models without
        probabilities vote, and so do your own estimators if they have class weights.

        Parameters
        ----------
        X : DataFrame or array-like
            Raw rows, with the variables that the models use.
        offset : array-like, optional
            For a Poisson model, the logarithm of each row's exposure. With it the prediction is
            a count; without it, the rate for one unit of exposure.

        Returns
        -------
        ndarray
            A label or a value for each row.
        """
        self._require_models()
        if offset is not None:
            X = next(iter(self)).exposed_rows(X, offset)
        classes, costs = self.schema.classes, self.origin.mistake_costs
        if classes is None:
            return self._mean_scores(self.schema.rows(X))
        if self._predicts_by_vote():
            return classes[self.votes(X).to_numpy().argmax(axis=1)]
        chances = self.predict_proba(X)
        return classes[
            chances.argmax(axis=1) if costs is None else (chances @ costs).argmin(axis=1)
        ]

    def _predicts_by_vote(self) -> bool:
        return not self.has_probabilities

    def _mean_scores(self, rows: Rows) -> np.ndarray:
        """The mean of `Model.scores` over the whole set."""
        total, job = np.zeros(()), current_job()
        for model in self:
            job.check()
            total = total + model.scores(rows)
        return total / self.count

    def possible(self, X: Any) -> pd.DataFrame:
        """Whether any model predicts each class.

        Parameters
        ----------
        X : DataFrame or array-like
            Raw rows, with the variables that the models use.

        Returns
        -------
        DataFrame
            Rows x classes.
        """
        return self.votes(X) > 0

    def least_tolerances(self, X: Any) -> pd.DataFrame:
        """How far from the best one must go for a model that predicts each class.

        Parameters
        ----------
        X : DataFrame or array-like
            Raw rows, with the variables that the models use.

        Returns
        -------
        DataFrame
            Rows x classes: the least tolerance, or inf if no model does.
        """
        classes, rows = self._require_classes(), self.schema.rows(X)
        merits = self._merits().to_numpy(dtype=float)
        least = np.full(len(rows) * len(classes), np.inf)
        starts = np.arange(len(rows)) * len(classes)
        for merit, decided in zip(merits, self._decide_each(rows), strict=True):
            np.minimum.at(least, starts + decided, merit - merits[0])
        return pd.DataFrame(least.reshape(-1, len(classes)), index=rows.index, columns=classes)

    def largest_disagreement(
        self, X: Any, reference: np.ndarray, margin: float = 0.0
    ) -> tuple[int, Model]:
        """Find the model that differs from a reference on the most rows.

        Parameters
        ----------
        X : DataFrame or array-like
            Raw rows, with the variables that the models use.
        reference : ndarray
            One model's row of `decisions`.
        margin : float
            For regression, values differ if they are further apart than this.

        Returns
        -------
        count : int
            The number of those rows.
        model : Model
            The best such model.
        """
        self._require_models()
        counts = [np.count_nonzero(np.abs(d - reference) > margin) for d in self._decide_each(X)]
        return int(max(counts)), self._model(int(np.argmax(counts)))

    def _require_classes(self) -> np.ndarray:
        if self.schema.classes is None:
            raise TypeError("Regression models do not vote; use predict(X) for their mean.")
        return self.schema.classes
