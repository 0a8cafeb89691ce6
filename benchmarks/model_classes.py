"""The speed of SWAG's compiled classes of models, beside scikit-learn.

python -m benchmarks.model_classes [candidate] [search] [long]
"""

import sys
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, RepeatedKFold, RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import rashowidgets as rw
from benchmarks.harness import load, measure, print_table, sized
from benchmarks.swag import PAPER_SETTINGS, candidate_row, synthetic
from rashowidgets.runtime.job import Job
from rashowidgets.swag.learners.lasso import CLASS_PENALTIES, VALUE_PENALTIES

N_TREES = sized(500, 10)
TIMED_TREES = 10  # scikit-learn's time is in proportion to them


class Kind(NamedTuple):
    title: str
    name: str
    is_regression: bool = False

    @property
    def scoring(self) -> str:
        """The paper's. Under the Brier score our machines are also weighted and calibrated."""
        return "neg_mean_squared_error" if self.is_regression else "accuracy"

    def search(self, estimator: Any = None, **settings: Any) -> Any:
        swag = rw.SwagRegressor if self.is_regression else rw.SwagClassifier
        settings |= {"scoring": self.scoring}
        return swag(self.name if estimator is None else estimator, **settings)

    def peers(self, y: np.ndarray, n_trees: int = N_TREES) -> list[Any]:
        """What scikit-learn fits for one candidate, with its quickest solver at its defaults."""
        if self.name == "forest":
            forest = RandomForestRegressor if self.is_regression else RandomForestClassifier
            return [forest(n_trees)]
        estimators = {
            "linear": [LinearRegression()],
            "linear_svm": [SVC(kernel="linear")],
            "rbf_svm": [SVC(C=cost) for cost in (0.25, 0.5, 1, 2, 4)],
            "lasso": [
                Lasso(penalty * y.std())
                if self.is_regression
                else LogisticRegression(C=1 / (penalty * len(y)), l1_ratio=1, solver="liblinear")
                for penalty in (VALUE_PENALTIES if self.is_regression else CLASS_PENALTIES)
            ],
        }
        return [make_pipeline(StandardScaler(), each) for each in estimators[self.name]]


KINDS = [
    Kind("Lasso", "lasso"),
    Kind("Linear SVM", "linear_svm"),
    Kind("RBF SVM", "rbf_svm"),
    Kind("Forest", "forest"),
    Kind("Linear regression", "linear", is_regression=True),
    Kind("Lasso regression", "lasso", is_regression=True),
    Kind("Forest regression", "forest", is_regression=True),
]


def leukemia(kind: Kind, table: tuple[pd.DataFrame, pd.Series]) -> tuple[pd.DataFrame, np.ndarray]:
    """The first 58 rows; for regression, the target is three genes plus noise."""
    X, y = table
    if not kind.is_regression:
        return X, pd.factorize(y)[0]
    genes = StandardScaler().fit_transform(X.iloc[:, sized([100, 2000, 4000], [0, 1, 2])])
    return X, genes.sum(axis=1) + np.random.default_rng(0).normal(size=len(X))


def per_candidate(kind: Kind, X: pd.DataFrame, y: np.ndarray) -> tuple[Any, ...]:
    """Candidates of three genes: the first two, and each of many others."""
    splitter = RepeatedKFold if kind.is_regression else RepeatedStratifiedKFold
    folds = list(
        splitter(n_splits=sized(10, 2), n_repeats=sized(10, 1), random_state=0).split(X, y)
    )
    width = {"forest": 7, "rbf_svm": 300, "linear": X.shape[1]}.get(kind.name, 1000)
    search = kind.search(max_size=3, keep=[0, 1], cv=folds, n_jobs=1)
    search.fit(X.iloc[:, :3].to_numpy(), y)
    table = X.iloc[:, :width].to_numpy()
    ours = measure(lambda: search.fit(table, y)).cpu / len(search.evaluated_)
    timed, genes = folds[:2] if kind.name == "forest" else folds, X.iloc[:, :3].to_numpy()
    scoring = kind.scoring
    peer = measure(
        lambda: [cross_val_score(e, genes, y, cv=timed, scoring=scoring) for e in kind.peers(y)], 1
    )
    theirs = peer.cpu * len(folds) / len(timed)
    return kind.title, 1e3 * ours, 1e3 * theirs, theirs / ours


def whole_search(kind: Kind, X: pd.DataFrame, y: np.ndarray) -> tuple[Any, ...]:
    kind.search(max_size=2).fit(X.iloc[:, :3], y)
    run = measure(lambda: kind.search(**PAPER_SETTINGS).fit(X, y), 1)
    return kind.title, f"{len(run.result.evaluated_):,}", run.wall, run.cpu


def long_table(kind: Kind, n_rows: int) -> tuple[Any, ...]:
    """One candidate of three variables, through the same search on either path."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 3))
    quantity = X.sum(axis=1) + rng.normal(size=n_rows)
    y = quantity if kind.is_regression else (quantity > 0.3).astype(int)
    is_slow = n_rows > 10_000 and kind.name not in ("linear", "lasso")
    folds = list(KFold(5).split(X))[: 1 if is_slow else sized(5, 1)]

    def seconds(estimator: Any) -> float:
        search = kind.search(estimator, keep=[0, 1, 2], max_size=3, cv=folds, n_jobs=1)
        return measure(lambda: search.fit(X, y), 3 if kind.name == "linear" else 1).cpu / len(folds)

    kind.search(max_size=1, cv=2).fit(X[:400], y[:400])
    ours, peers = seconds(None), kind.peers(y, TIMED_TREES)
    timed = peers[2:3] if is_slow and kind.name == "rbf_svm" else peers
    share = TIMED_TREES / N_TREES if kind.name == "forest" else len(timed) / len(peers)
    theirs = sum(map(seconds, timed)) / share
    return kind.title, f"{n_rows:,}", 1e3 * ours, 1e3 * theirs, theirs / ours


def long_linear_search(n_rows: int) -> tuple[Any, ...]:
    """For linear regression, `long_table` mostly times reading the table. A search does so once."""
    X, y = synthetic(n_rows, 12, 6)
    search = rw.SwagRegressor(max_size=4, n_candidates=40, scoring="neg_mean_squared_error")
    _, n_folds, ours, theirs, ratio = candidate_row("", search, LinearRegression(), X, y)
    return "Linear regression, in a search", f"{n_rows:,}", ours / n_folds, theirs / n_folds, ratio


def tables(parts: list[str]) -> Iterator[tuple[list[str], Iterator[tuple[Any, ...]]]]:
    table = load("swag/leukemia", rows=58)
    if "candidate" in parts:
        header = ["Per candidate, 10 x 10 folds", "CPU ms", "scikit-learn", "Times faster"]
        yield header, (per_candidate(kind, *leukemia(kind, table)) for kind in KINDS)
    if "search" in parts:
        header = ["Whole search", "Candidates", "Seconds", "CPU seconds"]
        yield header, (whole_search(kind, *leukemia(kind, table)) for kind in KINDS[:5])
    if "long" in parts:
        header = ["Per candidate and fold", "Rows", "CPU ms", "General path", "Times faster"]
        sizes = sized([2_000, 50_000], [100])
        rows = (long_table(kind, n) for n in sizes for kind in KINDS)
        yield header, chain(rows, map(long_linear_search, sizes))


if __name__ == "__main__":
    with Job(quiet=True):
        for header, rows in tables(sys.argv[1:] or ["candidate", "search", "long"]):
            print_table(header, rows)
