"""The limits of risk scores."""

from functools import partial
from typing import Any

import pandas as pd

import rashowidgets as rw
from benchmarks.harness import sized
from benchmarks.limits.of_projection import Work, numbers
from benchmarks.limits.trials import Trial


def fit(rows: int, columns: int, *notes: str, **settings: Any) -> Work:
    X, y = numbers(rows, columns, real=min(columns, 10))
    search = rw.RiskScoreClassifier(**settings)

    def work() -> None:
        search.fit(X, y > 0)
        assert set(search.models_[0].variables) & set(X.columns[:10])
        assert all(note in " ".join(search.models_.origin.notes) for note in notes)

    return work


def three_classes() -> Work:
    X, y = numbers(1_000, 5)
    return partial(rw.RiskScoreClassifier().fit, X, pd.qcut(y, 3, labels=False))


MANY_CUTS = {f"x{k}": [cut / 500 for cut in range(-500, 500)] for k in range(3)}
TRIALS = [
    Trial("3 classes", three_classes, "two classes"),
    Trial("1 million rows, 30 columns", partial(fit, sized(1_000_000, 200), sized(30, 4))),
    Trial("20,000 columns, 1,000 rows", partial(fit, 1_000, 20_000, "strongest alone")),
    Trial(
        "10 rules of 2,048, 10,000 scores", partial(fit, 5_000, 107, max_size=10, max_models=10_000)
    ),
    Trial("11 rules", partial(fit, 100, 5, max_size=11), "max_size"),
    Trial("101 points", partial(fit, 100, 5, max_points=101), "max_points"),
    Trial("3,000 cuts", partial(fit, 1_000, 5, cuts=MANY_CUTS), "Give fewer cuts"),
]
