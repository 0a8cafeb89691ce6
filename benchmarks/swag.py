"""The speed of SWAG with logistic regression, beside scikit-learn.

python -m benchmarks.swag [candidate] [search] [start]

Two longer studies run only when named: ``largest`` and ``defaults``.
"""

import sys
import tempfile
from collections.abc import Iterator
from statistics import median_low
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import rashowidgets as rw
from benchmarks.harness import DATA, TINY, load, measure, print_table, run_python, sized
from rashowidgets import datasets
from rashowidgets.runtime.job import Job

PAPER_SETTINGS = {
    "max_size": 4,
    "n_candidates": 10160,
    "alpha": sized(0.01, 0.3),
    "scoring": "accuracy",
}
FIRST_FIT = """
import numpy as np, rashowidgets as rw
X = np.random.default_rng(0).normal(size=(100, 8))
rw.SwagClassifier().fit(X, X[:, 0] > X[:, 1]).predict(X)
"""
# Linux only. Unlike getrusage, this peak leaves out the process that started this one.
REPORT_SEARCH = """
import re
peak = int(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]) / 1024
print(len(timing.result.evaluated_), timing.wall, timing.cpu, peak)
"""


def synthetic(n_rows: int, n_columns: int, n_classes: int = 2) -> tuple[pd.DataFrame, np.ndarray]:
    """Independent columns, of which the first four matter."""
    n_rows, n_columns = sized((n_rows, n_columns), (400, 5))
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns))
    utility = X[:, :4] @ rng.normal(size=(4, n_classes)) + rng.gumbel(size=(n_rows, n_classes))
    return pd.DataFrame(X).add_prefix("x"), utility.argmax(axis=1)


def with_categories(n_rows: int) -> tuple[pd.DataFrame, np.ndarray]:
    X, y = synthetic(n_rows, 8)
    n_rows, rng = len(X), np.random.default_rng(1)
    for n_levels in sized([3, 5, 10, 20, 30, 50, 100, 200], [3]):
        codes = (rng.integers(n_levels, size=n_rows) + y * (rng.random(n_rows) < 0.5)).clip(
            0, n_levels - 1
        )
        X[f"one of {n_levels}"] = pd.Categorical(codes)
    return X, y


def candidate_row(title: str, swag: Any, peer: Any, X: pd.DataFrame, y: Any) -> list[Any]:
    """A whole fit's CPU time per candidate, against a few of its models in scikit-learn.

    Both have the same folds and the same scoring.
    """
    swag.fit(X, y)
    ours = measure(lambda: swag.fit(X, y)).cpu / len(swag.evaluated_)
    models = swag.candidates_.sample(sized(5, 1))
    folds, scoring = swag.cv_[: sized(None, 2)], swag.scoring
    pipeline, columns = make_pipeline(StandardScaler(), peer), [list(m.variables) for m in models]
    tables = [X[names].to_numpy(dtype=float) for names in columns]
    theirs = measure(
        lambda: [cross_val_score(pipeline, t, y, cv=folds, scoring=scoring) for t in tables], 1
    ).cpu / len(tables)
    return [title, len(swag.cv_), ours * 1e3, theirs * 1e3, theirs / ours]


def candidate() -> None:
    def rows() -> Iterator[list[Any]]:
        swag, peer = rw.SwagClassifier(**PAPER_SETTINGS), LogisticRegression()
        yield candidate_row("Logistic, Leukemia 58 x 7,129", swag, peer, *load("swag/leukemia", 58))
        for n_rows, n_classes in [(2_000, 2), (50_000, 2), (2_000, 10)]:
            swag = rw.SwagClassifier(max_size=4, n_candidates=40, scoring="neg_brier_score")
            title = f"Logistic, {n_rows:,} rows, {n_classes} classes"
            yield candidate_row(title, swag, peer, *synthetic(n_rows, 12, n_classes))
        for n_rows in (2_000, 50_000):
            swag = rw.SwagRegressor("poisson", 4, 40, scoring="neg_mean_squared_error")
            title, peer = f"Poisson, {n_rows:,} rows", PoissonRegressor(alpha=0)
            yield candidate_row(title, swag, peer, *synthetic(n_rows, 12, 6))

    with threadpool_limits(1):  # Idle threads spin, which would count against scikit-learn.
        print_table(
            ["CPU per candidate", "Folds", "SWAG (ms)", "scikit-learn (ms)", "Ratio"], rows()
        )


def search_row(title: str, table: str, settings: dict[str, Any]) -> list[Any]:
    """In a process of its own, which has loaded its kernels, so that its memory can be read."""
    code = f"{FIRST_FIT}\nX, y = {table}\n"
    code += f"timing = measure(lambda: rw.SwagClassifier(**{settings}).fit(X, y), 1)"
    imports = (
        "from benchmarks.harness import load, measure\nfrom benchmarks.swag import synthetic\n"
    )
    count, *figures = run_python(imports + code + REPORT_SEARCH).result.split()
    return [title, f"{int(count):,}", *map(float, figures)]


SEARCH_HEADER = ["Whole search", "Candidates", "Seconds", "CPU seconds", "Peak memory (MB)"]


def single_gene_aics(X: pd.DataFrame, y: pd.Series) -> np.ndarray:
    """R's, or in a tiny run scikit-learn's."""
    if not TINY:
        return pd.read_csv(DATA / "swag/leukemia58_aic.csv.gz").iloc[:, -1].to_numpy()
    fits = (LogisticRegression(C=np.inf).fit(X[[g]], y).predict_proba(X[[g]]) for g in X)
    return np.array([2 * log_loss(y, chances, normalize=False) + 4 for chances in fits])


def search() -> None:
    table = "load('swag/leukemia', 58)"
    by_aic = PAPER_SETTINGS | {"scoring": "aic"}
    jobs = [("Leukemia, 10 x 10 folds", PAPER_SETTINGS), ("Leukemia, AIC", by_aic)]
    rows = (search_row(title, table, settings) for title, settings in sized(jobs, jobs[:1]))
    print_table(SEARCH_HEADER, rows)

    X, y = load("swag/leukemia", 58)
    swag, from_r = rw.SwagClassifier(**by_aic).fit(X, y), single_gene_aics(X, y)
    singles = swag.evaluated_.query("size == 1")
    errors = singles["error"].set_axis(singles["variables"].str[0])[list(swag.feature_names_in_)]
    test = measure(lambda: swag.test(n_permutations=sized(99, 2)), 1)
    rows = [
        ["Largest gap from R's single-gene AICs", f"{np.abs(errors - from_r).max():.0e}"],
        ["test() with 99 permutations, seconds", test.wall],
        ["test() with 99 permutations, CPU seconds", test.cpu],
    ]
    print_table(["Leukemia, AIC", "Measured"], rows)


def start() -> None:
    with tempfile.TemporaryDirectory() as cache:
        # Python's bytecode too starts out absent, and is then cached as in any installation.
        empty = {
            "NUMBA_CACHE_DIR": cache,
            "PYTHONPYCACHEPREFIX": cache,
            "PYTHONDONTWRITEBYTECODE": "",
        }
        cold, *cached = (run_python(FIRST_FIT, **sized(empty, {})) for _ in range(sized(4, 2)))
    rows = [["The very first time", *cold[:2]], ["Compiled code cached", *median_low(cached)[:2]]]
    print_table(["Start Python, import, fit 100 x 8 and predict", "Seconds", "CPU seconds"], rows)


def largest() -> None:
    settings = PAPER_SETTINGS | {"max_size": 8, "n_candidates": 99080}
    title = "Synthetic 125 x 15,739, 10 x 10 folds"
    print_table(SEARCH_HEADER, [search_row(title, "synthetic(125, 15_739)", settings)])


def defaults() -> None:
    tables = {
        "200 x 8": lambda: synthetic(200, 8),
        "Parkinson's, 252 x 751": datasets.load_parkinsons,
        "Digits, 1,797 x 64, 10 classes": datasets.load_digits,
        "5,000 x 16, up to 200 categories": lambda: with_categories(5_000),
        "100 x 50,000": lambda: synthetic(100, 50_000),
        "1,000,000 x 10": lambda: synthetic(1_000_000, 10),
    }

    def row(title: str, X: pd.DataFrame, y: Any) -> list[Any]:
        X = sized(X, X.iloc[:, :6])
        wall, cpu, swag = measure(lambda: rw.SwagClassifier().fit(X, y), 1)
        return [title, len(swag.cv_), f"{len(swag.evaluated_):,}", swag.models_.count, wall, cpu]

    rw.SwagClassifier().fit(*synthetic(100, 5))
    header = ["Default settings", "Folds", "Candidates", "Final models", "Seconds", "CPU seconds"]
    print_table(header, (row(title, *table()) for title, table in tables.items()))


if __name__ == "__main__":
    studies = {study.__name__: study for study in (candidate, search, start, largest, defaults)}
    with Job(quiet=True):
        for name in sys.argv[1:] or sized(["candidate", "search", "start"], list(studies)):
            studies[name]()
