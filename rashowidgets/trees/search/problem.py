"""Training rows, arranged for counting with bits.

Identical rows merge into one with a weight. To keep sums of weights a matter of counting bits, a
weight is written in digits, and each unit of each digit is an *item*. Items of one class and one
digit form a *segment*, in which all weigh the same.

A leaf's mistakes are its *ideal* score, which splits could at best reach, minus its score: the
weight of its heaviest class. Two classes need only one sum, the weight of the second minus that
of the first, and score its positive part. Squared error needs only the rows of each class.
"""

from typing import NamedTuple

import numpy as np

from rashowidgets.models.tree import Objective
from rashowidgets.runtime.jit import entry_kernel
from rashowidgets.runtime.job import current_job
from rashowidgets.solvers.simd.vectors import WIDTH
from rashowidgets.splits.bits import as_words, branch_rows
from rashowidgets.trees.costs import Costs, grid_size
from rashowidgets.trees.graph.fingerprints import salts_for, scramble

# What is summed over the items of a subset. Taking rows out of a subset lowers its best cost by
# no more than their SWING. The sums that leaves are scored on start at CLASSES.
ITEMS, IDEAL, SWING, CLASSES = range(4)
SHARE, WEIGHT = range(2)


class TreeProblem(NamedTuple):
    branches: np.ndarray
    """The items on each branch; see ``branch_rows``."""
    answers: np.ndarray
    """Items by blocks of ``WIDTH`` splits, a bit for each split. The last line is blank."""
    segment_starts: np.ndarray
    """The first word of each segment, and the end of the last."""
    segment_weights: np.ndarray
    """Segments by sums: what an item adds to each."""
    salts: np.ndarray
    n_splits: int
    per_loss: int
    per_leaf: int
    keep_trivial: bool
    is_squared: bool
    """Whether the loss is squared error, which alone reads the fields below."""
    classes: np.ndarray
    """Each class's SHARE of the rows, and its WEIGHT."""
    purity: float
    """The sum of the squared shares."""
    shrinkage: float
    min_leaf: float
    units_per_error: float
    too_dear: int
    """A loss above that of any leaf."""


class Arranged(NamedTuple):
    problem: TreeProblem
    costs: Costs
    leaf_cost: int
    """That of the tree that is a single leaf, as is the label."""
    label: int


@entry_kernel
def _find_twins(rows: np.ndarray, slots: np.ndarray, group: np.ndarray, firsts: np.ndarray) -> int:
    last = len(slots) - 1
    n_groups = 0
    for row in range(len(rows)):
        slot = 0
        for word in range(rows.shape[1]):
            slot = scramble(slot ^ np.int64(rows[row, word]))[0]
        while True:
            slot &= last
            if not slots[slot]:
                firsts[n_groups] = row
                n_groups += 1
                slots[slot] = n_groups
            group[row] = slots[slot] - 1
            same = True
            for word in range(rows.shape[1]):
                same &= rows[row, word] == rows[firsts[group[row]], word]
            if same:
                break
            slot += 1
    return n_groups


def distinct_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first of each kind among lines of words, and the kind of every line."""
    group, firsts = np.empty((2, len(rows)), np.int64)
    slots = np.zeros(2 << len(rows).bit_length(), np.int32)
    return firsts[: _find_twins(rows, slots, group, firsts)], group


def _digits(numbers: np.ndarray, depth: int) -> list[tuple[int, np.ndarray]]:
    """Write numbers as (place value, digits) in the base that leaves least to count.

    A small base makes few items but many segments, and each wastes half a word in every subset.
    """
    top = int(numbers.max())
    if top == 1:
        return [(1, numbers)]
    waste = 16 << max(depth - 2, 0)

    def written_in(bits: int) -> list[tuple[int, np.ndarray]]:
        places = range(0, top.bit_length(), bits)
        return [(1 << place, numbers >> place & (1 << bits) - 1) for place in places]

    options = (written_in(bits) for bits in range(1, min(top.bit_length(), 6) + 1))
    return min(options, key=lambda option: sum(int(d.sum()) + waste for _, d in option))


def _item_weights(label: int, majority: int, class_weights: np.ndarray) -> list[int]:
    weight = int(class_weights[label])
    if len(class_weights) == 2:
        signed = weight if label else -weight
        return [signed * majority, signed if majority else -signed, signed]
    ideal = weight * (label == majority)
    return [ideal, ideal, *(weight * (label == each) for each in range(len(class_weights)))]


def _error_segments(counts: np.ndarray, class_weights: np.ndarray, depth: int) -> list[tuple]:
    """Each segment's items, as kinds of rows, with the weights of one item."""
    n_classes = len(class_weights)
    majority = (counts * class_weights).argmax(axis=1)
    if class_weights.min() == class_weights.max():
        counts = counts - counts.min(axis=1, keepdims=True)
    segments = []
    for label in range(n_classes):
        rival = 1 - label if n_classes == 2 else -1
        for winner, wins in ((label, majority == label), (rival, majority != label)):
            kinds = np.flatnonzero(wins & (counts[:, label] > 0))
            if len(kinds):
                weights = _item_weights(label, winner, class_weights)
                for place, digits in _digits(counts[kinds, label], depth):
                    segments.append((kinds.repeat(digits), [1, *(place * w for w in weights)]))
    # Rows whose classes cancel out still keep a leaf from being empty.
    balanced = np.flatnonzero(counts.sum(axis=1) == 0)
    segments.append((balanced, [1] + [0] * len(_item_weights(0, 0, class_weights))))
    return [segment for segment in segments if len(segment[0])]


def _class_segments(counts: np.ndarray, depth: int) -> list[tuple]:
    """Like ``_error_segments``, for sums that count the rows of each class."""
    segments = []
    for label, unit in enumerate(np.eye(counts.shape[1], dtype=int)):
        if len(kinds := np.flatnonzero(counts[:, label])):
            for place, digits in _digits(counts[kinds, label], depth):
                segments.append((kinds.repeat(digits), [1, 0, 0, *place * unit]))
    return [segment for segment in segments if len(segment[0])]


def arrange(
    answers: np.ndarray, y: np.ndarray, objective: Objective, depth: int, keep_trivial: bool
) -> Arranged:
    """Arrange a boolean matrix of rows by splits, with its class codes, for the search."""
    class_weights, regularization = objective.class_weights, objective.regularization
    n_splits, n_classes = answers.shape[1], len(class_weights)
    job, rows = current_job(), as_words(answers)
    job.check()
    firsts, kind = distinct_rows(rows)
    job.check()
    counts = np.bincount(kind * n_classes + y, minlength=len(firsts) * n_classes)
    counts = counts.reshape(-1, n_classes)
    sizes = np.bincount(y, minlength=n_classes)
    shares, by_class = sizes / len(y), sizes * class_weights
    impurity = int(sizes @ (len(y) - sizes)) / len(y) ** 2
    if objective.is_squared:
        # As in scikit-learn, the Brier score of two classes counts one column.
        brier = impurity / 2 if n_classes == 2 else impurity
        costs = Costs.of(regularization, grid_size(regularization, depth), 0, brier)
        leaf_loss, segments = costs.scale if impurity else 0, _class_segments(counts, depth)
    else:
        total, ideal = int(by_class.sum()), int((counts * class_weights).max(axis=1).sum())
        costs = Costs.of(regularization, total, total - ideal)
        leaf_loss = total - int(by_class.max())
        segments = _error_segments(counts, class_weights, depth)

    starts = np.cumsum([0] + [-(-len(kinds) // 64) for kinds, _ in segments])
    items = np.full(starts[-1] * 64, -1)
    for start, (kinds, _) in zip(starts, segments, strict=False):
        items[start * 64 : start * 64 + len(kinds)] = firsts[kinds]
    job.check()
    by_item = rows.take(items, axis=0).view(np.uint16)[:, : -(-n_splits // WIDTH)]
    problem = TreeProblem(
        branches=branch_rows(answers.T.take(items, axis=1).T, items >= 0),
        answers=np.vstack([by_item, np.zeros_like(by_item[:1])]),
        segment_starts=starts,
        segment_weights=np.array([weights for _, weights in segments], np.int32),
        salts=salts_for(starts[-1]),
        n_splits=n_splits,
        per_loss=costs.per_loss,
        per_leaf=costs.per_leaf,
        keep_trivial=bool(keep_trivial or objective.is_squared),
        is_squared=objective.is_squared,
        classes=np.array([shares, class_weights]),
        purity=1 - impurity,
        shrinkage=float(objective.shrinkage),
        min_leaf=float(min(objective.min_leaf, len(y))),
        units_per_error=costs.scale / (impurity * len(y) or 1.0),
        too_dear=costs.scale + 1,
    )
    return Arranged(problem, costs, costs.of_leaf(leaf_loss), int(by_class.argmax()))
