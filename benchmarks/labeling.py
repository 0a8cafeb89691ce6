"""The time from one label to the next question: ``teach``, a refit and ``query``.

    pip install modAL-python scikit-activeml
    python -m benchmarks.labeling [--no-peers]

Our figures include writing each label to disk. The peers get the table already encoded, keep their
labels in memory, and use uncertainty sampling with scikit-learn's default forest.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

import rashowidgets as rw
from benchmarks.harness import TINY, print_table, sized

Step = Callable[[], None]

N_ROWS, MANY_ROWS, N_LABELS = sized((5000, 1_000_000, 500), (200, 1000, 10))


def raw_table(n_rows: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Ten numbers and five categories, with gaps, and a noisy label."""
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(n_rows, 10))
    codes = rng.integers(6, size=(n_rows, 5))
    score = numbers[:, 0] + numbers[:, 1] * numbers[:, 2] + (codes[:, 0] < 2)
    numbers[rng.random(numbers.shape) < 0.02] = np.nan
    words = pd.DataFrame(np.array(list("abcdef"))[codes]).add_prefix("word")
    X = pd.DataFrame(numbers).add_prefix("number").join(words)
    return X, (score + rng.normal(size=n_rows) / 2 > 0.5).astype(int)


def ours(X: pd.DataFrame, y: np.ndarray, folder: str, n_start: int) -> Step:
    path = Path(folder) / f"{len(X)}-{n_start}.sqlite"
    given = np.where(np.arange(len(y)) < n_start, y, np.nan)
    learner = rw.ActiveLearner(X, [0, 1], y=given, path=path)
    rows = learner.query()

    def step() -> None:
        learner.teach(rows[0], y[rows[0]])
        rows[:] = learner.query()

    return step


def two_people(X: pd.DataFrame, y: np.ndarray, folder: str) -> Step:
    """They take turns on one file, so each turn also reads and learns the other's answer."""
    path = Path(folder) / "team.sqlite"
    learners = [rw.ActiveLearner(X, [0, 1], path=path, who=who) for who in ("first", "second")]
    turns = cycle([(learner, learner.query()) for learner in learners])

    def step() -> None:
        learner, rows = next(turns)
        learner.teach(rows[0], y[rows[0]])
        rows[:] = learner.query()

    return step


def modal(X: np.ndarray, y: np.ndarray, n_start: int) -> Step:
    # Its ActiveLearner, which only wraps these two calls, fails on scikit-learn 1.8 and later.
    from modAL.uncertainty import uncertainty_sampling

    forest = RandomForestClassifier(random_state=0)
    known = np.arange(len(y)) < n_start

    def step() -> None:
        rows, _ = uncertainty_sampling(forest.fit(X[known], y[known]), X[~known])
        known[np.flatnonzero(~known)[rows]] = True

    return step


def scikit_activeml(X: np.ndarray, y: np.ndarray, n_start: int) -> Step:
    from skactiveml.classifier import SklearnClassifier
    from skactiveml.pool import UncertaintySampling

    forest = SklearnClassifier(RandomForestClassifier(random_state=0), classes=[0, 1])
    strategy = UncertaintySampling(random_state=0)
    labels = np.where(np.arange(len(y)) < n_start, y, np.nan)

    def step() -> None:
        rows = strategy.query(X, labels, forest)
        labels[rows] = y[rows]

    return step


def milliseconds(step: Step, repeats: int) -> list[float]:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        step()
        times.append(1000 * (time.perf_counter() - start))
    return times


def rows(folder: str, with_peers: bool) -> Iterator[list]:
    def row(tool: str, n_rows: int, labels: str, times: list[float]) -> list:
        return [tool, f"{n_rows:,} x 15", labels, *np.percentile(times, [50, 95]).tolist()]

    X, y = raw_table(N_ROWS)
    milliseconds(ours(X[:100], y[:100], folder, 10), 2)  # Compiles.
    for name, step in [("", ours(X, y, folder, 0)), (", two people", two_people(X, y, folder))]:
        yield row(f"rashowidgets{name}", N_ROWS, f"0 to {N_LABELS}", milliseconds(step, N_LABELS))
    encoded = pd.get_dummies(X, dtype=float).fillna(0).to_numpy()
    for name, peer in [("modAL", modal), ("scikit-activeml", scikit_activeml)] * with_peers:
        steps = (peer(encoded, y, n_start) for n_start in range(25, 500, 50))
        yield row(name, N_ROWS, "25 to 475", [t for step in steps for t in milliseconds(step, 3)])

    X, y = raw_table(MANY_ROWS)
    start = time.perf_counter()
    step = ours(X, y, folder, 450)
    opening = 1000 * (time.perf_counter() - start)
    yield row("rashowidgets", len(X), "450 to 500", milliseconds(step, N_LABELS // 10))
    yield ["rashowidgets, opening and first query", f"{len(X):,} x 15", "450", opening, ""]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-peers", action="store_true", default=TINY)
    with tempfile.TemporaryDirectory() as folder:
        header = ["Tool", "Table", "Labels", "Median, ms", "95th percentile, ms"]
        print_table(header, rows(folder, not parser.parse_args().no_peers))
