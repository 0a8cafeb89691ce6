"""What weights and offsets add to the CPU time of a search. Name some cases to run only those."""

import sys
import warnings
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.base import clone

import rashowidgets as rw
from benchmarks.harness import TINY, measure, print_table, sized
from rashowidgets.runtime.job import Job
from rashowidgets.runtime.notices import muted

# The candidates, folds and draws are fixed, or counts would get the effort of a longer table.
SWAG = {"max_size": sized(5, 2), "n_candidates": 300, "alpha": 0.5, "cv": 10, "n_jobs": 1}
FEW = SWAG | {"max_size": sized(3, 1), "n_candidates": 15}
PROJECTION = {"max_size": sized(8, 1), "n_draws": 1000, "n_jobs": 1}
PROJECTION |= sized({}, {"max_iterations": 50})
CASES = {
    "SWAG linear": (rw.SwagRegressor("linear", **SWAG), "values", 5000),
    "SWAG lasso": (rw.SwagRegressor("lasso", **SWAG), "values", 2000),
    "SWAG logistic": (rw.SwagClassifier("logistic", **SWAG), "classes", 2000),
    "SWAG logistic, short": (rw.SwagClassifier("logistic", **SWAG), "classes", 150),
    "SWAG logistic lasso": (rw.SwagClassifier("lasso", **SWAG), "classes", 600),
    "SWAG Poisson": (rw.SwagRegressor("poisson", **SWAG), "counts", 2000),
    "SWAG linear SVM": (rw.SwagClassifier("linear_svm", **FEW), "classes", 1000),
    "SWAG RBF SVM": (rw.SwagClassifier("rbf_svm", **FEW), "classes", 500),
    "SWAG forest": (rw.SwagClassifier("forest", **FEW | {"cv": "oob"}), "classes", 500),
    "Projection gaussian": (rw.ProjectionRegressor(**PROJECTION), "values", 2000),
    "Projection logistic": (rw.ProjectionClassifier(**PROJECTION), "classes", 1000),
    "Projection Poisson": (rw.ProjectionRegressor("poisson", **PROJECTION), "counts", 1000),
}


def compare(name: str, search: Any, target: str, n_rows: int) -> list[Any]:
    rng, n_rows = np.random.default_rng(0), sized(n_rows, 60)
    X = rng.normal(size=(n_rows, sized(20, 3)))
    linear = X[:, :3] @ [0.8, -0.5, 0.3]
    y = {
        "values": linear + rng.normal(size=n_rows),
        "classes": rng.random(n_rows) < expit(2 * linear),
        "counts": rng.poisson(np.exp(linear)),
    }[target]
    offset = {"offset": rng.normal(0, 0.1, n_rows)} if target == "counts" else {}
    ways = [
        {},
        {"sample_weight": rng.lognormal(7, 0.5, n_rows)} | offset,
        {"sample_weight": rng.integers(1, 4, n_rows)} | offset,
    ]
    fits = [partial(clone(search).fit, X, y, **given) for given in ways]
    rounds = [[measure(fit, 1).cpu for fit in fits] for _ in range(sized(5, 1))]
    plain, survey, counts = np.min(rounds, axis=0)
    return [name, f"{n_rows:,}", plain, survey / plain, counts / plain]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    wanted = sys.argv[1:] or (["SWAG Poisson"] if TINY else [""])
    cases = (compare(n, *case) for n, case in CASES.items() if any(w in n for w in wanted))
    with Job(quiet=True), muted():
        print_table(["Search", "Rows", "CPU s", "Survey weights, times", "Counts, times"], cases)
