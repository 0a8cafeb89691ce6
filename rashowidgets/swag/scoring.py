"""What ``scoring`` means: one error measure, of which less is better."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import get_scorer, get_scorer_names

from rashowidgets.models.errors import Measure, NoVariable, default_measure
from rashowidgets.runtime.notices import name_some
from rashowidgets.solvers.metrics import Scale
from rashowidgets.swag.directions import find_direction, wants_probabilities
from rashowidgets.table import Rows, Table
from rashowidgets.table.weights import subset

CRITERIA = ("aic", "bic")

# For each measure that the compiled solvers know: its words, then the names that ask for it.
_FOR_CLASSES = {
    "brier": ("Brier score", "neg_brier_score", "brier_score"),
    "error": ("error rate", "accuracy"),
    "balanced": ("balanced error rate", "balanced_accuracy"),
    "log_loss": ("log loss", "neg_log_loss"),
    "auc": ("1 - AUC", "roc_auc", "roc_auc_ovr"),
}
_FOR_VALUES = {
    "squared": ("mean squared error", "squared_error", "neg_mean_squared_error", "mse"),
    "root_squared": ("root mean squared error", "neg_root_mean_squared_error", "rmse"),
    "absolute": ("mean absolute error", "absolute_error", "neg_mean_absolute_error", "mae"),
    "deviance": ("mean Poisson deviance", "poisson_deviance", "neg_mean_poisson_deviance"),
}
_OF_PROBABILITIES = {
    metrics.brier_score_loss: "neg_brier_score",
    metrics.log_loss: "neg_log_loss",
    metrics.roc_auc_score: "roc_auc",
}


@dataclass(frozen=True, eq=False)
class Scoring(Measure):
    """``name`` is a `Metric`'s, "aic", "bic", or "custom" for ``measure(estimator, X, y)``."""

    measure: Callable[..., float] | None = None

    @property
    def is_criterion(self) -> bool:
        """Whether it comes from one fit on all rows, without folds."""
        return self.name in CRITERIA

    @property
    def judges_probabilities(self) -> bool:
        return self.name in ("brier", "log_loss", "cost")

    def by_part(
        self,
        models: Iterable[Any],
        rows: Rows,
        truth: np.ndarray,
        parts: Sequence[np.ndarray],
        weights: np.ndarray | None = None,
    ) -> np.ndarray:
        if self.measure is None:
            return super().by_part(models, rows, truth, parts, weights)
        y = rows.schema.decode_target(truth)
        weights = rows.weights if weights is None else weights
        return np.array([self._scored(*_estimator_of(m, rows), y, parts, weights) for m in models])

    def of_estimator(
        self, estimator: Any, X: Any, y: np.ndarray, weights: np.ndarray | None
    ) -> float:
        """By the custom ``measure``."""
        assert self.measure is not None
        weighting = {} if weights is None else {"sample_weight": weights}
        return float(self.measure(estimator, X, y, **weighting))

    def require_weights(self, table: Table) -> None:
        """Refuse a custom ``measure`` that cannot weigh the rows."""
        try:
            self.error(NoVariable(table), table.rows(), table.y)
        except (TypeError, ValueError, AttributeError) as cause:  # it may need a real model
            if "sample_weight" in str(cause):
                raise ValueError(
                    "The function in scoring takes no sample_weight, so it cannot measure weighted "
                    "rows. Give it that parameter, or use a scoring by name."
                ) from cause

    def _scored(
        self,
        estimator: Any,
        X: Any,
        y: np.ndarray,
        parts: Sequence[np.ndarray],
        weights: np.ndarray | None,
    ) -> list[float]:
        by_position, errors = getattr(X, "iloc", X), []
        for part in parts:
            try:
                errors.append(
                    self.of_estimator(estimator, by_position[part], y[part], subset(weights, part))
                )
            except ValueError:  # some measures need every class
                if len(part) == len(y):
                    raise
                errors.append(np.nan)
        return errors

    def _what_is_judged(self, model: Any, rows: Rows) -> tuple[np.ndarray, Scale]:
        if self.name == "auc" and hasattr(model, "margins"):
            return model.margins(rows), "probabilities"
        if self.name in ("brier", "log_loss") and _is_calibrated(model):
            return model.chances(rows), "probabilities"
        return super()._what_is_judged(model, rows)


def _is_calibrated(model: Any) -> bool:
    return hasattr(model, "chances")


def _estimator_of(model: Any, rows: Rows) -> tuple[Any, Any]:
    """What a scorer takes: a scikit-learn estimator, and its input."""
    if isinstance(model, NoVariable):
        dummy = DummyRegressor() if model.schema.classes is None else DummyClassifier()
        dummy.fit(model.table.values[:, :1], model.table.labels, model.table.weights)
        return dummy, np.zeros((len(rows), 1))
    model = model.machine if _is_calibrated(model) else model
    return model.estimator, model.prepare(rows.values(model.columns))


def read_scoring(scoring: Any, table: Table) -> Scoring:
    """Resolve a name, a scorer, a metric or a table of costs. None is the squared error."""
    classes = table.schema.classes
    if scoring is None:
        default = default_measure(table.schema)
        return Scoring(default.name, default.words)
    if isinstance(scoring, str):
        return _named(scoring, _FOR_VALUES if classes is None else _FOR_CLASSES, classes is None)
    if callable(scoring):
        return _from_function(scoring, table)
    if classes is not None and isinstance(scoring, Mapping | pd.DataFrame | np.ndarray | list):
        return Scoring("cost", "cost of mistakes", costs=_read_costs(scoring, classes))
    raise ValueError(
        f"scoring must be a name, a scorer or a function of (y_true, y_pred), not {scoring!r}."
    )


def _named(name: str, known: dict[str, tuple[str, ...]], is_regression: bool) -> Scoring:
    if name.lower() in CRITERIA:
        return Scoring(name.lower(), name.upper())
    for measure, (words, *spellings) in known.items():
        if name == measure or name in spellings:
            return Scoring(measure, words)
    other = _FOR_CLASSES if is_regression else _FOR_VALUES
    usual = name_some([*(spellings[1] for spellings in known.values()), *CRITERIA])
    if any(name in (measure, *spellings) for measure, spellings in other.items()):
        task = "classification" if is_regression else "regression"
        raise ValueError(f"scoring={name!r} is for {task}. Use one of {usual}.")
    if name not in get_scorer_names():
        raise ValueError(
            f"There is no scoring {name!r}. Use one of {usual}, or a name from "
            "sklearn.metrics.get_scorer_names()."
        )
    is_loss = name.startswith("neg_")
    words = name.removeprefix("neg_").replace("_", " ") if is_loss else f"1 - {name}"
    return Scoring("custom", words, measure=partial(_shortfall, get_scorer(name), 1 - is_loss))


def _from_function(function: Any, table: Table) -> Scoring:
    if hasattr(function, "_score_func"):  # from make_scorer or get_scorer
        return _from_scorer(function, table)
    parameters = inspect.signature(function).parameters.values()
    n_required = sum(p.default is p.empty and p.kind < p.VAR_POSITIONAL for p in parameters)
    if n_required == 3:
        return Scoring("custom", "negated score", measure=partial(_shortfall, function, 0))
    if function in _OF_PROBABILITIES:
        return read_scoring(_OF_PROBABILITIES[function], table)
    if n_required != 2:
        raise ValueError("A scoring function takes (y_true, y_pred) or (estimator, X, y).")
    return _from_metric(function, table)


def _from_metric(metric: Callable[..., Any], table: Table) -> Scoring:
    name = getattr(metric, "__name__", "<lambda>")
    if wants_probabilities(metric):
        raise ValueError(
            f"{name} needs probabilities. Pass scoring=make_scorer({name}, "
            "response_method='predict_proba'), with greater_is_better=False if it is a loss."
        )
    try:
        direction = find_direction(metric, table)
    except (ValueError, TypeError) as cause:
        raise ValueError(f"The scoring function {name} fails on y: {cause}") from cause
    if direction is None:
        raise ValueError(
            f"{name} is no different for right predictions than for wrong ones. If that is meant, "
            "wrap it in make_scorer and set greater_is_better."
        )
    if not direction.is_score:
        return Scoring("custom", name.replace("<lambda>", "cost"), measure=partial(_cost, metric))
    best, name = int(direction.perfect == 1), name.replace("<lambda>", "score")
    measure = partial(_shortfall, partial(_cost, metric), best)
    return Scoring("custom", f"1 - {name}" if best else f"negated {name}", measure=measure)


def _from_scorer(scorer: Any, table: Table) -> Scoring:
    metric, is_loss = scorer._score_func, scorer._sign < 0
    name, direction = getattr(metric, "__name__", "score"), None
    with suppress(Exception):  # It may take probabilities, which this trial does not give.
        direction = find_direction(partial(metric, **scorer._kwargs), table)
    if direction is not None and direction.is_score == is_loss:
        raise ValueError(
            f"This scorer would select the worst models: {'more' if is_loss else 'less'} of "
            f"{name} is better. Make it with greater_is_better={is_loss}."
        )
    measure = partial(_shortfall, scorer, 1 - is_loss)
    return Scoring("custom", name if is_loss else f"1 - {name}", measure=measure)


def _shortfall(
    scorer: Callable[..., float], best: int, estimator: Any, X: Any, y: Any, **weighting: Any
) -> float:
    return best - scorer(estimator, X, y, **weighting)


def _cost(function: Callable[..., Any], estimator: Any, X: Any, y: Any, **weighting: Any) -> float:
    """A function that gives each row's cost need not take weights."""
    predicted = estimator.predict(X)
    if weighting and "sample_weight" not in inspect.signature(function).parameters:
        costs = function(y, predicted)
        if np.shape(costs) == np.shape(y):
            return float(np.average(costs, weights=weighting["sample_weight"]))
    return float(np.mean(function(y, predicted, **weighting)))


def _read_costs(given: Any, classes: np.ndarray) -> np.ndarray:
    """A matrix, true class by predicted class. A mistake that is not named costs 1."""
    if isinstance(given, pd.DataFrame):
        given = given.stack().dropna().to_dict()
    if isinstance(given, Mapping):
        position = {label: code for code, label in enumerate(classes.tolist())}
        costs = 1 - np.eye(len(classes))
        for pair, cost in given.items():
            if not (isinstance(pair, tuple) and len(pair) == 2 and set(pair) <= position.keys()):
                raise ValueError(
                    f"Costs in scoring are keyed by (true class, predicted class), from "
                    f"{name_some(classes)}; {pair!r} is not such a pair."
                )
            costs[position[pair[0]], position[pair[1]]] = cost
    else:
        costs = np.array(given, dtype=object)
    is_square = costs.shape == (len(classes),) * 2
    if not is_square or not np.isfinite(costs.astype(float)).all():
        raise ValueError(
            f"Costs in scoring must be finite numbers, true class by predicted class, for "
            f"{name_some(classes)}."
        )
    return costs.astype(float)
