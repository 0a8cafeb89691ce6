"""The Boston experiment of Nguyen, Hoffman and McCormick (2024), with test labels choosing nothing.

    python -m benchmarks.boston_experiment [--repeats 100] [--figure boston.png]

A long study. Five columns are cut into tertiles; each repeat holds out 102 rows, starts from 80
and labels the other 324 one by one, copies of labeled rows included.
"""

import argparse
from io import BytesIO

import pandas as pd

import rashowidgets as rw
from benchmarks.harness import measure, print_table, sized
from rashowidgets.active.committees import TopTrees, UniqueTrees
from rashowidgets.datasets import load_boston

COMMITTEES = {
    "top 10": TopTrees(10),
    "top 100": TopTrees(100),
    "unique 10": UniqueTrees(10),
    "unique 100": UniqueTrees(100),
    "forest": "forest",
}
N_LABELS = sized([80, 120, 200, 404], [80, 81, 82, 83])


def main(repeats: int, n_jobs: int, figure: str | BytesIO | None) -> None:
    X, y = load_boston()
    X = X.apply(pd.qcut, q=3, labels=["low", "medium", "high"])
    rw.simulate(X, y, COMMITTEES, budget=1, repeats=1)  # Compiles.
    design = {"n_start": 80, "budget": N_LABELS[-1] - 80, "test_size": 102, "skip_identical": False}
    timings = {
        name: measure(
            lambda one={name: committee}: rw.simulate(
                X, y, one, repeats=repeats, n_jobs=n_jobs, **design
            ),
            repeats=1,
        )
        for name, committee in COMMITTEES.items()
    }
    curves = pd.concat([timing.result for timing in timings.values()])
    means = curves.pivot_table("error", "committee", "n_labels")
    tests = rw.compare(curves).set_index(["committee", "rival"])
    print_table(
        ["Committee", "Error at 80 labels", "At 120", "At 200", "At 404", "Mean", "Seconds"],
        (
            [
                name,
                *(f"{e:.3f}" for e in [*means.loc[name, N_LABELS], means.loc[name].mean()]),
                timing.wall,
            ]
            for name, timing in timings.items()
        ),
    )
    print_table(
        ["Pair", "Difference in mean error", "Wins", "Losses", "p (Holm)"],
        (
            [" - ".join(t.Index), f"{t.difference:+.4f}", t.wins, t.losses, f"{t.p_holm:.2g}"]
            for t in tests.itertuples()
        ),
    )
    if figure:
        from rashowidgets import plots

        plots.learning_curves(curves).figure.savefig(figure, dpi=150)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=sized(100, 2))
    parser.add_argument("--n-jobs", type=int, default=sized(-1, 1))
    parser.add_argument("--figure", default=sized(None, BytesIO()))
    main(**vars(parser.parse_args()))
