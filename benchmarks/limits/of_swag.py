"""The limits of SWAG."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import KFold

import rashowidgets as rw
from benchmarks.breadth.tables import Shape, make
from benchmarks.harness import TINY, sized
from benchmarks.limits.trials import Trial

Work = Callable[[], Any]


def numbers(rows: int, columns: int) -> tuple[pd.DataFrame, pd.Series]:
    """The target is the first column, and noise."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    return X, X["x0"] + rng.normal(size=rows)


def categories(rows: int, *counts: int) -> tuple[pd.DataFrame, np.ndarray]:
    """The target is whether the first column's level is odd, and noise."""
    rng = np.random.default_rng(0)
    codes = [rng.permutation(rows) % count for count in counts]
    X = pd.DataFrame({f"x{k}": pd.Categorical(own) for k, own in enumerate(codes)})
    return X, codes[0] % 2 + rng.normal(scale=0.5, size=rows)


def finds_first(search: Any, X: Any, y: Any, n_evaluated: int | None = None) -> Work:
    def fit() -> None:
        best = search.fit(X, y).models_[0]
        assert "x0" in best.variables
        assert best.error < search.baseline_error_
        assert n_evaluated in (None, len(search.evaluated_))

    return fit


def pairs(columns: int) -> Work:
    search = rw.SwagRegressor(max_size=2, n_candidates=10**7, scoring="bic", screen=False)
    return finds_first(search, *numbers(50, columns), columns * (columns + 1) // 2)


def folds(count: int) -> Work:
    X, y = numbers(sized(1_000_000, 1_000), 2)
    return finds_first(rw.SwagClassifier(max_size=1, cv=KFold(count)), X, y > 0)


def one_hot(estimator: Any, rows: int) -> Work:
    X, y = categories(rows, sized(1_000, 10), 2)
    return finds_first(rw.SwagClassifier(estimator, max_size=1, cv=2, n_jobs=1), X, y > 0.5)


def products(rows: int, columns: int) -> Work:
    search = rw.SwagRegressor(max_size=1, scoring="bic", products=True)
    return finds_first(search, *numbers(rows, columns), columns * (columns + 1) // 2)


def criterion(search: Any, *counts: int) -> Work:
    X, y = categories(4_000, *counts)
    search.set_params(scoring="aic", keep=list(X), max_size=len(counts))

    def fit() -> None:
        model = search.fit(X, y > 0.5 if search.estimator == "logistic" else y).models_[0]
        assert len(model.coefficients) == sum(counts)
        assert np.isfinite(model.error)

    return fit


def wide(estimator: str) -> Work:
    X, y = numbers(100, sized(10_000, 200))
    search = rw.SwagRegressor(estimator, max_size=1).fit(X, y)

    def fit() -> None:
        assert search.full_model().size == X.shape[1]
        assert np.corrcoef(search.full_model().predict(X), y)[0, 1] > 0.9

    return fit


def classes() -> Work:
    data = make(sized(Shape(5_000, 25, classes=100), Shape(500, 2, classes=3)))
    return finds_first(rw.SwagClassifier(), data.X, data.labels)


def sampled(estimator: str, rows: int) -> Work:
    X, y = numbers(rows, 4)

    def fit() -> None:
        search = rw.SwagClassifier(estimator, max_size=sized(None, 1)).fit(X, y > 0)
        assert TINY or f"5,000 of the {rows:,} rows" in search.models_.origin.notes[0]
        assert np.mean(search.models_[0].predict(X) == (y > 0)) > 0.7

    return fit


def many_forests() -> Work:
    """Each holds about 150 MB of trees."""
    X, y = numbers(*sized((20_000, 8), (100, 2)))
    forests = rw.SwagClassifier("forest", max_size=1).fit(X, y > 0).candidates_

    def predict() -> None:
        first = forests.predictions(X[:100])[0]
        assert (forests[0].predict(X[:100]) == first).all()

    return predict


TRIALS = [
    Trial("1,999,000 candidates of one size", partial(pairs, sized(2_000, 10))),
    Trial("2,001,000 candidates of one size", partial(pairs, 2_001), "Lower n_candidates"),
    Trial("200 folds of a million rows", partial(folds, 200), gigabytes=5),
    Trial("201 folds of a million rows", partial(folds, 201), "fewer folds"),
    Trial(
        "100 million one-hot cells",
        partial(one_hot, RidgeClassifier(), sized(100_000, 200)),
        gigabytes=4,
    ),
    Trial("101 million one-hot cells", partial(one_hot, RidgeClassifier(), 101_000), "one-hot"),
    Trial("Logistic on 1,000 categories of a million rows", partial(one_hot, "logistic", 10**6)),
    Trial("199,396 products of 1,000 rows", partial(products, 1_000, sized(632, 4)), gigabytes=7),
    Trial("200,028 products", partial(products, 100, 633), "Name fewer"),
    Trial("Products of 219 million cells", partial(products, 1_100, 632), "Name fewer"),
    Trial(
        "2,000 slopes under AIC",
        partial(criterion, rw.SwagClassifier(), *sized([1_000] * 2, [10] * 2)),
    ),
    Trial(
        "2,002 slopes under AIC", partial(criterion, rw.SwagClassifier(), 1_000, 1_000, 2), "slopes"
    ),
    Trial("1,000 linear terms under AIC", partial(criterion, rw.SwagRegressor(), 1_000)),
    Trial("1,002 linear terms under AIC", partial(criterion, rw.SwagRegressor(), 1_000, 2), "AIC"),
    Trial("Linear model on all of 10,000 variables", partial(wide, "linear")),
    Trial("Lasso on all of 10,000 variables", partial(wide, "lasso")),
    Trial("Default search with 100 classes", classes),
    Trial("Default RBF search on 50,000 rows", partial(sampled, "rbf_svm", sized(50_000, 1_000))),
    Trial("1.2 GB of forests in turn", many_forests, gigabytes=1.3),
]
