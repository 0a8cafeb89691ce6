"""The mistakes of leaves, from the sums over splits and pairs of splits."""

from typing import Any

import numpy as np
from numba import int32

from rashowidgets.runtime.jit import addressed_kernel, inner_kernel
from rashowidgets.solvers.simd.vectors import WIDTH, load, maximum, minimum, splat, store
from rashowidgets.trees.search.frames import LEAF, LOWER, STUMP, WORDS
from rashowidgets.trees.search.intrinsics import widen
from rashowidgets.trees.search.pairs import sum_with
from rashowidgets.trees.search.problem import CLASSES, IDEAL, SWING
from rashowidgets.trees.search.steps import held


@inner_kernel
def _store_losses(
    sums: np.ndarray, losses: np.ndarray, first: int, no_stump: Any, yes_stump: Any
) -> None:
    """For a block of splits, given the scores of the best two leaves on either side."""
    for side in range(2):
        ideal, leaf = load(sums, (side, IDEAL, first)), splat(int32(0))
        for kind in range(CLASSES, sums.shape[1]):
            leaf = maximum(leaf, load(sums, (side, kind, first)))
        store(losses, (LEAF, side, first), ideal - leaf)
        store(losses, (STUMP, side, first), ideal - (yes_stump if side else no_stump))


@addressed_kernel
def two_class_mistakes(shared: Any, level: int, n_seconds: int) -> None:
    # Leaves with sums s and total - s score max(0, total, s, total - s): only extremes matter.
    problem, frames = held(shared)
    sums, pairs = frames.sums[level], frames.pairs[level]
    for first in range(0, problem.n_splits, WIDTH):
        no, yes = load(sums, (0, CLASSES, first)), load(sums, (1, CLASSES, first))
        no_high = no_low = yes_high = yes_low = splat(int32(0))
        for second in range(n_seconds):
            both = load(pairs, (0, second, first))
            only_second = sums[1, CLASSES, second] - both
            no_high, no_low = maximum(no_high, only_second), minimum(no_low, only_second)
            yes_high, yes_low = maximum(yes_high, both), minimum(yes_low, both)
        no, yes = maximum(no_high, no - no_low), maximum(yes_high, yes - yes_low)
        _store_losses(sums, frames.losses[level], first, no, yes)


@addressed_kernel
def class_mistakes(shared: Any, level: int, n_seconds: int) -> None:
    problem, frames = held(shared)
    sums, pairs = frames.sums[level], frames.pairs[level]
    for first in range(0, problem.n_splits, WIDTH):
        best_no = best_yes = splat(int32(0))
        for second in range(n_seconds):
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
        _store_losses(sums, frames.losses[level], first, best_no, best_yes)


@addressed_kernel
def share_bound(shared: Any, level: int, split: int, side: int) -> None:
    """Pass the lower bound of one side of a split on to the subsets that resemble it."""
    problem, frames = held(shared)
    sums, costs = frames.sums[level], frames.costs[level]
    packed, swings = frames.packed[level], frames.weights[level, SWING]
    bound = costs[LOWER, side, split]
    for first in range(0, problem.n_splits, WIDTH):
        common = sum_with(packed, swings, frames.state[level, WORDS], split, first)
        if side == 0:
            common = load(sums, (1, SWING, first)) - common
        # Whatever lies on one side of another split is lost to its other side.
        lost_to_no, lost_to_yes = widen(common), widen(sums[side, SWING, split] - common)
        no, yes = load(costs, (LOWER, 0, first)), load(costs, (LOWER, 1, first))
        store(costs, (LOWER, 0, first), maximum(no, bound - lost_to_no * problem.per_loss))
        store(costs, (LOWER, 1, first), maximum(yes, bound - lost_to_yes * problem.per_loss))
