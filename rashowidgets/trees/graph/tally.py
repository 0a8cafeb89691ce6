"""Counting the trees of a graph by cost.

An *entry* is a node's subtrees of one cost. A *term* is one way to build an entry: an edge, with
an entry of either child. Every question about a set is a pass over its terms, up or down. Counts
are floats, which are exact below 2**53; larger ones are rebuilt from their remainders.
"""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from rashowidgets.runtime.jit import entry_kernel, inner_kernel, stop_requested
from rashowidgets.runtime.job import Job, current_job
from rashowidgets.runtime.parallel import parallel_map, run_interruptibly, worker_count
from rashowidgets.solvers.simd.vectors import WIDTH, load, padded, store
from rashowidgets.trees.costs import LEAVES, NEVER
from rashowidgets.trees.graph.and_or import NO, SPLIT, YES, Graph, TooLarge
from rashowidgets.trees.graph.registry import grown
from rashowidgets.trees.graph.remainders import exactly, reduced

# A term has the columns of an edge, with entries for nodes, and then the entry that it builds.
TARGET = 3
_TERMS_PER_BATCH = 1 << 20
_BYTES_OF_LANES = 1 << 23
_QUICK_TERMS = 1 << 23
_PRODUCTS_PER_STEP = 1 << 22


class Entries(NamedTuple):
    """Node n owns the entries from ``ends[n + 1]`` to ``ends[n]``, in order of cost."""

    ends: np.ndarray
    costs: np.ndarray
    counts: np.ndarray


@inner_kernel
def _sort(costs: np.ndarray, counts: np.ndarray, start: int, stop: int) -> None:
    gap = stop - start
    while gap > 1:
        gap = max((gap * 5 - 1) // 11, 1) if gap > 12 else 1
        for place in range(start + gap, stop):
            cost, count = costs[place], counts[place]
            while place >= start + gap and costs[place - gap] > cost:
                costs[place], counts[place] = costs[place - gap], counts[place - gap]
                place -= gap
            costs[place], counts[place] = cost, count


@inner_kernel
def refused_size(graph: Graph, no: int, yes: int) -> int:
    """Two leaves under an edge whose children have one label are trivial; else 0, for no size."""
    return 2 * (not graph.keep_trivial and graph.label[no] == graph.label[yes])


@entry_kernel
def _count_upward(
    graph: Graph,
    entries: Entries,
    slots: np.ndarray,
    node: int,
    patience: np.ndarray,
    flag: np.ndarray,
) -> int:
    """Count from ``node`` toward the root. Gives the node that it could not finish, or -1."""
    ends, costs, counts = entries
    last = uint64(len(slots) - 1)
    while node >= 0:
        start = stop = ends[node + 1]
        room, budget = min(len(costs), start + len(slots) // 2), graph.budget[node]
        if stop == room:
            return node
        if graph.leaf_cost[node] <= budget:
            costs[stop], counts[stop] = graph.leaf_cost[node], 1
            stop += 1
        for edge in range(graph.first_edge[node], graph.first_edge[node + 1]):
            no, yes = graph.edges[edge, NO], graph.edges[edge, YES]
            refused = refused_size(graph, no, yes)
            patience[0] -= (ends[no] - ends[no + 1]) * (ends[yes] - ends[yes + 1])
            for i in range(uint64(ends[no + 1]), uint64(ends[no])):
                if patience[0] < 0 or stop_requested(flag):
                    return node
                for j in range(uint64(ends[yes + 1]), uint64(ends[yes])):
                    cost = costs[i] + costs[j]
                    if cost > budget:
                        break
                    if cost & LEAVES == refused:
                        continue
                    # Slots left by earlier nodes point below start, and so count as empty.
                    slot = uint64(cost) * uint64(0x9E3779B97F4A7C15) >> uint64(36) & last
                    while slots[slot] >= start and costs[uint64(slots[slot])] != cost:
                        slot = slot + uint64(1) & last
                    if slots[slot] < start:
                        if stop == room:
                            return node
                        slots[slot], costs[stop], counts[stop] = stop, cost, 0
                        stop += 1
                    counts[uint64(slots[slot])] += counts[i] * counts[j]
        _sort(costs, counts, start, stop)
        ends[node] = stop
        node -= 1
    return node


def _count_on(*arguments: Any) -> int:
    """On a thread, an interrupt reaches only the job that is current there."""
    return _count_upward(*arguments, current_job().flag)


@inner_kernel
def first_at_least(costs: np.ndarray, start: int, stop: int, cost: int) -> int:
    length = stop - start
    while length > 1:
        half = length >> 1
        start += half * (costs[uint64(start + half - 1)] < cost)
        length -= half
    return start


@entry_kernel
def _list_terms(graph: Graph, entries: Entries, cursor: np.ndarray, terms: np.ndarray) -> int:
    """Fill ``terms`` from the cursor (node, edges done, entries done) on, and move the cursor."""
    ends, costs, _ = entries
    n_terms = 0
    for node in range(cursor[0], -1, -1):
        for edge in range(graph.first_edge[node] + cursor[1], graph.first_edge[node + 1]):
            no, yes = graph.edges[edge, NO], graph.edges[edge, YES]
            refused = refused_size(graph, no, yes)
            for i in range(ends[no + 1] + cursor[2], ends[no]):
                if n_terms + ends[yes] - ends[yes + 1] > len(terms):
                    cursor[0], cursor[1] = node, edge - graph.first_edge[node]
                    cursor[2] = i - ends[no + 1]
                    return n_terms
                for j in range(ends[yes + 1], ends[yes]):
                    cost = costs[uint64(i)] + costs[uint64(j)]
                    if cost > graph.budget[node]:
                        break
                    if cost & LEAVES != refused:
                        term = terms[uint64(n_terms)]
                        term[SPLIT], term[NO], term[YES] = graph.edges[edge, SPLIT], i, j
                        term[TARGET] = first_at_least(costs, ends[node + 1], ends[node], cost)
                        n_terms += 1
            cursor[2] = 0
        cursor[1] = 0
    cursor[0] = -1
    return n_terms


@entry_kernel
def _add_up(terms: np.ndarray, allowed: np.ndarray, modulus: float, counts: np.ndarray) -> None:
    n_lanes = counts.shape[1]
    for term in range(len(terms)):
        split, no, yes, target = terms[term]
        for first in range(0, n_lanes - WIDTH + 1, WIDTH):
            ways = load(counts, (no, first)) * load(counts, (yes, first))
            ways = ways * load(allowed, (split, first)) + load(counts, (target, first))
            store(counts, (target, first), ways)
        for lane in range(n_lanes - n_lanes % WIDTH, n_lanes):
            counts[target, lane] += counts[no, lane] * counts[yes, lane] * allowed[split, lane]
        for lane in range(n_lanes if modulus else 0):
            counts[target, lane] = reduced(counts[target, lane], modulus)


@entry_kernel
def _hand_down(terms: np.ndarray, counts: np.ndarray, modulus: float, around: np.ndarray) -> None:
    for term in range(len(terms) - 1, -1, -1):
        no, yes = uint64(terms[term, NO]), uint64(terms[term, YES])
        weight = around[uint64(terms[term, TARGET])]
        around[no] = reduced(around[no] + weight * counts[yes], modulus)
        around[yes] = reduced(around[yes] + weight * counts[no], modulus)


class TreeTally:
    """The entries of a graph, and the passes over its terms."""

    def __init__(self, graph: Graph, max_bytes: float) -> None:
        self.graph, self.max_bytes = graph, max_bytes
        self._only_batch: np.ndarray | None = None
        with Job(quiet=True) as job:
            self.entries = self._count(job)
        self.root = slice(int(self.entries.ends[1]), int(self.entries.ends[0]))
        self.total = float(self.entries.counts[self.root].sum())
        if not math.isfinite(self.total):
            raise TooLarge

    @property
    def nbytes(self) -> int:
        return self.graph.nbytes + sum(array.nbytes for array in self.entries)

    def __getstate__(self) -> dict[str, Any]:
        kept = ("graph", "max_bytes", "entries", "root", "total")
        return {name: getattr(self, name) for name in kept} | {"_only_batch": None}

    def _count(self, job: Job) -> Entries:
        graph = self.graph
        node = len(graph.label) - 1
        ends, costs, counts = np.zeros(node + 2, np.int64), np.empty(0, np.int64), np.empty(0)
        n_slots, patience = 1 << 11, np.array([_QUICK_TERMS])
        while node >= 0:
            used = ends[node + 1]
            length = min(used + 2 * node + n_slots, (self.max_bytes - graph.nbytes) / 32)
            if length < used + n_slots // 2 or length >= 2**30:
                raise TooLarge
            costs, counts = grown(costs, used, int(length)), grown(counts, used, int(length))
            slots = np.full(n_slots, -1, np.int32)
            arguments = graph, Entries(ends, costs, counts), slots, node, patience
            if is_long := patience[0] < 0:  # worth a thread, so that an interrupt is heard
                patience[0] = NEVER
            node = run_interruptibly(_count_on, *arguments) if is_long else _count_on(*arguments)
            job.check()
            if patience[0] >= 0 <= node and ends[node + 1] + n_slots // 2 <= len(costs):
                n_slots *= 4
            if is_long:
                patience[0] = -1
        return Entries(ends, costs[: ends[0]], counts[: ends[0]])

    @cached_property
    def owners(self) -> np.ndarray:
        """The node of each entry."""
        sizes = -np.diff(self.entries.ends)
        return np.arange(len(sizes), dtype=np.int32)[::-1].repeat(sizes[::-1])

    @cached_property
    def leaves(self) -> np.ndarray:
        """The entries that are a single leaf."""
        return np.flatnonzero(self.entries.costs & LEAVES == 1)

    def terms(self, downward: bool = False, last_node: int | None = None) -> Iterator[np.ndarray]:
        """Batches of the terms up to the last node; children first, unless ``downward``."""
        graph, job = self.graph, current_job()
        if last_node is None and self._only_batch is not None:
            job.check()
            yield self._only_batch
            return
        widest = int(-np.diff(self.entries.ends).min())
        buffer = np.empty((max(_TERMS_PER_BATCH, widest), TARGET + 1), np.int32)
        cursor = np.array([len(graph.label) - 1 if last_node is None else last_node, 0, 0])
        starts = []
        while cursor[0] >= 0:
            job.check()
            starts.append(cursor.copy())
            batch = buffer[: _list_terms(graph, self.entries, cursor, buffer)]
            if last_node is None and cursor[0] < 0 and len(starts) == 1:
                self._only_batch = batch
            if not downward or cursor[0] < 0:
                yield batch
        for start in reversed(starts[:-1] if downward else []):
            job.check()
            yield buffer[: _list_terms(graph, self.entries, start, buffer)]

    def roots(self, costs: np.ndarray | None = None) -> np.ndarray:
        """The entries of the root; if ``costs`` are given, only those that have one of them."""
        entries = np.arange(self.root.start, self.root.stop)
        if costs is None or not len(costs):
            return entries if costs is None else entries[:0]
        own = self.entries.costs[self.root]
        return entries[costs.take(costs.searchsorted(own), mode="clip") == own]

    def _recount(self, leaves: np.ndarray, splits: np.ndarray, modulus: float) -> np.ndarray:
        """Entries by lanes: the counts when each lane allows only some leaves and splits."""
        n_lanes = max(leaves.shape[1], splits.shape[1])
        counts = np.zeros((len(self.entries.costs), n_lanes))
        job, step = current_job(), _PRODUCTS_PER_STEP // n_lanes + 1
        leaves = np.broadcast_to(leaves, (len(self.leaves), n_lanes))
        for start in range(0, len(leaves), step):
            job.check()
            counts[self.leaves[start : start + step]] = leaves[start : start + step]
        allowed = np.full((len(splits), n_lanes), splits, float)
        for terms in self.terms():
            for start in range(0, len(terms), step):
                job.check()
                _add_up(terms[start : start + step], allowed, modulus, counts)
        return counts

    def count_each(
        self,
        n_lanes: int,
        lanes: Callable[[slice], tuple[np.ndarray, np.ndarray]],
        costs: np.ndarray,
        n_jobs: int | None,
    ) -> list[int]:
        """Count the trees with these costs under many conditions.

        ``lanes(part)`` says what some of the conditions allow: leaves by lanes, splits by lanes.
        """
        roots, lane_bytes = self.roots(costs), 8 * (len(self.entries.costs) + 1)
        room = self.max_bytes / 2 / worker_count(n_jobs, local=True)
        step = int(min(padded(_BYTES_OF_LANES // lane_bytes + 1), max(room / lane_bytes, 1)))

        def count_some(start: int) -> list[int]:
            allowed = lanes(slice(start, start + step))
            totals = exactly(lambda m: self._recount(*allowed, m)[roots].sum(axis=0), self.total)
            return totals.tolist()

        starts = range(0, n_lanes, step)
        if len(starts) < 2:
            return count_some(0) if starts else []
        with Job(quiet=True):
            return list(chain(*parallel_map(count_some, starts, n_jobs=n_jobs, local=True)))

    def _counts_modulo(self, modulus: float) -> np.ndarray:
        if not modulus:
            return self.entries.counts
        splits = np.ones((self.graph.edges[:, SPLIT].max() + 1, 1))
        return self._recount(np.ones((1, 1)), splits, modulus)[:, 0]

    def exact_counts(self, entries: np.ndarray | slice) -> np.ndarray:
        """The counts of entries as integers, which are exact for any that is part of a tree."""
        return exactly(lambda modulus: self._counts_modulo(modulus)[entries], self.total)

    def surroundings(self, root_weights: np.ndarray) -> np.ndarray:
        """For each entry, the summed weight of the trees that one of its subtrees completes."""
        around = np.zeros(len(self.entries.costs))
        around[self.root] = root_weights
        for terms in self.terms(downward=True):
            _hand_down(terms, self.entries.counts, 0.0, around)
        return around

    def count_by_split(self, nodes: range, costs: np.ndarray) -> dict[int, int]:
        """How many trees with these costs have each split at some nodes that lie near the root."""
        n_splits = self.graph.edges[:, SPLIT].max(initial=0) + 1

        def compute(modulus: float) -> np.ndarray:
            counts = self._counts_modulo(modulus)
            around, by_split = np.zeros(len(counts)), np.zeros(n_splits)
            around[self.roots(costs)] = 1
            for terms in self.terms(downward=True, last_node=nodes.stop - 1):
                _hand_down(terms, counts, modulus, around)
                split, no, yes, target = terms[terms[:, TARGET] < self.entries.ends[nodes.start]].T
                ways = around[target] * counts[no] % (modulus or np.inf) * counts[yes]
                by_split += np.bincount(split, ways % (modulus or np.inf), n_splits)
            return by_split

        return {s: n for s, n in enumerate(exactly(compute, self.total).tolist()) if n}
