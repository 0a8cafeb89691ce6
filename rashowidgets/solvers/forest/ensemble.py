"""Random forests on plain arrays, grown as scikit-learn's default forests are."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from rashowidgets.runtime.jit import entry_kernel
from rashowidgets.runtime.job import current_job
from rashowidgets.solvers.forest.growth import (
    Nodes,
    Scratch,
    SortedTerms,
    descend,
    draw_bag,
    find_neighbors,
    grow_tree,
)
from rashowidgets.solvers.forest.votes import BLOCK, Steps, sum_votes

N_TREES = 500
_CELLS_PER_CALL = 250_000  # about 30 ms of growing, after which the job is checked
_ENTRIES_PER_ROW = 16  # among which fractional weights are shared out
_RARE = 5  # An indicator is a level if at most one row in so many has it.
_TERMS_PER_ORDERING = 50
_SCRAMBLER = np.uint32(0x9E3779B1)


class Pool(NamedTuple):
    """The rows that bags are drawn from, each about as often as it weighs, and a bag's size."""

    rows: np.ndarray
    bag_size: int

    @classmethod
    def of(cls, rows: np.ndarray, weights: np.ndarray | None) -> "Pool":
        """``weights`` has one for every row of the table."""
        if weights is None:
            return cls(rows.astype(np.uint32), len(rows))
        own = weights[rows]
        scale = 1 if (own % 1 == 0).all() else _ENTRIES_PER_ROW / own.mean()
        entries = np.diff(np.rint(own.cumsum() * scale).astype(np.int64), prepend=0)
        return cls(rows.astype(np.uint32).repeat(entries), max(1, round(float(own.sum()))))


@dataclass(frozen=True)
class Forest:
    """A fitted forest.

    Examples
    --------
    >>> X = np.arange(20.0).reshape(-1, 1)
    >>> forest = Forest.fit(X, X[:, 0] >= 10, n_classes=2)
    >>> forest.predict(np.array([[1.0], [18.0]])).round(1).tolist()
    [[1.0, 0.0], [0.0, 1.0]]
    """

    nodes: Nodes
    roots: np.ndarray
    n_terms: int
    n_classes: int

    @classmethod
    def fit(
        cls,
        X: np.ndarray,
        y: np.ndarray,
        n_classes: int = 0,
        n_trees: int = N_TREES,
        seed: int = 0,
        weights: np.ndarray | None = None,
    ) -> "Forest":
        """Fit rows x terms ``X``, which has no NaN, to class codes or, with no classes, numbers."""
        training = sort_terms(X.T, y, n_classes)
        training = training._replace(**Pool.of(training.rows, weights)._asdict())
        scratch, tree = _allocate(training, n_classes)
        parts, sizes = [], []
        for seeds in _batches(training, tree_seeds(seed, n_trees)):
            nodes = _empty_nodes(len(seeds) * len(tree.left), n_classes)
            sizes.append(np.empty(len(seeds), np.int64))
            _grow_trees(training, scratch, seeds, nodes, sizes[-1])
            parts.append([field[: sizes[-1].sum()] for field in nodes])
        roots = np.concatenate([[0], *sizes]).cumsum()[:-1]
        nodes = Nodes(*map(np.concatenate, zip(*parts, strict=True)))
        return cls(nodes, roots, X.shape[1], n_classes)

    @property
    def nbytes(self) -> int:
        """With room for the `Steps` of a forest of classes."""
        return sum(field.nbytes for field in self.nodes) + 12 * len(self.nodes.left)

    def predict(self, X: np.ndarray) -> np.ndarray:
        """The mean over the trees: class shares (rows x classes), or one number per row."""
        n_trees = len(self.roots)
        # Votes by bits visit every node, which pays only if there are rows enough.
        if self.n_classes and len(X) >= min(BLOCK, len(self.nodes.left) / n_trees / 4):
            sums = self._by_block(X, partial(sum_votes, self._steps, self.nodes.value))
        else:
            sums = self._by_block(X, partial(self._sum_leaves, 1))[:, 0]
        if not self.n_classes:
            return sums[:, 0] / n_trees
        sums = sums.round(9)  # A tie stays one in whichever order it was summed.
        if self.n_classes <= 2:
            sums = np.hstack([n_trees - sums, sums])[:, : self.n_classes]
        return sums / n_trees

    def predict_by_tree(self, X: np.ndarray) -> np.ndarray:
        """What each tree predicts: class codes or numbers, trees x rows."""

        def decide(values: np.ndarray) -> np.ndarray:
            leaves = self._sum_leaves(len(self.roots), values)
            if self.n_classes > 2:
                return leaves.argmax(axis=2)
            return (leaves[..., 0] > 0.5).astype(np.int64) if self.n_classes else leaves[..., 0]

        return self._by_block(X, decide).T

    @cached_property
    def _steps(self) -> Steps:
        return Steps.of(self.nodes, self.roots, self.n_terms)

    def _by_block(self, X: np.ndarray, predict: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Join what ``predict`` gives, rows first, for blocks of terms x rows."""
        if X.shape[1] != self.n_terms:
            raise ValueError(f"The forest was fitted on {self.n_terms} columns, not {X.shape[1]}.")
        job, blocks = current_job(), []
        for start in range(0, max(len(X), 1), BLOCK):
            job.check()
            blocks.append(predict(np.array(X[start : start + BLOCK].T, np.float64, order="C")))
        return np.concatenate(blocks)

    def _sum_leaves(self, n_sums: int, values: np.ndarray) -> np.ndarray:
        """Rows x sums x outputs."""
        sums = np.zeros((n_sums, values.shape[1], self.nodes.value.shape[1]))
        waiting, reached = np.empty((2, values.shape[1]), np.uint32)
        _add_leaves(self.nodes, self.roots, values, waiting, reached, sums)
        return sums.swapaxes(0, 1)


def tree_seeds(seed: int, shape: int | tuple[int, ...]) -> np.ndarray:
    return np.random.default_rng(seed).integers(2**63, size=shape)


def sort_terms(values: np.ndarray, y: np.ndarray, n_classes: int) -> SortedTerms:
    """Prepare terms x rows ``values`` for training on every row."""
    values = np.array(values, np.float64, order="C")
    terms, rows = values.shape
    order = values.argsort(axis=1, kind="stable").astype(np.uint32)
    positions = np.arange(rows, dtype=np.uint32)
    rank = np.empty_like(order)
    rank[np.arange(terms)[:, None], order] = positions
    has_ties = (np.diff(np.take_along_axis(values, order, axis=1)) == 0).any(axis=1)
    terms_per_split = math.isqrt(terms) if n_classes else terms
    # Terms are ordered by a hash of their ranks, so the order of the columns changes no tree.
    by_content = (rank @ (positions * positions * _SCRAMBLER + 1)).argsort(kind="stable")
    target = np.array(y, np.float64)
    levels = _find_levels(values, terms_per_split if n_classes <= 2 else 0)
    everything = Pool(positions, rows)
    return SortedTerms(
        values, order, rank, has_ties, target, *everything, by_content, terms_per_split, *levels
    )


def _find_levels(values: np.ndarray, terms_per_split: int) -> tuple[np.ndarray, ...]:
    """The rare indicators, if summing them all costs less than ordering the terms of a split."""
    terms, rows = values.shape
    is_level, ones = np.zeros(terms, bool), np.empty((0, 2), np.int64)
    if _RARE <= terms <= _TERMS_PER_ORDERING * terms_per_split:
        counts = np.count_nonzero(values, axis=1)
        rare = (counts == np.count_nonzero(values == 1, axis=1)) & (_RARE * counts <= rows)
        rare &= counts > 0
        if counts[rare].sum() <= rows * terms_per_split:
            is_level, ones = rare, np.argwhere((values == 1).T & rare)
    starts = ones[:, 0].searchsorted(np.arange(rows + 1))
    return is_level, ones[:, 1].astype(np.uint32), starts.astype(np.uint64)


def predict_held_out(
    training: SortedTerms,
    n_classes: int,
    held_out: np.ndarray,
    seeds: np.ndarray,
    pools: Sequence[Pool] = (),
) -> np.ndarray:
    """Outputs x ``held_out`` rows, each averaged over the trees whose bags lack the row.

    For rows outside ``training.rows`` that is every tree; for the others, this is the out-of-bag
    prediction. No tree is kept. With ``pools``, each serves an equal share of the trees.
    """
    scratch, tree = _allocate(training, n_classes)
    rows = len(training.target)
    sums, counts = np.zeros((rows, tree.value.shape[1])), np.zeros(rows)
    distinct = np.flatnonzero(np.bincount(held_out))
    trainings = [training._replace(**pool._asdict()) for pool in pools] or [training]
    for own, some in zip(trainings, np.array_split(seeds, len(trainings)), strict=True):
        for batch in _batches(own, some):
            _add_held_out_leaves(own, scratch, batch, tree, distinct, sums, counts)
    return sums[held_out].T / np.maximum(counts[held_out], 1)


def _batches(training: SortedTerms, seeds: np.ndarray) -> Iterator[np.ndarray]:
    job = current_job()
    trees = max(1, _CELLS_PER_CALL // (len(training.target) * max(training.terms_per_split, 1)))
    for start in range(0, len(seeds), trees):
        job.check()
        yield seeds[start : start + trees]


def _empty_nodes(count: int, n_classes: int) -> Nodes:
    term, left = np.empty((2, count), np.uint32)
    return Nodes(term, np.empty(count), left, np.empty((count, n_classes if n_classes > 2 else 1)))


def _allocate(training: SortedTerms, n_classes: int) -> tuple[Scratch, Nodes]:
    """Room to grow one tree."""
    rows = len(training.target)
    bag, ordered, waiting, reached = np.empty((4, rows + 1), np.uint32)
    scratch = Scratch(
        random=np.zeros(1, np.uint64),
        weight=np.empty(rows),
        rows=bag,
        spans=np.empty((2 * rows, 3), np.uint32),
        terms=training.terms.astype(np.uint32),
        marks=np.zeros(math.ceil(rows / 64), np.uint64),
        marked_words=np.zeros(math.ceil(rows / 64**2), np.uint64),
        ordered=ordered,
        class_weights=np.empty((2, n_classes)),
        level_sums=np.empty((len(training.terms), 2)),
        waiting=waiting,
        reached=reached,
    )
    return scratch, _empty_nodes(2 * rows, n_classes)


@entry_kernel
def _grow_trees(
    training: SortedTerms, scratch: Scratch, seeds: np.ndarray, nodes: Nodes, sizes: np.ndarray
) -> None:
    used = 0
    for tree, seed in enumerate(seeds):
        rest = Nodes(
            nodes.term[used:], nodes.threshold[used:], nodes.left[used:], nodes.value[used:]
        )
        sizes[tree] = grow_tree(training, scratch, rest, draw_bag(training, scratch, seed))
        used += sizes[tree]


@entry_kernel
def _add_leaves(
    nodes: Nodes,
    roots: np.ndarray,
    values: np.ndarray,
    waiting: np.ndarray,
    reached: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add up the leaves that rows reach, in one sum for all trees or in one for each."""
    for tree, root in enumerate(roots):
        for row in range(len(waiting)):
            waiting[row] = row
        descend(nodes, root, values, waiting, len(waiting), reached)
        own = sums[tree % len(sums)]
        for output in range(own.shape[1]):
            for row in range(len(waiting)):
                own[row, output] += nodes.value[reached[row], output]


@entry_kernel
def _add_held_out_leaves(
    training: SortedTerms,
    scratch: Scratch,
    seeds: np.ndarray,
    tree: Nodes,
    held_out: np.ndarray,
    sums: np.ndarray,
    counts: np.ndarray,
) -> None:
    waiting, reached, unseen = scratch.waiting, scratch.reached, scratch.ordered
    has_one_term = len(training.values) == 1
    for seed in seeds:
        distinct = draw_bag(training, scratch, seed)
        if has_one_term:
            find_neighbors(training, scratch, tree)
        else:
            grow_tree(training, scratch, tree, distinct)
        count = np.int64(0)
        for row in held_out:
            waiting[np.uint64(count)] = unseen[np.uint64(count)] = row
            count += scratch.weight[np.uint64(row)] == 0.0
        if not has_one_term:
            descend(tree, np.int64(0), training.values, waiting, count, reached)
        for output in range(sums.shape[1]):
            for position in range(count):
                row = unseen[position]
                sums[row, output] += tree.value[reached[row], output]
                counts[row] += output == 0
