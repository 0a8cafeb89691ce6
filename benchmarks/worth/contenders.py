"""Our searches with default settings, and what a user would try in their place."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn import ensemble, linear_model, tree
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import rashowidgets as rw


def _on_raw_table(estimator: Any) -> Any:
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    encoder = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    return make_pipeline(encoder, estimator)


def _linear(n_classes: int) -> Any:
    if not n_classes:
        return _on_raw_table(linear_model.RidgeCV(np.logspace(-4, 4, 17)))
    logistic = linear_model.LogisticRegression(max_iter=1000)
    return _on_raw_table(
        GridSearchCV(logistic, {"C": np.logspace(-3, 2, 11)}, scoring="neg_log_loss")
    )


def _boosting(n_classes: int) -> Any:
    if n_classes:
        return _on_raw_table(ensemble.HistGradientBoostingClassifier(random_state=0))
    return _on_raw_table(ensemble.HistGradientBoostingRegressor(random_state=0))


def _cart(n_classes: int) -> Any:
    kind = tree.DecisionTreeClassifier if n_classes else tree.DecisionTreeRegressor
    grid = {"max_depth": [2, 3, 4], "min_samples_leaf": [5, 20, 50]}
    scoring = "neg_brier_score" if n_classes else "r2"
    return _on_raw_table(GridSearchCV(kind(random_state=0), grid, scoring=scoring))


# Each takes the number of classes (0 for a quantity), and gives None if it has no such estimator.
BASELINES: dict[str, Callable[[int], Any]] = {
    "linear": _linear,
    "boosting": _boosting,
    "cart": _cart,
}
SEARCHES: dict[str, Callable[[int], Any]] = {
    "swag": lambda n: rw.SwagClassifier() if n else rw.SwagRegressor(),
    "projection": lambda n: {0: rw.ProjectionRegressor(), 2: rw.ProjectionClassifier()}.get(n),
    "additive": lambda n: rw.AdditiveClassifier() if n else rw.AdditiveRegressor(),
    "scores": lambda n: rw.RiskScoreClassifier() if n == 2 else None,
    "trees": lambda n: rw.RashomonTreeClassifier() if n else rw.RashomonTreeRegressor(),
}


def worth(fitted: Any, X: pd.DataFrame, y: pd.Series, n_classes: int) -> float:
    """R squared or AUC; with more than two classes, the mean of each against the rest."""
    if not n_classes:
        return r2_score(y, fitted.predict(X))
    chances = fitted.predict_proba(X)
    return roc_auc_score(y, chances[:, 1] if n_classes == 2 else chances, multi_class="ovr")
