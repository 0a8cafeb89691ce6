"""Does "the recall is reached" hold? Searches that stop as soon as they are told that they may.

    python -m benchmarks.recall [--repeats 200]

Each of 2,000 rows gets a score, which is higher for a relevant row by ``separation`` standard
deviations, and rows are asked by falling score. At 0 the order is random, the worst case that the
bound allows. "Hard tenth" makes a tenth of the relevant rows look like any other. The bound is read
after every answer at which it could first reach the target.
"""

import argparse
from bisect import bisect_left
from collections.abc import Iterator
from itertools import product

import numpy as np

from benchmarks.harness import print_table, sized
from rashowidgets.active import Recall
from rashowidgets.active.checks.recall import rules_out

N_ROWS = sized(2000, 200)
RANKINGS = {"random": (0, 0), "weak": (1, 0), "good": (3, 0), "good, hard tenth": (3, 0.1)}


def search(hits: np.ndarray, target: float) -> tuple[int, Recall]:
    """The first stop. Between two finds the bound only rises, so it is highest before a find."""

    def after(n: int) -> Recall:
        return Recall.of(hits[:n], int(hits[:n].sum()), len(hits) - n)

    finds = np.flatnonzero(hits)
    for start, end in zip(finds + 1, [*finds[1:], len(hits)], strict=True):
        if is_reached(hits[:end], len(hits) - end, target):
            turns = range(start, end + 1)
            n = turns[
                bisect_left(turns, True, key=lambda n: is_reached(hits[:n], len(hits) - n, target))
            ]
            return n, after(n)
    raise AssertionError("With no row left, the recall is known.")


def is_reached(hits: np.ndarray, n_left: int, target: float) -> bool:
    """``Recall.low >= target``, by one test in place of a search for the bound."""
    too_many = int(hits.sum() * (1 / target - 1) + 1e-9) + 1
    return too_many > n_left or rules_out(hits, n_left, too_many)


def rows(repeats: int) -> Iterator[list]:
    rng = np.random.default_rng(0)
    for name, n_relevant, target in product(RANKINGS, (30, 150), (0.8, 0.95)):
        (separation, hard), results = RANKINGS[name], []
        for _ in range(repeats):
            is_relevant = np.arange(N_ROWS) < n_relevant
            scores = rng.normal(size=N_ROWS) + separation * is_relevant * (
                rng.random(N_ROWS) >= hard
            )
            n_asked, recall = search(is_relevant[np.argsort(-scores)], target)
            assert recall.low >= target - 1e-9
            truth = recall.n_found / n_relevant
            results.append([truth >= target, n_asked / N_ROWS, truth, recall.estimate])
        yield [name, n_relevant, target, *(f"{mean:.1%}" for mean in np.mean(results, axis=0))]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=sized(200, 1))
    header = ["Ranking", "Relevant", "Target", "Claim true", "Rows read", "Recall", "Its estimate"]
    print_table(header, rows(parser.parse_args().repeats))
