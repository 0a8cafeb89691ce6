"""Resolving ``cv`` and ``groups`` into one fixed list of folds."""

import warnings
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from sklearn import model_selection
from sklearn.utils import check_random_state

from rashowidgets.runtime.notices import name_some, notify, plural
from rashowidgets.table.copies import row_hashes
from rashowidgets.table.table import Table

Fold = tuple[np.ndarray, np.ndarray]

_PLACED_ONE_BY_ONE = 60


def make_folds(
    table: Table,
    cv: Any = None,
    random_state: Any = 0,
    n_splits: int = 10,
    n_repeats: int = 1,
    by_content: bool = False,
) -> list[Fold]:
    """The (train, test) row positions in ``table`` of every fold.

    ``cv`` is None (``n_splits`` folds, ``n_repeats`` times), a number of folds, a scikit-learn
    splitter, or an iterable of (train, test) positions in the rows as the user gave them.
    Folds made here are shuffled and stratified, keep groups whole, and have about equal
    weight. With ``by_content`` they do not depend on the order of the rows.
    """
    if cv is None:
        return _shuffled_folds(table, n_splits, n_repeats, random_state, by_content)
    if isinstance(cv, Integral) and int(cv) >= 2:
        return _shuffled_folds(table, int(cv), 1, random_state, by_content)
    if isinstance(cv, str) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise ValueError(
            f"cv must be a number of folds of at least 2, a splitter or a list of (train, test) "
            f"pairs, not {cv!r}."
        )
    if hasattr(cv, "split") and not isinstance(cv, model_selection.PredefinedSplit):
        folds = list(cv.split(table.values, table.y, table.given_groups))
    else:
        pairs = cv.split() if hasattr(cv, "split") else cv
        folds = [(_renumber(train, table), _renumber(test, table)) for train, test in pairs]
    if not folds:
        raise ValueError("cv gave no folds. A generator can be used only once; pass a list.")
    if any(not len(train) or not len(test) for train, test in folds):
        raise ValueError("cv gave a fold with no training rows or no test rows; leave it out.")
    if table.grouping != "given" and table.needs_groups and _parts_groups(folds[0], table):
        rows = "copies of a row" if table.grouping == "copies" else "rows of a subject"
        notify(
            f"cv puts {rows} on both sides of a split, so its errors are too low. Give cv as a "
            "number to keep them together."
        )
    return folds


def hold_out(table: Table, share: float, random_state: Any = 0) -> Fold:
    """The positions of training rows, and of about ``share`` of the rows for a test.

    Classes are spread evenly, and groups kept whole.
    """
    shares = np.array([1 - share, share])
    parts = _deal_groups(table, _units(table), shares, check_random_state(random_state))
    return np.flatnonzero(parts == 0), np.flatnonzero(parts == 1)


def _parts_groups(fold: Fold, table: Table) -> bool:
    groups = table.groups
    return groups is not None and bool(np.isin(groups[fold[1]], groups[fold[0]]).any())


def _renumber(positions: Any, table: Table) -> np.ndarray:
    """Positions among the rows as given, as positions among the rows that have a target."""
    try:
        given = np.arange(len(table.used))[np.asarray(positions)]
    except IndexError:
        raise ValueError(f"cv must hold row positions below {len(table.used):,}.") from None
    return (np.cumsum(table.used) - 1)[given[table.used[given]]]


def _shuffled_folds(
    table: Table, n_splits: int, n_repeats: int, random_state: Any, by_content: bool
) -> list[Fold]:
    n_splits = _possible_splits(table, n_splits)
    rng = check_random_state(random_state)
    if table.groups is not None or table.weights is not None or by_content:
        units, shares = _units(table, by_content), np.full(n_splits, 1 / n_splits)
        dealt = (_deal_groups(table, units, shares, rng) for _ in range(n_repeats))
        tests = (parts == part for parts in dealt for part in range(n_splits))
        return [(np.flatnonzero(~test), np.flatnonzero(test)) for test in tests if test.any()]
    is_stratified = table.schema.classes is not None and np.bincount(table.y).max() >= n_splits
    splitter = model_selection.StratifiedKFold if is_stratified else model_selection.KFold
    repeats = (splitter(n_splits, shuffle=True, random_state=rng) for _ in range(n_repeats))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")  # our notice has said so
        return [fold for cv in repeats for fold in cv.split(table.values, table.y)]


def _units(table: Table, by_content: bool = False) -> np.ndarray:
    """Each row's group, or else the row itself, numbered from 0."""
    units = np.arange(len(table)) if table.groups is None else table.groups
    if not by_content:
        return units if table.groups is None else pd.factorize(units)[0]
    order = np.argsort(row_hashes(table.values, table.y), kind="stable")
    numbered = np.empty_like(order)
    numbered[order] = pd.factorize(units[order])[0]
    return numbered


def _class_shares(table: Table, groups: np.ndarray) -> tuple[csr_array, np.ndarray]:
    """Each group's share of each class, and the classes' totals."""
    classes = np.zeros_like(groups) if table.schema.classes is None else table.y
    weights = table.row_weights
    if (counts := table.counts) is not None:  # to round as repeated rows would
        groups, classes = groups.repeat(counts), classes.repeat(counts)
        weights = np.ones(len(groups))
    totals = np.bincount(classes, weights)
    return csr_array((weights / totals[classes], (groups, classes))), totals


def _deal_groups(
    table: Table, groups: np.ndarray, shares: np.ndarray, rng: np.random.RandomState
) -> np.ndarray:
    """Each row's part, such that groups stay whole and the parts get these shares of each class.

    The weightiest groups go one by one where they are most needed. The rest fill what is lacking,
    class by class, in a few steps; scikit-learn's StratifiedGroupKFold takes a step per group.
    """
    weights, totals = _class_shares(table, groups)
    sums = weights.sum(axis=1)
    parts, filled = np.full(len(sums), -1), np.zeros((len(shares), len(totals)))

    jittered = -sums * rng.uniform(0.5, 1, len(sums))  # so that repeats differ
    count = min(max(_PLACED_ONE_BY_ONE, len(shares)), len(sums))
    largest = np.argpartition(jittered, count - 1)[:count]
    largest = largest[np.argsort(jittered[largest])]
    for group, weight in zip(largest, weights[largest].toarray(), strict=True):
        parts[group] = np.argmin(filled @ (weight + 1e-9) / shares)
        filled[parts[group]] += weight

    by_class = weights.tocsc()
    for code in np.argsort(totals, kind="stable"):
        own = slice(*by_class.indptr[code : code + 2])
        members, weight = by_class.indices[own], by_class.data[own]
        is_placed = parts[members] >= 0
        has = np.bincount(parts[members[is_placed]], weight[is_placed], len(shares))
        if len(free := rng.permutation(np.flatnonzero(~is_placed))):
            lacking, ends = np.maximum(shares - has, 0).cumsum(), weight[free].cumsum()
            middles = (ends - weight[free] / 2) / ends[-1]
            parts[members[free]] = np.searchsorted(lacking / lacking[-1], middles)
    return parts[groups]


def _possible_splits(table: Table, wanted: int) -> int:
    unit = "row" if table.groups is None else "group"
    units = np.arange(len(table)) if table.groups is None else table.groups
    most = len(table) if table.groups is None else len(pd.unique(units))
    if most < 2:
        raise ValueError(f"Cross-validation needs two {unit}s or more, but has 1 sample to split.")
    cause = f"the table has only {plural(most, unit)}"
    if table.schema.classes is not None:
        present = np.unique(table.y)
        sizes = [len(pd.unique(units[table.y == code])) for code in present.tolist()]
        most, rarest = min(sizes), table.schema.classes[present[[np.argmin(sizes)]]]
        cause = f"class {name_some(rarest)} has only {plural(most, unit)}"
    if most >= wanted:
        return wanted
    notify(f"Using {max(2, most)} folds instead of {wanted}, because {cause}.")
    return max(2, most)
