"""The set of trees, which answers from its graph and lists trees only when asked to."""

import math
from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property, partial
from itertools import accumulate
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from rashowidgets.models import MAX_LISTED, ListedModelSet, Model, ModelSet, Origin
from rashowidgets.models.model_set import between
from rashowidgets.runtime.checks import require_count
from rashowidgets.runtime.notices import LimitError
from rashowidgets.table import Rows
from rashowidgets.table.schema import as_names
from rashowidgets.trees.costs import LEAVES, NEVER
from rashowidgets.trees.graph import restrict
from rashowidgets.trees.graph.and_or import SPLIT, Graph, TooLarge
from rashowidgets.trees.graph.patterns import first_patterns
from rashowidgets.trees.graph.predictions import Routed
from rashowidgets.trees.graph.prefixes import Overview, as_prefix, read_prefix
from rashowidgets.trees.graph.probabilities import total_probabilities
from rashowidgets.trees.graph.ranking import Ranking
from rashowidgets.trees.graph.tally import Tally
from rashowidgets.trees.graph.unfold import trim, unfold
from rashowidgets.trees.objective import Objective
from rashowidgets.trees.search.bits import as_flags, as_words, branch_rows
from rashowidgets.trees.search.problem import distinct_rows
from rashowidgets.trees.splits import Splits
from rashowidgets.trees.tree import Shape, Training, Tree
from rashowidgets.trees.usage import Usage

_ROWS_PER_PASS = 1 << 15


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

    def __init__(
        self, origin: Origin, training: Training, tally: Tally, costs: np.ndarray | None = None
    ) -> None:
        """The trees of ``tally``, or those of them whose cost is among ``costs``."""
        super().__init__(origin)
        self._training, self._tally = training, tally
        self._n_classes = len(training.classes)
        self._roots = tally.roots(costs)
        self._costs = tally.entries.costs[self._roots]

    def __reduce__(self) -> tuple:
        return TreeSet, (self.origin, self._training, self._tally, self._costs)

    @property
    def splits(self) -> Splits:
        """The splits that the search chose from. A prefix names them by position."""
        return self._training.splits

    @property
    def objective(self) -> Objective:
        """What the search minimized: its ``loss``, ``regularization`` and so on."""
        return self._training.objective

    @property
    def best_objective(self) -> float:
        self._require_models()
        return self._training.costs.objective(self._costs.item(0))

    @cached_property
    def _counts(self) -> list[int]:
        return self._tally.exact_counts(self._roots).tolist()

    @cached_property
    def _ends(self) -> list[int]:
        return list(accumulate(self._counts, initial=0))

    @property
    def count(self) -> int:
        return self._ends[-1]

    @cached_property
    def _ranking(self) -> Ranking:
        return Ranking(self._tally)

    def _model(self, rank: int) -> Tree:
        position = bisect_right(self._ends, rank) - 1
        shape = self._ranking.shape(self._roots.item(position), rank - self._ends[position])
        return Tree(self._training, shape, self._costs.item(position))

    # Narrowing

    @property
    def _bound(self) -> int:
        return int(self._costs.max(initial=0))

    def _with(self, tally: Tally, costs: np.ndarray) -> "TreeSet":
        return TreeSet(self.origin, self._training, tally, costs)

    def _trim(self, graph: Graph) -> Graph:
        return trim(graph, self._bound, len(self.splits), self._tally.max_bytes)

    def _on(self, graph: Graph) -> "TreeSet":
        """The trees of another graph that have this set's costs."""
        return self._with(Tally(self._trim(graph), self._tally.max_bytes), self._costs)

    @cached_property
    def _graph(self) -> Graph:
        """The graph without what a lowered bound has put out of reach."""
        graph, is_whole = self._tally.graph, self._tally.root.stop - 1 in self._roots[-1:]
        return graph if is_whole else self._trim(graph)

    @cached_property
    def _tight(self) -> Tally:
        is_whole = self._graph is self._tally.graph
        return self._tally if is_whole else Tally(self._graph, self._tally.max_bytes)

    @cached_property
    def _split_columns(self) -> np.ndarray:
        return np.array([split.column for split in self.splits], np.int64)

    def within(self, tolerance: float) -> "TreeSet":
        """The trees whose objective is at most the best plus ``tolerance``: a lower epsilon."""
        if not tolerance >= 0:
            raise ValueError(f"tolerance must be 0 or more, not {tolerance!r}.")
        inside = between(self._tolerances(self._costs), None, tolerance)
        return self._with(self._tally, self._costs[inside])

    def _tolerances(self, costs: np.ndarray) -> np.ndarray:
        return self._training.costs.gap(int(self._costs[:1].sum()), costs)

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
        """The trees that use all of ``uses``, none of ``avoids``, and lie within the bounds.

        ``min_leaf`` is the fewest training rows in any leaf. For ``prefix``, see `next_splits`.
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
        models = self._with(self._tally, self._costs[inside])

        graph = whole = self._tally.graph
        if banned or max_depth is not None:
            depth = math.inf if max_depth is None else max_depth
            graph = restrict.keeping(graph, ~np.isin(self._split_columns, banned), depth)
        if pins:
            graph, _ = restrict.pinning(graph, pins)
        if min_leaf is not None and min_leaf > 1:
            graph = models._with_large_leaves(graph, min_leaf)
        for column in required:
            marked = self._split_columns == column
            graph = restrict.using(models._trim(graph), marked, self._tally.max_bytes)
        return models if graph is whole else models._on(graph)

    def _route_training(self, graph: Graph | None = None) -> Routed:
        return self._route(as_flags(self._training.says_yes, len(self.origin.table)).T, graph)

    def _with_large_leaves(self, graph: Graph, min_leaf: int) -> Graph:
        routed = self._route_training(graph)
        is_small = routed.leaf_sizes(self._n_classes) < min_leaf
        routed.tally.graph.leaf_cost[routed.leaf_nodes[is_small]] = NEVER
        return routed.tally.graph

    def limits(self) -> tuple[int, int]:
        """The depth of the deepest tree, and the largest ``min_leaf`` that some tree meets."""
        self._require_models()
        routed = self._route_training()
        tally, roots = routed.tally, routed.tally.roots(self._costs)
        is_used = tally.surroundings(np.isin(tally.roots(), roots)) > 0
        depth = tally.graph.level[tally.owners[is_used]].max()
        return int(depth), int(routed.largest_smallest_leaf(self._n_classes)[roots].max())

    # Predicting

    @cached_property
    def _used_splits(self) -> list[int]:
        return np.flatnonzero(np.bincount(self._graph.edges[:, SPLIT])).tolist()

    def _answers(self, rows: Rows) -> np.ndarray:
        return self.splits.answers(rows, self._used_splits)

    def _route(self, answers: np.ndarray, graph: Graph | None = None) -> Routed:
        graph, max_bytes = self._tally.graph if graph is None else graph, self._tally.max_bytes
        return Routed(unfold(graph, self._bound, branch_rows(answers), max_bytes), max_bytes)

    def _by_row(
        self, X: Any, gather: Callable[..., np.ndarray], values: np.ndarray, neutral: float
    ) -> pd.DataFrame:
        """Rows by classes, from a value for each of this set's costs."""
        self._require_models()
        rows, classes = self.schema.rows(X), self.schema.classes
        answers = self._answers(rows)
        firsts, kind = distinct_rows(as_words(answers))
        result = np.empty((len(firsts), self._n_classes))
        start, step = 0, _ROWS_PER_PASS
        while len(part := firsts[start : start + step]):
            try:
                routed = self._route(answers.T.take(part, axis=1).T)
            except TooLarge:  # fewer rows tell fewer paths apart
                if not (step := len(part) // 8):
                    raise
                continue
            root = routed.tally.root
            at_root = np.full(root.stop - root.start, neutral)
            at_root[routed.tally.roots(self._costs) - root.start] = values
            result[start : start + step] = gather(routed, at_root, result.shape[1])[: len(part)]
            del routed  # before the next is built
            start += step
        return pd.DataFrame(result[kind], index=rows.index, columns=classes)

    def votes(
        self,
        X: Any,
        sharpness: float = 0.0,
        weights: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None,
    ) -> pd.DataFrame:
        """Rows x classes: the share of the whole set that predicts each class.

        A tree's vote weighs ``exp(-sharpness * objective)``, times ``weights(mistakes, leaves)``
        if that function of two arrays is given. Under the Brier score, the squared error summed
        over the rows stands for the mistakes.
        """
        self._require_models()
        if not 0 <= sharpness < math.inf:
            raise ValueError(f"sharpness must be a finite number, 0 or more, not {sharpness!r}.")
        values = np.exp(-sharpness * self._tolerances(self._costs))
        if weights is not None:
            values *= weights(self._mistakes, self._costs & LEAVES)
            if not (np.isfinite(values).all() and values.min() >= 0 < values.max()):
                raise ValueError("weights must give finite numbers, 0 or more, and not all 0.")
            values /= values.max()
        totals = self._by_row(X, Routed.total, values, 0.0)
        return totals / totals.to_numpy().sum(axis=1, keepdims=True)

    def _mean_scores(self, rows: Rows) -> np.ndarray:
        gather = partial(total_probabilities, self._training)
        totals = self._by_row(rows, gather, np.ones(len(self._costs)), 0.0).to_numpy()
        return totals / totals.sum(axis=1, keepdims=True)

    def least_tolerances(self, X: Any) -> pd.DataFrame:
        """Rows x classes: the least tolerance at which some tree predicts the class, or inf."""
        return self._by_row(X, Routed.least, self._tolerances(self._costs), np.inf)

    def _others(self, decisions: np.ndarray) -> np.ndarray:
        """For each class, the rows that are decided otherwise."""
        return as_words(decisions != np.arange(self._n_classes)[:, None])

    def largest_disagreement(
        self, X: Any, reference: np.ndarray, margin: float = 0.0
    ) -> tuple[int, Model]:
        self._require_models()
        rows = self.schema.rows(X)
        others = self._others(np.broadcast_to(reference, len(rows)))
        routed = self._route(self._answers(rows))
        count, shape, cost = routed.largest_overlap(others, routed.tally.roots(self._costs))
        return count, Tree(self._training, shape, cost)

    def unique(self, X: Any, k: int = 100) -> ListedModelSet:
        if (k := min(require_count("k", k), self.count)) > MAX_LISTED:
            raise LimitError(f"k must be at most {MAX_LISTED:,}.")
        answers = self._answers(self.schema.rows(X))
        answers = answers.T.take(distinct_rows(as_words(answers))[0], axis=1).T
        # The patterns usually lie among the best trees, so look there first.
        found: list[tuple[int, Callable[[], Shape]]] = []
        n_costs, n_trees = 0, k
        while len(found) < k and n_costs < len(self._costs):
            n_costs = bisect_right(self._ends, 64 * n_trees)
            best = self._with(self._tally, self._costs[:n_costs])
            routed, n_trees = best._route(answers), best.count
            found = first_patterns(routed, routed.tally.roots(best._costs), k, self._n_classes)
        trees = [Tree(self._training, shape(), cost) for cost, shape in found]
        return ListedModelSet.from_models(self.origin, trees)

    def pattern_counts(self, X: Any, models: Iterable[Model]) -> list[int]:
        """For each of ``models``, how many trees of this set predict the same on every row."""
        rows = self.schema.rows(X)
        others = np.array([self._others(model.decide(rows)) for model in models])
        routed = self._route(self._answers(rows))

        def lanes(part: slice) -> tuple[np.ndarray, np.ndarray]:
            return routed.overlaps(others[part]) == 0, np.ones((len(self.splits), 1))

        return routed.tally.count_each(len(others), lanes, self._costs, self._training.n_jobs)

    # Counting

    @property
    def _mistakes(self) -> np.ndarray:
        if self.objective.is_squared:
            return self._training.costs.error(self._costs) * len(self.origin.table)
        return self._training.costs.loss(self._costs)

    @cached_property
    def _by_cost(self) -> pd.DataFrame:
        costs = self._training.costs
        columns = {
            "size": self._costs & LEAVES,
            **({} if self.objective.is_squared else {"mistakes": self._mistakes}),
            "error": costs.error(self._costs),
            "objective": costs.objective(self._costs),
            "count": self._count_column(self._counts),
        }
        return pd.DataFrame(columns)

    def _count_column(self, counts: Sequence[int]) -> np.ndarray:
        return np.array(counts, np.int64 if self.count < 2**63 else object)

    def error_counts(self) -> pd.DataFrame:
        """How many trees have each size and error: size, error, objective, count.

        With ``loss="error"`` there is also a column of mistakes.
        """
        return self._by_cost.sort_values(["size", "error"], ignore_index=True)

    def size_curve(self) -> pd.DataFrame:
        """The size of ``within(tolerance)`` wherever it grows: tolerance, count, objective."""
        tolerances = self._tolerances(self._costs)
        last = np.flatnonzero(np.diff(tolerances, append=np.inf))
        counts = self._count_column(self._ends[1:])[last]
        objectives = self._training.costs.objective(self._costs[last])
        return pd.DataFrame(
            {"tolerance": tolerances[last], "count": counts, "objective": objectives}
        )

    @cached_property
    def _usage(self) -> Usage:
        n_jobs = self._training.n_jobs
        return Usage(self._tight, self._costs, self.count, self._split_columns, n_jobs)

    def variable_counts(self) -> dict[Hashable, int]:
        commonest = sorted(self._usage.columns.items(), key=lambda item: -item[1])
        return {self.schema.names[column]: count for column, count in commonest}

    def pair_counts(self) -> dict[tuple[Hashable, Hashable], int]:
        names = self.schema.names
        return {(names[a], names[b]): count for (a, b), count in self._usage.pairs.items()}

    def next_splits(self, prefix: Iterable[tuple[str, int]] = ()) -> pd.DataFrame:
        """The trees that begin with ``prefix``, counted by the split that comes next.

        A tree's splits are read level by level, yes before no. A prefix is the first few, each
        as ``(branch, split)``: the answers that lead there ("" at the root, then "y", "n", "yy"
        and so on) and a position in `splits`. Split -1 means that there are no more.

        The columns are prefix (with the next split), branch, split, variable, rule and count.
        """
        return self.split_overview(1, 0, prefix)

    def split_overview(
        self, levels: int = 3, min_share: float = 0.005, prefix: Iterable[tuple[str, int]] = ()
    ) -> pd.DataFrame:
        """`next_splits`, and again after each one that has ``min_share`` of the trees."""
        require_count("levels", levels)
        prefix = as_prefix(prefix)
        models = self.filter(prefix=prefix)
        overview = Overview(
            self.splits, models._costs, min_share * models.count, self._tally.max_bytes
        )
        return overview.frame(models._graph, models.count, prefix, levels)
