"""The search for good sets of rules: a beam that adds rules, and then swaps them."""

import numpy as np

from rashowidgets.runtime.job import current_job
from rashowidgets.runtime.parallel import parallel_map
from rashowidgets.scores.extension import extend
from rashowidgets.scores.problem import FittedRules, ScoreProblem
from rashowidgets.scores.variety import earlier_equals, varied

BEAM_WIDTH, SWAPPED, SWAP_ROUNDS = 16, 5, 3
_COUNTS_PER_TASK, _ANSWERS_PER_TASK = 2**20, 2**26


class Beam:
    """``levels`` holds by size every set that was fitted, so a stopped search has a result too."""

    def __init__(self, problem: ScoreProblem, n_jobs: int | None) -> None:
        self.problem, self.size, self._n_jobs = problem, 0, n_jobs
        self.levels: dict[int, FittedRules] = {}
        self._extended = np.empty(0, np.int64)

    def finish(self, max_size: int) -> None:
        while self.size < max_size:
            self.grow()
        for _ in range(SWAP_ROUNDS):
            self.swap()

    def grow(self) -> None:
        """Add a rule to the best sets of the largest size so far."""
        if not self.size:
            self._extend(np.empty((1, 0), np.int64), np.zeros((1, 1)))
        elif level := self.levels.get(self.size):
            best = varied(self.problem, level.rules, level.losses, BEAM_WIDTH)
            self._extend(level.rules[best], level.coef[best])
        self.size += 1

    def swap(self) -> None:
        """Take each rule in turn out of the best sets, and try others in its place."""
        if size := max(self.levels):
            level = self.levels[size]
            losses = np.where(self.problem.obeys_keep(level.rules), level.losses, np.inf)
            best = varied(self.problem, level.rules, losses, SWAPPED + size)
            rules = [np.delete(level.rules[best], at, axis=1) for at in range(size)]
            starts = [np.delete(level.coef[best], at + 1, axis=1) for at in range(size)]
            self._extend(np.concatenate(rules), np.concatenate(starts))

    def _extend(self, rule_sets: np.ndarray, starts: np.ndarray) -> None:
        problem, size = self.problem, rule_sets.shape[1]
        keys = np.concatenate([self._extended, problem.keys(rule_sets)])
        new = np.flatnonzero(earlier_equals(keys)[len(self._extended) :] == 0)
        if not len(new):
            return current_job().advance()
        room = min(_COUNTS_PER_TASK >> size + 1, _ANSWERS_PER_TASK // len(problem))
        step = max(room // len(problem.columns), 2)
        tasks = [
            (rule_sets[own], starts[own]) for own in np.split(new, range(step, len(new), step))
        ]
        larger = self.levels.get(size + 1)
        shared = problem, problem.keys(larger.rules) if larger else keys[:0]
        found = parallel_map(
            extend, tasks, shared, self._n_jobs, local=True, units=lambda _: 1 / len(tasks)
        )
        self._store(size, [parents for parents, _ in found])
        self._store(size + 1, [children for _, children in found])
        self._extended = keys

    def _store(self, size: int, parts: list[FittedRules]) -> None:
        parts = [self.levels[size], *parts] if size in self.levels else parts
        level = FittedRules(*map(np.concatenate, zip(*parts, strict=True)))
        if len(level.rules):
            self.levels[size] = level.take(earlier_equals(self.problem.keys(level.rules)) == 0)
