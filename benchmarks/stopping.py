"""How often the accuracy interval misses, when it is looked at after every answer.

    python -m benchmarks.stopping [--runs 100]

A labeler does as the advice says until it says to stop. The truth is the committee's accuracy on
20,000 new rows. Beside ours stands the exact interval of Clopper and Pearson on the same checks,
which is made for one look.
"""

import argparse
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.stats import binomtest

import rashowidgets as rw
from benchmarks.harness import print_table

MOST_LABELS, N_NEW = 600, 20_000


def table(n_rows: int, noise: float, rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    X = rng.normal(size=(n_rows, 3))
    return pd.DataFrame(X), X[:, 0] + X[:, 1] / 2 + noise * rng.normal(size=n_rows) > 0


def run(n_rows: int, noise: float, seed: int) -> list[float] | None:
    """The three misses of the table, and the numbers of labels and of checks, at the stop."""
    rng = np.random.default_rng(seed)
    (X, y), (X_new, y_new) = table(n_rows, noise, rng), table(N_NEW, noise, rng)
    learner = rw.ActiveLearner(X, [False, True], path=":memory:", random_state=seed)
    while not (advice := learner.advice).stop:
        if learner.counts["labeled"] >= MOST_LABELS:
            return None
        if advice.checks_needed and learner.counts["labeled"] >= 40:
            learner.request_checks(1)
        for row in learner.query(1):
            learner.teach(row, y[row])
    if learner.finished:
        return None
    truth, seen = (learner.predict(X_new) == y_new).mean(), learner.accuracy
    exact = binomtest(seen.n_right, seen.n_checks).proportion_ci()
    return [
        seen.low > truth,
        seen.high < truth,
        exact.low > truth,
        learner.counts["labeled"],
        seen.n_checks,
    ]


def rows(runs: int) -> Iterator[list]:
    for n_rows, noise in (3000, 0.2), (3000, 0.6), (400, 0.2):
        stops = [stop for seed in range(runs) if (stop := run(n_rows, noise, seed))]
        *misses, n_labels, n_checks = np.array(stops).T
        counts = [int(missed.sum()) for missed in misses]
        yield [
            n_rows,
            noise,
            f"{len(stops)} of {runs}",
            *counts,
            np.median(n_labels),
            np.median(n_checks),
        ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    header = [
        "Rows",
        "Noise",
        "Told to stop",
        "Low too high",
        "High too low",
        "Exact low too high",
        "Labels",
        "Checks",
    ]
    print_table(header, rows(parser.parse_args().runs))
