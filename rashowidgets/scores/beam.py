"""The search for good sets of rules: a beam that adds rules, and then swaps them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Protocol, TypeVar

import numpy as np

from rashowidgets.runtime.job import current_job
from rashowidgets.runtime.parallel import parallel_map
from rashowidgets.scores.extension import Parent, extend
from rashowidgets.scores.problem import Candidate, Problem

BEAM_WIDTH, SWAPPED, SWAP_ROUNDS = 20, 6, 4
_ALIKE = 2  # of the sets on the same variables, how many pass before any other's turn
_COUNTS_PER_TASK, _ANSWERS_PER_TASK = 2**20, 2**29


class Fitted(Protocol):
    @property
    def loss(self) -> float: ...
    @property
    def rules(self) -> tuple[int, ...]: ...


Entry = TypeVar("Entry", bound=Fitted)


def by_loss(entries: Iterable[Entry]) -> list[Entry]:
    """Best first. Rounding keeps the order of ties the same on every machine."""
    return sorted(entries, key=lambda e: (round(e.loss, 10), len(e.rules), sorted(e.rules)))


def varied(entries: Iterable[Entry], problem: Problem, most: int) -> list[Entry]:
    """Good entries that differ: the best, the best without each of its variables, then others.

    Otherwise they would mostly be one set of variables, at slightly different thresholds.
    """
    ranked, columns = by_loss(entries), problem.columns.tolist()
    if len(ranked) <= most:
        return ranked
    variables = [frozenset(columns[rule] for rule in entry.rules) for entry in ranked]
    seen: Counter[frozenset[int]] = Counter()
    turns = []
    for own in variables:
        turns.append(seen[own] // _ALIKE)
        seen[own] += 1
    for column in variables[0]:
        without = (at for at, own in enumerate(variables) if column not in own)
        for at in islice(without, most // (2 * len(variables[0])) or 1):
            turns[at] = -1
    turns[0] = -2
    return [ranked[at] for at in np.sort(np.argsort(turns, kind="stable")[:most])]


class Beam:
    """Holds every set of rules that was fitted, so that a stopped search has a result too."""

    def __init__(self, problem: Problem, n_jobs: int | None) -> None:
        self.problem, self.size, self._n_jobs = problem, 0, n_jobs
        self._found: dict[frozenset[int], Candidate] = {}
        self._extended: set[frozenset[int]] = set()

    def grow(self) -> None:
        """Add a rule to the best sets of the largest size so far."""
        best = varied(self._of_size(self.size), self.problem, BEAM_WIDTH)
        self._extend(
            [(each.rules, each.coef) for each in best] if self.size else [((), np.zeros(1))]
        )
        self.size += 1

    def swap(self) -> None:
        """Take each rule in turn out of the best sets, and try others in its place."""
        largest = max(map(len, self._found))
        most = SWAPPED + largest
        best = varied(filter(self._obeys_keep, self._of_size(largest)), self.problem, most)
        self._extend(
            (each.rules[:at] + each.rules[at + 1 :], np.delete(each.coef, at + 1))
            for each in best
            for at in range(largest)
        )

    def candidates(self) -> list[Candidate]:
        """Those with every kept variable, best first."""
        return by_loss(filter(self._obeys_keep, self._found.values()))

    def _of_size(self, size: int) -> list[Candidate]:
        return [each for each in self._found.values() if len(each.rules) == size]

    def _obeys_keep(self, candidate: Candidate) -> bool:
        kept, columns = self.problem.kept, self.problem.columns
        return not kept or {columns[rule] for rule in candidate.rules}.issuperset(kept)

    def _extend(self, parents: Iterable[Parent]) -> None:
        new = {frozenset(parent[0]): parent for parent in parents}
        if waiting := [parent for key, parent in new.items() if key not in self._extended]:
            n_rules, n_cells = len(self.problem.columns) + 1, 2 ** len(waiting[0][0])
            room = min(_COUNTS_PER_TASK // (2 * n_cells), _ANSWERS_PER_TASK // len(self.problem))
            step = max(min(room // n_rules, len(waiting) // 2 + 1), 1)
            tasks = [waiting[start : start + step] for start in range(0, len(waiting), step)]
            for found in self._run(tasks):
                for candidate in found:
                    self._found.setdefault(frozenset(candidate.rules), candidate)
            self._extended.update(new)
        else:
            current_job().advance()

    def _run(self, tasks: Sequence[Sequence[Parent]]) -> list[list[Candidate]]:
        shared, share = [self.problem], 1 / len(tasks)
        return parallel_map(extend, tasks, shared, self._n_jobs, local=True, units=lambda _: share)
