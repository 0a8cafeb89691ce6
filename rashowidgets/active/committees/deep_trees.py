"""Extremely randomized trees (Geurts, Ernst and Wehenkel 2006), on fixed splits."""

import math
from typing import NamedTuple

import numpy as np

from rashowidgets.models.tree.packed import LEAF, PackedTrees
from rashowidgets.runtime.jit import kernel
from rashowidgets.splits.questions import Answers, Questions

_BAG_SHARE = 0.7
_LARGEST_BAG = 4000
_MAX_DEPTH = 60
_DRAWS = 2**14  # Splits are drawn in advance, and used in a circle.
_PATIENCE = 20  # Draws for each wanted split: deep in a tree, most splits leave one side empty.


class DeepTrees(NamedTuple):
    nodes: PackedTrees
    bags: np.ndarray  # trees x rows
    gains: np.ndarray  # for each split, the impurity that it removed in all trees


def grow_deep_trees(
    questions: Questions, answers: Answers, y: np.ndarray, n_trees: int, rng: np.random.Generator
) -> DeepTrees:
    """Grow each tree until it fits most of the rows, from the best of some random splits."""
    bags = rng.random((n_trees, len(y)), dtype=np.float32) < min(_BAG_SHARE, _LARGEST_BAG / len(y))
    bags[np.arange(n_trees), np.arange(n_trees) % len(y)] = True
    per_column = np.bincount(questions.columns)
    # Ordered and categorical columns are drawn equally often, however many splits they have.
    urn = np.repeat(
        np.arange(len(questions.columns)), np.maximum(16 // per_column[questions.columns], 1)
    )
    n_tried = round(2 * math.sqrt(np.count_nonzero(per_column)))
    n_nodes = 2 * int(bags.sum(axis=1).max())
    grown = DeepTrees(PackedTrees.empty(n_trees, n_nodes), bags, np.zeros(len(questions.columns)))
    draws = urn[rng.integers(len(urn), size=_DRAWS)]
    rows, spans = np.empty((2, len(y)), np.uint64), np.empty((n_nodes, 3), np.int64)
    counts = np.empty((2, int(y.max()) + 1), np.int64)
    _grow(answers.flags, y, bags, draws, n_tried, rows, spans, counts, *grown.nodes, grown.gains)
    return grown


def out_of_bag(trees: DeepTrees, answers: Answers, y: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For these rows, the share of the trees grown without them that vote for their label."""
    unseen = ~trees.bags[:, rows]
    right = (trees.nodes.decide(answers) == y[rows]) & unseen
    return (right.sum(axis=0) + 1 / (y.max() + 1)) / (unseen.sum(axis=0) + 1)


@kernel(_nrt=False, inline="always")
def _sort_by_class(
    y: np.ndarray, rows: np.ndarray, start: int, end: int, counts: np.ndarray
) -> None:
    """Write a span of ``rows[0]`` to ``rows[1]``, class by class, and the ends to ``counts[1]``."""
    for code in range(counts.shape[1]):
        counts[0, code] = 0
    for at in range(start, end):
        counts[0, y[rows[0, at]]] += 1
    filled = 0
    for code in range(counts.shape[1]):
        counts[1, code] = filled
        filled += counts[0, code]
    for at in range(start, end):
        code = y[rows[0, at]]
        rows[1, counts[1, code]] = rows[0, at]
        counts[1, code] += 1


@kernel(_nrt=False, inline="always")
def _drop_absent(counts: np.ndarray) -> int:
    """Move the classes that have rows to the front, and return how many they are."""
    n_present = 0
    for code in range(counts.shape[1]):
        counts[0, n_present], counts[1, n_present] = counts[0, code], counts[1, code]
        n_present += counts[0, code] > 0
    return n_present


@kernel(_nrt=False, inline="always")
def _purity(
    says_yes: np.ndarray, by_class: np.ndarray, counts: np.ndarray, n_present: int, n_rows: int
) -> float:
    """Gini's sum of squared counts over size, for both sides; -1 if a side is empty."""
    n_yes = squares_yes = squares_no = 0
    for code in range(n_present):
        yes = 0
        for at in range(counts[1, code] - counts[0, code], counts[1, code]):
            yes += says_yes[by_class[np.uint64(at)]]
        n_yes += yes
        squares_yes += yes * yes
        squares_no += (counts[0, code] - yes) * (counts[0, code] - yes)
    if n_yes == 0 or n_yes == n_rows:
        return -1.0
    return squares_yes / n_yes + squares_no / (n_rows - n_yes)


@kernel(_nrt=False)
def _grow(
    says_yes: np.ndarray,
    y: np.ndarray,
    bags: np.ndarray,
    draws: np.ndarray,
    n_tried: int,
    rows: np.ndarray,
    spans: np.ndarray,
    counts: np.ndarray,
    splits: np.ndarray,
    nos: np.ndarray,
    labels: np.ndarray,
    gains: np.ndarray,
) -> None:
    """``spans`` holds each node's start and end in ``rows[0]``, and its depth."""
    n_classes, drawn = counts.shape[1], 0
    for tree in range(len(bags)):
        size = 0
        for row in range(len(y)):
            if bags[tree, row]:
                rows[0, size] = row
                size += 1
        spans[0, 0], spans[0, 1], spans[0, 2] = 0, size, 0
        node, n_nodes = -1, 1
        while node + 1 < n_nodes:
            node += 1
            start, end, depth = spans[node, 0], spans[node, 1], spans[node, 2]
            _sort_by_class(y, rows, start, end, counts)
            label, squares = tree % n_classes, 0  # Trees take turns in breaking ties.
            for code in range(n_classes):
                squares += counts[0, code] * counts[0, code]
                if counts[0, code] > counts[0, label]:
                    label = code
            labels[tree, node] = label
            if counts[0, label] == end - start or depth == _MAX_DEPTH:
                continue

            best, best_purity, tried, n_present = LEAF, 0.0, 0, _drop_absent(counts)
            for _ in range(_PATIENCE * n_tried):
                drawn = (drawn + 1) & (_DRAWS - 1)
                purity = _purity(says_yes[draws[drawn]], rows[1], counts, n_present, end - start)
                tried += purity > 0
                if purity > best_purity:
                    best, best_purity = draws[drawn], purity
                if tried == n_tried:
                    break
            if best == LEAF:
                continue

            gains[best] += best_purity - squares / (end - start)
            middle, last = start, end - 1
            for at in range(end - start):
                row = rows[1, at]
                rows[0, middle] = rows[0, last] = row
                middle += 1 - says_yes[best, row]
                last -= says_yes[best, row]
            splits[tree, node], nos[tree, node] = best, n_nodes
            spans[n_nodes, 0], spans[n_nodes, 1], spans[n_nodes, 2] = start, middle, depth + 1
            n_nodes += 1
            spans[n_nodes, 0], spans[n_nodes, 1], spans[n_nodes, 2] = middle, end, depth + 1
            n_nodes += 1
