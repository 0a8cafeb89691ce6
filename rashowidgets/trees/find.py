"""From a table and its splits to the set of trees, within limits of time and memory."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rashowidgets.models import Origin
from rashowidgets.runtime.job import Job, Stopped
from rashowidgets.runtime.notices import LimitError, notify
from rashowidgets.table import Table
from rashowidgets.trees.graph import TooLarge
from rashowidgets.trees.problem import arrange
from rashowidgets.trees.search import GraphSearch
from rashowidgets.trees.splits import Splits
from rashowidgets.trees.tally import Tally
from rashowidgets.trees.tree import Training
from rashowidgets.trees.tree_set import TreeSet

# Shares of epsilon to finish one after another where a limit may strike.
_RUNGS = (0, 1 / 64, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4)


class Found(NamedTuple):
    models: TreeSet
    epsilon: float
    """Less than was asked for, if a limit stopped the search."""


class _Ladder:
    """The sets of one search, of which the last one finished is kept."""

    def __init__(self, search: GraphSearch, bound_of: Callable[[int, float], int]) -> None:
        self.search, self.bound_of = search, bound_of
        self.tally: Tally | None = None
        self.epsilon = 0.0

    def _finish(self, epsilon: float) -> None:
        search, held = self.search, self.tally.nbytes if self.tally else 0
        if not self.tally or self.bound_of(search.best, epsilon) > self.tally.graph.budget[0]:
            search.find_best(lambda best: self.bound_of(best, epsilon) - best)
            graph = search.graph(self.bound_of(search.best, epsilon), held)
            search.job.stage("Counting trees")
            self.tally = Tally(graph, search.max_bytes - held)
        self.epsilon = epsilon

    def climb(self, epsilon: float, is_timed: bool) -> None:
        """Finish ``epsilon``, or raise what stopped the search after it finished what it could."""
        if not is_timed:
            with suppress(TooLarge):
                return self._finish(epsilon)
        for share in _RUNGS:
            self._finish(epsilon * share)
        if not is_timed:
            raise TooLarge
        return self._finish(epsilon)


def find_trees(
    table: Table,
    splits: Splits,
    *,
    regularization: float = 0.01,
    epsilon: float = 0.02,
    relative: bool = False,
    max_depth: int = 4,
    keep_trivial: bool = False,
    class_weights: np.ndarray | None = None,
    max_memory: float = 2e9,
    time_limit: float | None = None,
    n_jobs: int | None = -1,
    refit: Callable[..., Any] | None = None,
) -> Found:
    """The search behind `RashomonTreeClassifier`, for callers that have checked their settings.

    The table needs one row or more, and may lack some classes. ``class_weights`` are integers.
    """
    assert table.schema.classes is not None
    weights = (
        np.ones(len(table.schema.classes), np.int64) if class_weights is None else class_weights
    )
    by_class = np.bincount(table.y, minlength=len(weights)) * weights
    leaf_mistakes = int(by_class.sum() - by_class.max())
    if time_limit is not None:  # a first use compiles, which is no part of the search
        find_trees(table.take(np.arange(1)), Splits(splits[:1]), max_depth=1)

    ladder = limit = None
    try:
        with Job(time_limit) as job:
            answers = splits.answers(table.values)
            problem, costs = arrange(
                answers, table.y, weights, regularization, max_depth, keep_trivial
            )
            leaf = costs.of_leaf(leaf_mistakes), int(by_class.argmax())
            search = GraphSearch(problem, *leaf, max_depth, max_memory, n_jobs, job)
            ladder = _Ladder(search, partial(costs.bound, relative=relative))
            ladder.climb(epsilon, is_timed=time_limit is not None)
    except TooLarge:
        limit = "max_memory"
    except Stopped as stop:
        if (limit := stop.reason) != "time_limit":
            raise
    if ladder is None or ladder.tally is None:
        raise LimitError(
            f"The search reached its {limit} before it had the best trees. Lower max_depth (now "
            f"{max_depth}) or max_splits (now {len(splits)}), or raise regularization or {limit}."
        )

    tally, finished = ladder.tally, ladder.epsilon
    notes: tuple[str, ...] = ()
    if limit:
        notes = (
            f"Stopped by {limit}: this is the complete set for epsilon={finished:.6g}, not "
            f"{epsilon:g}. Raise {limit}, or lower max_depth or max_splits.",
        )
        notify(notes[0])
    is_weighted = weights.min() < weights.max()
    origin = Origin(
        table,
        error_name=f"{'weighted ' if is_weighted else ''}training error rate",
        size_name="leaves",
        ranked_by="objective",
        baseline_error=leaf_mistakes / costs.rows,
        notes=notes,
        refit=refit,
        mistake_costs=weights[:, None] * (1 - np.eye(len(weights))) if is_weighted else None,
    )
    tally.max_bytes = max_memory
    training = Training.of(table.schema, splits, costs, weights, answers, table.y, n_jobs)
    return Found(TreeSet(origin, training, tally), finished)
