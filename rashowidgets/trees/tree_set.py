"""The set of trees, which answers from its graph and lists trees only when asked to."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property, partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from rashowidgets.models import MAX_LISTED, ListedModelSet, Model, ModelSet, Origin
from rashowidgets.models.model_set import between
from rashowidgets.models.tree import Objective, Tree
from rashowidgets.runtime.checks import require_count
from rashowidgets.runtime.notices import LimitError
from rashowidgets.splits import Splits
from rashowidgets.table import Rows
from rashowidgets.table.schema import as_names
from rashowidgets.trees.costs import LEAVES
from rashowidgets.trees.graph import restrict
from rashowidgets.trees.graph.predictions import Routed
from rashowidgets.trees.graph.prefixes import Overview, as_prefix, read_prefix
from rashowidgets.trees.graph.probabilities import total_probabilities
from rashowidgets.trees.subset import TreeSubset
from rashowidgets.trees.usage import Usage


class TreeSet(ModelSet):
    """Every tree of a Rashomon set, ordered by objective and then by size.

    Counts, filters, votes, mean probabilities and distinct patterns are exact. They come from a
    graph in which trees share their subtrees, so they work on sets far too large to list.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from rashowidgets import RashomonTreeClassifier
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> models = RashomonTreeClassifier(loss="error").fit(X, y).models_
    >>> simple = models.filter(max_depth=2, avoids=["petal width (cm)"])
    >>> simple[0].variables
    ('petal length (cm)',)
    >>> models.votes(X[:1]).to_numpy().tolist()
    [[1.0, 0.0, 0.0]]
    """

    answers_without_listing = True

    def __init__(self, origin: Origin, trees: TreeSubset) -> None:
        super().__init__(origin)
        self._trees = trees

    def __reduce__(self) -> tuple:
        return TreeSet, (self.origin, self._trees)

    @property
    def splits(self) -> Splits:
        """The splits that the search chose from. A prefix names them by position."""
        return self._trees.training.splits

    @property
    def objective(self) -> Objective:
        """What the search minimized: its ``loss``, ``regularization`` and so on."""
        return self._trees.training.objective

    @property
    def best_objective(self) -> float:
        """The objective of the first tree."""
        self._require_models()
        return self._trees.pricing.objective(self._trees.costs.item(0))

    @property
    def count(self) -> int:
        return self._trees.ends[-1]

    def _model(self, rank: int) -> Tree:
        return self._trees.at_rank(rank)

    # Narrowing

    @cached_property
    def _split_columns(self) -> np.ndarray:
        return np.array([split.column for split in self.splits], np.int64)

    def within(self, tolerance: float) -> "TreeSet":
        """Lower epsilon, without a new search.

        Parameters
        ----------
        tolerance : float
            How far a tree's objective may lie above the best, inclusive.

        Returns
        -------
        TreeSet
        """
        if not tolerance >= 0:
            raise ValueError(f"tolerance must be 0 or more, not {tolerance!r}.")
        inside = between(self._trees.tolerances, None, tolerance)
        return TreeSet(self.origin, self._trees.keep(inside))

    def as_far_as(self, others: Iterable[Any]) -> "TreeSet":
        """Other trees of the same search, as a graph, without those past this set's epsilon.

        :meta private:
        """
        if isinstance(others, TreeSet):
            inside = np.isin(others._trees.costs, self._trees.costs)
            return TreeSet(self.origin, others._trees.keep(inside))
        return TreeSet(self.origin, self._trees.holding(others))

    def filter(
        self,
        uses: Iterable[Hashable] = (),
        avoids: Iterable[Hashable] = (),
        max_size: int | None = None,
        max_error: float | None = None,
        min_size: int | None = None,
        min_error: float | None = None,
        max_depth: int | None = None,
        min_leaf: int | None = None,
        prefix: Iterable[tuple[str, int]] = (),
    ) -> "TreeSet":
        """Keep the trees that meet every condition. Bounds are inclusive.

        Parameters
        ----------
        uses, avoids : list of column names
            A tree must split on all of ``uses``, and on none of ``avoids``.
        min_size, max_size : int, optional
            Bounds on its leaves.
        min_error, max_error : float, optional
            Bounds on its training error.
        max_depth : int, optional
            The most splits on a path.
        min_leaf : int, optional
            The fewest training rows in any leaf.
        prefix : tuple, optional
            Its first splits, as `next_splits` gives them.

        Returns
        -------
        TreeSet
        """
        for name, value in (("max_depth", max_depth), ("min_leaf", min_leaf)):
            if not (value is None or (isinstance(value, Real) and float(value) >= 0)):
                raise ValueError(f"{name} must be a number, 0 or more, not {value!r}.")
        schema, frame = self.schema, self._by_cost
        required = schema.columns(dict.fromkeys(as_names(uses)))
        left_out = set(schema.header) - set(schema.names)
        banned = schema.columns(name for name in as_names(avoids) if name not in left_out)
        pins, _ = read_prefix(prefix, len(self.splits))
        inside = between(frame["size"], min_size, max_size)
        inside &= between(frame["error"], min_error, max_error)
        trees = self._trees.keep(inside)

        graph = whole = self._trees.tally.graph
        if banned or max_depth is not None:
            depth = math.inf if max_depth is None else max_depth
            graph = restrict.keeping(graph, ~np.isin(self._split_columns, banned), depth)
        if pins:
            graph, _ = restrict.pinning(graph, pins)
        if min_leaf is not None and min_leaf > 1:
            graph = trees.with_large_leaves(graph, min_leaf, len(self.origin.table))
        for column in required:
            marked = self._split_columns == column
            graph = restrict.using(trees.trim(graph), marked, self._trees.tally.max_bytes)
        return TreeSet(self.origin, trees if graph is whole else trees.on(graph))

    def limits(self) -> tuple[int, int]:
        """Find how far ``max_depth`` and ``min_leaf`` can usefully go in `filter`.

        Returns
        -------
        depth : int
            That of the deepest tree.
        min_leaf : int
            The largest that some tree meets.
        """
        self._require_models()
        routed = self._trees.route_training(len(self.origin.table))
        tally, roots = routed.tally, routed.tally.roots(self._trees.costs)
        is_used = tally.surroundings(np.isin(tally.roots(), roots)) > 0
        depth = tally.graph.level[tally.owners[is_used]].max()
        return int(depth), int(routed.largest_smallest_leaf(self._trees.n_classes)[roots].max())

    # Predicting

    def _by_row(
        self, X: Any, gather: Callable[..., np.ndarray], values: np.ndarray, neutral: float
    ) -> pd.DataFrame:
        """Rows by classes, from a value for each of this set's costs."""
        self._require_models()
        rows = self.schema.rows(X)
        result = self._trees.by_row(rows, gather, values, neutral)
        return pd.DataFrame(result, index=rows.index, columns=self.schema.classes)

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

    def _mean_scores(self, rows: Rows) -> np.ndarray:
        gather = partial(total_probabilities, self._trees.training)
        totals = self._by_row(rows, gather, np.ones(len(self._trees.costs)), 0.0).to_numpy()
        return totals / totals.sum(axis=1, keepdims=True)

    def least_tolerances(self, X: Any) -> pd.DataFrame:
        return self._by_row(X, Routed.least, self._trees.tolerances, np.inf)

    def largest_disagreement(
        self, X: Any, reference: np.ndarray, margin: float = 0.0
    ) -> tuple[int, Model]:
        self._require_models()
        rows = self.schema.rows(X)
        others = self._trees.others(np.broadcast_to(reference, len(rows)))
        routed = self._trees.route(self._trees.answers(rows))
        count, shape, cost = routed.largest_overlap(others, routed.tally.roots(self._trees.costs))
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
        others = np.array([self._trees.others(model.decide(rows)) for model in models])
        routed = self._trees.route(self._trees.answers(rows))

        def lanes(part: slice) -> tuple[np.ndarray, np.ndarray]:
            return routed.overlaps(others[part]) == 0, np.ones((len(self.splits), 1))

        return routed.tally.count_each(len(others), lanes, self._trees.costs, self._trees.n_jobs)

    # Counting

    @property
    def _mistakes(self) -> np.ndarray:
        if self.objective.is_squared:
            return self._trees.pricing.error(self._trees.costs) * len(self.origin.table)
        return self._trees.pricing.loss(self._trees.costs)

    @cached_property
    def _by_cost(self) -> pd.DataFrame:
        costs = self._trees.pricing
        columns = {
            "size": self._trees.costs & LEAVES,
            **({} if self.objective.is_squared else {"mistakes": self._mistakes}),
            "error": costs.error(self._trees.costs),
            "objective": costs.objective(self._trees.costs),
            "count": self._count_column(self._trees.counts),
        }
        return pd.DataFrame(columns)

    def _count_column(self, counts: Sequence[int]) -> np.ndarray:
        return np.array(counts, np.int64 if self.count < 2**63 else object)

    def error_counts(self) -> pd.DataFrame:
        """Count the trees of each size and error.

        Returns
        -------
        DataFrame
            size, error, objective and count; with ``loss="error"``, also mistakes.
        """
        return self._by_cost.sort_values(["size", "error"], ignore_index=True)

    def size_curve(self) -> pd.DataFrame:
        """Give the size of ``within(tolerance)`` wherever it grows.

        Returns
        -------
        DataFrame
            tolerance, count and objective.
        """
        tolerances = self._trees.tolerances
        last = np.flatnonzero(np.diff(tolerances, append=np.inf))
        counts = self._count_column(self._trees.ends[1:])[last]
        objectives = self._trees.pricing.objective(self._trees.costs[last])
        return pd.DataFrame(
            {"tolerance": tolerances[last], "count": counts, "objective": objectives}
        )

    @cached_property
    def _usage(self) -> Usage:
        n_jobs = self._trees.n_jobs
        return Usage(
            self._trees.tight_tally, self._trees.costs, self.count, self._split_columns, n_jobs
        )

    def variable_counts(self) -> dict[Hashable, int]:
        commonest = sorted(self._usage.columns.items(), key=lambda item: -item[1])
        return {self.schema.names[column]: count for column, count in commonest}

    def pair_counts(self) -> dict[tuple[Hashable, Hashable], int]:
        names = self.schema.names
        return {(names[a], names[b]): count for (a, b), count in self._usage.pairs.items()}

    def next_splits(self, prefix: Iterable[tuple[str, int]] = ()) -> pd.DataFrame:
        """Count the trees that begin with ``prefix`` by the split that comes next.

        A tree's splits are read level by level, yes before no.

        Parameters
        ----------
        prefix : tuple, optional
            The first few splits, each as ``(branch, split)``: the answers that lead there ("" at
            the root, then "y", "n", "yy" and so on) and a position in `splits`. Split -1 means
            that there are no more.

        Returns
        -------
        DataFrame
            prefix (with the next split), branch, split, variable, rule and count.
        """
        return self.split_overview(1, 0, prefix)

    def split_overview(
        self, levels: int = 3, min_share: float = 0.005, prefix: Iterable[tuple[str, int]] = ()
    ) -> pd.DataFrame:
        """Give `next_splits`, and again after each common one.

        Parameters
        ----------
        levels : int
            How many splits to look ahead.
        min_share : float
            The share of the trees from which a split is followed further.
        prefix : tuple, optional
            Where to start, as in `next_splits`.

        Returns
        -------
        DataFrame
            The columns of `next_splits`.
        """
        require_count("levels", levels)
        prefix = as_prefix(prefix)
        models = self.filter(prefix=prefix)
        overview = Overview(
            self.splits, models._trees.costs, min_share * models.count, self._trees.tally.max_bytes
        )
        return overview.frame(models._trees.graph, models.count, prefix, levels)
