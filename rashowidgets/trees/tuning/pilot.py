"""A shallow search, which shows where thresholds belong and how noisy the target is.

What a useless split gains by chance, and how far a leaf's rows stray from its true mean, both
grow with that noise. The factors were chosen by held-out AUC, R squared and calibration on the
development tables of ``benchmarks/worth``.
"""

import math
from collections.abc import Container
from typing import NamedTuple

import numpy as np

from rashowidgets.runtime.arrays import some_rows
from rashowidgets.runtime.job import Job
from rashowidgets.splits import Splits
from rashowidgets.table import Table
from rashowidgets.trees.find import find_trees
from rashowidgets.trees.ladder import round_down
from rashowidgets.trees.tree_set import TreeSet
from rashowidgets.trees.tuning.thresholds import move_thresholds

_DEPTH, _ROWS = 3, 20_000
_ROUNDS, _TREES = 2, 8
# Of a leaf, in rows' worth of noise: near what the best of many useless splits gains.
_PRICES = {"brier": 7, "squared": 5}
_LEAST_PRICE, _MOST_PRICE = 0.0002, 0.1
_FEWEST_ROWS = 5
_ROWS_PER_NOISE, _SHRINKAGE = 0.75, 4


class Leaves(NamedTuple):
    """What a leaf costs, how small it may be, and how many average rows join its estimate."""

    regularization: float
    min_leaf: int = 1
    shrinkage: float = 0.0


def sample_of(table: Table, most: int, seed: int) -> Table:
    return table if len(table) <= most else table.take(np.sort(some_rows(len(table), most, seed)))


def usable_price(regularization: float) -> float:
    return round_down(min(max(regularization, _LEAST_PRICE), _MOST_PRICE))


def _regularization(price: float, table: Table) -> float:
    n_outputs = 1 if table.schema.classes is None else len(table.schema.classes) - 1
    return usable_price(price / table.n_effective / math.sqrt(n_outputs))


class Pilot:
    """Shallow trees at a price that those on a target of pure noise seldom earn."""

    def __init__(
        self, table: Table, splits: Splits, loss: str, depth: int, seed: int, n_jobs: int | None
    ) -> None:
        self.table, self.splits, self.loss, self.n_jobs = table, splits, loss, n_jobs
        self.part, self.depth = sample_of(table, _ROWS, seed), min(depth, _DEPTH)
        self.wary = 4 + 3.5 * math.log(len(splits) or 1)
        self.fewest = min(_FEWEST_ROWS, math.ceil(table.n_effective / 4))
        self._models: TreeSet | None = None

    @property
    def models(self) -> TreeSet:
        if self._models is None:
            price = _regularization(self.wary, self.part)
            with Job(quiet=True):
                self._models = find_trees(
                    self.part,
                    self.splits,
                    loss=self.loss,
                    regularization=price,
                    min_leaf=self.fewest,
                    epsilon=price / 4,
                    max_depth=self.depth,
                    n_jobs=self.n_jobs,
                ).models
        return self._models

    def refine(self, fixed: Container[int]) -> None:
        """Move ``splits`` to where the good trees fit best, except in the ``fixed`` columns."""
        free = [
            at for at, s in enumerate(self.splits) if s.low == -math.inf and s.column not in fixed
        ]
        for _ in range(_ROUNDS if free else 0):
            trees = [self.models[0], *self.models.sample(_TREES)]
            moved = move_thresholds(self.part, self.splits, trees, free)
            if moved == self.splits:
                return
            self.splits, self._models = moved, None

    def first_guess(self) -> Leaves:
        """The noise is the share of the squared error that the best shallow tree leaves."""
        best, baseline = self.models[0], self.models.origin.baseline_error
        noise, price, root = 0.999, self.wary, math.sqrt(self.table.n_effective)
        if baseline and best.size > 1:
            flattery = best.size * _regularization(_PRICES[self.loss], self.part)
            noise = min(round(best.error / baseline, 9) + flattery, noise)
            price = _PRICES[self.loss] * noise
        return Leaves(
            regularization=_regularization(price, self.table),
            min_leaf=max(self.fewest, int(_ROWS_PER_NOISE * noise * root)),
            shrinkage=round_down(min(_SHRINKAGE * noise / (1 - noise), 2 * root)),
        )
