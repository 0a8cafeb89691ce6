"""What all the trees of an unfolded graph predict, from one pass over its terms."""

from collections.abc import Iterator

import numpy as np
from numba import uint64

from rashowidgets.models.tree import Shape
from rashowidgets.runtime.jit import entry_kernel
from rashowidgets.runtime.job import current_job
from rashowidgets.solvers.simd.vectors import WIDTH, load, minimum, store, where
from rashowidgets.splits.bits import count_bits, lanes_of
from rashowidgets.trees.graph.and_or import NO, SOURCE, SPLIT, YES, find_rows
from rashowidgets.trees.graph.ranking import traced_shape
from rashowidgets.trees.graph.tally import TARGET, TreeTally
from rashowidgets.trees.graph.unfold import Unfolded

_WORDS_PER_STEP = 1 << 22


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
    """The trees of a graph, with the rows that reach each of their leaves.

    ``scores`` holds what each node of the graph that was unfolded predicts, if that is needed.
    A leaf decides on its ``labels``, which a cutoff can make differ from its ``own_labels``.
    """

    def __init__(
        self, unfolded: Unfolded, max_bytes: float, scores: np.ndarray | None = None
    ) -> None:
        self.tally = TreeTally(unfolded.graph, max_bytes - unfolded.nodes.nbytes)
        self.n_words = unfolded.branches.shape[1]
        self.leaf_nodes = self.tally.owners[self.tally.leaves].astype(np.int64)
        self.labels = self.own_labels = unfolded.graph.label[self.leaf_nodes]
        self.scores = np.empty((0, 0))
        if scores is not None:
            self.scores = scores[unfolded.nodes[self.leaf_nodes, SOURCE]]
        self.paths = unfolded.nodes, unfolded.branches

    def steps(self, leaves: np.ndarray, width: int = 1) -> Iterator[tuple]:
        """Some of the leaves at a time, each time with the first arguments of a kernel on them."""
        rows, job = np.empty(self.n_words, np.uint64), current_job()
        step = max(_WORDS_PER_STEP // (width * self.n_words + 1), 1)
        for start in range(0, len(leaves), step):
            job.check()
            part = leaves[start : start + step]
            yield part, (*self.paths, rows, self.leaf_nodes[part], self.labels[part])

    def _by_row(self, values: np.ndarray, neutral: float, n_classes: int = 0) -> np.ndarray:
        """Rows by classes, or by one column: the sum or the least of the leaves' values."""
        by_class = np.full((n_classes or 1, 64 * self.n_words), neutral)
        for part, (*paths, labels) in self.steps(np.flatnonzero(values != neutral), 4):
            _spread(*paths, labels * np.int8(n_classes > 0), values[part], neutral > 0, by_class)
        return by_class.T

    def leaf_totals(self, root_values: np.ndarray) -> np.ndarray:
        """For each leaf, the sum of a value over the trees that have it."""
        return self.tally.surroundings(root_values)[self.tally.leaves]

    def leaf_least(self, root_values: np.ndarray) -> np.ndarray:
        """For each leaf, the least value of any tree that has it."""
        least = np.full(len(self.tally.entries.costs), np.inf)
        least[self.tally.root] = root_values
        for terms in self.tally.terms(downward=True):
            _hand_down_least(terms, least)
        return least[self.tally.leaves]

    def total(self, root_values: np.ndarray, n_classes: int) -> np.ndarray:
        """Rows by classes: the sum of a value over the trees that predict the class."""
        return self._by_row(self.leaf_totals(root_values), 0.0, n_classes)

    def least(self, root_values: np.ndarray, n_classes: int) -> np.ndarray:
        """Rows by classes: the least value of any tree that predicts the class."""
        return self._by_row(self.leaf_least(root_values), np.inf, n_classes)

    def mean_scores(self, root_shares: np.ndarray) -> np.ndarray:
        """Rows by outputs: the trees' scores, each times its share, added up."""
        shares = self.leaf_totals(root_shares)
        return np.hstack([self._by_row(shares * scores, 0.0) for scores in self.scores.T])

    def score_range(self, root_shares: np.ndarray, output: int) -> np.ndarray:
        """For each row, the lowest, mean and highest score of the trees that have a share."""
        shares, scores = self.leaf_totals(root_shares), self.scores[:, output]
        low, high = (
            sign * self._by_row(np.where(shares > 0, sign * scores, np.inf), np.inf)
            for sign in (1, -1)
        )
        return np.hstack([low, self._by_row(shares * scores, 0.0).clip(low, high), high])

    def overlaps(self, sets: np.ndarray) -> np.ndarray:
        """Leaves by lanes: how many of a leaf's rows lie in ``sets[lane, its label]``."""
        overlaps = np.empty((len(self.labels), len(sets)), np.int32)
        for part, arguments in self.steps(np.arange(len(self.labels)), len(sets)):
            _count_overlaps(*arguments, sets, overlaps[part[0] :])
        return overlaps

    def largest_smallest_leaf(self, sizes: np.ndarray) -> np.ndarray:
        """For each entry, the most rows that one of its subtrees has in every leaf."""
        smallest = np.zeros(len(self.tally.entries.costs), np.int32)
        smallest[self.tally.leaves] = sizes
        for terms in self.tally.terms():
            _keep_largest_leaves(terms, smallest)
        return smallest

    def largest_total(self, counts: np.ndarray, roots: np.ndarray) -> tuple[int, Shape, int]:
        """Of the trees in these root entries, the first whose leaves' counts add up to the most.

        Gives that total, and the tree's shape and cost.
        """
        tally = self.tally
        largest = np.full(len(tally.entries.costs), -1, np.int32)
        largest[tally.leaves] = counts
        chosen = np.zeros((len(largest), TARGET), np.int32)
        chosen[tally.leaves, SPLIT], chosen[tally.leaves, NO] = -1, self.own_labels
        for terms in tally.terms():
            _keep_largest(terms, largest, chosen)
        entry = int(roots[largest[roots].argmax()])
        return int(largest[entry]), traced_shape(chosen, entry), tally.entries.costs.item(entry)
