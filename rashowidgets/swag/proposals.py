"""The candidates of the next size: a good model and one more variable."""

import math

import numpy as np
import pandas as pd

from rashowidgets.runtime.notices import LimitError

MAX_CANDIDATES = 2_000_000


def row_keys(rows: np.ndarray) -> np.ndarray:
    """Integers that are equal exactly where rows of column positions are."""
    keys = np.zeros(len(rows), dtype=np.int64)
    radix, bound = int(rows.max(initial=0)) + 1, 1
    for column in rows.T:
        if bound * radix >= 2**63:
            keys, bound = pd.factorize(keys)[0], len(rows)
        keys, bound = keys * radix + column, bound * radix
    return keys


def extend(parents: np.ndarray, n_pool: int, most: int, rng: np.random.Generator) -> np.ndarray:
    """Distinct rows made of a parent and another number below ``n_pool``; all, or ``most``.

    Pairs of parent and addition are drawn uniformly until enough distinct ones have come up. The
    order of ``parents`` has no effect.
    """
    parents = parents[np.lexsort(parents.T)]
    n_pairs = len(parents) * n_pool
    _check_count(parents, n_pool, most)
    n_drawn = most
    while True:
        n_drawn = min(n_pairs, n_drawn * 3 // 2 + 8)
        parent, added = np.divmod(rng.choice(n_pairs, n_drawn, replace=False), n_pool)
        rows = _distinct(parents[parent], added)
        if len(rows) >= most or n_drawn == n_pairs:
            return rows[:most]


def extend_best_first(
    parents: np.ndarray, additions: np.ndarray, n_common: int, most: int
) -> np.ndarray:
    """At most ``most`` distinct rows made of a parent and an addition; both come best first.

    The best parent meets every addition that three quarters of ``most`` allow. The others meet
    the first ``n_common``, in the order of the product of the two ranks.
    """
    _check_count(parents, n_common, most)
    n_for_best = min(len(additions), parents.shape[1] + math.ceil(0.75 * most))
    reach = most
    while True:
        reach *= 2
        counts = np.minimum(reach // np.arange(1, len(parents) + 1), n_common)
        counts[0] = max(counts[0], n_for_best)
        parent = np.repeat(np.arange(len(parents)), counts)
        added = np.arange(len(parent)) - np.repeat(counts.cumsum() - counts, counts)
        turn = np.where((parent == 0) & (added < n_for_best), 0, (parent + 1) * (added + 1))
        order = np.argsort(turn, kind="stable")
        rows = _distinct(parents[parent[order]], additions[added[order]])
        if len(rows) >= most or counts[-1] >= n_common:
            return rows[:most]


def _check_count(parents: np.ndarray, n_additions: int, most: int) -> None:
    if min(most, len(parents) * n_additions // (parents.shape[1] + 1)) > MAX_CANDIDATES:
        raise LimitError(
            f"One size would have more than {MAX_CANDIDATES:,} candidates. Lower n_candidates."
        )


def _distinct(parents: np.ndarray, added: np.ndarray) -> np.ndarray:
    rows = np.sort(np.column_stack([parents, added]), axis=1)
    rows = rows[(rows[:, 1:] != rows[:, :-1]).all(axis=1)]
    return rows[~pd.Index(row_keys(rows)).duplicated()]
