"""The folds of a search. Left to themselves, they are fewer where fits are slow."""

from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from rashowidgets.runtime.notices import LimitError, notify, plural
from rashowidgets.swag.problem import Problem
from rashowidgets.table import Table
from rashowidgets.table.folds import Fold, make_folds

MAX_FOLD_CELLS = 200_000_000
MOST_ROWS_OF_A_SHORT_TABLE = 1_000

# Repeats steady a count of mistakes far more than they do a squared error.
_ROWS_TIMES_REPEATS, _ROWS_TIMES_REPEATS_IF_SQUARED = 10_000, 1_000
_CLASSES_THAT_COUNT_AS_ONE = 5
_MOST_ROWS_FOR_TEN_FOLDS = 100_000
# The candidates of one size for which the repeats, five of the folds, and then rows are given up.
_WORTH_REPEATS, _WORTH_FOLDS, _WORTH_ROWS = 1_000, 200, 60
_FEWEST_ROWS, _FEWEST_EVENTS, _FEWEST_OF_A_CLASS = 5_000, 1_000, 10


class Folding(NamedTuple):
    """How folds are made if ``cv`` does not say, and from at most how many rows."""

    n_splits: int
    n_repeats: int
    n_rows: int

    @classmethod
    def usual(cls, problem: Problem) -> "Folding":
        n_rows = len(problem.table)
        work = problem.table.n_repeated * max(1, problem.n_classes // _CLASSES_THAT_COUNT_AS_ONE)
        is_squared = problem.scoring.name in ("brier", "squared")
        budget = _ROWS_TIMES_REPEATS_IF_SQUARED if is_squared else _ROWS_TIMES_REPEATS
        n_repeats = int(np.clip(budget // work, 1, 10))
        return cls(10 if n_rows <= _MOST_ROWS_FOR_TEN_FOLDS else 5, n_repeats, n_rows)

    def thinned(self, problem: Problem, affordable: float) -> "Folding":
        """For a search that has time for only ``affordable`` candidates of a size."""
        n_splits, n_repeats, n_rows = self
        if not problem.out_of_bag:
            n_repeats = int(np.clip(n_repeats * affordable / _WORTH_REPEATS, 1, n_repeats))
            affordable *= self.n_repeats / n_repeats
            n_splits = 5 if affordable < _WORTH_FOLDS else n_splits
            affordable *= self.n_splits / n_splits
        fewest = _FEWEST_ROWS
        if problem.n_classes:
            events = n_rows - np.bincount(problem.table.y).max()
            fewest = max(fewest, _FEWEST_EVENTS * n_rows // max(1, events))
        sampled = int(float(f"{max(fewest, n_rows * affordable / _WORTH_ROWS):.2g}"))
        is_worth_it = affordable < _WORTH_ROWS / 2 and sampled < 0.7 * n_rows
        return Folding(n_splits, n_repeats, sampled if is_worth_it else n_rows)

    def apply(self, problem: Problem, cv: Any) -> tuple[Problem, np.ndarray]:
        """The problem with its folds, and which of the table's rows it is left with."""
        rows = np.arange(len(problem.table))
        if len(rows) > self.n_rows and cv is None:
            rows = _sample(problem, self.n_rows)
            problem = replace(problem, table=problem.table.take(rows))
        return replace(problem, splits=self._splits(problem, cv)), rows

    def _splits(self, problem: Problem, cv: Any) -> list[Fold]:
        table = problem.table
        if problem.scoring.is_criterion:
            return []
        if problem.out_of_bag:
            return [(np.arange(len(table)), np.arange(len(table)))]
        if hasattr(cv, "get_n_splits"):
            _check_fold_count(
                cv.get_n_splits(table.values, table.y, table.given_groups), len(table)
            )
        elif isinstance(cv, Integral):
            _check_fold_count(min(int(cv), len(table)), len(table))
        elif isinstance(cv, list):
            _check_fold_count(len(cv), len(table))
        splits = make_folds(table, cv, problem.seed, self.n_splits, self.n_repeats)
        return _with_every_class(splits, table) if problem.scoring.name == "auc" else splits


def _sample(problem: Problem, n_rows: int) -> np.ndarray:
    """The same share of each class, but enough of a tiny one for every fold to have it."""
    y = problem.table.y
    strata = y if problem.n_classes else np.zeros(len(y), np.int64)
    counts = np.bincount(strata)
    wanted = np.maximum(np.round(counts * n_rows / len(y)), _FEWEST_OF_A_CLASS)
    shuffled = np.random.default_rng([problem.seed, 1]).permutation(len(y))
    by_class = shuffled[np.argsort(strata[shuffled].astype(np.uint8), kind="stable")]
    place = np.arange(len(y)) - (counts.cumsum() - counts).repeat(counts)
    return np.sort(by_class[place < wanted.repeat(counts)])


def _check_fold_count(n_folds: int, n_rows: int) -> None:
    if n_folds * n_rows > MAX_FOLD_CELLS:
        raise LimitError(
            f"{n_folds:,} folds of {n_rows:,} rows is past the limit of {MAX_FOLD_CELLS:,} rows "
            "times folds. Use fewer folds."
        )


def _with_every_class(splits: list[Fold], table: Table) -> list[Fold]:
    n_classes = len(table.schema.classes if table.schema.classes is not None else ())
    usable = [fold for fold in splits if len(np.unique(table.y[fold[1]])) == n_classes]
    if not usable:
        raise ValueError(
            "AUC needs every class among a fold's test rows, and no fold has them. Use fewer "
            "folds, or scoring='balanced_accuracy'."
        )
    if len(usable) < len(splits):
        notify(f"Using {plural(len(usable), 'fold')} of {len(splits)}: the rest lack a class.")
    return usable
