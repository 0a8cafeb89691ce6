"""Which of the sets of rules that the search fitted become the pool."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from rashowidgets.runtime.arrays import inclusive
from rashowidgets.scores.logistic import cell_design
from rashowidgets.scores.points import round_points
from rashowidgets.scores.problem import NO_RULE, FittedRules, ScoreProblem
from rashowidgets.scores.variety import by_loss, varied

_LEADERS, _POLISHED, _FEWEST = 100, 10, 30
_CELLS_PER_BATCH = 2**16
_LEAST_GAIN = 0.0005  # of the loss without any rule
_SHARE_OF_LOSS, _SHARE_OF_GAIN = 0.05, 0.3


class RoundedScore(NamedTuple):
    rules: list[int]
    points: list[int]
    intercept: float
    slope: float
    loss: float


class ScorePool(NamedTuple):
    scores: list[RoundedScore]
    epsilon: float
    baseline: float


def choose_pool(
    problem: ScoreProblem,
    levels: Mapping[int, FittedRules],
    max_points: int,
    epsilon: float | None,
    max_models: int,
) -> ScorePool:
    """Round the most promising sets, and keep a varied choice of those close to the best."""
    baseline = float(entr(problem.class_sizes / problem.class_sizes.sum()).sum())
    sets = _RuleSets(problem, levels, max_points, _LEAST_GAIN * baseline)
    promise = sets.bounds + _LEAST_GAIN * baseline * sets.sizes
    losses = sets.round(by_loss(promise)[:_LEADERS])
    if np.isinf(losses).all() and np.isinf(losses := sets.round(by_loss(promise))).all():
        raise ValueError(
            "No score can use the variables in keep: in these rows they leave the risk as it is, "
            "or move it against monotone. Drop one from keep or from monotone."
        )
    if epsilon is None:
        ranked = by_loss(losses)
        best, enough = losses[ranked[0]], losses[ranked[:_FEWEST][-1]]
        wanted = max(_SHARE_OF_LOSS * best, sets.standard_error(ranked[0]), 1.1 * (enough - best))
        epsilon = float(f"{max(min(wanted, _SHARE_OF_GAIN * (baseline - best)), 0):.2g}")
    close = np.where(sets.bounds <= inclusive(losses.min() + epsilon), promise, np.inf)
    losses = sets.round(varied(problem, sets.rules, close, 5 * max_models // 4))
    losses = sets.round(by_loss(losses)[:_POLISHED], thorough=True)
    good = np.where(losses <= inclusive(losses.min() + epsilon), losses, np.inf)
    return ScorePool(sets.entries(varied(problem, sets.rules, good, max_models)), epsilon, baseline)


class _RuleSets:
    """The candidates of all sizes in one list, with the points of those rounded so far."""

    def __init__(
        self,
        problem: ScoreProblem,
        levels: Mapping[int, FittedRules],
        max_points: int,
        least_gain: float,
    ) -> None:
        self._problem, self._levels = problem, levels
        self._max_points, self._least_gain = max_points, least_gain
        self.sizes = np.concatenate([np.full(len(own.rules), n) for n, own in levels.items()])
        self._places = np.concatenate([np.arange(len(own.rules)) for own in levels.values()])
        self.rules = np.full((len(self.sizes), max(levels)), NO_RULE)
        for size, level in levels.items():
            self.rules[self.sizes == size, :size] = level.rules
        bounds = np.concatenate([level.losses for level in levels.values()])
        self.bounds = np.where(problem.obeys_keep(self.rules), bounds, np.inf)
        self._points, self._lines = np.zeros_like(self.rules), np.zeros((len(bounds), 2))
        self._losses = np.full(len(bounds), np.inf)
        keys = problem.keys(self.rules)
        order, less = np.argsort(keys), keys[:, None] - problem.rule_keys[self.rules]
        self._subsets = order[keys[order].searchsorted(less)]
        self._has_subset = (keys[self._subsets] == less) & (self.rules != NO_RULE)

    def round(self, positions: np.ndarray, thorough: bool = False) -> np.ndarray:
        """Round some more sets, and return the loss of all.

        It is inf for those not rounded, or known to do as well without one of their rules.
        """
        positions = positions if thorough else positions[np.isinf(self._losses[positions])]
        for size in set(self.sizes[positions].tolist()):
            alike, step = positions[self.sizes[positions] == size], _CELLS_PER_BATCH >> size
            for own in np.split(alike, range(step, len(alike), step)):
                candidates = self._levels[size].take(self._places[own])
                found = round_points(self._problem, candidates, self._max_points, thorough)
                self._points[own, :size], self._lines[own], self._losses[own] = found
        is_as_good = self._losses[self._subsets] <= self._losses[:, None] + self._least_gain
        return np.where((is_as_good & self._has_subset).any(axis=1), np.inf, self._losses)

    def standard_error(self, position: int) -> float:
        """That of a rounded set's loss."""
        size, (intercept, slope) = int(self.sizes[position]), self._lines[position]
        odds = cell_design(size) @ np.r_[intercept, slope * self._points[position, :size]]
        gaps = np.logaddexp(0, [odds, -odds]) - self._losses[position]
        counts = self._levels[size].counts[self._places[position]]
        return float(np.sqrt((counts * gaps**2).sum()) / counts.sum())

    def entries(self, positions: np.ndarray) -> list[RoundedScore]:
        """With their rules in the order of the table."""
        order = np.argsort(self.rules[positions] % len(self._problem.columns), axis=1)
        parts = (
            np.take_along_axis(each[positions], order, 1) for each in (self.rules, self._points)
        )
        lists = (*parts, self.sizes[positions], self._lines[positions], self._losses[positions])
        return [
            RoundedScore(rules[:size], points[:size], line[0], line[1], loss)
            for rules, points, size, line, loss in zip(*(x.tolist() for x in lists), strict=True)
        ]
