"""The yes-or-no questions that the default committee's members ask, and trees made of them."""

from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from rashowidgets.active.committees.members import Members, MemberTree
from rashowidgets.runtime.arrays import some_rows
from rashowidgets.runtime.jit import kernel
from rashowidgets.table import Rows, Table
from rashowidgets.trees.binning import plain_splits
from rashowidgets.trees.search.bits import as_words, lowest_bit
from rashowidgets.trees.splits import Split, Splits
from rashowidgets.trees.tree import Shape, Tree

LEAF = -1
_MOST_CUTS = 16
_CUTS_IN_ALL = 4096  # A wide table gets fewer cuts for each column, down to one.
_CATEGORIES_IN_ALL = 8192
_SAMPLED_ROWS, _SAMPLED_CELLS = 20_000, 2_000_000


class Answers:
    """Splits x rows, as bytes and as bits."""

    def __init__(self, flags: np.ndarray) -> None:
        self.flags = np.ascontiguousarray(flags).view(np.uint8)

    def take(self, rows: np.ndarray) -> "Answers":
        return Answers(self.flags.take(rows, axis=1))

    @cached_property
    def words(self) -> np.ndarray:
        return as_words(self.flags)


class Questions:
    """Splits that are chosen once, from the unlabeled table.

    Attributes
    ----------
    columns : ndarray
        The column of each split.
    is_cut : ndarray
        Whether a split is one of several thresholds on an ordered column.
    yes_shares : ndarray
        The share of the table that says yes to each.
    """

    def __init__(self, pool: Table, splits: Splits) -> None:
        self.splits = splits
        self.columns = np.array([split.column for split in splits], dtype=np.int64)
        self._bounds = np.array([[s.low for s in splits], [s.high for s in splits]], dtype=float)
        is_threshold = self._bounds[0] == -np.inf
        self.is_cut = is_threshold & (np.bincount(self.columns, is_threshold)[self.columns] > 1)
        self.yes_shares = self.answer_values(_sample(pool).values).flags.mean(axis=1)
        self._known: WeakKeyDictionary[Rows, Answers] = WeakKeyDictionary()

    @classmethod
    def at_quantiles(cls, pool: Table) -> "Questions":
        n_cuts = int(np.clip(_CUTS_IN_ALL // pool.values.shape[1], 1, _MOST_CUTS))
        sample = _sample(pool)
        return cls(pool, _without_rarest_categories(sample, plain_splits(sample, n_cuts)))

    def answer_values(self, values: np.ndarray) -> Answers:
        """`Splits.answers` for a few rows, without a call for each split."""
        flags = np.empty((len(self.splits), len(values)), dtype=np.uint8)
        _answer(np.array(values.T, order="C"), self.columns, self._bounds, flags)
        return Answers(flags)

    def answer(self, rows: Rows) -> Answers:
        """The pool is voted on after every label, so answers last as long as their rows do."""
        if rows not in self._known:
            self._known[rows] = self.answer_values(rows.values())
        return self._known[rows]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_known": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _known=WeakKeyDictionary())


def _sample(pool: Table) -> Table:
    size = int(np.clip(_SAMPLED_CELLS // pool.values.shape[1], 500, _SAMPLED_ROWS))
    return pool if len(pool) <= size else pool.take(some_rows(len(pool), size))


def _without_rarest_categories(sample: Table, splits: Splits) -> Splits:
    variables = sample.schema.variables
    places = [at for at, split in enumerate(splits) if variables[split.column].is_categorical]
    most = max(_CATEGORIES_IN_ALL, 4 * sum(variable.is_categorical for variable in variables))
    if len(places) <= most:
        return splits
    counts = [
        np.count_nonzero(splits[at].answers(sample.values[:, splits[at].column])) for at in places
    ]
    rarest = {places[at] for at in np.argsort(counts, kind="stable")[:-most].tolist()}
    return Splits(split for at, split in enumerate(splits) if at not in rarest)


class Nodes(NamedTuple):
    """Trees x nodes, each tree in breadth-first order. Unused nodes look like leaves."""

    split: np.ndarray  # or LEAF
    no: np.ndarray  # the child on no; the next node is the child on yes
    label: np.ndarray

    @classmethod
    def empty(cls, n_trees: int, n_nodes: int) -> "Nodes":
        shape = (n_trees, n_nodes)
        return cls(
            np.full(shape, LEAF, np.int32), np.zeros(shape, np.int32), np.zeros(shape, np.int8)
        )

    @classmethod
    def of_shapes(cls, shapes: list[Shape]) -> "Nodes":
        listed = []
        for tree, shape in enumerate(shapes):
            waiting = [shape]
            for node, part in enumerate(waiting):
                if type(part) is tuple:
                    listed.append((tree, node, part[0], len(waiting), 0))
                    waiting += part[1:]
                else:
                    listed.append((tree, node, LEAF, 0, part))
        trees, places, *fields = np.array(listed).T
        nodes = cls.empty(len(shapes), places.max() + 1)
        for array, values in zip(nodes, fields, strict=True):
            array[trees, places] = values
        return nodes

    def decide(self, answers: Answers) -> np.ndarray:
        """Trees x rows: the label of the leaf that each row reaches."""
        n_words = answers.words.shape[1]
        decided = np.zeros((len(self.split), 64 * n_words), dtype=np.int8)
        _route(*self, answers.words, np.empty((self.split.shape[1], n_words), np.uint64), decided)
        return decided[:, : answers.flags.shape[1]]


class Trees(Members):
    def __init__(self, kind: str, questions: Questions, nodes: Nodes, count: int) -> None:
        self.kind, self.questions = kind, questions
        self.nodes = Nodes(*(part[:count] for part in nodes))

    def __len__(self) -> int:
        return len(self.nodes.split)

    def decide(self, rows: Rows) -> np.ndarray:
        return self.nodes.decide(self.questions.answer(rows))

    def outline(self, member: int) -> tuple[list[int], int]:
        splits = self.nodes.split[member]
        columns = self.questions.columns[splits[splits != LEAF]].tolist()
        return sorted(set(columns)), len(columns) + 1

    def model(self, member: int, table: Table, error: float) -> Tree:
        split, no, label = (part[member].tolist() for part in self.nodes)
        used: list[Split] = []

        def shape_of(node: int) -> Shape:
            if split[node] == LEAF:
                return label[node]
            used.append(self.questions.splits[split[node]])
            return len(used) - 1, shape_of(no[node]), shape_of(no[node] + 1)

        shape = shape_of(0)
        return MemberTree(table, Splits(used), shape, error)


@kernel(_nrt=False)
def _answer(values: np.ndarray, columns: np.ndarray, bounds: np.ndarray, flags: np.ndarray) -> None:
    for split in range(len(columns)):
        cells, low, high = values[columns[split]], bounds[0, split], bounds[1, split]
        for row in range(len(cells)):
            cell = cells[row]
            flags[split, row] = np.isnan(cell) if np.isnan(low) else (low < cell) & (cell <= high)


@kernel(_nrt=False)
def _route(
    splits: np.ndarray,
    nos: np.ndarray,
    labels: np.ndarray,
    says_yes: np.ndarray,
    reaching: np.ndarray,
    decided: np.ndarray,
) -> None:
    """Send 64 rows at a time down each tree. ``decided`` starts as zeros."""
    n_words = says_yes.shape[1]
    for tree in range(len(splits)):
        for word in range(n_words):
            reaching[0, word] = ~np.uint64(0)
        node, n_nodes = np.int64(0), 1
        while node < n_nodes:
            split, no, label = splits[tree, node], nos[tree, node], labels[tree, node]
            here = reaching[node]
            if split != LEAF:
                n_nodes += 2
                yes_rows, on_no, on_yes = says_yes[split], reaching[no], reaching[no + 1]
                for word in range(n_words):
                    on_no[word] = here[word] & ~yes_rows[word]
                    on_yes[word] = here[word] & yes_rows[word]
            elif label:
                for word in range(n_words):
                    rows = here[word]
                    while rows:
                        decided[tree, np.uint64(64 * word + lowest_bit(rows))] = label
                        rows &= rows - np.uint64(1)
            node += 1
