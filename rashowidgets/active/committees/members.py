"""Committees that are held as arrays: quick to vote, and turned into models only on demand."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from rashowidgets.models import ListedModelSet, Model, ModelSet, Origin
from rashowidgets.table import Rows, Table
from rashowidgets.trees.costs import Costs
from rashowidgets.trees.objective import Objective
from rashowidgets.trees.splits import Splits
from rashowidgets.trees.tree import Shape, Training, Tree

LEAF_PRICE = 0.01  # Members are ranked as the trees of a Rashomon set are.
_CELLS_PER_BLOCK, _BLOCK_ROWS = 2**24, 20_000  # The rows that a pool votes on are one block.


class Members(ABC):
    """Models of one kind, which vote together."""

    kind: str

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def decide(self, rows: Rows) -> np.ndarray:
        """Members x rows: class codes."""

    @abstractmethod
    def outline(self, member: int) -> tuple[Sequence[int], int]:
        """The columns that a member uses, in order, and its number of leaves."""

    @abstractmethod
    def model(self, member: int, table: Table, error: float) -> Model: ...


class MemberSet(ModelSet):
    """A `ModelSet` of several kinds of `Members`. Its frame has the extra column ``kind``."""

    def __init__(
        self, table: Table, groups: Sequence[Members], leaf_price: float = LEAF_PRICE
    ) -> None:
        baseline = 1 - np.bincount(table.y).max() / len(table)
        name = "error rate on the labeled rows"
        super().__init__(Origin(table, name, "leaves", "objective", baseline))
        self._groups, self._leaf_price = groups, leaf_price
        self._members = [(group, member) for group in groups for member in range(len(group))]

    @property
    def count(self) -> int:
        return len(self._members)

    def votes(self, X: Any) -> pd.DataFrame:
        rows, classes = self.schema.rows(X), self.schema.classes
        assert classes is not None
        step = min(_CELLS_PER_BLOCK // max(self.count, len(self.schema.variables)), _BLOCK_ROWS)
        tally = np.zeros((len(classes), len(rows)))
        for start in range(0, len(rows), step):
            span = slice(start, start + step)
            block = rows if len(rows) <= step else rows.take(span)
            for group in self._groups:
                decided = group.decide(block)
                for code in range(1, len(classes)):
                    tally[code, span] += (decided == code).view(np.uint8).sum(0, dtype=np.uint16)
        tally[0] = self.count - tally.sum(axis=0)
        return pd.DataFrame(tally.T / self.count, index=rows.index, columns=classes)

    def take(self, ranks: Any) -> ModelSet:
        return self._listed.take(ranks)

    def to_frame(self) -> pd.DataFrame:
        return self._listed.to_frame()

    def _model(self, rank: int) -> Model:
        return self._listed[rank]

    @cached_property
    def _errors(self) -> np.ndarray:
        table, rows = self.origin.table, self.origin.table.rows()
        return np.concatenate([(g.decide(rows) != table.y).mean(axis=1) for g in self._groups])

    @cached_property
    def _listed(self) -> ListedModelSet:
        columns, sizes = zip(*(g.outline(member) for g, member in self._members), strict=True)
        names = self.schema.names
        frame = pd.DataFrame(
            {
                "variables": [tuple(names[column] for column in used) for used in columns],
                "size": sizes,
                "error": self._errors,
                "objective": (self._errors + self._leaf_price * np.array(sizes)).round(14),
                "kind": [group.kind for group, _ in self._members],
            }
        )
        frame = frame.sort_values("objective", kind="stable")
        build = partial(_build, self._members, self._errors, self.origin.table)
        return ListedModelSet(self.origin, frame, build)


def _build(
    members: list[tuple[Members, int]], errors: np.ndarray, table: Table, keys: list[int]
) -> list[Model]:
    chosen = ((*members[key], errors[key]) for key in keys)
    return [group.model(member, table, error) for group, member, error in chosen]


class MemberTree(Tree):
    """A tree whose leaves were drawn at random or fitted to a sample, so need not be majorities."""

    def __init__(self, table: Table, splits: Splits, shape: Shape, error: float) -> None:
        assert table.schema.classes is not None
        objective = Objective("error", LEAF_PRICE, np.ones(len(table.schema.classes), np.int64))
        costs = Costs.of(LEAF_PRICE, len(table), 0)
        answers = splits.answers(table.values)
        super().__init__(
            Training.of(table.schema, splits, costs, objective, answers, table.y), shape, 0
        )
        self._n_leaves = len(splits) + 1  # Each node has a split of its own.
        self.error, self.mistakes = float(error), round(error * len(table))
        self.objective = self.error + LEAF_PRICE * self.size

    @property
    def size(self) -> int:
        return self._n_leaves

    @cached_property
    def leaf_probabilities(self) -> np.ndarray:
        return np.eye(len(self._training.classes))[self.leaf_labels]
