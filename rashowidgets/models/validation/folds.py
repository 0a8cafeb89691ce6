"""The outer folds, and the search's own folds inside each of them."""

from collections.abc import Iterable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import PredefinedSplit

from rashowidgets.table import Table
from rashowidgets.table.folds import Fold, make_folds

_OUTER_FOLDS = 5


class InnerFolds(NamedTuple):
    """A search's ``cv``, and its ``folds`` of the whole table, if it made any.

    ``are_listed`` says that a part of the table gets what is left of these folds, not new ones.
    """

    cv: Any
    folds: list[Fold]
    are_listed: bool

    def among(self, rows: np.ndarray, n_rows: int) -> list[Fold]:
        """What is left of the folds among some of the table's rows, by position in those."""
        position = np.full(n_rows, -1)
        position[rows] = np.arange(len(rows))
        moved = ((position[train], position[test]) for train, test in self.folds)
        inside = ((train[train >= 0], test[test >= 0]) for train, test in moved)
        return [(train, test) for train, test in inside if len(train) and len(test)]


def lists_folds(cv: Any) -> bool:
    """Whether ``cv`` names rows, and so fits only one table."""
    return isinstance(cv, PredefinedSplit) or (
        isinstance(cv, Iterable) and not hasattr(cv, "split")
    )


def is_splitter(cv: Any) -> bool:
    return hasattr(cv, "split") and not isinstance(cv, str)


def nest(table: Table, cv: Any, inner: InnerFolds, seed: int) -> tuple[list[Fold], InnerFolds]:
    """Outer folds whose training rows can be split again, and how to split them.

    Unless ``cv`` says otherwise, they split as the search does: by group, by time, or at random.
    """
    listed = inner._replace(are_listed=True)
    if cv is None and (inner.are_listed or is_splitter(inner.cv)):
        outer = _one_pass(inner.folds or make_folds(table, inner.cv))
        if all(len(inner.among(train, len(table))) >= 2 for train, _ in outer):
            return outer, listed  # so that a splitter gives what its folds would give as a list
    else:
        outer = make_folds(table, cv, seed, _OUTER_FOLDS)
    if table.groups is not None and inner.folds:
        fewest = min(len(np.unique(table.groups[train])) for train, _ in outer)
        if fewest < getattr(inner.cv, "n_splits", 2):
            inner = listed
    if inner.are_listed:
        outer = [fold for fold in outer if inner.among(fold[0], len(table))]
    if not outer:
        raise ValueError(
            "There are too few folds or groups to nest one search in another. Fit with three or "
            "more, or measure the models on held-out rows."
        )
    return outer, inner


def _one_pass(splits: list[Fold]) -> list[Fold]:
    """The folds up to the first that tests a row again, merged if there are many."""
    tested: set[int] = set()
    count = 0
    while count < len(splits) and tested.isdisjoint(rows := splits[count][1].tolist()):
        tested.update(rows)
        count += 1
    if count <= 2 * _OUTER_FOLDS:
        return splits[: count if count > 1 else _OUTER_FOLDS]
    parts = (splits[start:count:_OUTER_FOLDS] for start in range(_OUTER_FOLDS))
    if len(splits[0][0]) < len(splits[count - 1][0]) / 2:  # training parts that grow with time
        parts = (splits[k[0] : k[-1] + 1] for k in np.array_split(range(count), _OUTER_FOLDS))
    return [
        (reduce(np.intersect1d, (t for t, _ in part)), np.concatenate([t for _, t in part]))
        for part in parts
    ]
