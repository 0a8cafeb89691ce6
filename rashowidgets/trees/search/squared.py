"""The squared error of leaves, from the sums over splits and pairs of splits.

Classes count as columns of zeros and ones. A leaf predicts the mean of its rows and of
``shrinkage`` more that lie at the table's mean. Its error then follows from three *moments*,
whatever the columns hold: its rows, their squared distances from the table's mean, and the
squared length of their summed differences from it. Only `_loss` turns them into a cost.
"""

from typing import Any

import numpy as np
from numba import int32

from rashowidgets.runtime.jit import addressed_kernel, inner_kernel
from rashowidgets.solvers.simd.vectors import WIDTH, load, maximum, minimum, splat, store, where
from rashowidgets.trees.search.frames import LEAF, STUMP
from rashowidgets.trees.search.intrinsics import as_floats, truncate
from rashowidgets.trees.search.problem import CLASSES, SHARE, Squares
from rashowidgets.trees.search.steps import held

# A little over a half, so that the last bit of a float never decides which way a tie rounds.
_ROUNDING = 0.5 + 1e-6


@inner_kernel
def _loss(squares: Squares, rows: Any, distances: Any, difference: Any) -> Any:
    """Leaves' squared errors in whole units; more than any tree's for a leaf that is too small."""
    pooled = rows + squares.shrinkage
    error = distances - difference * (pooled + squares.shrinkage) / (pooled * pooled)
    units = error * squares.unit + _ROUNDING
    return truncate(where(rows >= squares.min_leaf, units, squares.too_dear))


@inner_kernel
def _on_side(sums: np.ndarray, pairs: np.ndarray, line: int, place: tuple) -> Any:
    """One sum of the items that say yes to a second split, on one side of a block of splits."""
    side, second, first = place
    both = load(pairs, (line, second, first))
    return both if side else sums[1, CLASSES + line, second] - both


@inner_kernel
def _two_class_loss(squares: Squares, share: float, firsts: Any, seconds: Any) -> Any:
    """From the column of the second class alone, which holds half of the error."""
    rows, ones = as_floats(firsts + seconds), as_floats(seconds)
    distances, difference = ones * (1 - 2 * share) + rows * (share * share), ones - rows * share
    return _loss(squares, rows, distances, difference * difference)


@addressed_kernel
def two_class_squares(shared: Any, level: int, n_seconds: int) -> None:
    problem, frames = held(shared)
    sums, pairs, losses = frames.sums[level], frames.pairs[level], frames.losses[level]
    squares, share = problem.squares, problem.classes[SHARE, 1]
    for first in range(0, problem.n_splits, WIDTH):
        for side in range(2):
            firsts = load(sums, (side, CLASSES, first))
            seconds = load(sums, (side, CLASSES + 1, first))
            best = splat(int32(squares.too_dear))
            for second in range(n_seconds):
                zeros = _on_side(sums, pairs, np.int64(0), (side, second, first))
                ones = _on_side(sums, pairs, np.int64(1), (side, second, first))
                no = _two_class_loss(squares, share, firsts - zeros, seconds - ones)
                best = minimum(best, no + _two_class_loss(squares, share, zeros, ones))
            store(losses, (STUMP, side, first), best)
            store(losses, (LEAF, side, first), _two_class_loss(squares, share, firsts, seconds))


@inner_kernel
def _add_class(sums: tuple, count: Any, share: float) -> tuple:
    """Sums over classes: of a leaf's counts, their squares, and their products with the shares."""
    rows = as_floats(count)
    return sums[0] + rows, sums[1] + rows * rows, sums[2] + rows * share


@inner_kernel
def _class_loss(squares: Squares, sums: tuple) -> Any:
    rows, counts_squared, products = sums
    distances = rows * (1 + squares.purity) - 2.0 * products
    difference = counts_squared + rows * (rows * squares.purity - 2.0 * products)
    return _loss(squares, rows, distances, difference)


@addressed_kernel
def class_squares(shared: Any, level: int, n_seconds: int) -> None:
    problem, frames = held(shared)
    sums, pairs, losses = frames.sums[level], frames.pairs[level], frames.losses[level]
    squares, shares = problem.squares, problem.classes[SHARE]
    no_rows = splat(0.0), splat(0.0), splat(0.0)
    for first in range(0, problem.n_splits, WIDTH):
        for side in range(2):
            best, leaf = splat(int32(squares.too_dear)), no_rows
            for second in range(n_seconds):
                no = yes = no_rows
                for label in range(len(pairs)):
                    count = _on_side(sums, pairs, label, (side, second, first))
                    rest = load(sums, (side, CLASSES + label, first)) - count
                    yes = _add_class(yes, count, shares[label])
                    no = _add_class(no, rest, shares[label])
                best = minimum(best, _class_loss(squares, no) + _class_loss(squares, yes))
            for label in range(len(pairs)):
                leaf = _add_class(leaf, load(sums, (side, CLASSES + label, first)), shares[label])
            store(losses, (STUMP, side, first), best)
            store(losses, (LEAF, side, first), _class_loss(squares, leaf))


@inner_kernel
def _quantity_loss(squares: Squares, rows: Any, distances: Any, differences: Any) -> Any:
    difference = as_floats(differences)
    difference = difference * difference * squares.per_difference
    # The three sums were rounded apart, so an error of nothing can come out below zero.
    return maximum(_loss(squares, as_floats(rows), as_floats(distances), difference), 0)


@addressed_kernel
def quantity_squares(shared: Any, level: int, n_seconds: int) -> None:
    """The sums of a quantity are the three moments, the last of them not yet squared."""
    problem, frames = held(shared)
    sums, pairs, losses = frames.sums[level], frames.pairs[level], frames.losses[level]
    squares = problem.squares
    for first in range(0, problem.n_splits, WIDTH):
        for side in range(2):
            rows = load(sums, (side, CLASSES, first))
            distances = load(sums, (side, CLASSES + 1, first))
            differences = load(sums, (side, CLASSES + 2, first))
            best = splat(int32(squares.too_dear))
            for second in range(n_seconds):
                a = _on_side(sums, pairs, np.int64(0), (side, second, first))
                b = _on_side(sums, pairs, np.int64(1), (side, second, first))
                c = _on_side(sums, pairs, np.int64(2), (side, second, first))
                no = _quantity_loss(squares, rows - a, distances - b, differences - c)
                best = minimum(best, no + _quantity_loss(squares, a, b, c))
            store(losses, (STUMP, side, first), best)
            store(
                losses, (LEAF, side, first), _quantity_loss(squares, rows, distances, differences)
            )
