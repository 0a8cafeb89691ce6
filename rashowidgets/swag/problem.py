"""What every candidate of one search is measured on."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from rashowidgets.solvers.blocks import Blocked, sort_by_fold
from rashowidgets.solvers.folds import Columns, Folds, pack_columns, pack_folds
from rashowidgets.solvers.lanes import Layout, fastest_layout, pooled_layout
from rashowidgets.solvers.metrics import Metric
from rashowidgets.solvers.svm.sigmoid import fit_sigmoids
from rashowidgets.swag.scoring import Scoring
from rashowidgets.table import Table
from rashowidgets.table.design import medians
from rashowidgets.table.folds import Fold
from rashowidgets.table.weights import subset, weighted_std

_FEWEST_ROWS_FOR_BLOCKS = 400


@dataclass(frozen=True, eq=False, repr=False)
class Problem:
    """A table with its folds and error measure. Arrays for the solvers are made on first use.

    ``splits`` is empty for AIC and BIC. With ``out_of_bag`` it is one fold that trains and tests
    on every row, and the learner predicts each row from the trees that did not see it.
    ``shrunk`` are the categories whose levels the linear classes draw toward their mean.

    Counts with an offset are fitted as rates, each weighted by its exposure: the same likelihood.
    """

    table: Table
    splits: list[Fold]
    scoring: Scoring
    seed: int = 0
    out_of_bag: bool = False
    shrunk: tuple[int, ...] = ()

    @property
    def n_classes(self) -> int:
        """0 for regression."""
        return 0 if self.table.schema.classes is None else len(self.table.schema.classes)

    @property
    def parameter_price(self) -> float:
        """What a free parameter adds to AIC or BIC."""
        return 2.0 if self.scoring.name == "aic" else float(np.log(self.table.n_effective))

    @cached_property
    def exposure(self) -> np.ndarray | None:
        return None if self.table.offset is None else np.exp(self.table.offset)

    @cached_property
    def response(self) -> np.ndarray:
        """What the solvers fit."""
        return self.table.y if self.exposure is None else self.table.y / self.exposure

    @cached_property
    def fit_weights(self) -> np.ndarray | None:
        """What each row's ``response`` weighs."""
        if self.exposure is None:
            return self.table.weights
        return self.table.row_weights * self.exposure

    @cached_property
    def folds(self) -> Folds:
        return self._pack_folds(self.fit_weights)

    def _pack_folds(self, weights: np.ndarray | None) -> Folds:
        folds = pack_folds(self.splits, len(self.table))
        if weights is not None:
            folds.train[:, : len(weights)] *= weights
        return folds

    @cached_property
    def scale(self) -> tuple[float, float]:
        """The target's mean and standard deviation."""
        y, weights = self.table.y, self.table.weights
        return float(np.average(y, weights=weights)), float(weighted_std(y, weights) or 1)

    @cached_property
    def overlap(self) -> float:
        """The folds' mean ratio of test rows to training rows."""
        weights = self.table.row_weights
        return float(np.mean([weights[test].sum() / weights[t].sum() for t, test in self.splits]))

    @cached_property
    def columns(self) -> Columns:
        """Its terms are those of `Design`, in the same order."""
        folds = self.folds if self.exposure is None else self._pack_folds(self.table.weights)
        return pack_columns(self.table.values, self._n_levels, folds)

    @cached_property
    def n_terms(self) -> np.ndarray:
        """For each variable."""
        return np.maximum(self._n_levels, 1)

    @cached_property
    def _n_levels(self) -> np.ndarray:
        variables = self.table.schema.variables
        n_levels = [v.is_categorical and len(v.categories) + (v.n_missing > 0) for v in variables]
        return np.array(n_levels, dtype=np.int64)

    @cached_property
    def metric(self) -> Metric:
        table, scoring = self.table, self.scoring
        return Metric(scoring.name, table.y, self.folds, scoring.costs, table.weights)

    @cached_property
    def error_rate(self) -> Metric:
        return Metric("error", self.table.y, self.folds, weights=self.table.weights)

    @cached_property
    def pooled(self) -> Layout:
        """A group for each fold, and a last one for all rows."""
        return pooled_layout(self.response, self.folds)

    @cached_property
    def layout(self) -> Layout:
        """The quickest way to fit the folds."""
        return fastest_layout(self.response, self.folds)

    @cached_property
    def blocked(self) -> Blocked | None:
        """The rows sorted by fold, if the folds can share their sums and that is quicker."""
        if len(self.table) < _FEWEST_ROWS_FOR_BLOCKS:
            return None
        return sort_by_fold(self.columns, self.folds, self.response)

    def sigmoids(self, margins: np.ndarray) -> np.ndarray:
        """What turns models x outputs x held-out rows of margins into probabilities."""
        rows = self.folds.test_rows
        n_repeats, weights = max(1, len(rows) / len(self.table)), subset(self.table.weights, rows)
        return fit_sigmoids(margins, self.table.y[rows], n_repeats, weights)

    def describe(self, candidate: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Over all rows: each variable's median, and each term's standard deviation."""
        weights, total = self.table.weights, self.table.n_effective
        for column in set(candidate.tolist()) - self._descriptions.keys():
            values, n_levels = self.table.values[:, [column]], self._n_levels[column]
            fill = medians(values, weights)
            filled = np.nan_to_num(values, nan=n_levels - 1 if n_levels else fill[0])
            if n_levels:
                shares = np.bincount(filled[:, 0].astype(int), weights, n_levels) / total
                self._descriptions[column] = fill, np.sqrt(shares * (1 - shares).clip(0))
            else:
                self._descriptions[column] = fill, weighted_std(filled, weights)
        fills, spreads = zip(*(self._descriptions[c] for c in candidate.tolist()), strict=True)
        return np.concatenate(fills), np.concatenate(spreads)

    @cached_property
    def _descriptions(self) -> dict[int, tuple[np.ndarray, np.ndarray]]:
        return {}

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}
