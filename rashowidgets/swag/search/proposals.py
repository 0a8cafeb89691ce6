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


def find_leaders(candidates: np.ndarray, most: int) -> np.ndarray:
    """The positions of the first row, and of each next one whose variables are two thirds new."""
    leaders, is_taken = [0], np.zeros(candidates.max(initial=0) + 1, dtype=bool)
    while len(leaders) < most and candidates.size:
        is_taken[candidates[leaders[-1]]] = True
        unlike = np.flatnonzero(3 * is_taken[candidates].sum(axis=1) <= candidates.shape[1])
        if not len(unlike):
            break
        leaders.append(int(unlike[0]))
    return np.array(leaders)


def extend_best_first(
    parents: np.ndarray, additions: np.ndarray, n_common: int, most: int, n_leaders: int = 1
) -> np.ndarray:
    """At most ``most`` distinct rows made of a parent and an addition; both come best first.

    The first ``n_leaders`` parents meet every addition that three quarters of ``most`` allow. The
    others meet the first ``n_common``, in the order of the product of the two ranks.
    """
    _check_count(parents, n_common, most)
    n_for_leader = min(len(additions), parents.shape[1] + math.ceil(0.75 * most / n_leaders))
    reach = most
    while True:
        reach *= 2
        counts = np.minimum(reach // np.arange(1, len(parents) + 1), n_common)
        counts[:n_leaders] = np.maximum(counts[:n_leaders], n_for_leader)
        parent = np.repeat(np.arange(len(parents)), counts)
        added = np.arange(len(parent)) - np.repeat(counts.cumsum() - counts, counts)
        is_leading = (parent < n_leaders) & (added < n_for_leader)
        turn = np.where(is_leading, 0, (parent + 1) * (added + 1))
        order = np.argsort(turn, kind="stable")
        rows = _distinct(parents[parent[order]], additions[added[order]])
        if len(rows) >= most or reach >= n_common * len(parents):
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
