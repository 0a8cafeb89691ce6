"""What all the trees of an unfolded graph predict, from one pass over its terms."""

from collections.abc import Iterator

import numpy as np
from numba import uint64

from rashowidgets.models.tree import Shape
from rashowidgets.runtime.jit import entry_kernel
from rashowidgets.runtime.job import current_job
from rashowidgets.solvers.simd.vectors import WIDTH, load, minimum, store, where
from rashowidgets.splits.bits import count_bits, lanes_of
from rashowidgets.trees.graph.and_or import NO, SPLIT, YES, find_rows
from rashowidgets.trees.graph.ranking import traced_shape
from rashowidgets.trees.graph.tally import TARGET, TreeTally
from rashowidgets.trees.graph.unfold import Unfolded

WORDS_PER_STEP = 1 << 22


@entry_kernel
def _spread(
    nodes: np.ndarray,
    branches: np.ndarray,
    rows: np.ndarray,
    leaves: np.ndarray,
    labels: np.ndarray,
    values: np.ndarray,
    keep_least: bool,
    by_class: np.ndarray,
) -> None:
    for leaf in range(len(leaves)):
        find_rows(nodes, leaves[leaf], branches, rows)
        line, value = by_class[labels[leaf]], values[leaf]
        for word in range(len(rows)):
            bits = rows[word]
            if bits:
                for first in range(64 * word, 64 * word + 64, WIDTH):
                    old = load(line, first)
                    new = minimum(old, value) if keep_least else old + value
                    store(line, first, where(lanes_of(bits), new, old))
                    bits >>= uint64(WIDTH)


@entry_kernel
def _count_overlaps(
    nodes: np.ndarray,
    branches: np.ndarray,
    rows: np.ndarray,
    leaves: np.ndarray,
    labels: np.ndarray,
    sets: np.ndarray,
    overlaps: np.ndarray,
) -> None:
    for leaf in range(len(leaves)):
        find_rows(nodes, leaves[leaf], branches, rows)
        for lane in range(len(sets)):
            other, overlap = sets[lane, labels[leaf]], uint64(0)
            for word in range(len(rows)):
                overlap += count_bits(rows[word] & other[word])
            overlaps[leaf, lane] = overlap


@entry_kernel
def _hand_down_least(terms: np.ndarray, least: np.ndarray) -> None:
    for term in range(len(terms) - 1, -1, -1):
        _, no, yes, target = terms[term]
        least[no], least[yes] = min(least[no], least[target]), min(least[yes], least[target])


@entry_kernel
def _keep_largest_leaves(terms: np.ndarray, smallest: np.ndarray) -> None:
    for term in range(len(terms)):
        _, no, yes, target = terms[term]
        smallest[target] = max(smallest[target], min(smallest[no], smallest[yes]))


@entry_kernel
def _keep_largest(terms: np.ndarray, largest: np.ndarray, chosen: np.ndarray) -> None:
    for term in range(len(terms)):
        both, target = largest[terms[term, NO]] + largest[terms[term, YES]], terms[term, TARGET]
        if both > largest[target]:
            largest[target] = both
            for column in range(TARGET):
                chosen[target, column] = terms[term, column]


class Routed:
    """The trees of a graph, with the rows that reach each of their leaves."""

    def __init__(self, unfolded: Unfolded, max_bytes: float) -> None:
        self.tally = TreeTally(unfolded.graph, max_bytes - unfolded.nodes.nbytes)
        self.n_words = unfolded.branches.shape[1]
        self.leaf_nodes = self.tally.owners[self.tally.leaves].astype(np.int64)
        self.labels = unfolded.graph.label[self.leaf_nodes]
        self.paths = unfolded.nodes, unfolded.branches

    def steps(self, leaves: np.ndarray, width: int = 1) -> Iterator[tuple]:
        """Some of the leaves at a time, each time with the first arguments of a kernel on them."""
        rows, job = np.empty(self.n_words, np.uint64), current_job()
        step = max(WORDS_PER_STEP // (width * self.n_words + 1), 1)
        for start in range(0, len(leaves), step):
            job.check()
            part = leaves[start : start + step]
            yield part, (*self.paths, rows, self.leaf_nodes[part], self.labels[part])

    def _by_class(self, values: np.ndarray, n_classes: int, neutral: float) -> np.ndarray:
        values = values[self.tally.leaves]
        by_class = np.full((n_classes, 64 * self.n_words), neutral)
        for part, arguments in self.steps(np.flatnonzero(values != neutral)):
            _spread(*arguments, values[part], neutral > 0, by_class)
        return by_class.T

    def total(self, root_values: np.ndarray, n_classes: int) -> np.ndarray:
        """Rows by classes: the sum of a value over the trees that predict the class."""
        return self._by_class(self.tally.surroundings(root_values), n_classes, 0.0)

    def least(self, root_values: np.ndarray, n_classes: int) -> np.ndarray:
        """Rows by classes: the least value of any tree that predicts the class."""
        least = np.full(len(self.tally.entries.costs), np.inf)
        least[self.tally.root] = root_values
        for terms in self.tally.terms(downward=True):
            _hand_down_least(terms, least)
        return self._by_class(least, n_classes, np.inf)

    def overlaps(self, sets: np.ndarray) -> np.ndarray:
        """Leaves by lanes: how many of a leaf's rows lie in ``sets[lane, its label]``."""
        overlaps = np.empty((len(self.labels), len(sets)), np.int32)
        for part, arguments in self.steps(np.arange(len(self.labels)), len(sets)):
            _count_overlaps(*arguments, sets, overlaps[part[0] :])
        return overlaps

    def leaf_sizes(self, n_classes: int) -> np.ndarray:
        return self.overlaps(np.tile(self.paths[1][-1], (1, n_classes, 1)))[:, 0]

    def largest_smallest_leaf(self, n_classes: int) -> np.ndarray:
        """For each entry, the most rows that one of its subtrees has in every leaf."""
        smallest = np.zeros(len(self.tally.entries.costs), np.int32)
        smallest[self.tally.leaves] = self.leaf_sizes(n_classes)
        for terms in self.tally.terms():
            _keep_largest_leaves(terms, smallest)
        return smallest

    def largest_overlap(self, sets: np.ndarray, roots: np.ndarray) -> tuple[int, Shape, int]:
        """Of the trees in these root entries, the first whose leaves overlap most with ``sets``.

        Gives the overlap, and the tree's shape and cost.
        """
        tally = self.tally
        largest = np.full(len(tally.entries.costs), -1, np.int32)
        largest[tally.leaves] = self.overlaps(sets[None])[:, 0]
        chosen = np.zeros((len(largest), TARGET), np.int32)
        chosen[tally.leaves, SPLIT], chosen[tally.leaves, NO] = -1, self.labels
        for terms in tally.terms():
            _keep_largest(terms, largest, chosen)
        entry = int(roots[largest[roots].argmax()])
        return int(largest[entry]), traced_shape(chosen, entry), tally.entries.costs.item(entry)
