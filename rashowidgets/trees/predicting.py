"""What all the trees of a set predict, answered from its graph."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from rashowidgets.models import MAX_LISTED, ListedModelSet, Model, ModelSet, Origin
from rashowidgets.runtime.checks import require_count
from rashowidgets.runtime.notices import LimitError, name_some
from rashowidgets.table import Rows
from rashowidgets.trees.costs import LEAVES
from rashowidgets.trees.graph.leaves import find_departures
from rashowidgets.trees.graph.predictions import Routed
from rashowidgets.trees.subset import TreeSubset


class TreePredictions(ModelSet):
    """The part of `TreeSet` that follows new rows through the trees."""

    answers_without_listing = True

    def __init__(self, origin: Origin, trees: TreeSubset) -> None:
        super().__init__(origin)
        self._trees = trees

    @property
    def _mistakes(self) -> np.ndarray:
        trees, table = self._trees, self.origin.table
        if trees.training.objective.is_squared:
            return trees.pricing.error(trees.costs) * table.n_effective
        mistakes = trees.pricing.loss(trees.costs)
        by_weight = trees.training.sums_on(()) @ trees.training.objective.class_weights
        factor = by_weight / trees.pricing.scale  # fractional weights were scaled to whole ones
        return mistakes if factor == 1 else mistakes * factor

    def _by_row(
        self, X: Any, gather: Callable[..., np.ndarray], values: np.ndarray, neutral: float
    ) -> pd.DataFrame:
        """Rows by classes, from a value for each of this set's costs."""
        classes, rows, trees = self._require_classes(), self.schema.rows(X), self._trees
        self._require_models()
        result = trees.by_row(
            rows,
            lambda routed, _: gather(routed, trees.at_root(routed, values, neutral), len(classes)),
        )
        return pd.DataFrame(result, index=rows.index, columns=classes)

    def votes(
        self,
        X: Any,
        sharpness: float = 0.0,
        weights: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None,
    ) -> pd.DataFrame:
        """Give the share of the whole set that predicts each class.

        Parameters
        ----------
        X : DataFrame or array
            Rows with the table's columns.
        sharpness : float
            Favors the better trees: a vote weighs ``exp(-sharpness * objective)``.
        weights : callable, optional
            A further weight, from two arrays: ``weights(mistakes, leaves)``. Under the Brier
            score, the squared error summed over the rows stands for the mistakes.

        Returns
        -------
        DataFrame
            Rows x classes.
        """
        self._require_models()
        if not 0 <= sharpness < math.inf:
            raise ValueError(f"sharpness must be a finite number, 0 or more, not {sharpness!r}.")
        values = np.exp(-sharpness * self._trees.tolerances)
        if weights is not None:
            values *= weights(self._mistakes, self._trees.costs & LEAVES)
            if not (np.isfinite(values).all() and values.min() >= 0 < values.max()):
                raise ValueError("weights must give finite numbers, 0 or more, and not all 0.")
            values /= values.max()
        totals = self._by_row(X, Routed.total, values, 0.0)
        return totals / totals.to_numpy().sum(axis=1, keepdims=True)

    def _shares(self, routed: Routed) -> np.ndarray:
        return self._trees.at_root(routed, 1 / self.count)

    def _mean_scores(self, rows: Rows) -> np.ndarray:
        means = self._trees.by_row(rows, lambda r, _: r.mean_scores(self._shares(r)), True)
        return means[:, 0] if self._trees.is_quantity else means / means.sum(axis=1, keepdims=True)

    def prediction_range(self, X: Any, label: Any = None) -> pd.DataFrame:
        """Give each row's lowest, mean and highest prediction over the whole set.

        Parameters
        ----------
        X : DataFrame or array
            Rows with the table's columns.
        label : optional
            For classes, the one whose probability is meant. By default the last.

        Returns
        -------
        DataFrame
            low, mean and high.
        """
        self._require_models()
        rows, output = self.schema.rows(X), self._output_of(label)
        found = self._trees.by_row(rows, lambda r, _: r.score_range(self._shares(r), output), True)
        return pd.DataFrame(found, index=rows.index, columns=["low", "mean", "high"])

    def _output_of(self, label: Any) -> int:
        if label is None:
            return -1
        if self.schema.classes is None:
            raise ValueError("label is for classes, and these trees predict a quantity.")
        if label not in (classes := self.schema.classes.tolist()):
            raise ValueError(f"label must be one of {name_some(classes)}, not {label!r}.")
        return classes.index(label)

    def departures(self, X: Any, reference: Any, margin: float = 0.0) -> pd.DataFrame:
        """Find where regression trees predict more than ``margin`` away from a reference.

        Parameters
        ----------
        X : DataFrame or array
            Rows with the table's columns.
        reference : array
            A value for each row, such as the best tree's predictions.
        margin : float
            The largest difference that does not count.

        Returns
        -------
        DataFrame
            For each row, the ``share`` of the trees that do, and the least ``tolerance`` at which
            one does, or inf.
        """
        rows, trees = self.schema.rows(X), self._trees
        if not trees.is_quantity:
            raise TypeError("departures is for regression trees; use votes or least_tolerances.")
        self._require_models()
        values = self._read_reference(reference, len(rows), margin)

        def gather(routed: Routed, positions: np.ndarray) -> np.ndarray:
            shares = routed.leaf_totals(self._shares(routed))
            tolerances = routed.leaf_least(trees.at_root(routed, trees.tolerances, np.inf))
            found = find_departures(routed, values[positions], margin, shares, tolerances)
            return np.column_stack([found.summed.clip(max=1), found.least])

        found = trees.by_row(rows, gather, reference=values)
        return pd.DataFrame(found, index=rows.index, columns=["share", "tolerance"])

    @staticmethod
    def _read_reference(reference: Any, n_rows: int, margin: float) -> np.ndarray:
        values = np.asarray(reference, float)
        if values.shape not in ((), (1,), (n_rows,)) or not np.isfinite(values).all():
            raise ValueError(
                f"reference must hold a finite number for each of the {n_rows:,} rows."
            )
        if not margin >= 0:
            raise ValueError(f"margin must be 0 or more, not {margin!r}.")
        return np.full(n_rows, values)

    def least_tolerances(self, X: Any) -> pd.DataFrame:
        return self._by_row(X, Routed.least, self._trees.tolerances, np.inf)

    def largest_disagreement(
        self, X: Any, reference: np.ndarray, margin: float = 0.0
    ) -> tuple[int, Model]:
        self._require_models()
        rows = self.schema.rows(X)
        values = self._read_reference(reference, len(rows), margin)
        routed = self._trees.route(self._trees.answers(rows))
        counts = self._trees.differences(routed, values[None], margin)[:, 0]
        count, shape, cost = routed.largest_total(counts, routed.tally.roots(self._trees.costs))
        return count, self._trees.tree(shape, cost)

    def unique(self, X: Any, k: int = 100) -> ListedModelSet:
        if (k := min(require_count("k", k), self.count)) > MAX_LISTED:
            raise LimitError(f"k must be at most {MAX_LISTED:,}.")
        return ListedModelSet.from_models(self.origin, self._trees.unique(self.schema.rows(X), k))

    def pattern_counts(self, X: Any, models: Iterable[Model]) -> list[int]:
        """Count the trees that predict as a given model does, on every row.

        Parameters
        ----------
        X : DataFrame or array
            Rows with the table's columns.
        models : iterable of Model
            Such as the result of `unique`.

        Returns
        -------
        list of int
            A count for each of ``models``.
        """
        rows = self.schema.rows(X)
        decided = np.array([model.decide(rows) for model in models])
        routed = self._trees.route(self._trees.answers(rows))

        def lanes(part: slice) -> tuple[np.ndarray, np.ndarray]:
            agrees = self._trees.differences(routed, decided[part]) == 0
            return agrees, np.ones((len(self._trees.training.splits), 1))

        return routed.tally.count_each(len(decided), lanes, self._trees.costs, self._trees.n_jobs)
