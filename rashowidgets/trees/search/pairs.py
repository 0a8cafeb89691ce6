"""Sums over a subset of items for every split and pair of splits, which solve depth two.

A subset is first packed densely, 32 items to a word. Splits are always the vector lanes.
"""

from typing import Any

import numpy as np
from numba import int32, int64, uint64

from rashowidgets.runtime.jit import addressed_kernel, inner_kernel
from rashowidgets.solvers.simd.vectors import WIDTH, load, splat, store, where
from rashowidgets.splits.bits import count_bits, lanes_of, lowest_bit
from rashowidgets.trees.search.frames import WORDS
from rashowidgets.trees.search.intrinsics import mirror_tile
from rashowidgets.trees.search.problem import CLASSES, TreeProblem
from rashowidgets.trees.search.steps import COUNT_VALUES, call, held


@inner_kernel
def _list_items(subset: np.ndarray, start: int, stop: int, items: np.ndarray) -> int:
    n_items = uint64(0)
    for word in range(start, stop):
        bits, place = subset[uint64(word)], n_items
        n_items += count_bits(bits)
        # Eight at a time, needed or not: a loop of unforeseeable length costs more.
        while True:
            for step in range(8):
                items[place + uint64(step)] = word * 64 + lowest_bit(bits)
                bits &= bits - uint64(1)
            place += uint64(8)
            if not bits:
                break
    return int64(n_items)


@inner_kernel
def _bit_where_yes(answers: np.ndarray, item: int, block: int, word: Any, bit: Any) -> Any:
    return where(lanes_of(answers[item, uint64(block)]), word | bit, word)


@inner_kernel
def _pack(
    problem: TreeProblem,
    subset: np.ndarray,
    listed: np.ndarray,
    packed: np.ndarray,
    weights: np.ndarray,
    totals: np.ndarray,
) -> int:
    """Fill ``packed`` (words by splits) and ``weights`` (sums by words). Gives the word count.

    ``listed`` gets the 32 items of each word, with blank ones at the end of a segment.
    """
    answers, starts = problem.answers, problem.segment_starts
    for kind in range(len(totals)):
        totals[kind] = 0
    n_words = 0
    for segment in range(len(starts) - 1):
        items = listed[32 * n_words :]
        n_items = _list_items(subset, starts[segment], starts[segment + 1], items)
        for spare in range(0, 32, WIDTH):
            store(items, n_items + spare, len(answers) - 1)
        for kind in range(len(totals)):
            totals[kind] += n_items * problem.segment_weights[segment, kind]
        for first in range(0, n_items, 32):
            for block in range(answers.shape[1]):
                a = b = c = d = splat(int32(0))
                bit = splat(int32(1))
                for item in range(first, min(first + 32, n_items), 4):
                    a = _bit_where_yes(answers, items[uint64(item)], block, a, bit)
                    b = _bit_where_yes(answers, items[uint64(item + 1)], block, b, bit)
                    c = _bit_where_yes(answers, items[uint64(item + 2)], block, c, bit)
                    d = _bit_where_yes(answers, items[uint64(item + 3)], block, d, bit)
                    bit *= 16
                store(packed, (n_words, block * WIDTH), a | b * 2 | c * 4 | d * 8)
            for kind in range(len(weights)):
                weights[kind, n_words] = problem.segment_weights[segment, kind]
            n_words += 1
    return n_words


@inner_kernel
def sum_with(packed: np.ndarray, weights: np.ndarray, n_words: int, split: int, first: int) -> Any:
    """For a block of splits, the weight of the items that say yes to them and to ``split``."""
    found = splat(int32(0))
    for word in range(n_words):
        both = load(packed, (word, first)) & packed[word, uint64(split)]
        found += count_bits(both) * weights[word]
    return found


@inner_kernel
def _sum_pairs(
    packed: np.ndarray, weights: np.ndarray, n_words: int, n_splits: int, pairs: np.ndarray
) -> None:
    """Fill ``pairs`` with the weight of the items that say yes to both of two splits."""
    start, stop = 0, n_words
    while start < stop and weights[start] == 0:
        start += 1
    while start < stop and weights[stop - 1] == 0:
        stop -= 1
    for first in range(0, n_splits, WIDTH):
        for split in range(first, n_splits, 4):
            a = b = c = d = splat(int32(0))
            for word in range(uint64(start), uint64(stop)):
                lanes, weight = load(packed, (word, first)), splat(weights[word])
                a += count_bits(lanes & packed[word, uint64(split)]) * weight
                b += count_bits(lanes & packed[word, uint64(split + 1)]) * weight
                c += count_bits(lanes & packed[word, uint64(split + 2)]) * weight
                d += count_bits(lanes & packed[word, uint64(split + 3)]) * weight
            store(pairs, (split, first), a)
            store(pairs, (split + 1, first), b)
            store(pairs, (split + 2, first), c)
            store(pairs, (split + 3, first), d)
        for later in range(first + WIDTH, n_splits, WIDTH):
            mirror_tile(pairs, later, first)


@addressed_kernel
def count_packed(shared: Any, level: int, depth: int, singly: int) -> None:
    problem, frames = held(shared)
    packed, weights, pairs = frames.packed[level], frames.weights[level], frames.pairs[level]
    n_words = _pack(problem, frames.subset[level], frames.items, packed, weights, frames.totals)
    frames.state[level, WORDS], n_valued = n_words, len(problem.values)
    for label in range(len(pairs) - n_valued if depth > 1 else 0):
        _sum_pairs(packed, weights[CLASSES + label], n_words, problem.n_splits, pairs[label])
    for kind in range((len(weights) - n_valued) * singly):
        for first in range(0, problem.n_splits, WIDTH):
            found = splat(int32(0))
            for word in range(n_words):
                found += count_bits(load(packed, (word, first))) * weights[kind, word]
            store(frames.sums, (level, 1, kind, first), found)
    if n_valued:
        call(problem.steps[COUNT_VALUES], (shared, level, depth, singly))
