"""What the estimators for classes and for a quantity share."""

import math
import time
from collections.abc import Hashable, Mapping, Sequence
from numbers import Real
from typing import Any, Self

import numpy as np

from rashowidgets.models.origin import refit_with
from rashowidgets.models.search import Search
from rashowidgets.runtime.checks import read_seed, require_count
from rashowidgets.runtime.job import Job, Stopped
from rashowidgets.runtime.notices import LimitError
from rashowidgets.runtime.words import number
from rashowidgets.splits import Splits
from rashowidgets.splits.binning import choose_splits, in_order
from rashowidgets.table import Table
from rashowidgets.trees.costs import MAX_DEPTH
from rashowidgets.trees.find import Found, compile_search, find_trees
from rashowidgets.trees.ladder import MOST_TREES
from rashowidgets.trees.tree_set import TreeSet
from rashowidgets.trees.tuning.cross_validation import Tuned, cross_validate
from rashowidgets.trees.tuning.pilot import Leaves, Pilot

_ERROR_REGULARIZATION, _ERROR_EPSILON = 0.01, 0.02
_TUNING_SHARE = 1 / 3  # of a time limit


class TreeSearch(Search):
    """Chooses the splits, then the settings that were left out, and then finds the trees."""

    models_: TreeSet
    regularization: float | None
    epsilon: float | None
    relative: bool
    max_depth: int
    keep_trivial = True
    min_leaf: int | None
    shrinkage: float | None
    binning: str
    n_cuts: int | None
    cuts: Mapping[Hashable, Sequence[Any]] | None
    max_splits: int | None
    max_memory: float
    time_limit: float | None
    random_state: int | None
    n_jobs: int | None

    def _choose_loss(self) -> str:
        raise NotImplementedError

    def _class_weights(self, table: Table) -> np.ndarray | None:
        return None

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Find the trees of a raw table.

        Parameters
        ----------
        X : DataFrame or array
            Numbers, categories, dates and missing cells, as they are.
        y : array or Series
            Each row's class or value.
        groups : array or Series, optional
            Rows that belong together, such as one patient's. No fold parts them.
        sample_weight : array or Series, optional
            Small whole weights count as repeated rows. Any others are survey weights, which do
            not count as more data.

        Returns
        -------
        self
            With the trees in ``models_``.
        """
        loss = self._choose_loss()
        self._check_settings()
        table = self._read_table(X, y, groups, sample_weight=sample_weight)
        weights = self._class_weights(table)
        if self.time_limit is not None:
            compile_search(table, loss)
        started = time.monotonic()
        with Job(self.time_limit) as job:
            job.stage("Choosing splits and settings")
            splits, leaves, tuned = self._prepare(
                table, loss, weights, read_seed(self.random_state)
            )
        spent = time.monotonic() - started
        found = find_trees(
            table,
            splits,
            loss=loss,
            **leaves._asdict(),
            epsilon=_ERROR_EPSILON if self.epsilon is None and loss == "error" else self.epsilon,
            relative=self.relative,
            max_depth=int(self.max_depth),
            keep_trivial=self.keep_trivial,
            class_weights=weights,
            max_memory=self.max_memory,
            time_limit=None if self.time_limit is None else max(self.time_limit - spent, 0),
            n_jobs=self.n_jobs,
            refit=refit_with(self),
        )
        self.models_, self.epsilon_, self.loss_ = found.models, found.epsilon, loss
        self.regularization_, self.min_leaf_, self.shrinkage_ = leaves
        self.splits_, self.best_objective_ = splits, self.models_.best_objective
        self.tuning_, self.margin_ = tuned and tuned.trials, found.margin
        self.choices_ = "" if loss == "error" else self._describe_choices(found)
        return self

    def _prepare(
        self, table: Table, loss: str, class_weights: np.ndarray | None, seed: int
    ) -> tuple[Splits, Leaves, Tuned | None]:
        depth, weights = int(self.max_depth), class_weights if loss == "error" else None

        def splits_of(rows: Table, most: int | None) -> Splits:
            about = self.binning, self.n_cuts, self.cuts, most, depth, weights, seed, loss
            return choose_splits(rows, *about)

        given = {name: getattr(self, name) for name in Leaves._fields}
        given = {name: value for name, value in given.items() if value is not None}
        splits = splits_of(table, self.max_splits)
        if loss == "error":
            return splits, Leaves(_ERROR_REGULARIZATION)._replace(**given), None
        own = table.schema.columns(self.cuts or {})
        pilot = Pilot(table, splits, loss, depth, seed, self.n_jobs)
        if self.binning == "thresholds":
            pilot.refine(fixed=own)
        splits = splits if pilot.splits == splits else in_order(pilot.splits)
        if self.regularization is not None:
            return splits, Leaves(**given), None
        guess, n_own = pilot.first_guess()._replace(**given), sum(s.column in own for s in splits)

        def fewer_splits(rows: Table, most: int) -> Splits:
            return splits_of(rows, min(most + n_own, len(splits) or 1))

        tunes_shrinkage = self.shrinkage is None
        try:
            with Job(self.time_limit and self.time_limit * _TUNING_SHARE):
                about = loss, depth, tunes_shrinkage, seed, self.n_jobs
                tuned = cross_validate(table, guess, fewer_splits, *about)
        except (Stopped, LimitError) as stop:
            if getattr(stop, "reason", "time_limit") != "time_limit" or self.time_limit is None:
                raise
            tuned = None
        return splits, tuned.leaves if tuned else guess, tuned

    def _describe_choices(self, found: Found) -> str:
        def values(names: list[str]) -> str:
            return ", ".join(f"{name}={number(getattr(self, f'{name}_'), 'g')}" for name in names)

        parts = ["loss='brier'"] if getattr(self, "loss", "") is None else []
        if self.regularization is None:
            names = [name for name in Leaves._fields if getattr(self, name) is None]
            tried = [name for name in names if name != "min_leaf" and self.tuning_ is not None]
            if tried:
                parts.append(f"{values(tried)} by cross-validation")
            if rest := [name for name in names if name not in tried]:
                parts.append(f"{values(rest)} to suit the table's size and noise")
        if found.margin is not None and not found.models.origin.notes:
            why = ", within which the rows cannot tell trees apart"
            if found.epsilon < found.margin:
                why = (
                    f" to keep at most {MOST_TREES:,} trees, though the rows cannot tell trees "
                    f"apart within {found.margin:g}"
                )
            parts.append(f"epsilon={found.epsilon:g}{why}")
        return f"Chosen: {'; '.join(parts)}." if parts else ""

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        choices = getattr(self, "choices_", "")
        return super().__repr__(N_CHAR_MAX) + (f"\n# {choices}" if choices else "")

    def _check_settings(self) -> None:
        require_count("max_depth", self.max_depth, least=0, most=MAX_DEPTH)
        for name, low, high, wanted in (
            ("regularization", 0, 1, "None or a number from 0 to 1"),
            ("epsilon", 0, 1e6, "None or a number from 0 to 1e6"),
            ("shrinkage", 0, 1e9, "None or a number of rows from 0 to 1e9"),
            ("max_memory", 1e6, math.inf, "a number of bytes, 1e6 or more"),
        ):
            value = getattr(self, name)
            is_left_out = value is None and name != "max_memory"
            if not (is_left_out or (isinstance(value, Real) and low <= float(value) <= high)):
                raise ValueError(f"{name} must be {wanted}, not {value!r}.")
        if self.min_leaf is not None:
            require_count("min_leaf", self.min_leaf)
        for name in ("relative", "keep_trivial"):
            if not isinstance(getattr(self, name), bool | np.bool_):
                raise ValueError(f"{name} must be True or False, not {getattr(self, name)!r}.")
