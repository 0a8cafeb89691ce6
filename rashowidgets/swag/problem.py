"""What every candidate of one search is measured on."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from rashowidgets.solvers.folds import Columns, Folds, pack_columns, pack_folds
from rashowidgets.solvers.lanes import Layout, fastest_layout, pooled_layout
from rashowidgets.solvers.metrics import Metric
from rashowidgets.solvers.svm.sigmoid import fit_sigmoids
from rashowidgets.swag.scoring import Scoring
from rashowidgets.table import Table
from rashowidgets.table.design import medians
from rashowidgets.table.folds import Fold


@dataclass(frozen=True, eq=False, repr=False)
class Problem:
    """A table with its folds and error measure. Arrays for the solvers are made on first use.

    ``splits`` is empty for AIC and BIC. With ``out_of_bag`` it is one fold that trains and tests
    on every row, and the learner predicts each row from the trees that did not see it.
    ``shrunk`` are the categories whose levels the linear classes draw toward their mean.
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
        return 2.0 if self.scoring.name == "aic" else float(np.log(len(self.table)))

    @cached_property
    def folds(self) -> Folds:
        return pack_folds(self.splits, len(self.table))

    @cached_property
    def columns(self) -> Columns:
        """Its terms are those of `Design`, in the same order."""
        return pack_columns(self.table.values, self._n_levels, self.folds)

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
        return Metric(self.scoring.name, self.table.y, self.folds, self.scoring.costs)

    @cached_property
    def error_rate(self) -> Metric:
        return Metric("error", self.table.y, self.folds)

    @cached_property
    def pooled(self) -> Layout:
        """A group for each fold, and a last one for all rows."""
        return pooled_layout(self.table.y, self.folds)

    @cached_property
    def layout(self) -> Layout:
        """The quickest way to fit the folds."""
        return fastest_layout(self.table.y, self.folds)

    def sigmoids(self, margins: np.ndarray) -> np.ndarray:
        """What turns models x outputs x held-out rows of margins into probabilities."""
        rows = self.folds.test_rows
        return fit_sigmoids(margins, self.table.y[rows], max(1, len(rows) / len(self.table)))

    def describe(self, candidate: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Over all rows: each variable's median, and each term's standard deviation."""
        for column in set(candidate.tolist()) - self._descriptions.keys():
            values, n_levels = self.table.values[:, [column]], self._n_levels[column]
            fill = medians(values)
            filled = np.nan_to_num(values, nan=n_levels - 1 if n_levels else fill[0])
            if n_levels:
                shares = np.bincount(filled[:, 0].astype(int), minlength=n_levels) / len(values)
                self._descriptions[column] = fill, np.sqrt(shares * (1 - shares))
            else:
                self._descriptions[column] = fill, filled.std(axis=0)
        fills, spreads = zip(*(self._descriptions[c] for c in candidate.tolist()), strict=True)
        return np.concatenate(fills), np.concatenate(spreads)

    @cached_property
    def _descriptions(self) -> dict[int, tuple[np.ndarray, np.ndarray]]:
        return {}

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}
