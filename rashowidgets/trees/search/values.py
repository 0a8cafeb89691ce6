"""Sums over splits and pairs of splits, where each item adds a value of its own.

Four items have 16 subsets. With the sum of each in a table, for a block of splits at once, four
bits of another split's packed answers look up what those items add to a line of pairs.
"""

from typing import Any

import numpy as np
from numba import int32, uint32, uint64

from rashowidgets.runtime.jit import addressed_kernel, inner_kernel
from rashowidgets.solvers.simd.vectors import WIDTH, load, splat, store, where
from rashowidgets.splits.bits import lanes_of
from rashowidgets.trees.search.frames import WORDS
from rashowidgets.trees.search.intrinsics import mirror_tile
from rashowidgets.trees.search.problem import CLASSES
from rashowidgets.trees.search.steps import held

_PER_TABLE = 16 * WIDTH


@inner_kernel
def _where_yes(answers: np.ndarray, values: np.ndarray, item: int) -> Any:
    return where(lanes_of(answers[item]), splat(values[item]), 0)


@inner_kernel
def _fill_tables(
    answers: np.ndarray, values: np.ndarray, items: np.ndarray, tables: np.ndarray
) -> Any:
    """For the 32 items of a word, and one block's ``answers``. Gives the sum of them all."""
    found = splat(int32(0))
    for table in range(8):
        a = _where_yes(answers, values, items[4 * table])
        b = _where_yes(answers, values, items[4 * table + 1])
        c = _where_yes(answers, values, items[4 * table + 2])
        d = _where_yes(answers, values, items[4 * table + 3])
        place = table * _PER_TABLE
        for high in (splat(int32(0)), c, d, c + d):
            store(tables, place, high)
            store(tables, place + WIDTH, high + a)
            store(tables, place + 2 * WIDTH, high + b)
            store(tables, place + 3 * WIDTH, high + (a + b))
            place += 4 * WIDTH
        found += a + b + c + d
    return found


@inner_kernel
def _add_pairs(
    tables: np.ndarray, words: np.ndarray, first: int, n_splits: int, pairs: np.ndarray
) -> None:
    for split in range(uint64(first), uint64(n_splits)):
        bits, found = np.int64(uint32(words[split])), load(pairs, (split, first))
        for table in range(8):
            found += load(tables, table * _PER_TABLE + (bits >> 4 * table & 15) * WIDTH)
        store(pairs, (split, first), found)


@addressed_kernel
def count_values(shared: Any, level: int, depth: int, singly: int) -> None:
    """The last sums of a subset that has just been packed."""
    problem, frames = held(shared)
    n_splits, n_words, packed = problem.n_splits, frames.state[level, WORDS], frames.packed[level]
    n_seconds = n_splits if depth > 1 else 0
    for line in range(len(problem.values)):
        kind, values = len(frames.totals) - len(problem.values) + line, problem.values[line]
        pairs, is_own = frames.pairs[level, kind - CLASSES], frames.weights[level, kind]
        for first in range(0, n_splits, WIDTH):
            answers, found = problem.answers[:, first // WIDTH], splat(int32(0))
            for split in range(first, n_seconds):
                store(pairs, (split, first), 0)
            for word in range(n_words):
                if is_own[word]:
                    found += _fill_tables(answers, values, frames.items[32 * word :], frames.tables)
                    _add_pairs(frames.tables, packed[word], first, n_seconds, pairs)
            for later in range(first + WIDTH, n_seconds, WIDTH):
                mirror_tile(pairs, later, first)
            if singly:
                store(frames.sums, (level, 1, kind, first), found)
        frames.totals[kind] = 0
        for place in range(32 * n_words * singly):
            frames.totals[kind] += values[frames.items[place]] * is_own[place >> 5]
