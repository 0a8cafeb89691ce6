"""Committees that are held as arrays: quick to vote, and turned into models only on demand."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from rashowidgets.active.vectors.sources import PoolRows
from rashowidgets.models import ListedModelSet, Model, ModelSet, Origin
from rashowidgets.models.tree import Objective, Shape, Training, Tree
from rashowidgets.models.tree.packed import LEAF, PackedTrees
from rashowidgets.models.tree.shape import compact
from rashowidgets.splits import Split, Splits
from rashowidgets.splits.questions import Questions
from rashowidgets.table import Rows, Table

LEAF_PRICE = 0.01  # Members are ranked as the trees of a Rashomon set are.
_CELLS_PER_BLOCK, _BLOCK_ROWS = 2**24, 20_000  # The rows that a pool votes on are one block.


class Members(ABC):
    """Models of one kind, which vote together."""

    kind: str
    names: tuple[Hashable, ...] = ()  # The columns that they read, but that are no variables.

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def decide(self, rows: Rows) -> np.ndarray:
        """Members x rows: class codes."""

    def tally(self, rows: Rows, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
        """Classes x rows: the votes, and the same without rounding to whole members."""
        decided, tally = self.decide(rows), np.empty((n_classes, len(rows)))
        for code in range(1, n_classes):
            tally[code] = (decided == code).view(np.uint8).sum(0, dtype=np.uint16)
        tally[0] = len(self) - tally[1:].sum(axis=0)
        return tally, tally

    @abstractmethod
    def outline(self, member: int) -> tuple[Sequence[int], int]:
        """The columns that a member uses, in order, and its number of leaves."""

    @abstractmethod
    def model(self, member: int, table: Table, error: float) -> Model: ...


class MemberSet(ModelSet):
    """A `ModelSet` of several kinds of `Members`. Its frame has the extra column ``kind``.

    ``rows`` are the table's, for members that read more than its variables.
    """

    def __init__(
        self,
        table: Table,
        groups: Sequence[Members],
        leaf_price: float = LEAF_PRICE,
        rows: Rows | None = None,
    ) -> None:
        baseline = 1 - np.bincount(table.y).max() / len(table)
        name = "error rate on the labeled rows"
        super().__init__(Origin(table, name, "leaves", "objective", baseline))
        self.groups, self._leaf_price, self._rows = groups, leaf_price, rows
        self._members = [(group, member) for group in groups for member in range(len(group))]

    @property
    def count(self) -> int:
        return len(self._members)

    def votes(self, X: Any) -> pd.DataFrame:
        return self.votes_and_chances(X)[0]

    def votes_and_chances(self, X: Any) -> tuple[pd.DataFrame, np.ndarray]:
        """`votes`, and the same unrounded, which ranks the rows that whole votes would tie."""
        rows, classes = self.schema.rows(X), self.schema.classes
        assert classes is not None
        step = min(_CELLS_PER_BLOCK // max(self.count, len(self.schema.variables)), _BLOCK_ROWS)
        if isinstance(rows, PoolRows) and not self.schema.variables:  # Its vectors are at hand.
            step = max(len(rows), 1)
        tally = np.zeros((2, len(classes), len(rows)))
        for start in range(0, len(rows), step):
            span = slice(start, start + step)
            block = rows if len(rows) <= step else rows.take(span)
            for group in self.groups:
                for total, part in zip(tally, group.tally(block, len(classes)), strict=True):
                    total[:, span] += part
        tally /= self.count
        return pd.DataFrame(tally[0].T, index=rows.index, columns=classes), tally[1].T

    def _predicts_by_vote(self) -> bool:
        return True

    def take(self, ranks: Any) -> ModelSet:
        return self._listed.take(ranks)

    def to_frame(self) -> pd.DataFrame:
        return self._listed.to_frame()

    def _model(self, rank: int) -> Model:
        return self._listed[rank]

    @cached_property
    def _errors(self) -> np.ndarray:
        table, rows = self.origin.table, self._rows or self.origin.table.rows()
        return np.concatenate([(g.decide(rows) != table.y).mean(axis=1) for g in self.groups])

    @cached_property
    def _listed(self) -> ListedModelSet:
        columns, sizes = zip(*(g.outline(member) for g, member in self._members), strict=True)
        names = self.schema.names
        frame = pd.DataFrame(
            {
                "variables": [
                    (*group.names, *(names[column] for column in used))
                    for (group, _), used in zip(self._members, columns, strict=True)
                ],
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


class Trees(Members):
    """The first ``count`` of some trees on the splits of ``questions``."""

    def __init__(self, kind: str, questions: Questions, nodes: PackedTrees, count: int) -> None:
        self.kind, self.questions = kind, questions
        self.nodes = PackedTrees(*(part[:count] for part in nodes))

    def __len__(self) -> int:
        return len(self.nodes.split)

    def decide(self, rows: Rows) -> np.ndarray:
        return self.nodes.decide(self.questions.answer(rows))

    def outline(self, member: int) -> tuple[list[int], int]:
        splits = self.nodes.split[member]
        columns = self.questions.columns[splits[splits != LEAF]].tolist()
        return sorted(set(columns)), len(columns) + 1

    def model(self, member: int, table: Table, error: float) -> Tree:
        return MemberTree(table, self.questions.splits, self.nodes.shape(member), error)


class MemberTree(Tree):
    """A tree whose leaves were drawn at random or fitted to a sample, so need not be majorities."""

    def __init__(self, table: Table, splits: Sequence[Split], shape: Shape, error: float) -> None:
        assert table.schema.classes is not None
        shape, used = compact(shape)  # Only its own splits are answered, out of thousands.
        own = Splits(splits[split] for split in used)
        objective = Objective("error", LEAF_PRICE, np.ones(len(table.schema.classes), np.int64))
        training = Training.of(table, own, objective, own.answers(table.values))
        super().__init__(training, shape, error, float(error) + LEAF_PRICE * (len(own) + 1))

    @cached_property
    def leaf_probabilities(self) -> np.ndarray:
        return np.eye(len(self._training.classes))[self.leaf_labels]
