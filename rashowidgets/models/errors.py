"""A fitted model's error on some rows.

Unless the user names another measure, it is the squared error: of the prediction for a quantity,
and of the probabilities for classes, where it is called the Brier score. As a proper score it sees
a risk move from 2% to 20%, which a count of mistakes does not, so a rare class needs no exception.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from rashowidgets.models.losses import as_outputs
from rashowidgets.models.model import Model
from rashowidgets.solvers.folds import pack_folds
from rashowidgets.solvers.metrics import Metric, Scale
from rashowidgets.table import Rows, Schema, Table


@dataclass(frozen=True, eq=False)
class Measure:
    """A kind of error. ``name`` and ``costs`` are a `Metric`'s, and ``words`` are for the user."""

    name: str
    words: str
    costs: np.ndarray | None = None

    def error(
        self, model: Model, rows: Rows, truth: np.ndarray, weights: np.ndarray | None = None
    ) -> float:
        """``truth`` holds the class codes or values of the rows."""
        return float(self.errors([model], rows, truth, weights)[0])

    def errors(
        self,
        models: Iterable[Model],
        rows: Rows,
        truth: np.ndarray,
        weights: np.ndarray | None = None,
    ) -> np.ndarray:
        return self.by_part(models, rows, truth, [np.arange(len(truth))], weights).ravel()

    def by_part(
        self,
        models: Iterable[Model],
        rows: Rows,
        truth: np.ndarray,
        parts: Sequence[np.ndarray],
        weights: np.ndarray | None = None,
    ) -> np.ndarray:
        """Models x parts, each of which lists some rows. AUC is NaN where a class is absent.

        ``weights`` are by default those that the rows carry.
        """
        weights = rows.weights if weights is None else weights
        folds = pack_folds([(part[:0], part) for part in parts], len(truth))
        truth = truth.astype(float if rows.schema.classes is None else int)
        metric, errors = Metric(self.name, truth, folds, self.costs, weights), []
        is_whole = np.array_equal(folds.test_rows, np.arange(len(truth)))
        tested = slice(None) if is_whole else folds.test_rows
        for model in models:
            scores, scale = self._what_is_judged(model, rows)
            errors.append(metric.fold_errors(as_outputs(scores)[None, :, tested], scale)[0])
        return np.array(errors)

    def _what_is_judged(self, model: Model, rows: Rows) -> tuple[np.ndarray, Scale]:
        classes = model.schema.classes
        if classes is None or self.name in ("brier", "log_loss", "auc"):
            return model.scores(rows), "probabilities"
        return np.eye(len(classes)).take(model.decide(rows), axis=0), "margins"


SQUARED_ERROR = Measure("squared", "mean squared error")
BRIER_SCORE = Measure("brier", "Brier score")
ERROR_RATE = Measure("error", "error rate")


def default_measure(schema: Schema, has_probabilities: bool = True) -> Measure:
    """A Brier score would count each mistake of a model without probabilities as a sure one."""
    if schema.classes is None:
        return SQUARED_ERROR
    return BRIER_SCORE if has_probabilities else ERROR_RATE


def plain_measure(schema: Schema) -> Measure:
    """That of the predictions alone, which views show beside a Brier score."""
    return default_measure(schema, has_probabilities=False)


class NoVariable(Model):
    """Predicts the mean or rate of a table's target, or the shares of its classes."""

    def __init__(self, table: Table, costs: np.ndarray | None = None) -> None:
        super().__init__(table.schema, (), np.nan)
        self.table, self._costs = table, costs

    def scores(self, rows: Rows) -> np.ndarray:
        table, classes = self.table, self.schema.classes
        if classes is not None:
            shares = np.bincount(table.y, table.weights, len(classes)) / table.n_effective
            return np.tile(shares, (len(rows), 1))
        mean = np.average(table.y, weights=table.weights)
        if table.offset is not None:
            mean /= np.average(np.exp(table.offset), weights=table.weights)
        return np.full(len(rows), mean) if rows.offset is None else mean * np.exp(rows.offset)

    def decide(self, rows: Rows) -> np.ndarray:
        if self._costs is None:
            return super().decide(rows)
        return (self.scores(rows) @ self._costs).argmin(axis=1)
