"""How often the accuracy interval covers the committee's accuracy on rows that it never saw.

python -m benchmarks.spot_checks [--runs 100]
"""

import argparse
from collections.abc import Iterator

import numpy as np
import pandas as pd

import rashowidgets as rw
from benchmarks.harness import print_table, sized
from rashowidgets.datasets import load_boston, load_credit


def run(X: pd.DataFrame, y: pd.Series, seed: int) -> Iterator[tuple[bool, float]]:
    """Whether the interval covers, and its width: after 100 labels, and after 40 more checks."""
    order = np.random.default_rng(seed).permutation(len(X))[: sized(None, 600)]
    pool, unseen = np.array_split(order, 2)
    learner = rw.ActiveLearner(X.iloc[pool], path=":memory:", check_share=0.25, random_state=seed)
    for batches, n_checks in ([10] * 10, 0), ([40], 40):
        learner.request_checks(n_checks)
        for batch in batches:
            for row in learner.query(batch):
                learner.teach(row, y.iloc[pool[row]])
        accuracy = learner.accuracy
        truth = (learner.predict(X.iloc[unseen]) == y.iloc[unseen]).mean()
        yield accuracy.low <= truth <= accuracy.high, accuracy.width


def rows(runs: int) -> Iterator[list]:
    X, y = load_boston()
    tables = {
        "credit": load_credit(),
        "boston, tertiles (many identical rows)": (X.apply(pd.qcut, q=3, labels=False), y),
    }
    for name, table in tables.items():
        means = np.mean([list(run(*table, seed)) for seed in range(runs)], axis=0)
        for when, (covered, width) in zip(["100 labels", "40 more checks"], means, strict=True):
            yield [name, when, f"{covered:.0%}", f"{width:.2f}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=sized(100, 1))
    print_table(["Table", "After", "Covered", "Mean width"], rows(parser.parse_args().runs))
