"""The best trees with distinct predictions.

Every entry keeps its first k distinct patterns of predictions, which is all that its parents can
need. A pattern's 128-bit key is a sum over its rows, so a tree's key is the sum of its branches'.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numba import int64
from pandas.util import hash_array

from rashowidgets.models.tree import Shape
from rashowidgets.runtime.jit import entry_kernel, inner_kernel
from rashowidgets.runtime.job import current_job
from rashowidgets.trees.graph.and_or import TooLarge, find_rows
from rashowidgets.trees.graph.fingerprints import salts_for, scramble
from rashowidgets.trees.graph.predictions import Routed
from rashowidgets.trees.graph.ranking import traced_shape
from rashowidgets.trees.graph.registry import KEY_COLUMNS, Registry, register

# A pattern's record: its key plus a hash of its entry, the term that first made it, and the
# entry's next pattern. Record 0 stands for none.
SPLIT, NO, YES, NEXT = range(KEY_COLUMNS, KEY_COLUMNS + 4)
FIRST, LAST, SIZE = range(3)
_PATTERNS_PER_STEP = 1 << 16


@entry_kernel
def _hash_leaves(
    nodes: np.ndarray,
    branches: np.ndarray,
    rows: np.ndarray,
    leaves: np.ndarray,
    labels: np.ndarray,
    row_bytes: np.ndarray,
    factors: np.ndarray,
    keys: np.ndarray,
) -> None:
    for leaf in range(len(leaves)):
        find_rows(nodes, leaves[leaf], branches, rows)
        for half in range(2):
            line, key = factors[labels[leaf], half], 0
            for byte in range(len(row_bytes)):
                key += int64(row_bytes[byte]) * line[byte]
            keys[leaf, half] = key


@inner_kernel
def _add(
    records: np.ndarray, slots: np.ndarray, count: int, lists: np.ndarray, entry: int, found: tuple
) -> bool:
    """Put ``found`` (key, key, split, no, yes) in an entry's list, and say whether it was new."""
    salt = scramble(entry)
    if register(records, slots, count, found[0] + salt[0], found[1] + salt[1]) != count:
        return False
    record = records[count]
    record[SPLIT], record[NO], record[YES], record[NEXT] = found[2], found[3], found[4], 0
    if lists[entry, SIZE]:
        records[lists[entry, LAST], NEXT] = count
    else:
        lists[entry, FIRST] = count
    lists[entry, LAST] = count
    lists[entry, SIZE] += 1
    return True


@entry_kernel
def _add_leaves(
    records: np.ndarray,
    slots: np.ndarray,
    lists: np.ndarray,
    entries: np.ndarray,
    labels: np.ndarray,
    keys: np.ndarray,
) -> None:
    for leaf in range(len(entries)):
        found = (keys[leaf, 0], keys[leaf, 1], int64(-1), int64(labels[leaf]), int64(0))
        _add(records, slots, 1 + leaf, lists, entries[leaf], found)


@entry_kernel
def _combine(
    records: np.ndarray, slots: np.ndarray, count: int, lists: np.ndarray, terms: np.ndarray, k: int
) -> tuple[int, int]:
    """Work through the terms while there is room. Gives the record count and the terms done."""
    for term in range(len(terms)):
        split, no_entry, yes_entry, target = terms[term]
        if count + min(k, lists[no_entry, SIZE] * lists[yes_entry, SIZE]) > len(records):
            return count, term
        no_salt, yes_salt = scramble(int64(no_entry)), scramble(int64(yes_entry))
        no = lists[no_entry, FIRST]
        while no and lists[target, SIZE] < k:
            yes = lists[yes_entry, FIRST]
            while yes and lists[target, SIZE] < k:
                first = records[no, 0] - no_salt[0] + records[yes, 0] - yes_salt[0]
                second = records[no, 1] - no_salt[1] + records[yes, 1] - yes_salt[1]
                found = (first, second, int64(split), no, yes)
                count += _add(records, slots, count, lists, int64(target), found)
                yes = records[yes, NEXT]
            no = records[no, NEXT]
    return count, len(terms)


def leaf_keys(routed: Routed, n_classes: int) -> np.ndarray:
    """For each leaf, the key of its rows with its label."""
    factors = salts_for(n_classes * 16 * routed.n_words).view(np.int64)
    factors = factors.reshape(n_classes, 2, 8 * routed.n_words)
    keys = np.empty((len(routed.labels), 2), np.int64)
    for part, arguments in routed.steps(np.arange(len(keys))):
        _hash_leaves(*arguments, arguments[2].view(np.uint8), factors, keys[part[0] :])
    return keys


def first_patterns(
    routed: Routed, roots: np.ndarray, k: int, n_classes: int
) -> list[tuple[int, Callable[[], Shape]]]:
    """For the first k patterns in some root entries, their first tree's cost and shape to be."""
    tally, job = routed.tally, current_job()
    lists = np.zeros((len(tally.entries.costs), SIZE + 1), np.int64)
    pool = Registry([-1] * (NEXT + 1))
    pool.reserve(2 * len(lists))
    keys = leaf_keys(routed, n_classes)
    if n_classes == 1 and len(routed.scores):  # values take the place of labels
        keys *= hash_array(routed.scores[:, 0] + 0.0).view(np.int64)[:, None] | 1
    _add_leaves(pool.records, pool.slots, lists, tally.leaves, routed.own_labels, keys)
    pool.count += len(keys)
    for terms in tally.terms():
        while len(terms):
            job.check()
            if 4 * pool.count * (pool.records[0].nbytes + 12) > tally.max_bytes:
                raise TooLarge
            pool.reserve(k)
            records = pool.records[: pool.count + k + _PATTERNS_PER_STEP]
            pool.count, done = _combine(records, pool.slots, pool.count, lists, terms, k)
            terms = terms[done:]

    found: dict[tuple[int, int], tuple[int, Callable[[], Shape]]] = {}
    for entry in roots.tolist():
        pattern, salt = lists.item(entry, FIRST), _salt_of(entry)
        cost = tally.entries.costs.item(entry)
        while pattern and len(found) < k:
            first, second, *_, following = pool.records[pattern].tolist()
            key = (first - salt[0]) % 2**64, (second - salt[1]) % 2**64
            if key not in found:
                found[key] = cost, partial(traced_shape, pool.records[:, SPLIT:NEXT], pattern)
            pattern = following
    return list(found.values())


@entry_kernel
def _salt_of(entry: int) -> tuple[int, int]:
    return scramble(entry)
