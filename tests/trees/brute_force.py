"""The Rashomon set by its definition, with fractions and no shortcuts."""

from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np


class Plain(NamedTuple):
    shape: Any
    mistakes: int
    leaves: int
    depth: int
    smallest_leaf: int


def every_tree(answers, y, weights, depth, keep_trivial):
    by_class = np.bincount(y, minlength=len(weights)) * weights
    trees = [Plain(int(by_class.argmax()), int(by_class.sum() - by_class.max()), 1, 0, len(y))]
    for split in range(answers.shape[1] if depth else 0):
        says_yes = answers[:, split]
        if says_yes.all() or not says_yes.any():
            continue
        noes, yeses = (
            every_tree(answers[side], y[side], weights, depth - 1, keep_trivial)
            for side in (~says_yes, says_yes)
        )
        trees += [
            Plain(
                (split, no.shape, yes.shape),
                no.mistakes + yes.mistakes,
                no.leaves + yes.leaves,
                1 + max(no.depth, yes.depth),
                min(no.smallest_leaf, yes.smallest_leaf),
            )
            for no in noes
            for yes in yeses
            if keep_trivial or no.leaves > 1 or no.shape != yes.shape
        ]
    return trees


def rashomon_set(answers, y, weights, regularization, epsilon, relative, depth, keep_trivial):
    """Each tree within the bound, with its objective."""
    trees = every_tree(answers, y, weights, depth, keep_trivial)
    rows = int(weights[y].sum())
    sizes = {(tree.mistakes, tree.leaves) for tree in trees}
    objectives = {size: Fraction(size[0], rows) + regularization * size[1] for size in sizes}
    best = min(objectives.values())
    bound = best * (1 + epsilon) if relative else best + epsilon
    inside = {size: objective for size, objective in objectives.items() if objective <= bound}
    return {t: inside[t.mistakes, t.leaves] for t in trees if (t.mistakes, t.leaves) in inside}


def predict(shape, row):
    while isinstance(shape, tuple):
        shape = shape[1 + row[shape[0]]]
    return shape


def leaf_counts(shape, row, answers, y, n_classes):
    """The training rows of each class in the leaf that a row ends in."""
    inside = np.ones(len(y), bool)
    while isinstance(shape, tuple):
        inside &= answers[:, shape[0]] == row[shape[0]]
        shape = shape[1 + row[shape[0]]]
    return np.bincount(y[inside], minlength=n_classes)


def reading_order(shape):
    """A tree's splits as (branch, split), level by level, yes before no."""
    places, steps = [("", shape)], []
    for branch, node in places:
        if isinstance(node, tuple):
            steps.append((branch, node[0]))
            places += [(f"{branch}y", node[2]), (f"{branch}n", node[1])]
    return tuple(steps)


def best_objective(answers, y, penalty, depth):
    """The least mistakes + penalty * leaves, for tables with too many trees to list."""
    best = len(y) - np.bincount(y).max() + penalty
    if depth and best > 2 * penalty:
        for yes in answers.T:
            if yes.any() and not yes.all():
                sides = (best_objective(answers[s], y[s], penalty, depth - 1) for s in (yes, ~yes))
                best = min(best, sum(sides))
    return best
