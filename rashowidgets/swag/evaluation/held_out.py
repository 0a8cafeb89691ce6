"""The errors of fitted models on other rows, by the search's own measure."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor

from rashowidgets.models import Model
from rashowidgets.solvers.folds import pack_folds
from rashowidgets.solvers.metrics import Metric, Scale
from rashowidgets.swag.evaluation.calibration import CalibratedModel
from rashowidgets.swag.learners.general import as_outputs
from rashowidgets.swag.scoring import Scoring
from rashowidgets.table import Rows, Table


class NoVariable(Model):
    """Predicts the mean of a table's target, or the shares of its classes."""

    def __init__(self, table: Table, costs: np.ndarray | None = None) -> None:
        super().__init__(table.schema, (), np.nan)
        self._table, self._costs = table, costs

    def scores(self, rows: Rows) -> np.ndarray:
        y, classes = self._table.y, self.schema.classes
        if classes is None:
            return np.full(len(rows), y.mean())
        return np.tile(np.bincount(y, minlength=len(classes)) / len(y), (len(rows), 1))

    def decide(self, rows: Rows) -> np.ndarray:
        if self._costs is None:
            return super().decide(rows)
        return (self.scores(rows) @ self._costs).argmin(axis=1)

    @property
    def estimator(self) -> Any:
        dummy = DummyRegressor() if self.schema.classes is None else DummyClassifier()
        return dummy.fit(self._table.values[:, :1], self._table.labels)

    def prepare(self, values: np.ndarray) -> np.ndarray:
        return np.zeros((len(values), 1))


def error_on(model: Any, rows: Rows, y: np.ndarray, scoring: Scoring) -> float:
    """A fitted model's error on other rows, whose encoded target is ``y``."""
    return float(errors_on([model], rows, y, scoring, [np.arange(len(y))])[0, 0])


def errors_on(
    models: Sequence[Any], rows: Rows, y: np.ndarray, scoring: Scoring, parts: Sequence[np.ndarray]
) -> np.ndarray:
    """Models x parts, each of which lists some of the rows. AUC is NaN where a class is absent."""
    if scoring.measure is not None:
        return np.array([_measured(model, rows, y, scoring.measure, parts) for model in models])
    folds = pack_folds([(part[:0], part) for part in parts], len(y))
    metric, errors = Metric(scoring.name, y, folds, scoring.costs), []
    for model in models:
        scores, scale = _what_is_judged(model, rows, scoring)
        errors.append(metric.fold_errors(as_outputs(scores)[None, :, folds.test_rows], scale)[0])
    return np.array(errors)


def _what_is_judged(model: Any, rows: Rows, scoring: Scoring) -> tuple[np.ndarray, Scale]:
    classes = model.schema.classes
    if scoring.name == "auc" and hasattr(model, "margins"):
        return model.margins(rows), "probabilities"
    if classes is None or scoring.name in ("brier", "log_loss", "auc"):
        scores = model.chances(rows) if isinstance(model, CalibratedModel) else model.scores(rows)
        return scores, "probabilities"
    return np.eye(len(classes))[model.decide(rows)], "margins"


def _measured(
    model: Any, rows: Rows, y: np.ndarray, measure: Any, parts: Sequence[np.ndarray]
) -> list[float]:
    model = model.machine if isinstance(model, CalibratedModel) else model
    classes, estimator = model.schema.classes, model.estimator
    X, labels = model.prepare(rows.values(model.columns)), y if classes is None else classes[y]
    cells, errors = getattr(X, "iloc", X), []
    for part in parts:
        try:
            errors.append(float(measure(estimator, cells[part], labels[part])))
        except ValueError:  # some measures need every class
            if len(part) == len(y):
                raise
            errors.append(np.nan)
    return errors
