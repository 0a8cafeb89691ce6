"""How many trees use each column and each pair, from how many do without them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from rashowidgets.trees.graph.and_or import SPLIT
from rashowidgets.trees.graph.tally import TreeTally


@dataclass(eq=False)
class Usage:
    """Of the ``count`` trees of ``tally`` whose cost is among ``costs``."""

    tally: TreeTally
    costs: np.ndarray
    count: int
    split_columns: np.ndarray
    n_jobs: int | None

    def _avoiding(self, groups: Sequence[Sequence[int]]) -> list[int]:
        def lanes(part: slice) -> tuple[np.ndarray, np.ndarray]:
            return np.ones((1, 1)), (self.split_columns[:, None, None] != groups[part]).all(axis=2)

        return self.tally.count_each(len(groups), lanes, self.costs, self.n_jobs)

    @cached_property
    def columns(self) -> dict[int, int]:
        splits = np.flatnonzero(np.bincount(self.tally.graph.edges[:, SPLIT]))
        columns = np.unique(self.split_columns[splits]).tolist()
        without = zip(columns, self._avoiding([[column] for column in columns]), strict=True)
        return {column: self.count - n for column, n in without if n < self.count}

    @cached_property
    def pairs(self) -> dict[tuple[int, int], int]:
        pairs = list(combinations(self.columns, 2))
        both = (
            ((a, b), self.columns[a] + self.columns[b] + neither - self.count)
            for (a, b), neither in zip(pairs, self._avoiding(pairs), strict=True)
        )
        return {pair: count for pair, count in both if count}
