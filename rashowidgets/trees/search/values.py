"""Sums over splits and pairs of splits, where each item adds values of its own.

Four splits give an item one of 16 patterns of answers. The item is added to the bin of its pattern,
in the lanes of a block of other splits, and the bins then add up to four lines of pairs.
"""

from typing import Any

import numpy as np
from numba import int32, uint64

from rashowidgets.runtime.jit import inner_kernel, step_kernel
from rashowidgets.solvers.simd.vectors import WIDTH, load, splat, store, where
from rashowidgets.splits.bits import lanes_of
from rashowidgets.trees.search.intrinsics import mirror_tile
from rashowidgets.trees.search.pairs import list_items
from rashowidgets.trees.search.problem import CLASSES
from rashowidgets.trees.search.steps import held

_PER_QUARTER = 16 * WIDTH  # the bins of four splits
_PER_SUM = 4 * _PER_QUARTER


@inner_kernel
def _sum_singly(
    answers: np.ndarray, values: np.ndarray, items: np.ndarray, kind: int, block: int
) -> Any:
    found = splat(int32(0))
    for item in items:
        found = where(lanes_of(answers[item, block]), found + values[item, kind], found)
    return found


@inner_kernel
def _fill_bins(
    answers: np.ndarray,
    values: np.ndarray,
    items: np.ndarray,
    kinds: tuple,
    blocks: tuple,
    bins: np.ndarray,
) -> None:
    for item in items:
        lanes, patterns = lanes_of(answers[item, blocks[0]]), answers[item, blocks[1]]
        start = 0
        for kind in range(kinds[0], kinds[1]):
            added = where(lanes, splat(values[item, uint64(kind)]), 0)
            for quarter in range(4):
                place = start + quarter * _PER_QUARTER + (patterns >> 4 * quarter & 15) * WIDTH
                store(bins, place, load(bins, place) + added)
            start += _PER_SUM


@inner_kernel
def _empty_bins(bins: np.ndarray, start: int, pairs: np.ndarray, top: int, left: int) -> None:
    """Write a tile of pairs. Each split takes the upper half of the bins, which then fold down."""
    for line in range(WIDTH - 1, -1, -1):
        first, half = start + (line >> 2) * _PER_QUARTER, WIDTH << (line & 3)
        found = splat(int32(0))
        for place in range(first, first + half, WIDTH):
            upper = load(bins, place + half)
            found += upper
            store(bins, place, load(bins, place) + upper)
            store(bins, place + half, 0)
        if half == WIDTH:
            store(bins, first, 0)
        store(pairs, (top + line, left), found)
    if top != left:
        mirror_tile(pairs, top, left)


@step_kernel
def count_values(shared: Any, level: int, depth: int, singly: int) -> None:
    problem, frames = held(shared)
    answers, values, starts = problem.answers, problem.values, problem.segment_starts
    n_blocks, n_sums = answers.shape[1], len(frames.totals)
    sums, pairs, totals = frames.sums[level, 1], frames.pairs[level], frames.totals
    for kind in range(n_sums * singly):
        totals[kind] = 0
        for block in range(n_blocks):
            store(sums, (kind, block * WIDTH), 0)
    for segment in range(len(starts) - 1):
        n_items = list_items(
            frames.subset[level], starts[segment], starts[segment + 1], frames.items
        )
        items, start, stop = frames.items[:n_items], n_sums, 0
        for kind in range(n_sums):
            if not problem.segment_weights[segment, kind]:
                continue
            if kind >= CLASSES and not stop:
                start = kind
            stop = (kind + 1) * (kind >= CLASSES)
            for place in range(n_items * singly):
                totals[kind] += values[items[place], kind]
            for block in range(n_blocks * singly):
                found = _sum_singly(answers, values, items, kind, block)
                store(sums, (kind, block * WIDTH), load(sums, (kind, block * WIDTH)) + found)
        for block in range(n_blocks if depth > 1 else 0):
            for other in range(block, n_blocks):
                blocks = uint64(block), uint64(other)
                _fill_bins(answers, values, items, (start, stop), blocks, frames.bins)
                for kind in range(start, stop):
                    first, tile = (kind - start) * _PER_SUM, pairs[kind - CLASSES]
                    _empty_bins(frames.bins, first, tile, other * WIDTH, block * WIDTH)
