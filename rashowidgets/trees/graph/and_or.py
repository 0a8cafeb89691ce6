"""A set of trees as an AND/OR graph.

A node stands for the subtrees that may grow in one place: its leaf, or any of its edges, each a
split with a node for either answer. The set holds every tree of node 0 within that node's budget.
Nodes lie on levels, and come before their children.
"""

from typing import NamedTuple

import numpy as np

from rashowidgets.runtime.jit import inner_kernel
from rashowidgets.runtime.notices import LimitError
from rashowidgets.trees.graph.registry import KEY_COLUMNS, Registry, grown, register

SPLIT, NO, YES = range(3)

# A node while its graph is built. PARENT and BRANCH give one of the paths that lead to it.
PARENT, BRANCH, BUDGET, SOURCE, LEVEL, N_EDGES = range(KEY_COLUMNS, KEY_COLUMNS + 6)


class Graph(NamedTuple):
    first_edge: np.ndarray
    edges: np.ndarray
    """Edges by SPLIT, NO and YES, those of one node together."""
    leaf_cost: np.ndarray
    """NEVER where a node may not be a leaf."""
    label: np.ndarray
    level: np.ndarray
    budget: np.ndarray
    keep_trivial: bool

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self[:-1])


class TooLarge(LimitError):
    def __str__(self) -> str:
        return (
            "This needs more memory than max_memory allows. Raise it, or narrow the set with "
            "within or filter."
        )


@inner_kernel
def reach(
    nodes: np.ndarray,
    slots: np.ndarray,
    count: int,
    key: tuple,
    parent: int,
    branch: int,
    budget: int,
    source: int,
) -> int:
    """The node with this key, made if new. It keeps the largest budget of any path."""
    node = register(nodes, slots, count, key[0], key[1])
    if node == count:
        nodes[node, PARENT], nodes[node, BRANCH], nodes[node, SOURCE] = parent, branch, source
        nodes[node, LEVEL], nodes[node, N_EDGES] = nodes[parent, LEVEL] + 1, 0
    elif nodes[node, BUDGET] >= budget:
        return node
    nodes[node, BUDGET] = budget
    return node


@inner_kernel
def find_rows(nodes: np.ndarray, node: int, branches: np.ndarray, rows: np.ndarray) -> None:
    """Set ``rows`` to those that reach a node."""
    for word in range(len(rows)):
        rows[word] = branches[-1, word]
    while node:
        branch = branches[nodes[node, BRANCH]]
        for word in range(len(rows)):
            rows[word] &= branch[word]
        node = nodes[node, PARENT]


class Builder(Registry):
    """A graph that grows from its root, level by level, within ``max_bytes``."""

    def __init__(self, budget: int, source: int, max_bytes: float) -> None:
        super().__init__([0, 0, 0, 0, budget, source, 0, 0])
        self.max_bytes = max_bytes
        self.edges = np.empty((0, 3), np.int32)
        self.n_edges = 0

    def make_room(self, n_edges: int) -> None:
        # A node has up to 24 bytes of slots. An array that grows exists twice for a moment, and
        # the allocator holds on to some of its earlier copies.
        n_nodes = self.count + 2 * n_edges
        if 2.5 * (n_nodes * (64 + 24) + (self.n_edges + n_edges) * 12) > self.max_bytes:
            raise TooLarge
        self.reserve(2 * n_edges)
        self.edges = grown(self.edges, self.n_edges, self.n_edges + n_edges)

    @property
    def nodes(self) -> np.ndarray:
        return self.records[: self.count]

    def graph(self, leaf_cost: np.ndarray, label: np.ndarray, keep_trivial: bool) -> Graph:
        first_edge = np.zeros(self.count + 1, np.int64)
        self.nodes[:, N_EDGES].cumsum(out=first_edge[1:])
        return Graph(
            first_edge,
            self.edges[: self.n_edges],
            leaf_cost,
            label.astype(np.int8),
            self.nodes[:, LEVEL].astype(np.int8),
            self.nodes[:, BUDGET].copy(),
            keep_trivial,
        )
