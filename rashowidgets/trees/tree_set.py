"""The set of trees, which answers from its graph and lists trees only when asked to."""

import math
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from rashowidgets.models.model_set import between
from rashowidgets.models.summaries import labeled_rows
from rashowidgets.models.tree import BaseTree, Objective
from rashowidgets.runtime.checks import require_count
from rashowidgets.splits import Splits
from rashowidgets.table.schema import as_names
from rashowidgets.trees.costs import LEAVES
from rashowidgets.trees.graph import restrict
from rashowidgets.trees.graph.prefixes import Overview, as_prefix, read_prefix
from rashowidgets.trees.predicting import TreePredictions
from rashowidgets.trees.subgroups import best_with_subgroup, find_subgroups
from rashowidgets.trees.usage import Usage


class TreeSet(TreePredictions):
    """Every tree of a Rashomon set, ordered by objective and then by size.

    Counts, filters, votes, means, ranges and distinct patterns are exact. They come from a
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

    def _model(self, rank: int) -> BaseTree:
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
            graph = trees.with_large_leaves(graph, min_leaf)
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
        routed, sizes = self._trees.leaves.routed, self._trees.leaves.sizes
        tally, roots = routed.tally, routed.tally.roots(self._trees.costs)
        is_used = tally.surroundings(np.isin(tally.roots(), roots)) > 0
        depth = tally.graph.level[tally.owners[is_used]].max()
        return int(depth), int(routed.largest_smallest_leaf(sizes)[roots].max())

    def _at_cutoff(self, positive: int, cutoff: float) -> "TreeSet":
        """The same trees, voting for ``positive`` wherever its probability reaches ``cutoff``."""
        return TreeSet(self.origin, self._trees.at_cutoff(positive, cutoff))

    # Counting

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

    def subgroups(self, X: Any = None, y: Any = None, k: int = 12) -> pd.DataFrame:
        """Find the groups of rows to which the most trees give a leaf of their own.

        Leaves are one subgroup if they hold the same training rows, however they ask for them.

        Parameters
        ----------
        X, y : optional
            Held-out rows, on which to check each subgroup's outcome.
        k : int
            The most subgroups to give.

        Returns
        -------
        DataFrame
            Commonest first: the ``rule``, the ``share`` of the trees that have it, its training
            ``rows``, and their ``outcome``, which is their mean or the share of them that is of
            the class ``label``. Given held-out rows, also ``test_rows``, ``test_outcome``, and
            its 95% interval from ``low`` to ``high``.
        """
        if (X is None) != (y is None):
            raise ValueError("Pass both X and y, or neither.")
        self._require_models()
        tested = None if X is None else labeled_rows(self.schema, X, y)
        return find_subgroups(self._trees, require_count("k", k), tested)

    def best_with_subgroup(self, position: int) -> tuple[BaseTree, int]:
        """The best tree that has one of `subgroups`, and a training row of that subgroup.

        :meta private:
        """
        return best_with_subgroup(self._trees, position)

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
