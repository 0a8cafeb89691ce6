"""Following new rows through a graph.

Two paths that hold the same training rows share a node, yet may hold different new rows.
Unfolding copies each node once for every set of new rows that reaches it. It also drops whatever
a lower bound or a filter has put out of reach, which is all that it does when given no rows.
"""

from typing import NamedTuple

import numpy as np

from rashowidgets.runtime.jit import entry_kernel, inner_kernel
from rashowidgets.runtime.job import current_job
from rashowidgets.trees.costs import NEVER
from rashowidgets.trees.graph.and_or import (
    BUDGET,
    N_EDGES,
    NO,
    SOURCE,
    SPLIT,
    YES,
    Builder,
    Graph,
    find_rows,
    reach,
)
from rashowidgets.trees.graph.fingerprints import fingerprint, salts_for, scramble
from rashowidgets.trees.graph.tally import refused_size

_EDGES_PER_STEP = 1 << 16
_WORDS_PER_STEP = 1 << 24


class Unfolded(NamedTuple):
    graph: Graph
    nodes: np.ndarray
    """The builder's records, from which ``find_rows`` gives each node's rows."""
    branches: np.ndarray


@inner_kernel
def _cheapest_with(graph: Graph, edge: int, any_tree: np.ndarray, with_split: np.ndarray) -> int:
    no, yes = graph.edges[edge, NO], graph.edges[edge, YES]
    if refused_size(graph, no, yes):
        return min(with_split[no] + any_tree[yes], any_tree[no] + with_split[yes])
    return any_tree[no] + any_tree[yes]


@entry_kernel
def _find_cheapest(graph: Graph, any_tree: np.ndarray, with_split: np.ndarray) -> None:
    for node in range(len(any_tree) - 1, -1, -1):
        cheapest = NEVER
        for edge in range(graph.first_edge[node], graph.first_edge[node + 1]):
            cheapest = min(cheapest, _cheapest_with(graph, edge, any_tree, with_split))
        with_split[node], any_tree[node] = cheapest, min(cheapest, graph.leaf_cost[node])


@entry_kernel
def _copy_nodes(
    graph: Graph,
    cheapest: np.ndarray,
    branches: np.ndarray,
    salts: np.ndarray,
    rows: np.ndarray,
    nodes: np.ndarray,
    slots: np.ndarray,
    count: int,
    node: int,
    edges: np.ndarray,
) -> tuple[int, int, int]:
    """Expand nodes while ``edges`` has room. Gives the node count, next node and edges made."""
    any_tree, with_split = cheapest[0], cheapest[1]
    n_edges = 0
    while node < count:
        source, budget = nodes[node, SOURCE], nodes[node, BUDGET]
        start, stop = graph.first_edge[source], graph.first_edge[source + 1]
        if n_edges + stop - start > len(edges):
            break
        if with_split[source] <= budget:
            find_rows(nodes, node, branches, rows)
        for edge in range(start, stop):
            if _cheapest_with(graph, edge, any_tree, with_split) > budget:
                continue
            split = edges[n_edges, SPLIT] = graph.edges[edge, SPLIT]
            for side in range(2):
                child, branch = np.int64(graph.edges[edge, NO + side]), 2 * split + side
                key = fingerprint(rows, branches[branch], salts, child)
                if not len(rows) and with_split[child] >= NEVER:  # equal leaves need one node
                    leaf = graph.leaf_cost[child] + graph.label[child]
                    key = scramble(leaf)[0], np.int64(graph.level[child])
                left = budget - any_tree[graph.edges[edge, YES - side]]
                made = reach(nodes, slots, count, key, node, branch, left, child)
                edges[n_edges, NO + side] = made
                count += made == count
            n_edges += 1
            nodes[node, N_EDGES] += 1
        node += 1
    return count, node, n_edges


def unfold(graph: Graph, bound: int, branches: np.ndarray, max_bytes: float) -> Unfolded:
    """The trees within ``bound``, on nodes that each hold one set of the rows in ``branches``."""
    current_job().check()
    cheapest = np.empty((2, len(graph.label)), np.int64)
    _find_cheapest(graph, *cheapest)
    n_words, job = branches.shape[1], current_job()
    buffers = branches, salts_for(n_words), np.empty(n_words, np.uint64)
    widest = int(np.diff(graph.first_edge).max())
    builder, node = Builder(bound, 0, max_bytes - graph.nbytes), 0
    while node < builder.count:
        job.check()
        room = widest + min(
            builder.n_edges + 1024, _EDGES_PER_STEP, _WORDS_PER_STEP // (n_words + 1)
        )
        builder.make_room(room)
        edges = builder.edges[builder.n_edges :][:room]
        builder.count, node, n_edges = _copy_nodes(
            graph, cheapest, *buffers, builder.records, builder.slots, builder.count, node, edges
        )
        builder.n_edges += n_edges
    source = builder.nodes[:, SOURCE]
    copy = builder.graph(graph.leaf_cost[source], graph.label[source], graph.keep_trivial)
    return Unfolded(copy, builder.nodes, branches)


def trim(graph: Graph, bound: int, n_splits: int, max_bytes: float) -> Graph:
    """The graph without the edges and nodes that no tree within ``bound`` can use."""
    return unfold(graph, bound, np.empty((2 * n_splits + 1, 0), np.uint64), max_bytes).graph
