"""Filters, each a change to the graph. What they put out of reach is left for ``trim``."""

from collections.abc import Mapping

import numpy as np

from rashowidgets.runtime.jit import entry_kernel
from rashowidgets.runtime.job import current_job
from rashowidgets.trees.costs import NEVER
from rashowidgets.trees.graph.and_or import NO, SPLIT, YES, Graph, TooLarge

# What a place in a tree can be pinned to, besides one split.
A_LEAF, ANY_SPLIT = -1, -2
Prefix = tuple[tuple[str, int], ...]

# What a subtree has to do with the marked splits. For each of these, and for an unmarked and a
# marked split at its top, what its two children can be.
_MUST, _MUST_NOT, _MAY = range(3)
_NOTHING = -1, -1
_CHILDREN = np.array(
    [
        [[(_MUST, _MAY), (_MUST_NOT, _MUST)], [(_MAY, _MAY), _NOTHING]],
        [[(_MUST_NOT, _MUST_NOT), _NOTHING], [_NOTHING, _NOTHING]],
        [[(_MAY, _MAY), _NOTHING], [(_MAY, _MAY), _NOTHING]],
    ]
)


def _assemble(
    graph: Graph,
    sources: np.ndarray,
    may_be_leaf: np.ndarray,
    first_edge: np.ndarray,
    edges: np.ndarray,
) -> Graph:
    """A graph of copies of the nodes ``sources``."""
    return Graph(
        first_edge,
        edges,
        np.where(may_be_leaf, graph.leaf_cost[sources], NEVER),
        graph.label[sources],
        graph.level[sources],
        graph.budget[sources],
        graph.keep_trivial,
    )


def keeping(graph: Graph, splits: np.ndarray, max_depth: float) -> Graph:
    """Only the splits that are marked, and none deeper than ``max_depth``."""
    kept = splits[graph.edges[:, SPLIT]] & (graph.level + 1 <= max_depth).repeat(
        np.diff(graph.first_edge)
    )
    current_job().check()
    first_edge = np.append(0, kept.cumsum())[graph.first_edge]
    return graph._replace(first_edge=first_edge, edges=graph.edges[kept])


@entry_kernel
def _copy_edges(graph: Graph, splits: np.ndarray, first_edge: np.ndarray, edges: np.ndarray) -> int:
    n_edges = 0
    for copy in range(len(first_edge) - 1):
        node, kind = divmod(copy, 3)
        for edge in range(graph.first_edge[node], graph.first_edge[node + 1]):
            split, no, yes = graph.edges[edge]
            for no_kind, yes_kind in _CHILDREN[kind, np.int64(splits[split])]:
                if no_kind >= 0:
                    line = edges[n_edges]
                    line[SPLIT], line[NO], line[YES] = split, 3 * no + no_kind, 3 * yes + yes_kind
                    n_edges += 1
        first_edge[copy + 1] = n_edges
    return n_edges


def using(graph: Graph, splits: np.ndarray, max_bytes: float) -> Graph:
    """The trees with one or more of the marked splits.

    Each node becomes three: its subtrees with such a split, those without, and all of them.
    """
    if 5 * graph.nbytes > max_bytes:
        raise TooLarge
    first_edge = np.zeros(3 * len(graph.label) + 1, np.int64)
    edges = np.empty((4 * len(graph.edges), 3), np.int32)
    edges = edges[: _copy_edges(graph, splits, first_edge, edges)]
    copies = np.arange(len(first_edge) - 1)
    return _assemble(graph, copies // 3, copies % 3 != _MUST, first_edge, edges)


def pinning(graph: Graph, pins: Mapping[str, int]) -> tuple[Graph, range]:
    """The trees that agree with ``pins``, and the nodes at the last pinned place.

    Pinned places get copies of their nodes, put first, since other paths may share the originals.
    """
    blocks: dict[str, np.ndarray] = {}
    sources, may_be_leaf, sizes = [], [], []
    copies = range(0)
    for place, pin in pins.items():
        above = (
            blocks[place[:-1]][:, YES if place[-1] == "y" else NO] if place else np.zeros(1, int)
        )
        nodes, which = np.unique(above, return_inverse=True)
        copies = range(copies.stop, copies.stop + len(nodes))
        above[:] = ~(copies.start + which)
        starts, stops = graph.first_edge[nodes], graph.first_edge[nodes + 1]
        owner = np.arange(len(nodes)).repeat(stops - starts)
        edges = graph.edges[np.arange(len(owner)) + (stops - (stops - starts).cumsum())[owner]]
        kept = (edges[:, SPLIT] == pin) | (pin == ANY_SPLIT)
        blocks[place] = edges[kept]
        sources.append(nodes)
        may_be_leaf.append(np.full(len(nodes), pin == A_LEAF))
        sizes.append(np.bincount(owner[kept], minlength=len(nodes)))
    edges = np.concatenate([*blocks.values(), graph.edges])
    edges += np.array([0, copies.stop, copies.stop], np.int32)
    head = edges[: len(edges) - len(graph.edges), NO:]
    head[:] = np.where(head < copies.stop, ~(head - copies.stop), head)
    pinned = _assemble(
        graph,
        np.concatenate([*sources, np.arange(len(graph.label))]),
        np.concatenate([*may_be_leaf, np.ones(len(graph.label), bool)]),
        np.concatenate([[0], *sizes, np.diff(graph.first_edge)]).cumsum(),
        edges,
    )
    return pinned, copies
