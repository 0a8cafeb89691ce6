"""From a table and its splits to the set of trees, within limits of time and memory."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rashowidgets.models import Origin
from rashowidgets.models.tree import BaseTree, Objective, Training
from rashowidgets.runtime.job import Job, Stopped
from rashowidgets.runtime.notices import LimitError, notify
from rashowidgets.splits import Split, Splits
from rashowidgets.splits.gains import compile_gains, outputs_of
from rashowidgets.table import Table
from rashowidgets.trees.graph.and_or import TooLarge
from rashowidgets.trees.graph.ranking import Ranking
from rashowidgets.trees.ladder import Ladder
from rashowidgets.trees.search.arrangement import arrange
from rashowidgets.trees.search.engine import GraphSearch
from rashowidgets.trees.subset import TreeSubset
from rashowidgets.trees.tree_set import TreeSet


class Found(NamedTuple):
    models: TreeSet
    epsilon: float
    """Less than was asked for, if a limit stopped the search."""
    margin: float | None = None
    """If epsilon was left to the search, within how much the rows cannot tell trees apart."""


def compile_search(table: Table, loss: str) -> None:
    """Get the first use over with, before a clock starts."""
    compile_gains()
    any_split = Split.missing(table.schema.variables[0], 0)
    found = find_trees(table.take(np.arange(1)), Splits([any_split]), max_depth=1, loss=loss)
    Ranking(found.models._trees.tally).compile()


def _standard_error(tree: BaseTree, table: Table) -> float:
    """That of the share of the squared error that a tree removes, over new draws of the noise."""
    leaves = tree.leaf_of(table.rows())
    outputs, weights = outputs_of(table), table.row_weights
    outputs = outputs - np.average(outputs, axis=0, weights=weights)
    sums = np.column_stack([np.bincount(leaves, weights * column) for column in outputs.T])
    fitted = (sums / np.bincount(leaves, weights)[:, None])[leaves]
    products = np.einsum("ij,ij->i", outputs - fitted, fitted)
    whole = weights @ np.einsum("ij,ij->i", outputs, outputs)
    return round(2 * np.sqrt(weights @ products**2) / whole, 10) if whole else 0.0


def find_trees(
    table: Table,
    splits: Splits,
    *,
    regularization: float = 0.01,
    epsilon: float | None = 0.02,
    relative: bool = False,
    max_depth: int = 4,
    keep_trivial: bool = False,
    class_weights: np.ndarray | None = None,
    loss: str = "error",
    min_leaf: int = 1,
    shrinkage: float = 0.0,
    max_memory: float = 2e9,
    time_limit: float | None = None,
    n_jobs: int | None = -1,
    refit: Callable[..., Any] | None = None,
) -> Found:
    """The search behind `RashomonTreeClassifier`, for callers that have checked their settings.

    The table needs one row or more, and may lack some classes. ``class_weights`` are integers.
    Under squared error, an ``epsilon`` of None is left to the search.
    """
    n_classes = 1 if table.schema.classes is None else len(table.schema.classes)
    weights = np.ones(n_classes, np.int64) if class_weights is None else class_weights
    objective = Objective(loss, regularization, weights, min_leaf, shrinkage)

    ladder = limit = None
    try:
        with Job(time_limit):
            answers = splits.answers(table.values)
            arranged = arrange(answers, table, objective, max_depth, keep_trivial)
            costs, leaf = arranged.costs, arranged.leaf_cost
            subset = partial(
                TreeSubset, Training.of(table, splits, objective, answers), costs, n_jobs
            )
            ladder = Ladder(GraphSearch(arranged, max_depth, max_memory, n_jobs), costs, relative)
            if epsilon is None:
                ladder.adapt(lambda t: _standard_error(subset(t).at_rank(0), table), regularization)
            else:
                ladder.stepwise(epsilon, is_timed=time_limit is not None)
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
        wanted = "" if epsilon is None else f", not {epsilon:g}"
        notes = (
            f"Stopped by {limit}: this is the complete set for epsilon={finished:.6g}{wanted}. "
            f"Raise {limit}, or lower max_depth or max_splits.",
        )
        notify(notes[0])
    origin = Origin(
        table,
        error_name=f"training {objective.error_name}",
        size_name="leaves",
        ranked_by="objective",
        baseline_error=costs.error(leaf),
        notes=notes,
        refit=refit,
        mistake_costs=objective.mistake_costs,
    )
    tally.max_bytes = max_memory
    return Found(TreeSet(origin, subset(tally)), finished, ladder.margin)
