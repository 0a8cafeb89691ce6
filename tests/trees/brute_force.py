"""The Rashomon set by its definition, with fractions and no shortcuts."""

import math
from fractions import Fraction
from functools import cache
from typing import Any, NamedTuple

import numpy as np


class Plain(NamedTuple):
    shape: Any
    loss: int
    mistakes: int
    leaves: int
    depth: int
    smallest_leaf: int


class Mistakes:
    """Leaves that predict their majority by weight. A loss of ``scale`` is an objective of 1."""

    min_leaf = 1

    def __init__(self, y, weights):
        self.weights, self.scale = weights, int(weights[y].sum())

    def chances(self, counts):
        return [Fraction(count, sum(counts)) for count in counts]

    def is_enough(self, y):
        return len(y) >= self.min_leaf

    def loss(self, counts, mistakes):
        return mistakes

    def leaf(self, y):
        counts, weights = np.bincount(y, minlength=len(self.weights)).tolist(), self.weights
        merits = [p * w for p, w in zip(self.chances(counts), weights.tolist(), strict=True)]
        label = merits.index(max(merits))
        mistakes = int(weights[y[y != label]].sum())
        return Plain(label, self.loss(tuple(counts), mistakes), mistakes, 1, 0, len(y))


class SquaredError(Mistakes):
    """Leaves whose squared error, over that of a single leaf, is rounded to ``scale`` units."""

    def __init__(self, y, weights, scale, min_leaf, shrinkage):
        self.weights, self.scale, self.min_leaf = weights, scale, min_leaf
        sizes = tuple(np.bincount(y).tolist())
        self.added = [Fraction(shrinkage) * size / len(y) for size in sizes]
        self.squared_error = cache(self.squared_error)
        self.whole = self.squared_error(sizes)

    def chances(self, counts):
        pooled = [count + added for count, added in zip(counts, self.added, strict=True)]
        return [part / sum(pooled) for part in pooled]

    def squared_error(self, counts):
        columns = zip(counts, self.chances(counts), strict=True)
        return sum(ones * (1 - p) ** 2 + (sum(counts) - ones) * p**2 for ones, p in columns)

    def loss(self, counts, mistakes):
        units = self.squared_error(counts) / self.whole * self.scale
        return math.floor(units + Fraction(1, 2) + Fraction(1, 10**6))


class WeightedSquares:
    """Like `SquaredError`, for any columns of outputs and any weights. ``y`` numbers the rows."""

    def __init__(self, outputs, weights, scale, min_leaf, shrinkage):
        self.outputs, self.weights, self.scale = outputs, weights, scale
        self.fewest, self.shrinkage = min_leaf if min_leaf > 1 else 1e-9, shrinkage
        self.mean = weights @ outputs / weights.sum()
        self.whole = weights @ ((outputs - self.mean) ** 2).sum(axis=1)
        self.closest_call = 1.0  # how near a leaf came to being rounded the other way
        self._leaf = cache(self._leaf)

    def is_enough(self, y):
        return self.weights[y].sum() >= self.fewest

    def estimate(self, y):
        pooled = self.weights[y] @ self.outputs[y] + self.shrinkage * self.mean
        return pooled / (self.weights[y].sum() + self.shrinkage)

    def leaf(self, y):
        return self._leaf(tuple(y.tolist()))

    def _leaf(self, rows):
        y = list(rows)
        estimate, weights = self.estimate(y), self.weights[y]
        units = weights @ ((self.outputs[y] - estimate) ** 2).sum(axis=1) / self.whole * self.scale
        self.closest_call = min(self.closest_call, abs(units % 1 - 0.5))
        return Plain(
            int(estimate.round(9).argmax()), round(units), 0, 1, 0, int(weights.sum() + 1e-9)
        )


def _sides(answers, y, rule):
    """Each split that leaves enough rows on both sides, with the rows on no and on yes."""
    for split, says_yes in enumerate(answers.T):
        if rule.is_enough(y[says_yes]) and rule.is_enough(y[~says_yes]):
            yield split, (~says_yes, says_yes)


def every_tree(answers, y, rule, depth, keep_trivial):
    trees = [rule.leaf(y)]
    for split, sides in _sides(answers, y, rule) if depth else ():
        noes, yeses = (every_tree(answers[s], y[s], rule, depth - 1, keep_trivial) for s in sides)
        trees += [
            Plain(
                (split, no.shape, yes.shape),
                no.loss + yes.loss,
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


def rashomon_set(answers, y, rule, regularization, epsilon, relative, depth, keep_trivial):
    """Each tree within the bound, with its objective."""
    trees = every_tree(answers, y, rule, depth, keep_trivial or type(rule) is not Mistakes)
    sizes = {(tree.loss, tree.leaves) for tree in trees}
    objectives = {size: Fraction(size[0], rule.scale) + regularization * size[1] for size in sizes}
    best = min(objectives.values())
    bound = best * (1 + epsilon) if relative else best + epsilon
    inside = {size: objective for size, objective in objectives.items() if objective <= bound}
    return {t: inside[t.loss, t.leaves] for t in trees if (t.loss, t.leaves) in inside}


def predict(shape, row):
    while isinstance(shape, tuple):
        shape = shape[1 + row[shape[0]]]
    return shape


def leaf_rows(shape, row, answers):
    """The training rows in the leaf that a row ends in."""
    inside = np.ones(len(answers), bool)
    while isinstance(shape, tuple):
        inside &= answers[:, shape[0]] == row[shape[0]]
        shape = shape[1 + row[shape[0]]]
    return np.flatnonzero(inside)


def leaf_counts(shape, row, answers, y, n_classes):
    return np.bincount(y[leaf_rows(shape, row, answers)], minlength=n_classes).tolist()


def reading_order(shape):
    """A tree's splits as (branch, split), level by level, yes before no."""
    places, steps = [("", shape)], []
    for branch, node in places:
        if isinstance(node, tuple):
            steps.append((branch, node[0]))
            places += [(f"{branch}y", node[2]), (f"{branch}n", node[1])]
    return tuple(steps)


def best_objective(answers, y, rule, regularization, depth):
    """The least objective, for tables with too many trees to list."""
    known = {}

    def least(rows, depth):
        if (key := (rows.tobytes(), depth)) not in known:
            best = Fraction(rule.leaf(y[rows]).loss, rule.scale) + regularization
            for _, sides in _sides(answers[rows], y[rows], rule) if depth else ():
                best = min(best, sum(least(rows[side], depth - 1) for side in sides))
            known[key] = best
        return known[key]

    return least(np.arange(len(y)), depth)
