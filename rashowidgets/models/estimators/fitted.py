"""Fitted estimators, ranked on rows that the user gives."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_regressor

from rashowidgets.models.errors import ERROR_RATE, NoVariable, default_measure
from rashowidgets.models.estimators.model import EstimatorModel, read_examples
from rashowidgets.models.origin import Origin


def from_fitted(make_set: type, estimators: Any, X: Any, y: Any) -> Any:
    estimators = _checked(estimators)
    known = [label for e in estimators.values() for label in getattr(e, "classes_", [])]
    table, rows = read_examples(X, y, known)
    models = [EstimatorModel(name, e, np.nan, rows, table.y) for name, e in estimators.items()]
    is_brier = all(model.has_probabilities for model in models)
    measure = default_measure(table.schema, is_brier)
    for model in models:
        model.error = measure.error(model, rows, table.y)
    origin = Origin(
        table,
        error_name=f"{measure.words} on the given rows",
        baseline_error=measure.error(NoVariable(table), rows, table.y),
        refit=partial(_refit_each, make_set, models),
        is_training_table=False,
        has_probabilities=is_brier or None,
    )
    frame = pd.DataFrame([model.record() for model in models])
    if is_brier:
        frame["error_rate"] = ERROR_RATE.errors(models, rows, table.y)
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


def _refit_each(make_set: type, models: list[EstimatorModel], X: Any, y: Any, groups: Any) -> Any:
    rows = models[0].schema.rows(X)
    fitted = {m.name: clone(m.estimator).fit(m.input_of(rows), np.asarray(y)) for m in models}
    return from_fitted(make_set, fitted, rows.frame, y)
