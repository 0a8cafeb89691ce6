"""The rows that trees were fitted on, from which their leaves get counts and probabilities."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from rashowidgets.models.tree.objective import Objective
from rashowidgets.splits import Splits
from rashowidgets.splits.bits import as_words, both_branches
from rashowidgets.table import Schema, Table

_REMEMBERED_LEAVES = 1 << 14


@dataclass(frozen=True, eq=False, repr=False)
class Training:
    """What the trees of one search share. Sets of rows are words of bits, a line for each."""

    schema: Schema
    splits: Splits
    objective: Objective
    says_yes: np.ndarray
    in_class: np.ndarray

    @classmethod
    def of(cls, table: Table, splits: Splits, objective: Objective, answers: np.ndarray) -> Self:
        in_class = as_words(table.y == np.arange(len(objective.class_weights))[:, None])
        return cls(table.schema, splits, objective, as_words(answers.T), in_class)

    @property
    def classes(self) -> list[Any]:
        assert self.schema.classes is not None
        return self.schema.classes.tolist()

    def branches(self) -> np.ndarray:
        """The training rows on each branch, as `branch_rows` gives them."""
        return both_branches(self.says_yes, np.bitwise_or.reduce(self.in_class))

    def probabilities(self, counts: np.ndarray) -> np.ndarray:
        """Those of leaves with these rows of each class. Class weights play no part."""
        sizes = self.counts_on(())
        pooled = counts + self.objective.shrinkage * (sizes / sizes.sum())
        return pooled / pooled.sum(axis=-1, keepdims=True)

    @cached_property
    def _known_counts(self) -> dict[tuple[int, ...], np.ndarray]:
        return {}

    def counts_on(self, path: tuple[int, ...]) -> np.ndarray:
        """The rows of each class that take these branches. A set's trees share most leaves."""
        if (counts := self._known_counts.get(path)) is None:
            rows = self.in_class
            for branch in path:
                says_yes = self.says_yes[branch >> 1]
                rows = rows & (says_yes if branch & 1 else ~says_yes)
            if len(self._known_counts) >= _REMEMBERED_LEAVES:
                self._known_counts.clear()
            counts = self._known_counts[path] = np.bitwise_count(rows).sum(axis=1, dtype=np.int64)
        return counts
