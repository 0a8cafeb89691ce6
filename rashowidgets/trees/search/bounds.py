"""Branch and bound: the best cost on each side of each split of a subset.

The search keeps one *frame* per level instead of recursing. A frame holds a lower and an upper
bound for both sides of every split, and closes the gap only where the split could stay within
the frame's limit. Threads share what they learn through one memo.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from numba import int32, int64, uint64

from rashowidgets.runtime.arrays import aligned_zeros
from rashowidgets.runtime.jit import entry_kernel, inner_kernel, kernel, step_kernel, stop_requested
from rashowidgets.solvers.simd.vectors import (
    WIDTH,
    largest,
    load,
    maximum,
    minimum,
    padded,
    splat,
    store,
    where,
)
from rashowidgets.trees.costs import NEVER
from rashowidgets.trees.graph.fingerprints import fingerprint
from rashowidgets.trees.search.intrinsics import widen
from rashowidgets.trees.search.pairs import (
    leaf_scores,
    pack,
    stump_scores,
    sum_pairs,
    sum_singly,
    sum_with,
)
from rashowidgets.trees.search.problem import CLASSES, IDEAL, ITEMS, SWING, TreeProblem
from rashowidgets.trees.search.squared import least_split_cost, side_losses, whole_loss

LIMIT, BEST, SPLIT, SIDE, WORDS, KEY, KEY_TOO = range(7)
LOWER, UPPER, LEAF, STUMP = range(4)
MEMO_PROBES = 4


class Frames(NamedTuple):
    """One thread's buffers. All but the first two have the level as their first axis."""

    items: np.ndarray
    totals: np.ndarray
    subset: np.ndarray
    packed: np.ndarray
    weights: np.ndarray
    sums: np.ndarray
    """Sides by sums by splits."""
    pairs: np.ndarray
    costs: np.ndarray
    """LOWER, UPPER, LEAF and STUMP, by sides by splits."""
    state: np.ndarray


def frames_for(problem: TreeProblem, depth: int) -> Frames:
    n_words, n_sums = problem.branches.shape[1], problem.segment_weights.shape[1]
    levels, lanes = max(depth - 1, 1), padded(problem.n_splits)
    zeros = partial(aligned_zeros, dtype=np.int32)
    return Frames(
        items=np.empty(64 * n_words + 8, np.uint32),
        totals=np.empty(n_sums, np.int64),
        subset=np.empty((levels, n_words), np.uint64),
        packed=zeros(levels, 2 * n_words, lanes),
        weights=np.empty((levels, n_sums, 2 * n_words), np.int32),
        sums=zeros(levels, 2, n_sums, lanes),
        pairs=zeros(levels, n_sums - CLASSES, lanes, lanes),
        costs=aligned_zeros(levels, 4, 2, lanes, dtype=np.int64),
        state=np.empty((levels, KEY_TOO + 1), np.int64),
    )


@inner_kernel
def _recall(memo: np.ndarray, first: int, second: int) -> int:
    """Twice the known lower bound, plus one if it is exact; 0 if nothing is known."""
    for probe in range(MEMO_PROBES):
        slot = uint64((first + probe) & (len(memo) - 1))
        known = memo[slot, 2]
        if known == 0 or (memo[slot, 0] ^ known == first and memo[slot, 1] ^ known == second):
            return known
    return 0


@inner_kernel
def _remember(memo: np.ndarray, first: int, second: int, known: int) -> None:
    # Keys are stored mixed with the value, so a slot torn between two threads matches no key.
    slot = uint64(0)
    for probe in range(MEMO_PROBES):
        slot = uint64((first + probe) & (len(memo) - 1))
        if memo[slot, 2] == 0 or memo[slot, 0] ^ memo[slot, 2] == first:
            break
    memo[slot, 0] = first ^ known
    memo[slot, 1] = second ^ known
    memo[slot, 2] = known


@step_kernel
def _count_subset(problem: TreeProblem, frames: Frames, level: int, depth: int) -> None:
    packed, weights, pairs = frames.packed[level], frames.weights[level], frames.pairs[level]
    n_words = pack(problem, frames.subset[level], frames.items, packed, weights, frames.totals)
    frames.state[level, WORDS] = n_words
    for label in range(len(pairs) if depth > 1 else 0):
        sum_pairs(packed, weights[CLASSES + label], n_words, problem.n_splits, pairs[label])


@inner_kernel
def _losses(
    problem: TreeProblem, sums: np.ndarray, pairs: np.ndarray, n_seconds: int, first: int
) -> tuple:
    """For a block of splits, the losses by side: those of a leaf, and of the best two leaves."""
    if problem.is_squared:
        return side_losses(problem, sums, pairs, n_seconds, first)
    no, yes = load(sums, (0, IDEAL, first)), load(sums, (1, IDEAL, first))
    stumps = stump_scores(sums, pairs, n_seconds, first)
    leaves = no - leaf_scores(sums, 0, first), yes - leaf_scores(sums, 1, first)
    return leaves, (no - stumps[0], yes - stumps[1])


@entry_kernel
def open_frame(problem: TreeProblem, frames: Frames, level: int, depth: int, limit: int) -> None:
    """Bound both sides of every split of the frame's subset by what two levels can tell."""
    _count_subset(problem, frames, level, depth)
    packed, weights = frames.packed[level], frames.weights[level]
    sums, costs, state = frames.sums[level], frames.costs[level], frames.state[level]
    n_splits, per_loss, per_leaf = problem.n_splits, problem.per_loss, problem.per_leaf
    score = 0
    for kind in range(len(weights)):
        total = frames.totals[kind]
        for first in range(0, n_splits, WIDTH):
            yes = sum_singly(packed, weights[kind], state[WORDS], first)
            store(sums, (1, kind, first), yes)
            store(sums, (0, kind, first), total - yes)
        if kind >= CLASSES:
            score = max(score, total)
    loss = (
        whole_loss(problem, frames.totals) if problem.is_squared else frames.totals[IDEAL] - score
    )
    best, n_seconds = splat(loss * per_loss + per_leaf), n_splits if depth > 1 else 0
    for first in range(0, n_splits, WIDTH):
        leaves, stumps = _losses(problem, sums, frames.pairs[level], n_seconds, first)
        fewest = minimum(load(sums, (0, ITEMS, first)), load(sums, (1, ITEMS, first)))
        is_allowed = (fewest > 0) & (widen(maximum(leaves[0], leaves[1])) < problem.too_dear)
        for side in range(2):
            leaf = widen(leaves[side]) * per_loss + per_leaf
            stump = widen(stumps[side]) * per_loss + 2 * per_leaf
            upper = minimum(leaf, stump) if depth > 1 else leaf
            lower = minimum(upper, 3 * per_leaf) if depth > 2 else upper
            store(costs, (LOWER, side, first), where(is_allowed, lower, NEVER))
            store(costs, (UPPER, side, first), where(is_allowed, upper, NEVER))
            store(costs, (LEAF, side, first), leaf)
            store(costs, (STUMP, side, first), stump)
        best = minimum(best, load(costs, (UPPER, 0, first)) + load(costs, (UPPER, 1, first)))
    state[LIMIT], state[BEST], state[SPLIT] = limit, -largest(0 - best), 0


@inner_kernel
def _two_level_cost(problem: TreeProblem, frames: Frames, level: int, split: int, side: int) -> int:
    """The best cost of depth two on one side of a split, given its pairs on the next level."""
    parent, sums, n_splits = frames.sums[level], frames.sums[level + 1], problem.n_splits
    score = 0
    for kind in range(CLASSES, sums.shape[1]):
        total = parent[side, kind, split]
        score = max(score, total)
        for first in range(0, n_splits, WIDTH):
            yes = load(frames.pairs, (level, kind - CLASSES, split, first))
            if side == 0:
                yes = load(parent, (1, kind, first)) - yes
            store(sums, (1, kind, first), yes)
            store(sums, (0, kind, first), total - yes)
    if problem.is_squared:
        leaf = frames.costs[level, LEAF, side, split]
        return min(leaf, least_split_cost(problem, sums, frames.pairs[level + 1]))
    two = three = four = splat(int32(0))
    for first in range(0, n_splits, WIDTH):
        no_leaf, yes_leaf = leaf_scores(sums, 0, first), leaf_scores(sums, 1, first)
        no_stump, yes_stump = stump_scores(sums, frames.pairs[level + 1], n_splits, first)
        two = maximum(two, no_leaf + yes_leaf)
        three = maximum(three, maximum(no_stump + yes_leaf, no_leaf + yes_stump))
        four = maximum(four, no_stump + yes_stump)
    per_loss, per_leaf = problem.per_loss, problem.per_leaf
    gain = max(score * per_loss, largest(two) * per_loss - per_leaf)
    gain = max(gain, largest(three) * per_loss - 2 * per_leaf)
    gain = max(gain, largest(four) * per_loss - 3 * per_leaf)
    return parent[side, IDEAL, split] * per_loss + per_leaf - gain


@step_kernel
def _learn(
    problem: TreeProblem, frames: Frames, level: int, split: int, side: int, known: int
) -> None:
    """Record a bound for one side of a split, and pass it on to the subsets that resemble it."""
    sums, costs, bound = frames.sums[level], frames.costs[level], known >> 1
    if known & 1:
        costs[UPPER, side, split] = bound
    if bound <= costs[LOWER, side, split]:
        return
    if problem.is_squared:  # a row swings it too far to be of use, and a leaf may get too small
        costs[LOWER, side, split] = bound
        return
    packed, swings = frames.packed[level], frames.weights[level, SWING]
    for first in range(0, problem.n_splits, WIDTH):
        shared = sum_with(packed, swings, frames.state[level, WORDS], split, first)
        if side == 0:
            shared = load(sums, (1, SWING, first)) - shared
        # Whatever lies on one side of another split is lost to its other side.
        lost_to_no, lost_to_yes = widen(shared), widen(sums[side, SWING, split] - shared)
        no, yes = load(costs, (LOWER, 0, first)), load(costs, (LOWER, 1, first))
        store(costs, (LOWER, 0, first), maximum(no, bound - lost_to_no * problem.per_loss))
        store(costs, (LOWER, 1, first), maximum(yes, bound - lost_to_yes * problem.per_loss))


@inner_kernel
def _descend(problem: TreeProblem, frames: Frames, level: int, branch: int) -> None:
    subset, child, rows = frames.subset[level], frames.subset[level + 1], problem.branches[branch]
    for word in range(len(subset)):
        child[word] = subset[word] & rows[word]


@kernel(inline="always")  # compiles sooner than a call
def _solve_two_levels(problem: TreeProblem, frames: Frames, level: int, split: int) -> tuple:
    """The best costs of depth two on both sides. Only the smaller side is counted."""
    side = int(frames.sums[level, 1, ITEMS, split] < frames.sums[level, 0, ITEMS, split])
    _descend(problem, frames, level, 2 * split + side)
    _count_subset(problem, frames, level + 1, int64(2))
    smaller = _two_level_cost(problem, frames, level, split, side)
    parent, pairs = frames.pairs[level], frames.pairs[level + 1]
    for label in range(len(pairs)):
        for cell in range(0, problem.n_splits * pairs.shape[2], WIDTH):
            place = (label, 0, cell)
            store(pairs, place, load(parent, place) - load(pairs, place))
    larger = _two_level_cost(problem, frames, level, split, 1 - side)
    return (larger, smaller) if side else (smaller, larger)


@inner_kernel
def _is_open(costs: np.ndarray, split: int, limit: int) -> bool:
    lowest = costs[LOWER, 0, split] + costs[LOWER, 1, split]
    return lowest <= limit and lowest < costs[UPPER, 0, split] + costs[UPPER, 1, split]


@kernel(inline="always")  # compiles sooner than a call
def _work_on_split(
    problem: TreeProblem, frames: Frames, memo: np.ndarray, level: int, depth: int
) -> bool:
    """Settle the frame's current split, or else open the next frame on a side and say so."""
    costs, state, subset = frames.costs[level], frames.state[level], frames.subset[level]
    split, limit = state[SPLIT], state[LIMIT]
    no = fingerprint(subset, problem.branches[2 * split], problem.salts, depth - 1)
    yes = fingerprint(subset, problem.branches[2 * split + 1], problem.salts, depth - 1)
    known = (_recall(memo, no[0], no[1]), _recall(memo, yes[0], yes[1]))
    for side in range(2):
        _learn(problem, frames, level, split, side, known[side])
    if not _is_open(costs, split, limit):
        return False
    if depth == 3:
        best = _solve_two_levels(problem, frames, level, split)
        for side in range(2):
            key = yes if side else no
            _remember(memo, key[0], key[1], 2 * best[side] + 1)
            _learn(problem, frames, level, split, side, 2 * best[side] + 1)
        return False
    # The cheaper side is the quicker to solve, and then tightens the limit of the other.
    side = int(costs[UPPER, 1, split] < costs[UPPER, 0, split])
    if costs[LOWER, side, split] == costs[UPPER, side, split]:
        side = 1 - side
    state[SIDE] = side
    state[KEY], state[KEY_TOO] = yes if side else no
    _descend(problem, frames, level, 2 * split + side)
    open_frame(problem, frames, level + 1, depth - 1, limit - costs[LOWER, 1 - side, split])
    return True


@inner_kernel
def _conclusion(costs: np.ndarray, best: int, n_splits: int) -> int:
    """What a finished frame knows, in the form of the memo."""
    lowest = splat(best)
    for first in range(0, n_splits, WIDTH):
        lowest = minimum(lowest, load(costs, (LOWER, 0, first)) + load(costs, (LOWER, 1, first)))
    bound = -largest(0 - lowest)
    return 2 * bound + (bound == best)


@entry_kernel
def settle(
    problem: TreeProblem,
    frames: Frames,
    memo: np.ndarray,
    depth: int,
    slack: int,
    stop: int,
    flag: np.ndarray,
) -> None:
    """Make exact the splits of the open first frame, up to ``stop``, that could be good enough.

    Those are the ones within the frame's limit, and within ``slack`` of its best.
    """
    level = int64(0)
    while not stop_requested(flag):
        costs, state = frames.costs[level], frames.state[level]
        split = state[SPLIT]
        if level == 0 and split == stop:
            return
        if split == problem.n_splits:
            known = _conclusion(costs, state[BEST], problem.n_splits)
            level -= 1
            state = frames.state[level]
            _remember(memo, state[KEY], state[KEY_TOO], known)
            _learn(problem, frames, level, state[SPLIT], state[SIDE], known)
            continue
        state[BEST] = min(state[BEST], costs[UPPER, 0, split] + costs[UPPER, 1, split])
        state[LIMIT] = min(state[LIMIT], state[BEST] + (-1 if level else slack))
        if not _is_open(costs, split, state[LIMIT]):
            state[SPLIT] += 1
        elif _work_on_split(problem, frames, memo, level, depth - level):
            level += 1
