"""Choosing the price of a leaf, and its shrinkage, by the error on rows that a search did not see.

Each fold chooses its own splits, fewer than the final search has, and finds its best tree at each
price. A first guess stands unless another value clearly beats it, since the lowest of
several noisy errors is otherwise mostly luck.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rashowidgets.models.losses import squared_errors
from rashowidgets.runtime.job import Job
from rashowidgets.runtime.notices import muted
from rashowidgets.splits import Splits
from rashowidgets.table import Table
from rashowidgets.table.folds import make_folds
from rashowidgets.trees.find import find_trees
from rashowidgets.trees.ladder import round_down
from rashowidgets.trees.tuning.pilot import Leaves, sample_of, usable_price

N_FOLDS = 5
_ROWS, _DEPTH, _SPLITS = 10_000, 4, 32
_FEWEST_ROWS = 40
_STEP, _MOST_STEPS = 2, 3
_STANDARD_ERRORS = 1.5
_ROUNDING = 1e-9


class Tuned(NamedTuple):
    leaves: Leaves
    trials: pd.DataFrame
    """regularization, shrinkage, and the error of the folds' best trees."""


class _Fold:
    def __init__(self, train: Table, test: Table, splits: Splits, share: float) -> None:
        """``share`` is the part of the whole table's rows that the fold trains on."""
        self.train, self.splits, self.share = train, splits, share
        self.rows, self.truth, self.weights = test.rows(), test.y, test.row_weights

    def best_tree(self, leaves: Leaves, loss: str, depth: int, n_jobs: int | None) -> Any:
        # What chance gains does not grow with the rows, so it is a larger part of fewer.
        return find_trees(
            self.train,
            self.splits,
            loss=loss,
            regularization=round_down(min(leaves.regularization / self.share, 1)),
            min_leaf=max(round(leaves.min_leaf * self.share**0.5), 1),
            shrinkage=leaves.shrinkage,
            epsilon=0,
            max_depth=depth,
            n_jobs=n_jobs,
        ).models[0]

    def losses(self, tree: Any, shrinkage: float) -> np.ndarray:
        scores = tree.shrunk_scores(shrinkage).take(tree.leaf_of(self.rows), axis=0)
        return squared_errors(scores, self.truth)


def _climb(
    start: float, tidy: Callable[[float], float], losses: Callable, weights: np.ndarray
) -> float:
    """The value with the least loss of those that clearly beat ``start``, in steps from it."""
    best, least, base = start, 0.0, losses(start)
    unit = weights @ base or 1.0
    for step in (_STEP, 1 / _STEP):
        last = 0.0
        for count in range(1, _MOST_STEPS + 1):
            value = tidy(start * step**count)
            changes = (losses(value) - base) / unit
            change = weights @ changes
            spread = np.sqrt(weights @ np.square(changes - change / weights.sum()))
            if change < min(least, -_STANDARD_ERRORS * spread) - _ROUNDING:
                best, least = value, change
            if change >= last - _ROUNDING:
                break
            last = change
    return best


def cross_validate(
    table: Table,
    guess: Leaves,
    choose_splits: Callable[[Table, int], Splits],
    loss: str,
    depth: int,
    tunes_shrinkage: bool,
    seed: int,
    n_jobs: int | None,
) -> Tuned | None:
    """None if there are too few rows. ``choose_splits`` takes a table and the most splits."""
    part = sample_of(table, _ROWS, seed)
    is_one_group = part.groups is not None and part.groups.min() == part.groups.max()
    if part.n_effective < _FEWEST_ROWS or len(part) < 2 or is_one_group or not depth:
        return None
    folds, errors = [], {}
    with Job(quiet=True), muted():
        for train, test in make_folds(part, N_FOLDS, seed, by_content=True):
            own = part.take(train)
            share = own.n_effective / table.n_effective
            folds.append(_Fold(own, part.take(test), choose_splits(own, _SPLITS), share))
        weights = np.concatenate([fold.weights for fold in folds])

        @cache
        def trees(price: float) -> list[Any]:
            leaves = guess._replace(regularization=price)
            return [fold.best_tree(leaves, loss, min(depth, _DEPTH), n_jobs) for fold in folds]

        def losses(price: float, shrinkage: float) -> np.ndarray:
            pairs = zip(folds, trees(price), strict=True)
            found = np.concatenate([fold.losses(tree, shrinkage) for fold, tree in pairs])
            errors[price, shrinkage] = np.average(found, weights=weights)
            return found

        price, _, shrinkage = guess
        price = _climb(price, usable_price, lambda value: losses(value, shrinkage), weights)
        if tunes_shrinkage:
            shrinkage = _climb(shrinkage, round_down, lambda value: losses(price, value), weights)
    records = sorted((*tried, error) for tried, error in errors.items())
    trials = pd.DataFrame(records, columns=["regularization", "shrinkage", "error"])
    return Tuned(Leaves(price, guess.min_leaf, shrinkage), trials)
