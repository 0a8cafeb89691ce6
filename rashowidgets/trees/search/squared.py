"""The squared error of leaves, from the sums over splits and pairs of splits.

Classes count as columns of zeros and ones. A leaf predicts the mean of its rows and of
``shrinkage`` more that lie at the table's mean. Its error then follows from three *moments*,
whatever the columns hold: its rows, their squared distances from the table's mean, and the
squared length of their summed differences from it. Only `_loss` turns them into a cost.
"""

from typing import Any

import numpy as np
from numba import int32, int64

from rashowidgets.runtime.jit import inner_kernel, step_kernel
from rashowidgets.solvers.simd.vectors import WIDTH, largest, load, minimum, splat, where
from rashowidgets.trees.search.intrinsics import as_floats, truncate
from rashowidgets.trees.search.problem import CLASSES, SHARE, WEIGHT, TreeProblem

# A little over a half, so that the last bit of a float never decides which way a tie rounds.
_ROUNDING = 0.5 + 1e-6
_TIE = 1 + 1e-12


@inner_kernel
def _no_rows() -> tuple:
    return splat(0.0), splat(0.0), splat(0.0)


@inner_kernel
def _add_class(sums: tuple, count: Any, share: float) -> tuple:
    """Sums over classes: of a leaf's counts, their squares, and their products with the shares."""
    rows = as_floats(count)
    return sums[0] + rows, sums[1] + rows * rows, sums[2] + rows * share


@inner_kernel
def _loss(problem: TreeProblem, rows: Any, distances: Any, difference: Any, unit: float) -> Any:
    """Leaves' squared errors in whole units; more than any tree's for a leaf that is too small."""
    pooled = rows + problem.shrinkage
    error = distances - difference * (pooled + problem.shrinkage) / (pooled * pooled)
    units = error * unit + _ROUNDING
    return truncate(where(rows >= problem.min_leaf, units, problem.too_dear))


@inner_kernel
def _class_loss(problem: TreeProblem, sums: tuple) -> Any:
    rows, squares, products = sums
    distances = rows * (1 + problem.purity) - 2.0 * products
    difference = squares + rows * (rows * problem.purity - 2.0 * products)
    return _loss(problem, rows, distances, difference, problem.units_per_error)


@inner_kernel
def _two_class_loss(problem: TreeProblem, rows: Any, seconds: Any) -> Any:
    """The same, sooner, from the column of the second class, which holds half of the error."""
    share = problem.classes[SHARE, 1]
    distances, difference = seconds * (1 - 2 * share) + rows * share**2, seconds - rows * share
    return _loss(problem, rows, distances, difference * difference, 2 * problem.units_per_error)


@inner_kernel
def whole_loss(problem: TreeProblem, totals: np.ndarray) -> int:
    """The loss of one leaf that holds a whole subset."""
    leaf = _no_rows()
    for label in range(problem.classes.shape[1]):
        count = splat(int32(totals[CLASSES + label]))
        leaf = _add_class(leaf, count, problem.classes[SHARE, label])
    return largest(_class_loss(problem, leaf))


@inner_kernel
def _leaf_losses(problem: TreeProblem, sums: np.ndarray, side: int, first: int) -> Any:
    """For a block of splits, the loss of a leaf on one side."""
    leaf = _no_rows()
    for label in range(problem.classes.shape[1]):
        count = load(sums, (side, CLASSES + label, first))
        leaf = _add_class(leaf, count, problem.classes[SHARE, label])
    return _class_loss(problem, leaf)


@inner_kernel
def _two_class_stump_losses(
    problem: TreeProblem, sums: np.ndarray, pairs: np.ndarray, n_splits: int, side: int, first: int
) -> Any:
    best, seconds = splat(int32(problem.too_dear)), load(sums, (side, CLASSES + 1, first))
    rows = load(sums, (side, CLASSES, first)) + seconds
    for second in range(n_splits):
        zeros, ones = load(pairs, (0, second, first)), load(pairs, (1, second, first))
        if side == 0:
            zeros, ones = sums[1, CLASSES, second] - zeros, sums[1, CLASSES + 1, second] - ones
        yes = _two_class_loss(problem, as_floats(zeros + ones), as_floats(ones))
        no = _two_class_loss(problem, as_floats(rows - zeros - ones), as_floats(seconds - ones))
        best = minimum(best, no + yes)
    return best


@step_kernel
def _stump_losses(
    problem: TreeProblem, sums: np.ndarray, pairs: np.ndarray, n_splits: int, side: int, first: int
) -> Any:
    """For a block of splits, the least loss of two leaves on one side."""
    if len(pairs) == 2:
        return _two_class_stump_losses(problem, sums, pairs, n_splits, side, first)
    best = splat(int32(problem.too_dear))
    for second in range(n_splits):
        no = yes = _no_rows()
        for label in range(len(pairs)):
            count, share = load(pairs, (label, second, first)), problem.classes[SHARE, label]
            if side == 0:
                count = sums[1, CLASSES + label, second] - count
            yes = _add_class(yes, count, share)
            no = _add_class(no, load(sums, (side, CLASSES + label, first)) - count, share)
        best = minimum(best, _class_loss(problem, no) + _class_loss(problem, yes))
    return best


@step_kernel
def side_losses(
    problem: TreeProblem, sums: np.ndarray, pairs: np.ndarray, n_seconds: int, first: int
) -> tuple:
    """For a block of splits, the losses by side: those of a leaf, and of the best two leaves."""
    leaves = _leaf_losses(problem, sums, 0, first), _leaf_losses(problem, sums, 1, first)
    no = _stump_losses(problem, sums, pairs, n_seconds, int64(0), first)
    return leaves, (no, _stump_losses(problem, sums, pairs, n_seconds, int64(1), first))


@step_kernel
def least_split_cost(problem: TreeProblem, sums: np.ndarray, pairs: np.ndarray) -> int:
    """The least cost of a tree of two, three or four leaves on two levels."""
    n_splits, per_loss, per_leaf = problem.n_splits, problem.per_loss, problem.per_leaf
    two = three = four = splat(int32(problem.too_dear))
    for first in range(0, n_splits, WIDTH):
        leaves, stumps = side_losses(problem, sums, pairs, n_splits, first)
        (no_leaf, yes_leaf), (no_stump, yes_stump) = leaves, stumps
        two = minimum(two, no_leaf + yes_leaf)
        three = minimum(three, minimum(no_stump + yes_leaf, no_leaf + yes_stump))
        four = minimum(four, no_stump + yes_stump)
    cost = 2 * per_leaf - largest(0 - two) * per_loss
    cost = min(cost, 3 * per_leaf - largest(0 - three) * per_loss)
    return min(cost, 4 * per_leaf - largest(0 - four) * per_loss)


@inner_kernel
def likeliest(problem: TreeProblem, sums: np.ndarray, side: int, split: int) -> int:
    """The class that a leaf decides on: that of the largest probability times weight."""
    label, most = 0, -1.0
    for rival in range(problem.classes.shape[1]):
        added = problem.shrinkage * problem.classes[SHARE, rival]
        weight = (sums[side, CLASSES + rival, split] + added) * problem.classes[WEIGHT, rival]
        if weight > most * _TIE:
            label, most = rival, weight
    return label
