"""Training rows, arranged for counting with bits.

Identical rows merge into one with a weight. To keep sums of weights a matter of counting bits, a
weight is written in digits, and each unit of each digit is an *item*. Items of one class and one
digit form a *segment*, in which all weigh the same.

A leaf's mistakes are its *ideal* score, which splits could at best reach, minus its score: the
weight of its heaviest class. Two classes need only one sum, the weight of the second minus that
of the first, and score its positive part. Squared error needs only the rows of each class.

A quantity, or squared error under weights, has no digits: each item carries values of its own.
"""

from typing import NamedTuple

import numpy as np

from rashowidgets.runtime.jit import entry_kernel
from rashowidgets.trees.graph.fingerprints import scramble

# What is summed over the items of a subset. Taking rows out of a subset lowers its best cost by
# no more than their SWING. The sums that leaves are scored on start at CLASSES.
ITEMS, IDEAL, SWING, CLASSES = range(4)
SHARE, WEIGHT = range(2)


class Squares(NamedTuple):
    """What turns sums into a squared error. Rows count in the units of their sum."""

    too_dear: float
    """A loss above that of any leaf. Mistakes read nothing else."""
    min_leaf: float = 1.0
    shrinkage: float = 0.0
    unit: float = 1.0
    """The loss for an error of 1."""
    purity: float = 0.0
    """The sum of the squared shares of the classes."""
    per_difference: float = 1.0
    """Brings a quantity's squared sum to the scale of its sum of squares."""


class TreeProblem(NamedTuple):
    branches: np.ndarray
    """The items on each branch; see ``branch_rows``."""
    answers: np.ndarray
    """Items by blocks of ``WIDTH`` splits, a bit for each split. The last line is blank."""
    segment_starts: np.ndarray
    """The first word of each segment, and the end of the last."""
    segment_weights: np.ndarray
    """Segments by sums: what an item adds to each."""
    values: np.ndarray
    """What each item adds to the last sums, for which its segment's weight is only 1 or 0."""
    salts: np.ndarray
    classes: np.ndarray
    """Each class's SHARE of the rows, and its WEIGHT in a leaf's decision."""
    squares: Squares
    n_splits: int
    per_loss: int
    per_leaf: int
    keep_trivial: int
    steps: tuple[int, ...] = ()
    """Addresses; see `steps`."""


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
