"""The votes of a forest of classes, for a thousand rows at a time.

A node's rows are one vector of bits. A split takes the bits of the rows above its threshold, so
it costs the same for one row as for the whole block. Counts are kept as planes of bits too.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from rashowidgets.runtime.jit import entry_kernel, inner_kernel
from rashowidgets.solvers.forest.growth import Nodes
from rashowidgets.solvers.simd.vectors import WIDTH, load, store

BLOCK = 64 * WIDTH


class Steps(NamedTuple):
    """A forest's nodes by kind. Tree ``t`` has the entries ``starts[t]`` to ``starts[t + 1]``.

    Nodes are numbered within their tree. A cut is a distinct pair of term and threshold.
    """

    splits: np.ndarray  # (node, left child, cut)
    sure: np.ndarray  # (node, output), for leaves that give their whole vote to one output
    mixed: np.ndarray  # (node, its position in the forest), for the other leaves
    starts: np.ndarray  # (trees + 1) x the three kinds
    thresholds: np.ndarray  # of the cuts, by term and then ascending
    term_start: np.ndarray
    most_nodes: int

    @classmethod
    def of(cls, nodes: Nodes, roots: np.ndarray, n_terms: int) -> "Steps":
        ends = np.append(roots, len(nodes.left))
        within = np.arange(ends[-1]) - roots.repeat(np.diff(ends))
        is_leaf, top = nodes.left == 0, nodes.value.max(axis=1)
        kinds = ~is_leaf, is_leaf & (top == 1), is_leaf & (top > 0) & (top < 1)
        splits, sure, mixed = map(np.flatnonzero, kinds)
        values, ranks = np.unique(nodes.threshold[splits], return_inverse=True)
        keys = nodes.term[splits].astype(np.int64) * len(values) + ranks
        keys, cuts = np.unique(keys, return_inverse=True)
        terms, ranks = np.divmod(keys, max(1, len(values)))
        columns = (
            [within[splits], nodes.left[splits], cuts],
            [within[sure], nodes.value[sure].argmax(axis=1)],
            [within[mixed], mixed],
        )
        return cls._make(
            [
                *(np.column_stack(each).astype(np.uint32) for each in columns),
                np.column_stack([each.searchsorted(ends) for each in (splits, sure, mixed)]),
                values[ranks],
                terms.searchsorted(np.arange(n_terms + 1)),
                int(np.diff(ends).max()),
            ]
        )


class _Bits(NamedTuple):
    """The last axis of the first four is a vector, with a bit for each row of the block."""

    above: np.ndarray  # the distinct sets of rows that are above some cut
    in_node: np.ndarray
    voted: np.ndarray  # by output, in the tree at hand
    planes: np.ndarray  # outputs x binary digits of the counts
    set_of_cut: np.ndarray


def sum_votes(steps: Steps, leaf_values: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Rows x outputs, summed over the trees, from terms x at most ``BLOCK`` rows."""
    n_outputs, n_sets = leaf_values.shape[1], np.diff(steps.term_start).clip(max=BLOCK).sum()
    bits = _Bits(
        np.empty((n_sets + len(values), WIDTH), np.int64),
        np.empty((steps.most_nodes, WIDTH), np.int64),
        np.zeros((n_outputs, WIDTH), np.int64),
        np.zeros((n_outputs, len(steps.starts).bit_length(), WIDTH), np.int64),
        np.empty(len(steps.thresholds), np.uint32),
    )
    sums = np.zeros((BLOCK, n_outputs))
    _sum_votes(steps, leaf_values, values, values.argsort(axis=1), bits, sums)
    return sums[: values.shape[1]]


@inner_kernel
def _find_rows_above(steps: Steps, values: np.ndarray, order: np.ndarray, bits: _Bits) -> None:
    latest = -1
    for term in range(len(values)):
        latest += 1
        store(bits.above, (latest, 0), -1)
        passed, is_taken = 0, False
        for cut in range(steps.term_start[term], steps.term_start[term + 1]):
            while passed < order.shape[1]:
                row = order[term, passed]
                if values[term, row] > steps.thresholds[cut]:
                    break
                if is_taken:
                    store(bits.above, (latest + 1, 0), load(bits.above, (latest, 0)))
                    latest, is_taken = latest + 1, False
                bits.above[latest, row >> 6] &= ~(1 << (row & 63))
                passed += 1
            bits.set_of_cut[cut], is_taken = latest, True


@inner_kernel
def _count_votes(bits: _Bits) -> None:
    for output in range(len(bits.voted)):
        carry = load(bits.voted, (output, 0))
        store(bits.voted, (output, 0), 0)
        for digit in range(bits.planes.shape[1]):
            plane = load(bits.planes, (output, digit, 0))
            store(bits.planes, (output, digit, 0), (plane | carry) & ~(plane & carry))
            carry &= plane


@inner_kernel
def _add_leaf(rows: np.ndarray, shares: np.ndarray, sums: np.ndarray) -> None:
    for position in range(WIDTH):
        word = rows[position]
        while word:
            row = 64 * position + trailing_zeros(word)
            word &= word - 1
            for output in range(len(shares)):
                sums[row, output] += shares[output]


@entry_kernel
def _sum_votes(
    steps: Steps,
    leaf_values: np.ndarray,
    values: np.ndarray,
    order: np.ndarray,
    bits: _Bits,
    sums: np.ndarray,
) -> None:
    in_node, splits, starts = bits.in_node, steps.splits, steps.starts
    _find_rows_above(steps, values, order, bits)
    store(in_node, (0, 0), -1)
    for tree in range(len(starts) - 1):
        for i in range(np.uint64(starts[tree, 0]), np.uint64(starts[tree + 1, 0])):
            rows = load(in_node, (splits[i, 0], 0))
            above = load(bits.above, (bits.set_of_cut[splits[i, 2]], 0))
            store(in_node, (splits[i, 1], 0), rows & ~above)
            store(in_node, (splits[i, 1] + 1, 0), rows & above)
        for i in range(np.uint64(starts[tree, 1]), np.uint64(starts[tree + 1, 1])):
            at = (steps.sure[i, 1], 0)
            store(bits.voted, at, load(bits.voted, at) | load(in_node, (steps.sure[i, 0], 0)))
        _count_votes(bits)
        for i in range(starts[tree, 2], starts[tree + 1, 2]):
            _add_leaf(in_node[steps.mixed[i, 0]], leaf_values[steps.mixed[i, 1]], sums)
    for output in range(len(bits.planes)):
        for digit in range(bits.planes.shape[1]):
            for row in range(values.shape[1]):
                is_set = (bits.planes[output, digit, row >> 6] >> (row & 63)) & 1
                sums[row, output] += is_set << digit
