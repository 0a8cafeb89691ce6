"""The buffers in which one thread searches: a *frame* for each level of the tree."""

from functools import partial
from typing import NamedTuple

import numpy as np

from rashowidgets.runtime.arrays import aligned_zeros
from rashowidgets.solvers.simd.vectors import WIDTH, padded
from rashowidgets.trees.search.problem import CLASSES, TreeProblem

LIMIT, BEST, SPLIT, SIDE, WORDS = range(5)
LEAF, STUMP, LOWER, UPPER = range(4)


class Frames(NamedTuple):
    """All but the first three have the level as their first axis."""

    items: np.ndarray
    totals: np.ndarray
    tables: np.ndarray
    subset: np.ndarray
    packed: np.ndarray
    weights: np.ndarray
    sums: np.ndarray
    """Sides by sums by splits."""
    pairs: np.ndarray
    losses: np.ndarray
    """Those of a LEAF and of the best STUMP, which is two leaves, by sides by splits."""
    costs: np.ndarray
    """LEAF, STUMP, and the LOWER and UPPER bound on any subtree, by sides by splits."""
    keys: np.ndarray
    """Splits by sides: the two halves of a subset's key in the memo."""
    state: np.ndarray


def frames_for(problem: TreeProblem, depth: int) -> Frames:
    n_words, n_sums = problem.branches.shape[1], problem.segment_weights.shape[1]
    levels, lanes = max(depth - 1, 1), padded(problem.n_splits)
    zeros = partial(aligned_zeros, dtype=np.int32)
    return Frames(
        items=np.empty(64 * n_words + 32, np.uint32),
        totals=np.empty(n_sums, np.int64),
        tables=zeros(8 * 16 * WIDTH),
        subset=np.empty((levels, n_words), np.uint64),
        packed=zeros(levels, 2 * n_words, lanes),
        weights=np.empty((levels, n_sums, 2 * n_words), np.int32),
        sums=zeros(levels, 2, n_sums, lanes),
        pairs=zeros(levels, n_sums - CLASSES, lanes, lanes),
        losses=zeros(levels, 2, 2, lanes),
        costs=aligned_zeros(levels, 4, 2, lanes, dtype=np.int64),
        keys=np.empty((levels, lanes, 2, 2), np.int64),
        state=np.empty((levels, WORDS + 1), np.int64),
    )
