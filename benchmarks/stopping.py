"""How often the accuracy interval misses, when it is looked at after every answer.

    python -m benchmarks.stopping [--runs 100]

A labeler does as the advice says until it says to stop. The truth is the committee's accuracy on
10,000 new rows. Misses are counted for our lower bound / our upper bound / the lower bound of
Clopper and Pearson on the same checks, which is made for one look.
"""

import argparse
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.stats import binomtest

import rashowidgets as rw
from benchmarks.harness import print_table, sized

FIRST_LABELS, MOST_LABELS, N_NEW = sized((40, 600, 10_000), (10, 20, 100))


def table(n_rows: int, noise: float, rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    X = rng.normal(size=(n_rows, 3))
    return pd.DataFrame(X), X[:, 0] + X[:, 1] / 2 + noise * rng.normal(size=n_rows) > 0


def run(n_rows: int, noise: float, seed: int) -> list[float]:
    """One labeler's share of each column of the table."""
    rng = np.random.default_rng(seed)
    (X, y), (X_new, y_new) = table(n_rows, noise, rng), table(N_NEW, noise, rng)
    learner = rw.ActiveLearner(X, [False, True], path=":memory:", random_state=seed)
    refit, truth, misses = None, np.nan, []
    while True:
        advice, seen = learner.advice, learner.accuracy
        if seen.n_checks:
            if learner.latest is not refit:
                refit, truth = learner.latest, (learner.predict(X_new) == y_new).mean()
            exact = binomtest(seen.n_right, seen.n_checks).proportion_ci()
            misses.append([seen.low > truth, seen.high < truth, exact.low > truth])
        if advice.stop or (n_labels := learner.counts["labeled"]) >= MOST_LABELS:
            break
        if advice.checks_needed and n_labels >= FIRST_LABELS:
            learner.request_checks(1)
        for row in learner.query(1):
            learner.teach(row, y[row])
    stopped = bool(advice.stop) and not learner.finished
    return [stopped, *misses[-1], *np.any(misses, axis=0), n_labels + 1, seen.n_checks]


def rows(runs: int) -> Iterator[list]:
    for n_rows, noise in (3000, 0.2), (3000, 0.6), (400, 0.2):
        results = np.array([run(n_rows, noise, seed) for seed in range(runs)])
        stopped, *misses = results[:, :7].sum(axis=0).astype(int).tolist()
        at_stop, ever = (" / ".join(map(str, part)) for part in (misses[:3], misses[3:]))
        yield [
            n_rows,
            noise,
            f"{stopped} of {runs}",
            at_stop,
            ever,
            *np.median(results[:, 7:], axis=0),
        ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=sized(100, 1))
    header = [
        "Rows",
        "Noise",
        "Told to stop",
        "Misses at the stop",
        "At any look",
        "Labels",
        "Checks",
    ]
    print_table(header, rows(parser.parse_args().runs))
