"""Turning the settled splits of a subset into edges of the graph."""

import numpy as np

from rashowidgets.runtime.jit import entry_kernel, inner_kernel, stop_requested
from rashowidgets.trees.costs import LEAVES, NEVER
from rashowidgets.trees.graph.and_or import (
    BRANCH,
    BUDGET,
    N_EDGES,
    NO,
    SOURCE,
    SPLIT,
    find_rows,
    reach,
)
from rashowidgets.trees.graph.fingerprints import fingerprint, scramble
from rashowidgets.trees.search.frames import LEAF, LOWER, STUMP, Frames
from rashowidgets.trees.search.problem import CLASSES, SHARE, WEIGHT, TreeProblem
from rashowidgets.trees.search.steps import OPEN, SETTLE, call

# A found edge is two lines, one for each child. A SOURCE is a leaf's cost, with its label in
# place of the count of leaves. Children that can only be that leaf are shared, and have no branch.
FROM, TAKING, KEY, KEY_TOO, CHILD_BUDGET, CHILD_SOURCE, OF_SPLIT = range(7)
NO_BRANCH = -1
_TIE = 1 + 1e-12


@inner_kernel
def _label(classes: np.ndarray, shrinkage: float, sums: np.ndarray, split: int) -> int:
    """The class that a leaf decides on: that of the largest probability times weight."""
    if len(sums) == CLASSES + 1:
        return 1 if sums[CLASSES, split] > 0 else 0
    label, most = 0, -1.0
    for rival in range(classes.shape[1]):
        rows = sums[CLASSES + rival, split] + shrinkage * classes[SHARE, rival]
        if rows * classes[WEIGHT, rival] > most * _TIE:
            label, most = rival, rows * classes[WEIGHT, rival]
    return label


@inner_kernel
def _is_only_leaf(
    problem: TreeProblem,
    costs: np.ndarray,
    side: int,
    split: int,
    label: int,
    depth: int,
    budget: int,
) -> bool:
    """Whether no split of a child with this depth and budget can be in the set."""
    stump = costs[STUMP, side, split]
    if depth != 1:
        return depth == 0 or budget < min(stump, 3 * problem.per_leaf)
    # Ties go to the first class, so its leaf has only trivial splits unless one of them gains.
    gains = stump < costs[LEAF, side, split] + problem.per_leaf
    return budget < stump or not (gains or label + problem.keep_trivial > 0)


@entry_kernel
def find_edges(
    problem: TreeProblem,
    frames: Frames,
    memo: np.ndarray,
    nodes: np.ndarray,
    start: int,
    stop: int,
    depth: int,
    found: np.ndarray,
    flag: np.ndarray,
) -> int:
    """List the edges within the budgets of some nodes of one level. Gives their number."""
    costs, subset, sums = frames.costs[0], frames.subset[0], frames.sums[0]
    n_found = 0
    for node in range(start, stop):
        if nodes[node, BRANCH] == NO_BRANCH:
            continue
        find_rows(nodes, node, problem.branches, subset)
        as_leaf = (nodes[node, SOURCE] & ~LEAVES) + 1
        call(problem.steps[OPEN], (problem, frames, 0, depth, nodes[node, BUDGET], as_leaf))
        if depth > 2:
            call(
                problem.steps[SETTLE], (problem, frames, memo, depth, NEVER, problem.n_splits, flag)
            )
        if stop_requested(flag):
            break
        for split in range(problem.n_splits):
            spare = nodes[node, BUDGET] - costs[LOWER, 0, split] - costs[LOWER, 1, split]
            if spare < 0:
                continue
            n_leaves = 0
            for side in range(2):
                child, branch = found[n_found, side], 2 * split + side
                budget = costs[LOWER, side, split] + spare
                label = _label(problem.classes, problem.squares.shrinkage, sums[side], split)
                source = costs[LEAF, side, split] - 1 + label
                if _is_only_leaf(problem, costs, side, split, label, depth - 1, budget):
                    key, branch = (scramble(source)[0], depth), NO_BRANCH
                    n_leaves += 1
                else:
                    key = fingerprint(subset, problem.branches[branch], problem.salts, depth)
                child[FROM], child[TAKING], child[OF_SPLIT] = node, branch, split
                child[KEY], child[KEY_TOO] = key
                child[CHILD_BUDGET], child[CHILD_SOURCE] = budget, source
            differ = (found[n_found, 0, CHILD_SOURCE] ^ found[n_found, 1, CHILD_SOURCE]) & LEAVES
            n_found += problem.keep_trivial != 0 or n_leaves < 2 or differ != 0
    return n_found


@entry_kernel
def add_edges(
    found: np.ndarray, nodes: np.ndarray, slots: np.ndarray, count: int, edges: np.ndarray
) -> int:
    """Write found edges into ``edges``, and make their children. Gives the new node count."""
    for edge in range(len(found)):
        node = found[edge, 0, FROM]
        nodes[node, N_EDGES] += 1
        edges[edge, SPLIT] = found[edge, 0, OF_SPLIT]
        for side in range(2):
            child = found[edge, side]
            key, budget = (child[KEY], child[KEY_TOO]), child[CHILD_BUDGET]
            made = reach(nodes, slots, count, key, node, child[TAKING], budget, child[CHILD_SOURCE])
            edges[edge, NO + side] = made
            count += made == count
    return count
