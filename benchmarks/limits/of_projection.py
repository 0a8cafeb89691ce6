"""The limits of projection. Those of its views are with the apps."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import rashowidgets as rw
from benchmarks.harness import TINY, sized
from benchmarks.limits.trials import Trial

Work = Callable[[], Any]


def numbers(rows: int, columns: int, real: int = 1) -> tuple[pd.DataFrame, pd.Series]:
    """The target is the sum of the first ``real`` columns, and a little noise."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(rows, columns)), copy=False).add_prefix("x")
    return X, X.iloc[:, :real].sum(axis=1) + rng.normal(scale=0.3, size=rows)


def fit(rows: int, columns: int, *notes: str, **settings: Any) -> Work:
    X, y = numbers(rows, columns)
    search = rw.ProjectionRegressor(**settings)

    def work() -> None:
        search.fit(X, y)
        assert search.path_["variable"][1] == "x0"
        assert all(note in " ".join(search.models_.origin.notes) for note in notes)

    return work


def three_classes() -> Work:
    X, y = numbers(1_000, 5)
    return partial(rw.ProjectionClassifier().fit, X, pd.qcut(y, 3, labels=False))


def categories(rows: int, columns: int) -> Work:
    X = pd.DataFrame({f"x{k}": pd.Categorical(np.arange(rows) % 500) for k in range(columns)})
    search = rw.ProjectionRegressor(keep=list(X))  # else so many levels read as subjects
    return partial(search.fit, X, np.sin(np.arange(rows)))


def sampled_rows() -> Work:
    X, y = numbers(50_001, 3)

    def work() -> None:
        assert (
            rw.ProjectionRegressor(n_draws=sized(None, 50)).fit(X, y).loo_["elpd_loo"].count()
            == 50_000
        )

    return work


def sizes() -> Work:
    rows, columns = sized((1_000, 210), (200, 6))
    X, y = numbers(rows, columns, real=columns)

    def work() -> None:
        search = rw.ProjectionRegressor(cv=3, max_size=sized(None, 3)).fit(X, y)
        assert search.path_["size"].max() == sized(200, 3)
        assert not search.is_close_

    return work


def swaps() -> Work:
    X, y = numbers(300, 1)
    count = sized(2_100, 60)
    copies = X[["x0"] * count] + np.random.default_rng(1).normal(scale=1e-6, size=(300, count))
    copies.columns = range(count)

    def work() -> None:
        search = rw.ProjectionRegressor(max_size=1, max_iterations=sized(200, 50)).fit(copies, y)
        assert "of 2,099 swaps were tried" in " ".join(search.models_.origin.notes) or TINY
        assert 50 < search.models_.count <= 2_001

    return work


TOO_MANY, TOO_MANY_DRAWS = "The table expands to", "set n_draws"
TRIALS = [
    Trial("3 classes", three_classes, "two classes"),
    Trial("50,000 columns, 40 rows", partial(fit, 40, sized(50_000, 5)), seconds=90),
    Trial("100,000 columns, 60 rows", partial(fit, 60, 100_000), gigabytes=4, seconds=120),
    Trial("100,299 terms of 201 categories", partial(categories, 1_500, 201), TOO_MANY),
    Trial("100.3 million cells of 10 categories", partial(categories, 20_100, 10), TOO_MANY),
    Trial("100 million cells, long", partial(fit, 2_000_000, 50), gigabytes=8, seconds=180),
    Trial(
        "50 million cells, wide, to size 2",
        partial(fit, 1_000, 50_000, max_size=2),
        gigabytes=11,  # ten folds, each with its own copy of the table
        seconds=180,
    ),
    Trial("50.9 million cells, wide", partial(categories, 2_040, 50), TOO_MANY),
    Trial("250 million rows x draws", partial(fit, 50_000, 3, n_draws=5_000), gigabytes=6),
    Trial("One more draw", partial(fit, 50_000, 3, n_draws=5_001), TOO_MANY_DRAWS),
    Trial("50,001 rows in leave-one-out", sampled_rows),
    Trial("Too few iterations", partial(fit, 100, 30, "did not converge", max_iterations=50)),
    Trial("210 variables that all matter", sizes),
    Trial("2,099 swaps", swaps),
]
