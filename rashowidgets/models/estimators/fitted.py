"""Fitted estimators, ranked on rows that the user gives."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_regressor

from rashowidgets.models.errors import ERROR_RATE, NoVariable, default_measure
from rashowidgets.models.estimators.model import EstimatorModel, read_examples
from rashowidgets.models.estimators.scoring import as_errors, read_scorer
from rashowidgets.models.model import Model
from rashowidgets.models.origin import Origin
from rashowidgets.table import Rows, Table


def from_fitted(
    make_set: type, estimators: Any, X: Any, y: Any, scoring: Any = None, sample_weight: Any = None
) -> Any:
    estimators = _checked(estimators)
    known = [label for e in estimators.values() for label in getattr(e, "classes_", [])]
    table, rows = read_examples(X, y, known, sample_weight=sample_weight)
    examples = rows, table.y, table.weights
    models = [EstimatorModel(name, e, np.nan, *examples) for name, e in estimators.items()]
    refit = partial(_refit_each, make_set, models, scoring)
    return ranked_set(
        make_set, models, table, rows, scoring, lambda m: (m.estimator, m.input_of(rows)), refit
    )


def ranked_set(
    make_set: type,
    models: Sequence[Model],
    table: Table,
    rows: Rows,
    scoring: Any,
    to_score: Callable[[Any], tuple[Any, Any]],
    refit: Callable[..., Any] | None = None,
) -> Any:
    """``to_score`` gives the estimator and the ``X`` that a scorer takes for a model."""
    is_brier, baseline = all(model.has_probabilities for model in models), None
    examples = rows, table.y, table.weights
    if scoring is None:
        measure = default_measure(table.schema, is_brier)
        errors, words = measure.errors(models, *examples), measure.words
        baseline = measure.error(NoVariable(table), *examples)
    else:
        scorer = read_scorer(scoring)
        scores = np.array([scorer(*to_score(m), table.labels, **table.fit_params) for m in models])
        if not np.isfinite(scores).all():
            raise ValueError(f"scoring={scoring!r} is undefined on these rows; pass more of them.")
        errors, words = as_errors(scores, scoring)
    for model, error in zip(models, errors.tolist(), strict=True):
        model.error = error
    origin = Origin(
        table,
        error_name=f"{words} on the given rows",
        baseline_error=baseline,
        refit=refit,
        is_training_table=False,
        has_probabilities=is_brier or None,
    )
    frame = pd.DataFrame([model.record() for model in models])
    if is_brier:
        frame["error_rate"] = ERROR_RATE.errors(models, *examples)
    frame = frame.sort_values("error", kind="stable")
    return make_set(origin, frame, list, dict(enumerate(models)))


def _checked(estimators: Any) -> Mapping[Any, Any]:
    if isinstance(estimators, list | tuple):
        estimators = {f"{type(e).__name__} {i}": e for i, e in enumerate(estimators, start=1)}
    if not isinstance(estimators, Mapping) or not estimators:
        raise ValueError("Pass a dict of one or more fitted estimators, or a fitted GridSearchCV.")
    regressors = [name for name, e in estimators.items() if not hasattr(e, "classes_")]
    for name in regressors:
        if not is_regressor(estimators[name]):
            raise ValueError(f"Estimator {name!r} is not a fitted classifier or regressor; fit it.")
    if 0 < len(regressors) < len(estimators):
        raise ValueError(f"{regressors[0]!r} is a regressor among classifiers; pass one kind.")
    return estimators


def _refit_each(
    make_set: type,
    models: list[EstimatorModel],
    scoring: Any,
    X: Any,
    y: Any,
    groups: Any,
    sample_weight: Any = None,
) -> Any:
    """The weights only rank: how the user's estimators were weighted in training is unknown."""
    rows = models[0].schema.rows(X)
    fitted = {m.name: clone(m.estimator).fit(m.input_of(rows), np.asarray(y)) for m in models}
    return from_fitted(make_set, fitted, rows.frame, y, scoring, sample_weight)
