"""The rows that trees were fitted on, from which their leaves get their predictions."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from rashowidgets.models.tree.objective import Objective
from rashowidgets.splits import Splits
from rashowidgets.splits.bits import as_flags, as_words, both_branches
from rashowidgets.table import Schema, Table
from rashowidgets.table.weights import weighted_quantiles

_REMEMBERED_LEAVES = 1 << 14


def _summable(numbers: np.ndarray, total: float) -> np.ndarray:
    """Rounded so that sums up to ``total`` are exact, and so the same in any order."""
    exponent = math.frexp(total)[1] - 52
    return np.ldexp(np.rint(np.ldexp(numbers, -exponent)), exponent)


@dataclass(frozen=True, eq=False, repr=False)
class Training:
    """What the trees of one search share. Sets of rows are words of bits, a line for each."""

    schema: Schema
    splits: Splits
    objective: Objective
    says_yes: np.ndarray
    in_class: np.ndarray
    """For a quantity, one line of all the rows."""
    amounts: np.ndarray | None = None
    """What each row adds to a leaf's sums, unless it only counts: its weight in the line of its
    class, or its weight and its weighted distance from ``center``."""
    center: float = 0.0
    decimals: int = 0

    @classmethod
    def of(cls, table: Table, splits: Splits, objective: Objective, answers: np.ndarray) -> Self:
        shared, weights = (table.schema, splits, objective, as_words(answers.T)), table.row_weights
        padding = (0, 0), (0, -len(table) % 64)
        if table.weights is not None:  # none may round to nothing, or its leaf would have no mean
            weights = _summable(weights.clip(table.n_effective * 2.0**-40), table.n_effective)
        if table.schema.classes is not None:
            is_of = table.y == np.arange(len(objective.class_weights))[:, None]
            amounts = None if table.weights is None else np.pad(is_of * weights, padding)
            return cls(*shared, as_words(is_of), amounts)
        center = float(weighted_quantiles(table.y, 0.5, weights))
        total = float(weights @ np.abs(table.y - center))
        distances = _summable(weights * _summable(table.y - center, total), total)
        decimals = 1 - math.floor(math.log10(total / table.n_effective / 4 or 1))
        everything = as_words(np.ones((1, len(table)), bool))
        amounts = np.pad([weights, distances], padding)
        return cls(*shared, everything, amounts, center, min(max(decimals, 0), 15))

    @property
    def classes(self) -> list[Any]:
        assert self.schema.classes is not None
        return self.schema.classes.tolist()

    def branches(self) -> np.ndarray:
        """The training rows on each branch, as `branch_rows` gives them."""
        return both_branches(self.says_yes, np.bitwise_or.reduce(self.in_class))

    def sizes(self, sums: np.ndarray) -> np.ndarray:
        """The rows, by weight, of leaves with these sums."""
        return sums[..., 0] if self.schema.classes is None else sums.sum(axis=-1)

    def scores(self, sums: np.ndarray, shrinkage: float | None = None) -> np.ndarray:
        """What leaves with these sums predict: each class's probability, or one value."""
        whole = self.sums_on(())
        shrinkage = self.objective.shrinkage if shrinkage is None else shrinkage
        pooled = sums + shrinkage * (whole / self.sizes(whole))
        if self.schema.classes is None:
            return self.center + pooled[..., 1:] / pooled[..., :1]
        return pooled / pooled.sum(axis=-1, keepdims=True)

    def class_to_show(self, own: int) -> int:
        """Whose chance describes a leaf: the rarer of two classes, or else its ``own``."""
        sizes = self.sums_on(())
        return int(sizes[1] <= sizes[0]) if len(self.in_class) == 2 else own

    def rows_on(self, path: tuple[int, ...]) -> np.ndarray:
        """For each line of ``in_class``, the rows that take these branches."""
        rows = self.in_class
        for branch in path:
            says_yes = self.says_yes[branch >> 1]
            rows = rows & (says_yes if branch & 1 else ~says_yes)
        return rows

    def count_on(self, path: tuple[int, ...]) -> int:
        """How many rows take these branches, whatever they weigh."""
        counts = (
            self.sums_on(path) if self.amounts is None else np.bitwise_count(self.rows_on(path))
        )
        return int(counts.sum())

    @cached_property
    def _known_sums(self) -> dict[tuple[int, ...], np.ndarray]:
        return {}

    def sums_on(self, path: tuple[int, ...]) -> np.ndarray:
        """The rows of each class that take these branches, or the sums of their ``amounts``."""
        if (sums := self._known_sums.get(path)) is None:  # a set's trees share most leaves
            rows = self.rows_on(path)
            if self.amounts is None:
                sums = np.bitwise_count(rows).sum(axis=1, dtype=np.int64)
            else:
                sums = self.amounts @ as_flags(np.bitwise_or.reduce(rows), self.amounts.shape[1])
            if len(self._known_sums) >= _REMEMBERED_LEAVES:
                self._known_sums.clear()
            self._known_sums[path] = sums
        return sums
