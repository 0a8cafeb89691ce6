"""Sums over a subset of items for every split and pair of splits, which solve depth two.

A subset is first packed densely, 32 items to a word. Splits are always the vector lanes.
"""

from typing import Any

import numpy as np
from numba import int32, int64, uint64

from rashowidgets.runtime.jit import inner_kernel
from rashowidgets.solvers.simd.vectors import WIDTH, load, maximum, minimum, splat, store, where
from rashowidgets.splits.bits import count_bits, lanes_of, lowest_bit
from rashowidgets.trees.search.intrinsics import mirror_tile
from rashowidgets.trees.search.problem import CLASSES, TreeProblem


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
def pack(
    problem: TreeProblem,
    subset: np.ndarray,
    items: np.ndarray,
    packed: np.ndarray,
    weights: np.ndarray,
    totals: np.ndarray,
) -> int:
    """Fill ``packed`` (words by splits) and ``weights`` (sums by words). Gives the word count."""
    answers, starts = problem.answers, problem.segment_starts
    for kind in range(len(totals)):
        totals[kind] = 0
    n_words = 0
    for segment in range(len(starts) - 1):
        n_items = _list_items(subset, starts[segment], starts[segment + 1], items)
        for spare in range(3):
            items[n_items + spare] = len(answers) - 1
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
def sum_singly(packed: np.ndarray, weights: np.ndarray, n_words: int, first: int) -> Any:
    """For a block of splits, the weight of the items that say yes to them."""
    found = splat(int32(0))
    for word in range(n_words):
        found += count_bits(load(packed, (word, first))) * weights[word]
    return found


@inner_kernel
def sum_with(packed: np.ndarray, weights: np.ndarray, n_words: int, split: int, first: int) -> Any:
    """For a block of splits, the weight of the items that say yes to them and to ``split``."""
    found = splat(int32(0))
    for word in range(n_words):
        both = load(packed, (word, first)) & packed[word, uint64(split)]
        found += count_bits(both) * weights[word]
    return found


@inner_kernel
def sum_pairs(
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


@inner_kernel
def leaf_scores(sums: np.ndarray, side: int, first: int) -> Any:
    """For a block of splits, the score of a leaf on one side."""
    best = splat(int32(0))
    for kind in range(CLASSES, sums.shape[1]):
        best = maximum(best, load(sums, (side, kind, first)))
    return best


@inner_kernel
def _two_class_stumps(sums: np.ndarray, pairs: np.ndarray, n_splits: int, first: int) -> tuple:
    # Leaves with sums s and total - s score max(0, total, s, total - s): only extremes matter.
    no, yes = load(sums, (0, CLASSES, first)), load(sums, (1, CLASSES, first))
    no_high = no_low = yes_high = yes_low = splat(int32(0))
    for second in range(n_splits):
        both = load(pairs, (0, second, first))
        only_second = sums[1, CLASSES, second] - both
        no_high, no_low = maximum(no_high, only_second), minimum(no_low, only_second)
        yes_high, yes_low = maximum(yes_high, both), minimum(yes_low, both)
    return maximum(no_high, no - no_low), maximum(yes_high, yes - yes_low)


@inner_kernel
def stump_scores(sums: np.ndarray, pairs: np.ndarray, n_splits: int, first: int) -> tuple:
    """For a block of splits, the best score of two leaves on their no and their yes side."""
    if len(pairs) == 1:
        return _two_class_stumps(sums, pairs, n_splits, first)
    best_no = best_yes = splat(int32(0))
    for second in range(n_splits):
        no_no = no_yes = yes_no = yes_yes = splat(int32(0))
        for label in range(len(pairs)):
            both = load(pairs, (label, second, first))
            only_second = sums[1, CLASSES + label, second] - both
            no_no = maximum(no_no, load(sums, (0, CLASSES + label, first)) - only_second)
            no_yes = maximum(no_yes, only_second)
            yes_no = maximum(yes_no, load(sums, (1, CLASSES + label, first)) - both)
            yes_yes = maximum(yes_yes, both)
        best_no = maximum(best_no, no_no + no_yes)
        best_yes = maximum(best_yes, yes_no + yes_yes)
    return best_no, best_yes
