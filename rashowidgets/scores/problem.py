"""What a search for scores works on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rashowidgets.runtime.job import current_job
from rashowidgets.scores.counting import count_cells
from rashowidgets.splits import Splits
from rashowidgets.table import Table

# Of each class, this many rows count as the other class (after Platt 1999), so that a rule which
# is never wrong gets a finite effect, and no total a risk of exactly 0 or 1.
_DOUBTED_ROWS = 0.25
_BLOCK_ROWS = 2**15


class Candidate(NamedTuple):
    """Some rules, fitted with real coefficients. The loss bounds that of any whole points."""

    loss: float
    rules: tuple[int, ...]
    counts: np.ndarray  # classes x cells
    coef: np.ndarray  # the intercept, then one for each rule


class Problem:
    """The answers of every row to every rule, and what a score must obey.

    Attributes
    ----------
    columns, signs : ndarray
        Each rule's column, and the sign that its points must have, or 0.
    kept : list of int
        The columns on which every score has a rule.
    """

    def __init__(self, table: Table, rules: Splits, signs: np.ndarray, kept: Sequence[int]) -> None:
        self.columns = np.array([rule.column for rule in rules], np.int64)
        self.signs, self.kept = signs, list(kept)
        self._y, self._weights = np.array(table.y, np.int64), np.array(table.row_weights, float)
        self._answers = np.ones((len(table), len(rules) + 1), np.uint8)
        for start in range(0, len(table), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            self._answers[block, :-1] = rules.answers(table.values[block])
        self.class_sizes = np.bincount(self._y, self._weights, 2)
        doubt = _DOUBTED_ROWS / (self.class_sizes + 1)
        self._softening = np.array([[1 - doubt[0], doubt[1]], [doubt[0], 1 - doubt[1]]])

    def __len__(self) -> int:
        return len(self._y)

    def count(self, rule_sets: np.ndarray) -> np.ndarray:
        """Sets x classes x cells x rules: the weight that says yes. A last rule holds for all."""
        n_sets, size = rule_sets.shape
        counts, job = np.zeros((n_sets, 2, 2**size, len(self.columns) + 1)), current_job()
        count_cells(self._answers, self._y, self._weights, rule_sets, counts, job.flag)
        job.check()
        return counts

    def soften(self, counts: np.ndarray) -> np.ndarray:
        """What is fitted in place of ``counts``, which are fits x classes x cells."""
        return self._softening @ counts
