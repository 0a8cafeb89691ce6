"""A search of a whole table, which holds rows out if the table can spare them."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.utils.validation import has_fit_parameter

from rashowidgets.runtime.notices import muted, plural
from rashowidgets.table import Table
from rashowidgets.table.folds import hold_out
from rashowidgets.table.table import Task

SHARE = 0.2
# With fewer, the held-out rows would tell little, and the search would miss them.
FEWEST_ROWS, FEWEST_OF_A_CLASS, FEWEST_GROUPS = 600, 100, 25


@dataclass(frozen=True, eq=False)
class TableSearch:
    """A ``search`` of ``y`` on the columns ``variables`` of ``X``.

    Attributes
    ----------
    held_out : ndarray
        The positions of the rows that the search does not see.
    note : str
        Which rows it saw, and why.
    notices : tuple of str
        What it said while it ran.
    """

    search: Any
    X: pd.DataFrame
    y: pd.Series
    variables: list[Hashable]
    groups: Any
    weights: pd.Series | None = None
    held_out: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    note: str = ""
    notices: tuple[str, ...] = ()

    @property
    def test(self) -> tuple[Any, ...] | None:
        """With the columns that are left out too, so that an audit can group by them."""
        if not len(rows := self.held_out):
            return None
        more = () if self.weights is None else ({"sample_weight": self.weights.iloc[rows]},)
        return self.X.iloc[rows], self.y.iloc[rows], *more

    def split(self, may_hold_out: bool) -> "TableSearch":
        """The same search, with its groups found and its held-out rows chosen."""
        cv = self.search.get_params().get("cv")
        if may_hold_out and not (cv is None or isinstance(cv, Integral)):
            return replace(self.split(False), note=self._on_all("the folds were given"))
        is_long = len(self.X) >= FEWEST_ROWS
        note = self._on_all("they are too few to hold some out") if may_hold_out else ""
        if not (may_hold_out and is_long) and len(self.variables) == self.X.shape[1]:
            return replace(self, note=note)
        table, groups = self._read(), self.groups
        if table.grouping == "subjects":  # their column may be one that the search is not given
            groups = np.zeros(len(self.X), np.int64)
            groups[table.used] = table.groups
        rows = _spare_rows(table) if may_hold_out else np.empty(0, np.int64)
        if len(rows):
            whole = {"given": "group", "subjects": "subject", "copies": "set of copies"}
            apart = f", with each {whole[table.grouping]} on one side" if table.grouping else ""
            note = (
                f"Searched {plural(len(table) - len(rows), 'row')}; {len(rows):,} are held out for "
                f"the test and the audit{apart}."
            )
        elif may_hold_out and len(table) >= FEWEST_ROWS:
            note = self._on_all("a class or the groups are too few to hold some out")
        return replace(self, groups=groups, held_out=np.flatnonzero(table.used)[rows], note=note)

    def on_all_rows(self) -> "TableSearch":
        note = (
            f"Refitted on all {plural(len(self.X), 'row')}, so none is left to test on. Search "
            "holds rows out again."
        )
        return replace(self, search=clone(self.search), held_out=self.held_out[:0], note=note)

    def fit(self) -> "TableSearch":
        rows: Any = np.delete(np.arange(len(self.X)), self.held_out)
        rows = rows if len(self.held_out) else slice(None)  # which spares a copy
        fit_params = {}
        if self.groups is not None and has_fit_parameter(self.search, "groups"):
            fit_params["groups"] = np.asarray(self.groups)[rows]
        if self.weights is not None:
            if not has_fit_parameter(self.search, "sample_weight"):
                raise ValueError("This search takes no weights. Use sample_weight=None.")
            fit_params["sample_weight"] = self.weights.iloc[rows]
        with muted() as notices:
            self.search.fit(self._searched().iloc[rows], self.y.iloc[rows], **fit_params)
        return replace(self, notices=tuple(notices))

    def _searched(self) -> pd.DataFrame:
        return self.X.loc[:, self.X.columns.isin(self.variables)]

    def _on_all(self, reason: str) -> str:
        return f"Searched all {plural(len(self.X), 'row')}: {reason}."

    def _read(self) -> Table:
        """With the columns that are left out, so that leaving one out moves no row."""
        task: Task = "classification" if is_classifier(self.search) else "regression"
        try:
            return Table.from_data(self.X, self.y, task, self.groups)
        except ValueError:  # it may be left out because it cannot be read
            return Table.from_data(self._searched(), self.y, task, self.groups)


def _spare_rows(table: Table) -> np.ndarray:
    """The positions of the rows to hold out; none if the table cannot spare them."""
    none = np.empty(0, np.int64)
    units = np.arange(len(table)) if table.groups is None else table.groups
    is_classes = table.schema.classes is not None
    if len(table) < FEWEST_ROWS or len(np.unique(units)) < FEWEST_GROUPS:
        return none
    if is_classes and np.sort(np.bincount(table.y))[-2] < FEWEST_OF_A_CLASS:
        return none
    train, test = hold_out(table, SHARE)
    if is_classes:  # the search must know every class
        unknown = test[~np.isin(table.y[test], table.y[train])]
        test = test[~np.isin(units[test], units[unknown])]
    return test if SHARE / 2 <= len(test) / len(table) <= 1.5 * SHARE else none
