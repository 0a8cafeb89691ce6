"""The sum of all trees' probabilities, from one pass over the terms of an unfolded graph.

Leaves of one cost and label may share a node although they hold different training rows. A node
that splits holds one set of them, so a leaf is named here by its parent and its branch.
"""

from collections.abc import Iterator

import numpy as np
from numba import uint64

from rashowidgets.models.tree import Training
from rashowidgets.runtime.jit import entry_kernel
from rashowidgets.runtime.job import current_job
from rashowidgets.solvers.simd.vectors import WIDTH, load, store, where
from rashowidgets.splits.bits import count_bits, lanes_of
from rashowidgets.trees.costs import LEAVES
from rashowidgets.trees.graph.and_or import find_rows
from rashowidgets.trees.graph.predictions import WORDS_PER_STEP, Routed
from rashowidgets.trees.graph.tally import TreeTally

_EVERY_ROW = -1  # the branch of the tree that is a single leaf


def _weighted_leaves(tally: TreeTally, root_values: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    """Batches of leaves: parent, branch, and the summed value of the trees that have the leaf."""
    around, counts = tally.surroundings(root_values), tally.entries.counts
    is_leaf = tally.entries.costs & LEAVES == 1
    alone = root_values[is_leaf[tally.root]]
    yield np.zeros(len(alone), np.int64), np.full(len(alone), _EVERY_ROW), alone
    for terms in filter(len, tally.terms()):
        split, no, yes, target = terms.T
        parent = tally.owners[target]
        starts = np.flatnonzero(np.diff(parent, prepend=-1) | np.diff(split, prepend=-1))
        sides = (is_leaf[no] * counts[yes], is_leaf[yes] * counts[no])
        values = np.column_stack([np.add.reduceat(around[target] * n, starts) for n in sides])
        edge, side = np.nonzero(values)
        first = starts[edge]
        yield parent[first].astype(np.int64), 2 * split[first] + side, values[edge, side]


@entry_kernel
def _count_classes(
    nodes: np.ndarray,
    branches: np.ndarray,
    rows: np.ndarray,
    parents: np.ndarray,
    taken: np.ndarray,
    in_class: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Fill ``counts``, leaves by classes, with training rows."""
    for leaf in range(len(parents)):
        if leaf == 0 or parents[leaf] != parents[leaf - 1]:
            find_rows(nodes, parents[leaf], branches, rows)
        branch = branches[taken[leaf]]
        for label in range(len(in_class)):
            members, count = in_class[label], uint64(0)
            for word in range(len(rows)):
                count += count_bits(rows[word] & branch[word] & members[word])
            counts[leaf, label] = count


@entry_kernel
def _add_to_rows(
    nodes: np.ndarray,
    branches: np.ndarray,
    rows: np.ndarray,
    parents: np.ndarray,
    taken: np.ndarray,
    values: np.ndarray,
    by_class: np.ndarray,
) -> None:
    for leaf in range(len(parents)):
        if leaf == 0 or parents[leaf] != parents[leaf - 1]:
            find_rows(nodes, parents[leaf], branches, rows)
        branch = branches[taken[leaf]]
        for label in range(len(by_class)):
            line, value = by_class[label], values[leaf, label]
            for word in range(len(rows)):
                bits, first = rows[word] & branch[word], 64 * word
                while bits:
                    old = load(line, first)
                    store(line, first, where(lanes_of(bits), old + value, old))
                    bits >>= uint64(WIDTH)
                    first += WIDTH


def total_probabilities(
    training: Training, routed: Routed, root_values: np.ndarray, n_classes: int
) -> np.ndarray:
    """Rows by classes: the sum over all trees of a value times the tree's probability."""
    (nodes, new), old, job = routed.paths, training.branches(), current_job()
    new_rows, old_rows = np.empty_like(new[0]), np.empty_like(old[0])
    by_class = np.zeros((n_classes, 64 * len(new_rows)))
    step = WORDS_PER_STEP // (n_classes * (len(new_rows) + len(old_rows))) + 1
    for parents, taken, values in _weighted_leaves(routed.tally, root_values):
        for start in range(0, len(values), step):
            job.check()
            part = slice(start, start + step)
            leaves, counts = (parents[part], taken[part]), np.empty((len(values[part]), n_classes))
            _count_classes(nodes, old, old_rows, *leaves, training.in_class, counts)
            weighted = training.probabilities(counts) * values[part, None]
            _add_to_rows(nodes, new, new_rows, *leaves, weighted, by_class)
    return by_class.T
