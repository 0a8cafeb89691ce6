"""The limits of additive models."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import rashowidgets as rw
from benchmarks.harness import sized
from benchmarks.limits.of_projection import Work, numbers
from benchmarks.limits.trials import Trial


def fit(rows: int, columns: int, **settings: Any) -> Work:
    X, y = numbers(rows, columns)

    def work() -> None:
        model = rw.AdditiveRegressor(**settings).fit(X, y).models_[0]
        assert model.variables[0] == "x0"
        assert not model.edit("x0", trend="flat").is_good

    return work


def classes(count: int) -> Work:
    X, y = numbers(sized(5_000, 400), sized(20, 2))
    search = rw.AdditiveClassifier(max_pairs=sized(None, 0))

    def work() -> None:
        assert "x0" in search.fit(X, pd.qcut(y, count, labels=False)).models_[0].variables

    return work


def levels() -> Work:
    codes = np.arange(sized(30_000, 3_000)) % 300
    X, y = numbers(len(codes), 2)
    X["level"] = pd.Categorical(codes)

    def work() -> None:
        search = rw.AdditiveRegressor(keep="level", max_pairs=0).fit(X, y + np.sin(codes))
        assert len(search.models_[0].shape("level")) == 201

    return work


def kept(count: int) -> list[str]:
    return [f"x{position}" for position in range(count)]


TRIALS = [
    Trial("1 million rows x 30", partial(fit, sized(1_000_000, 300), sized(30, 3))),
    Trial("5 million rows x 5", partial(fit, 5_000_000, 5), gigabytes=4),
    Trial("One more row", partial(fit, 5_000_001, 2), "rows; the limit"),
    Trial("20,000 columns, 100 rows", partial(fit, 100, 20_000)),
    Trial("One more column", partial(fit, 100, 20_001), "variables; the limit"),
    Trial("100 kept variables", partial(fit, 5_000, 110, keep=kept(100))),
    Trial("101 kept variables", partial(fit, 200, 110, keep=kept(101)), "keep names 101"),
    Trial("31 pairs", partial(fit, 200, 10, max_pairs=31), "max_pairs"),
    Trial("30 classes", partial(classes, sized(30, 3))),
    Trial("31 classes", partial(classes, 31), "31 classes"),
    Trial("300 levels", levels),
]
