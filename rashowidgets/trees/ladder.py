"""Finishing the sets of ever larger epsilons, up to the one that is wanted or suits the table."""

import math
from collections.abc import Callable
from contextlib import suppress

from rashowidgets.runtime.job import Job, current_job
from rashowidgets.trees.costs import Costs
from rashowidgets.trees.graph.and_or import TooLarge
from rashowidgets.trees.graph.tally import TreeTally
from rashowidgets.trees.search.engine import GraphSearch

MOST_TREES = 100_000
# Shares of epsilon to finish one after another where a limit may strike.
_RUNGS = (0, 1 / 64, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4)
_GROWTH = 1.25  # of an epsilon that adapts, from one set to the next


def round_down(number: float) -> float:
    """To two digits, so that a setting reads well and can be typed again."""
    if number <= 0:
        return 0.0
    places = 1 - math.floor(math.log10(number))
    return round(math.floor(number * 10.0**places + 1e-9) / 10.0**places, places)


class Ladder:
    """The sets of one search, of which the last one finished is kept."""

    def __init__(self, search: GraphSearch, costs: Costs, relative: bool) -> None:
        self.search, self.costs, self.relative = search, costs, relative
        self.tally: TreeTally | None = None
        self.epsilon = 0.0
        self.margin: float | None = None

    def _bound(self, best: int, epsilon: float) -> int:
        return self.costs.bound(best, epsilon, self.relative)

    def _finish(self, epsilon: float) -> TreeTally:
        search, held = self.search, self.tally.nbytes if self.tally else 0
        if not self.tally or self._bound(search.best, epsilon) != self.tally.graph.budget[0]:
            search.find_best(lambda best: self._bound(best, epsilon) - best)
            graph = search.graph(self._bound(search.best, epsilon), held)
            current_job().stage("Counting trees")
            self.tally = TreeTally(graph, search.max_bytes - held)
        self.epsilon = epsilon
        return self.tally

    def stepwise(self, epsilon: float, is_timed: bool) -> None:
        """Finish ``epsilon``, or raise what stopped the search after it finished what it could."""
        if not is_timed:
            with suppress(TooLarge):
                self._finish(epsilon)
                return
        for share in _RUNGS:
            self._finish(epsilon * share)
        if not is_timed:
            raise TooLarge
        self._finish(epsilon)

    def adapt(self, standard_error: Callable[[TreeTally], float], regularization: float) -> None:
        """Finish the best tree's ``standard_error``, or as much of it as `MOST_TREES` allows."""
        tally = self._finish(0.0)
        best = self.costs.objective(self.search.best)
        unit = (best or 1.0) if self.relative else 1.0
        # That error vanishes with the signal, where chance still decides what is worth a leaf.
        margin = round_down(max(standard_error(tally), best * regularization) / unit)
        self.margin = margin
        epsilon = max(regularization / unit / 2, margin / 64)
        current_job().stage("Choosing epsilon")
        with Job(quiet=True):  # its many short steps would only flicker
            self._widen(tally, epsilon, margin, unit)

    def _widen(self, tally: TreeTally, epsilon: float, margin: float, unit: float) -> None:
        while self.epsilon < margin and tally.total <= MOST_TREES:
            tally = self._finish(min(round_down(epsilon), margin))
            epsilon *= _GROWTH
        if tally.total > MOST_TREES:
            _, costs, counts = tally.entries
            n_fitting = counts[tally.root].cumsum().searchsorted(MOST_TREES, side="right")
            too_far = self.costs.gap(self.search.best, costs[tally.root].item(n_fitting))
            self._finish(round_down(0.999 * too_far / unit))
