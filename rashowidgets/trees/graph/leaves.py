"""What the leaves of a graph predict, and what follows for new rows.

In the search's graph, leaves of one cost and label share a node although they hold different
training rows. Unfolding it on the training rows gives each set of them a node of its own.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numba import uint64

from rashowidgets.models.tree import Training
from rashowidgets.runtime.jit import entry_kernel
from rashowidgets.solvers.simd.vectors import WIDTH, load, minimum, splat, store, total, where
from rashowidgets.splits.bits import lanes_of
from rashowidgets.trees.graph.and_or import Graph, find_rows
from rashowidgets.trees.graph.predictions import Routed
from rashowidgets.trees.graph.unfold import unfold

_REFERENCE, _SUMMED, _LEAST = range(3)


@entry_kernel
def _sum_amounts(
    nodes: np.ndarray,
    branches: np.ndarray,
    rows: np.ndarray,
    leaves: np.ndarray,
    labels: np.ndarray,
    amounts: np.ndarray,
    sums: np.ndarray,
) -> None:
    for leaf in range(len(leaves)):
        find_rows(nodes, leaves[leaf], branches, rows)
        for line in range(len(amounts)):
            found = splat(0.0)
            for word in range(len(rows)):
                bits, first = rows[word], 64 * word
                while bits:
                    found = where(lanes_of(bits), found + load(amounts, (line, first)), found)
                    bits >>= uint64(WIDTH)
                    first += WIDTH
            sums[leaf, line] = total(found)


class TrainedLeaves:
    """A graph in which each leaf holds one set of the training rows."""

    def __init__(self, training: Training, graph: Graph, bound: int, max_bytes: float) -> None:
        self.training = training
        self.routed = Routed(unfold(graph, bound, training.branches(), max_bytes), max_bytes)
        self.graph = self.routed.tally.graph

    @cached_property
    def sums(self) -> np.ndarray:
        """`Training.sums_on` for each leaf of ``routed``."""
        routed, amounts, in_class = self.routed, self.training.amounts, self.training.in_class
        if amounts is None:
            return routed.overlaps(in_class[:, None].repeat(len(in_class), axis=1))
        sums = np.empty((len(routed.labels), len(amounts)))
        for part, arguments in routed.steps(np.arange(len(sums)), 4 * len(amounts)):
            _sum_amounts(*arguments, amounts, sums[part[0] :])
        return sums

    @property
    def sizes(self) -> np.ndarray:
        """The rows in each leaf of ``routed``, by weight."""
        return self.training.sizes(self.sums) * (1 + 1e-9)  # as the search rounds

    @cached_property
    def scores(self) -> np.ndarray:
        """Nodes by outputs: what a node predicts as a leaf, if it can be one."""
        scores = np.zeros((len(self.graph.label), len(self.training.in_class)))
        scores[self.routed.leaf_nodes] = self.training.scores(self.sums)
        return scores


@entry_kernel
def _find_departures(
    nodes: np.ndarray,
    branches: np.ndarray,
    rows: np.ndarray,
    leaves: np.ndarray,
    labels: np.ndarray,
    by_leaf: np.ndarray,
    margin: float,
    by_row: np.ndarray,
    counts: np.ndarray,
) -> None:
    for leaf in range(len(leaves)):
        find_rows(nodes, leaves[leaf], branches, rows)
        value, weight, tolerance = by_leaf[leaf]
        count = splat(0.0)
        for word in range(len(rows)):
            bits, first = rows[word], 64 * word
            while bits:
                differs = lanes_of(bits) & (abs(load(by_row, (_REFERENCE, first)) - value) > margin)
                summed, least = load(by_row, (_SUMMED, first)), load(by_row, (_LEAST, first))
                store(by_row, (_SUMMED, first), where(differs, summed + weight, summed))
                store(by_row, (_LEAST, first), where(differs, minimum(least, tolerance), least))
                count = where(differs, count + 1.0, count)
                bits >>= uint64(WIDTH)
                first += WIDTH
        counts[leaf] = total(count)


class Departures(NamedTuple):
    """Where leaves' values are more than a margin from each row's reference."""

    summed: np.ndarray
    """For each row, the sum of those leaves' weights."""
    least: np.ndarray
    """For each row, the least of their tolerances."""
    counts: np.ndarray
    """For each leaf, on how many rows it departs."""


def find_departures(
    routed: Routed,
    reference: np.ndarray,
    margin: float,
    weights: np.ndarray | float = 0.0,
    tolerances: np.ndarray | float = 0.0,
) -> Departures:
    by_leaf = np.column_stack(np.broadcast_arrays(routed.scores[:, 0], weights, tolerances))
    by_row, counts = np.zeros((3, 64 * routed.n_words)), np.empty(len(by_leaf), np.int32)
    by_row[_REFERENCE, : len(reference)], by_row[_LEAST] = reference, np.inf
    for part, arguments in routed.steps(np.arange(len(counts)), 8):
        _find_departures(*arguments, by_leaf[part], float(margin), by_row, counts[part[0] :])
    return Departures(by_row[_SUMMED], by_row[_LEAST], counts)
