"""What a search for scores works on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rashowidgets.runtime.job import current_job
from rashowidgets.scores.counting import count_cells
from rashowidgets.scores.logistic import cell_design, fit_logistic, hessians
from rashowidgets.splits import Splits
from rashowidgets.table import Table

NO_RULE = -1  # pads the smaller sets of rules in an array
# Of each class, this many rows count as the other class (after Platt 1999), so that a rule which
# is never wrong gets a finite effect, and no total a risk of exactly 0 or 1.
_DOUBTED_ROWS = 0.25
_BLOCK_ROWS = 2**15


class FittedRules(NamedTuple):
    """Sets of rules of one size, fitted with real coefficients. Whole points can do no better."""

    rules: np.ndarray  # sets x size
    counts: np.ndarray  # sets x classes x cells
    coef: np.ndarray  # sets x the intercept and the rules
    losses: np.ndarray

    def take(self, positions: np.ndarray) -> "FittedRules":
        return FittedRules(*(part[positions] for part in self))


class ScoreProblem:
    """The answers of every row to every rule, and what a score must obey.

    Attributes
    ----------
    columns, signs : ndarray
        Each rule's column, and the sign that its points must have, or 0.
    kept : list of int
        The columns on which every score has a rule.
    rule_keys, column_keys : ndarray
        A random number for each rule, and for its column. A sum of them names a set in any order.
    """

    def __init__(self, table: Table, rules: Splits, signs: np.ndarray, kept: Sequence[int]) -> None:
        # Each of these arrays ends in an entry for NO_RULE.
        self.columns = np.array([*(rule.column for rule in rules), -1], np.int64)
        keys = np.random.default_rng(0).integers(2**59, size=len(rules) + len(table.schema.names))
        self.rule_keys = np.append(keys[: len(rules)], 0)
        self.column_keys = np.append(keys[len(rules) :], 0)[self.columns]
        self.signs, self.kept = signs, list(kept)
        self._y, self._weights = np.array(table.y, np.int64), np.array(table.row_weights, float)
        self._answers = np.ones((len(table), len(rules) + 1), np.uint8)
        for start in range(0, len(table), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            self._answers[block, :-1] = rules.answers(table.values[block])
        self.class_sizes = np.bincount(self._y, self._weights, 2)
        self.doubts = _DOUBTED_ROWS / (self.class_sizes + 1)

    def __len__(self) -> int:
        return len(self._y)

    def keys(self, rule_sets: np.ndarray) -> np.ndarray:
        return self.rule_keys[rule_sets].sum(axis=1)

    def obeys_keep(self, rule_sets: np.ndarray) -> np.ndarray:
        return (self.columns[rule_sets][..., None] == self.kept).any(axis=1).all(axis=1)

    def count(self, rule_sets: np.ndarray) -> np.ndarray:
        """Sets x classes x cells x rules: the weight that says yes. A last rule holds for all."""
        n_sets, size = rule_sets.shape
        counts, job = np.zeros((n_sets, 2, 2**size, len(self.columns))), current_job()
        count_cells(self._answers, self._y, self._weights, rule_sets, counts, job.flag)
        job.check()
        return counts

    def fit(self, rule_sets: np.ndarray, counts: np.ndarray, start: np.ndarray) -> FittedRules:
        design = cell_design(rule_sets.shape[1])[None]
        coef, losses = fit_logistic(design, counts, self.doubts, start)
        if (is_wrong := coef[:, 1:] * self.signs[rule_sets] < 0).any():
            # Points must have the right sign, which costs at least as much as an effect of zero.
            variances = np.linalg.inv(hessians(counts, coef)).diagonal(axis1=1, axis2=2)
            costs = (coef**2 / variances)[:, 1:] * is_wrong
            losses += costs.max(axis=1) / (2 * self.class_sizes.sum())
        return FittedRules(rule_sets, counts, coef, losses)
