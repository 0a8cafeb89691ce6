"""Branch and bound: the best cost on each side of each split of a subset.

The search keeps one *frame* per level instead of recursing. A frame holds a lower and an upper
bound for both sides of every split, and closes the gap only where the split could stay within
the frame's limit. Threads share what they learn through one memo.
"""

from typing import Any

import numpy as np
from numba import int32, int64, uint64

from rashowidgets.runtime.jit import entry_kernel, inner_kernel, stop_requested
from rashowidgets.solvers.simd.vectors import (
    WIDTH,
    largest,
    load,
    maximum,
    minimum,
    splat,
    store,
    where,
)
from rashowidgets.trees.costs import MAX_WEIGHT, NEVER
from rashowidgets.trees.graph.fingerprints import fingerprint
from rashowidgets.trees.search.frames import (
    BEST,
    LEAF,
    LIMIT,
    LOWER,
    SIDE,
    SPLIT,
    STUMP,
    UPPER,
    Frames,
)
from rashowidgets.trees.search.intrinsics import prefetch, widen
from rashowidgets.trees.search.problem import CLASSES, IDEAL, ITEMS, TreeProblem
from rashowidgets.trees.search.steps import (
    COUNT,
    OPEN,
    RATE,
    SHARE_BOUND,
    call,
    held,
    hold,
)

MEMO_PROBES = 4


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


@entry_kernel
def open_frame(
    problem: TreeProblem, frames: Frames, level: int, depth: int, limit: int, as_leaf: int
) -> None:
    """Bound both sides of every split of the frame's subset by what two levels can tell.

    ``as_leaf`` is the cost of the subset as one leaf.
    """
    shared = hold((problem, frames))
    call(problem.steps[COUNT], (shared, level, depth, 1))
    sums, losses, costs = frames.sums[level], frames.losses[level], frames.costs[level]
    n_splits, per_loss, per_leaf = problem.n_splits, problem.per_loss, problem.per_leaf
    for kind in range(sums.shape[1]):
        for first in range(0, n_splits, WIDTH):
            store(sums, (0, kind, first), frames.totals[kind] - load(sums, (1, kind, first)))
    call(problem.steps[RATE], (shared, level, n_splits if depth > 1 else 0))
    best = splat(as_leaf)
    for first in range(0, n_splits, WIDTH):
        fewest = minimum(load(sums, (0, ITEMS, first)), load(sums, (1, ITEMS, first)))
        dearest = maximum(load(losses, (LEAF, 0, first)), load(losses, (LEAF, 1, first)))
        is_allowed = (fewest > 0) & (widen(dearest) < problem.squares.too_dear)
        for side in range(2):
            leaf = widen(load(losses, (LEAF, side, first))) * per_loss + per_leaf
            stump = widen(load(losses, (STUMP, side, first))) * per_loss + 2 * per_leaf
            upper = minimum(leaf, stump) if depth > 1 else leaf
            lower = minimum(upper, 3 * per_leaf) if depth > 2 else upper
            store(costs, (LOWER, side, first), where(is_allowed, lower, NEVER))
            store(costs, (UPPER, side, first), where(is_allowed, upper, NEVER))
            store(costs, (LEAF, side, first), leaf)
            store(costs, (STUMP, side, first), stump)
        best = minimum(best, load(costs, (UPPER, 0, first)) + load(costs, (UPPER, 1, first)))
    state = frames.state[level]
    state[LIMIT], state[BEST], state[SPLIT] = limit, -largest(0 - best), 0


@inner_kernel
def _two_level_cost(shared: Any, level: int, split: int, side: int) -> int:
    """The best cost of depth two on one side of a split, given its pairs on the next level."""
    problem, frames = held(shared)
    parent, sums, losses = frames.sums[level], frames.sums[level + 1], frames.losses[level + 1]
    for first in range(0, problem.n_splits, WIDTH):
        # Only the total of the ideal scores matters, so one side takes it all.
        store(sums, (0, IDEAL, first), parent[side, IDEAL, split])
        store(sums, (1, IDEAL, first), 0)
        for kind in range(CLASSES, sums.shape[1]):
            yes = load(frames.pairs, (level, kind - CLASSES, split, first))
            if side == 0:
                yes = load(parent, (1, kind, first)) - yes
            store(sums, (1, kind, first), yes)
            store(sums, (0, kind, first), parent[side, kind, split] - yes)
    call(problem.steps[RATE], (shared, level + 1, problem.n_splits))
    two = three = four = splat(int32(MAX_WEIGHT))
    for first in range(0, problem.n_splits, WIDTH):
        no_leaf, yes_leaf = load(losses, (LEAF, 0, first)), load(losses, (LEAF, 1, first))
        no_stump, yes_stump = load(losses, (STUMP, 0, first)), load(losses, (STUMP, 1, first))
        two = minimum(two, no_leaf + yes_leaf)
        three = minimum(three, minimum(no_stump + yes_leaf, no_leaf + yes_stump))
        four = minimum(four, no_stump + yes_stump)
    per_loss, per_leaf = problem.per_loss, problem.per_leaf
    best = minimum(widen(two) * per_loss, widen(three) * per_loss + per_leaf)
    best = minimum(best, widen(four) * per_loss + 2 * per_leaf) + 2 * per_leaf
    return -largest(0 - minimum(best, frames.costs[level, LEAF, side, split]))


@inner_kernel
def _learn(shared: Any, level: int, split: int, side: int, known: int) -> None:
    """Record what the memo knows, or will, about one side of a split."""
    problem, frames = held(shared)
    costs, state, bound = frames.costs[level], frames.state[level], known >> 1
    if known & 1:
        costs[UPPER, side, split] = bound
        state[BEST] = min(state[BEST], bound + costs[UPPER, 1 - side, split])
    if bound > costs[LOWER, side, split]:
        costs[LOWER, side, split] = bound
        if problem.steps[SHARE_BOUND]:
            call(problem.steps[SHARE_BOUND], (shared, level, split, side))


@inner_kernel
def _descend(subsets: np.ndarray, level: int, rows: np.ndarray) -> None:
    subset, child = subsets[level], subsets[level + 1]
    for word in range(len(subset)):
        child[word] = subset[word] & rows[word]


@inner_kernel
def _take_rest(parent: np.ndarray, pairs: np.ndarray, n_splits: int) -> None:
    """Turn the pairs of one side into those of the other."""
    for label in range(len(pairs)):
        for cell in range(0, n_splits * pairs.shape[2], WIDTH):
            place = (label, 0, cell)
            store(pairs, place, load(parent, place) - load(pairs, place))


@inner_kernel
def _is_open(costs: np.ndarray, split: int, limit: int) -> bool:
    lowest = costs[LOWER, 0, split] + costs[LOWER, 1, split]
    return lowest <= limit and lowest < costs[UPPER, 0, split] + costs[UPPER, 1, split]


@inner_kernel
def _find_keys(shared: Any, memo: np.ndarray, level: int, depth: int, stop: int) -> None:
    """Those of the open splits, all at once, so that the waits for the memo overlap."""
    problem, frames = held(shared)
    state, subset, keys = frames.state[level], frames.subset[level], frames.keys[level]
    for split in range(state[SPLIT], stop):
        for side in range(2 * _is_open(frames.costs[level], split, state[LIMIT])):
            key = fingerprint(subset, problem.branches[2 * split + side], problem.salts, depth - 1)
            keys[split, side, 0], keys[split, side, 1] = key
            prefetch(memo, key[0] & (len(memo) - 1))


@inner_kernel
def _consult(shared: Any, memo: np.ndarray, level: int, start: int, stop: int) -> None:
    """Learn what the memo knows of some splits, as far as they are open."""
    _, frames = held(shared)
    keys = frames.keys[level]
    for split in range(start, stop):
        for side in range(2 * _is_open(frames.costs[level], split, frames.state[level, LIMIT])):
            known = _recall(memo, keys[split, side, 0], keys[split, side, 1])
            _learn(shared, level, split, side, known)


@inner_kernel
def _solve_two_levels(shared: Any, memo: np.ndarray, level: int, split: int) -> None:
    """Find the best costs of depth two on both sides. Only the smaller side is counted."""
    problem, frames = held(shared)
    side = int64(frames.sums[level, 1, ITEMS, split] < frames.sums[level, 0, ITEMS, split])
    _descend(frames.subset, level, problem.branches[2 * split + side])
    call(problem.steps[COUNT], (shared, level + 1, 2, 0))
    for is_larger in range(2):
        if is_larger:
            _take_rest(frames.pairs[level], frames.pairs[level + 1], problem.n_splits)
            side = 1 - side
        exact, key = 2 * _two_level_cost(shared, level, split, side) + 1, frames.keys[level, split]
        _remember(memo, key[side, 0], key[side, 1], exact)
        _learn(shared, level, split, side, exact)


@inner_kernel
def _open_side(shared: Any, level: int, depth: int, split: int) -> None:
    """Open the next frame on one side of a split."""
    problem, frames = held(shared)
    costs, state = frames.costs[level], frames.state[level]
    # The cheaper side is the quicker to solve, and then tightens the limit of the other.
    side = int64(costs[UPPER, 1, split] < costs[UPPER, 0, split])
    if costs[LOWER, side, split] == costs[UPPER, side, split]:
        side = 1 - side
    state[SIDE] = side
    _descend(frames.subset, level, problem.branches[2 * split + side])
    left, as_leaf = state[LIMIT] - costs[LOWER, 1 - side, split], costs[LEAF, side, split]
    call(problem.steps[OPEN], (problem, frames, level + 1, depth - 1, left, as_leaf))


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
    shared, level = hold((problem, frames)), int64(0)
    is_new = True
    while not stop_requested(flag):
        costs, state = frames.costs[level], frames.state[level]
        split, end = state[SPLIT], problem.n_splits if level else stop
        if split == end:
            if level == 0:
                return
            known = _conclusion(costs, state[BEST], problem.n_splits)
            level, is_new = level - 1, False
            split, side = frames.state[level, SPLIT], frames.state[level, SIDE]
            key = frames.keys[level, split, side]
            _remember(memo, key[0], key[1], known)
            _learn(shared, level, split, side, known)
            continue
        state[LIMIT] = min(state[LIMIT], state[BEST] + (-1 if level else slack))
        if is_new:
            _find_keys(shared, memo, level, depth - level, end)
        if is_new or depth - level > 3:  # deeper searches add to the memo meanwhile
            _consult(shared, memo, level, split, end if is_new else split + 1)
        is_new = False
        if not _is_open(costs, split, state[LIMIT]):
            state[SPLIT] += 1
        elif depth - level == 3:
            _solve_two_levels(shared, memo, level, split)
        else:
            _open_side(shared, level, depth - level, split)
            level, is_new = level + 1, True
