"""Exact draws from the posterior over all small trees: a Rashomon set with a soft edge.

A node splits with a fixed probability, on any split that divides its rows, and each leaf has a
Dirichlet prior on its class shares. One sum-product pass gives the evidence of every path of up to
three answers, after which a tree is drawn from the root down.
"""

import math
from functools import cache
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from rashowidgets.models.tree.packed import LEAF, PackedTrees
from rashowidgets.runtime.jit import kernel
from rashowidgets.splits.bits import as_words, branch_rows, count_bits
from rashowidgets.splits.questions import Answers

DEPTH = 4
SPLIT_CHANCE = 0.7
CONCENTRATION = 0.3
_N_NODES = 2 ** (DEPTH + 1) - 1


class TreePosterior(NamedTuple):
    """A *branch* is ``2 * split + answer``; a *path* is three branches, in rising order."""

    branches: np.ndarray  # the rows on each branch, as bits
    in_class: np.ndarray
    log_rising: np.ndarray  # by count: a class's factor in a leaf's evidence, and the total's
    evidence: np.ndarray  # the log evidence of the subtrees below each path
    chances: np.ndarray  # for the path last weighed: each split's share, then that of stopping
    here: np.ndarray  # its rows, by class
    counts: np.ndarray


def draw_small_trees(
    answers: Answers, y: np.ndarray, n_classes: int, n_trees: int, rng: np.random.Generator
) -> tuple[PackedTrees, np.ndarray]:
    """The trees, and the probability that each row's label gets from the other rows."""
    posterior = sum_over_trees(answers, y, n_classes)
    nodes = PackedTrees.empty(n_trees, _N_NODES)
    paths = np.empty((_N_NODES, DEPTH + 1), np.int64)
    _draw(posterior, rng.random(nodes.split.shape), paths, nodes.split, nodes.no)

    numbered = nodes._replace(label=np.tile(np.arange(_N_NODES, dtype=np.int8), (n_trees, 1)))
    leaves = numbered.decide(answers) + _N_NODES * np.arange(n_trees)[:, None]
    counts = np.bincount((leaves * n_classes + y).ravel(), minlength=nodes.split.size * n_classes)
    counts = counts.reshape(-1, n_classes)
    sizes = counts.sum(axis=1)
    shares = rng.gamma(counts[sizes > 0] + CONCENTRATION)
    nodes.label.ravel()[sizes > 0] = shares.argmax(axis=1)

    # Leaving a row out reweights each draw by one over the probability that it gives that row.
    others = (counts[leaves, y] - 1 + CONCENTRATION) / (
        sizes[leaves] - 1 + n_classes * CONCENTRATION
    )
    return nodes, 1 / (1 / others).mean(axis=0)


def sum_over_trees(answers: Answers, y: np.ndarray, n_classes: int) -> TreePosterior:
    branches = branch_rows(answers.flags.T.view(bool))
    in_class = as_words(y == np.arange(n_classes)[:, None])
    priors = CONCENTRATION * np.array([[1], [n_classes]])
    posterior = TreePosterior(
        branches,
        in_class,
        log_rising=gammaln(priors + np.arange(len(y) + 1)) - gammaln(priors),
        evidence=np.zeros((len(branches),) * 3),
        chances=np.empty(len(answers.flags) + 1),
        here=np.empty_like(in_class),
        counts=np.empty(n_classes, np.int64),
    )
    _sum_paths(posterior, _all_paths(len(answers.flags)))
    return posterior


@cache
def _all_paths(n_splits: int) -> np.ndarray:
    """Longest first, each as three branches and its length. The last branch holds every row."""
    return np.array(
        [
            [*path, *[2 * n_splits] * (DEPTH - 1 - length), length]
            for length in reversed(range(DEPTH))
            for splits in combinations(range(n_splits), length)
            for path in product(*((2 * split, 2 * split + 1) for split in splits))
        ]
    )


@kernel(_nrt=False, inline="always")
def _in_order(a: int, b: int, c: int) -> tuple[int, int, int]:
    low, high = min(a, b, c), max(a, b, c)
    return low, a + b + c - low - high, high


@kernel(_nrt=False, no_cpython_wrapper=True)
def _weigh(posterior: TreePosterior, a: int, b: int, c: int, length: int) -> float:
    """Fill ``chances`` for a path, and return its log evidence."""
    branches, in_class, log_rising, evidence, chances, here, counts = posterior
    n_splits, n_rows, largest, as_leaf = len(chances) - 1, 0, 0, 0.0
    for code in range(len(counts)):
        count = 0
        for word in range(branches.shape[1]):
            rows = branches[a, word] & branches[b, word] & branches[c, word] & in_class[code, word]
            here[code, word] = rows
            count += count_bits(rows)
        counts[code] = count
        n_rows, largest, as_leaf = (
            n_rows + count,
            max(largest, count),
            as_leaf + log_rising[0, count],
        )
    as_leaf -= log_rising[1, n_rows]

    n_valid, top = 0, as_leaf
    for split in range(n_splits):
        chances[split] = -np.inf
        if largest == n_rows:
            continue
        n_yes, below = 0, 0.0
        for code in range(len(counts)):
            if counts[code]:
                yes = 0
                for word in range(branches.shape[1]):
                    yes += count_bits(here[code, word] & branches[2 * split + 1, word])
                n_yes += yes
                below += log_rising[0, yes] + log_rising[0, counts[code] - yes]
        if 0 < n_yes < n_rows:
            below -= log_rising[1, n_yes] + log_rising[1, n_rows - n_yes]
            if length < DEPTH - 1:
                below = (
                    evidence[_in_order(a, b, 2 * split)] + evidence[_in_order(a, b, 2 * split + 1)]
                )
            chances[split], top, n_valid = below, max(top, below), n_valid + 1

    total = chances[n_splits] = (1 - SPLIT_CHANCE) * math.exp(as_leaf - top) if n_valid else 1.0
    for split in range(n_splits):
        is_valid = chances[split] > -np.inf
        chances[split] = (
            SPLIT_CHANCE / n_valid * math.exp(chances[split] - top) if is_valid else 0.0
        )
        total += chances[split]
    for option in range(n_splits + 1):
        chances[option] /= total
    return top + math.log(total)


@kernel(_nrt=False)
def _sum_paths(posterior: TreePosterior, paths: np.ndarray) -> None:
    for path in range(len(paths)):
        a, b, c = paths[path, 0], paths[path, 1], paths[path, 2]
        posterior.evidence[a, b, c] = _weigh(posterior, a, b, c, paths[path, 3])


@kernel(_nrt=False)
def _draw(
    posterior: TreePosterior,
    uniforms: np.ndarray,
    paths: np.ndarray,
    splits: np.ndarray,
    nos: np.ndarray,
) -> None:
    """``paths`` holds the branches that lead to each node, and in its last place how many."""
    n_splits = len(posterior.chances) - 1
    for step in range(DEPTH):
        paths[0, step] = 2 * n_splits
    paths[0, DEPTH] = 0
    for tree in range(len(uniforms)):
        node, n_nodes = 0, 1
        while node < n_nodes and paths[node, DEPTH] < DEPTH:
            length = paths[node, DEPTH]
            _weigh(posterior, paths[node, 0], paths[node, 1], paths[node, 2], length)
            chosen, left = LEAF, uniforms[tree, node]
            for split in range(n_splits):
                left -= posterior.chances[split]
                if left < 0:
                    chosen = split
                    break
            if chosen != LEAF:
                splits[tree, node], nos[tree, node] = chosen, n_nodes
                for answer in range(2):
                    for step in range(DEPTH):
                        paths[n_nodes, step] = paths[node, step]
                    paths[n_nodes, length], paths[n_nodes, DEPTH] = 2 * chosen + answer, length + 1
                    n_nodes += 1
            node += 1
