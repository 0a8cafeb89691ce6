"""Does ``validate`` tell the truth? Simulated tables, most of them pure noise.

    python -m benchmarks.validation [TABLES]

The truth is the error, on fresh rows, of the best model that the search fitted on all rows.
"""

import sys
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import rashowidgets as rw
from benchmarks.harness import print_table, sized
from rashowidgets.runtime.job import Job
from rashowidgets.runtime.notices import muted

FRESH_ROWS_PER_ROW, FRESH_CELLS = 30, 2_000_000


class Case(NamedTuple):
    """``target`` is "two classes", "three classes", "rare class" (10%) or "quantity"."""

    target: str
    n_rows: int
    n_columns: int
    scoring: str | None = None
    copies: int = 1
    effect: float = 0.0


CASES = [
    Case("two classes", 30, 10),
    Case("two classes", 60, 500),
    Case("two classes", 60, 500, "accuracy"),
    Case("two classes", 100, 20, "roc_auc"),
    Case("two classes", 100, 20, copies=3),
    Case("two classes", 2000, 10),
    Case("two classes", 2000, 10, "accuracy"),
    Case("three classes", 150, 20),
    Case("rare class", 300, 20),
    Case("quantity", 30, 10),
    Case("quantity", 60, 500),
    Case("quantity", 2000, 10),
    Case("two classes", 200, 10, effect=1),
    Case("rare class", 500, 10, effect=1),
    Case("quantity", 200, 10, effect=1),
]


def draw(case: Case, n_rows: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    X = rng.normal(size=(n_rows, case.n_columns))
    y = case.effect * (X[:, 0] + X[:, 1]) + rng.logistic(size=n_rows)
    cuts = {"two classes": [0], "three classes": [-0.7, 0.7], "rare class": [2.2]}
    return X, y if case.target == "quantity" else np.digitize(y, cuts[case.target])


def trial(case: Case, seed: int, **settings: Any) -> dict[str, bool]:
    """One table. "covered" and "beats" are for the size of the best model, as in the explorer."""
    rng = np.random.default_rng(seed)
    X, y = (part.repeat(case.copies, axis=0) for part in draw(case, case.n_rows, rng))
    kind = rw.SwagRegressor if case.target == "quantity" else rw.SwagClassifier
    swag = kind(scoring=case.scoring, random_state=seed, n_jobs=1, **settings).fit(X, y)
    fresh = draw(
        case, min(FRESH_ROWS_PER_ROW * max(case.n_rows, 100), FRESH_CELLS // case.n_columns), rng
    )
    best = swag.test_errors(*fresh, full_model=False, models=swag.models_[:1]).iloc[0]
    frame = swag.validate().set_index("size")
    row = frame.loc[best["size"]]
    return {
        "covered": abs(row["error"] - best["test_error"]) <= 2 * row["error_se"],
        "beats": row["beats_baseline"],
        "any beats": frame["beats_baseline"].any(),
        "below": row["error"] + 2 * row["error_se"] < swag.baseline_error_,
    }


def shares(case: Case, n_tables: int, **settings: Any) -> pd.Series:
    with Job(quiet=True), muted():
        return pd.DataFrame(trial(case, seed, **settings) for seed in range(n_tables)).mean()


def row(case: Case, n_tables: int) -> list[str]:
    name = f"{case.target}, {case.n_rows:,} x {case.n_columns}"
    extras = [case.scoring, case.copies > 1 and f"{case.copies} copies", case.effect and "signal"]
    found = shares(case, n_tables, max_size=3, n_candidates=60, cv=5)
    return [", ".join([name, *filter(None, extras)]), *(f"{share:.1%}" for share in found)]


if __name__ == "__main__":
    n_tables = int(sys.argv[1]) if len(sys.argv) > 1 else sized(200, 1)
    header = ["Table", "Within 2 se", "Beats no variable", "At any size", "2 se below the baseline"]
    print_table(header, (row(case, n_tables) for case in sized(CASES, CASES[::4])))
