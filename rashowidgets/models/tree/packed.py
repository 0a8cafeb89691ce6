"""Many trees in three arrays, for compiled loops that grow them or let them vote."""

from typing import NamedTuple

import numpy as np

from rashowidgets.models.tree.shape import Shape
from rashowidgets.runtime.jit import kernel
from rashowidgets.splits.bits import lowest_bit
from rashowidgets.splits.questions import Answers

LEAF = -1


class PackedTrees(NamedTuple):
    """Trees x nodes, each tree in breadth-first order. Unused nodes look like leaves."""

    split: np.ndarray  # or LEAF
    no: np.ndarray  # the child on no; the next node is the child on yes
    label: np.ndarray

    @classmethod
    def empty(cls, n_trees: int, n_nodes: int) -> "PackedTrees":
        shape = (n_trees, n_nodes)
        return cls(
            np.full(shape, LEAF, np.int32), np.zeros(shape, np.int32), np.zeros(shape, np.int8)
        )

    @classmethod
    def of_shapes(cls, shapes: list[Shape]) -> "PackedTrees":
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

    def shape(self, tree: int) -> Shape:
        """Undo `of_shapes` for one tree."""
        split, no, label = (part[tree].tolist() for part in self)

        def below(node: int) -> Shape:
            if split[node] == LEAF:
                return label[node]
            return split[node], below(no[node]), below(no[node] + 1)

        return below(0)

    def decide(self, answers: Answers) -> np.ndarray:
        """Trees x rows: the label of the leaf that each row reaches."""
        n_words = answers.words.shape[1]
        decided = np.zeros((len(self.split), 64 * n_words), dtype=np.int8)
        _route(*self, answers.words, np.empty((self.split.shape[1], n_words), np.uint64), decided)
        return decided[:, : answers.flags.shape[1]]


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
