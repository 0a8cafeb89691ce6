"""The trees of a graph that have certain costs: what a `TreeSet` computes with."""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

import numpy as np

from rashowidgets.models.tree import BaseTree, RegressionTree, Shape, Training, Tree
from rashowidgets.splits.bits import as_words, branch_rows
from rashowidgets.table import Rows
from rashowidgets.trees.costs import LEAVES, NEVER, Costs
from rashowidgets.trees.graph.and_or import SPLIT, Graph, TooLarge
from rashowidgets.trees.graph.leaves import TrainedLeaves, find_departures
from rashowidgets.trees.graph.listed import graph_of
from rashowidgets.trees.graph.patterns import first_patterns
from rashowidgets.trees.graph.predictions import Routed
from rashowidgets.trees.graph.ranking import Ranking
from rashowidgets.trees.graph.tally import TreeTally
from rashowidgets.trees.graph.unfold import trim, unfold
from rashowidgets.trees.search.problem import distinct_rows

_ROWS_PER_PASS = 1 << 15


@dataclass(eq=False, repr=False)
class TreeSubset:
    """The trees of ``tally`` whose cost is among ``wanted``, or all of them."""

    training: Training
    pricing: Costs
    n_jobs: int | None
    tally: TreeTally
    wanted: np.ndarray | None = None
    cutoff: tuple[int, float] | None = None
    """One of two classes, and the probability from which leaves decide on it, if not as fitted."""
    _leaves: TrainedLeaves | None = None

    def __post_init__(self) -> None:
        self.roots = self.tally.roots(self.wanted)
        self.costs = self.tally.entries.costs[self.roots]
        self.n_classes = len(self.training.in_class)  # 1 for a quantity
        self.is_quantity = self.training.schema.classes is None

    def __reduce__(self) -> tuple:
        shared = self.training, self.pricing, self.n_jobs, self.tally
        return TreeSubset, (*shared, self.costs, self.cutoff)

    @cached_property
    def counts(self) -> list[int]:
        """How many trees have each cost."""
        return self.tally.exact_counts(self.roots).tolist()

    @cached_property
    def ends(self) -> list[int]:
        return list(accumulate(self.counts, initial=0))

    @property
    def tolerances(self) -> np.ndarray:
        return self.pricing.gap(int(self.costs[:1].sum()), self.costs)

    def tree(self, shape: Shape, cost: int) -> BaseTree:
        facts = self.training, shape, self.pricing.error(cost), self.pricing.objective(cost)
        if self.is_quantity:
            return RegressionTree(*facts)
        tree = Tree(*facts)
        if tree.loss == "error" and self.training.amounts is None:
            tree.mistakes = self.pricing.loss(cost)  # which spares counting them
        return tree

    @cached_property
    def _ranking(self) -> Ranking:
        return Ranking(self.tally)

    def at_rank(self, rank: int) -> BaseTree:
        position = bisect_right(self.ends, rank) - 1
        shape = self._ranking.shape(self.roots.item(position), rank - self.ends[position])
        return self.tree(shape, self.costs.item(position))

    # Narrowing

    def keep(self, positions: np.ndarray | slice) -> "TreeSubset":
        """The trees that have some of these costs."""
        return replace(self, wanted=self.costs[positions])

    def holding(self, trees: Iterable[BaseTree]) -> "TreeSubset":
        """Those of some trees of the same search that have one of these costs."""
        known = {(self.pricing.objective(c), c & LEAVES): c for c in self.costs.tolist()}
        keys = {tree.shape: (tree.objective, tree.size) for tree in trees}
        costs = {shape: known[key] for shape, key in keys.items() if key in known}
        return self.on(graph_of(costs)) if costs else self.keep(slice(0))

    @property
    def _bound(self) -> int:
        return int(self.costs.max(initial=0))

    def trim(self, graph: Graph) -> Graph:
        return trim(graph, self._bound, len(self.training.splits), self.tally.max_bytes)

    def on(self, graph: Graph) -> "TreeSubset":
        """The trees of another graph that have these costs."""
        tally = TreeTally(self.trim(graph), self.tally.max_bytes)
        return replace(self, tally=tally, wanted=self.costs, _leaves=None)

    @cached_property
    def graph(self) -> Graph:
        """The graph without what a lowered bound has put out of reach."""
        graph, is_whole = self.tally.graph, self.tally.root.stop - 1 in self.roots[-1:]
        return graph if is_whole else self.trim(graph)

    @cached_property
    def tight_tally(self) -> TreeTally:
        is_whole = self.graph is self.tally.graph
        return self.tally if is_whole else TreeTally(self.graph, self.tally.max_bytes)

    @property
    def leaves(self) -> TrainedLeaves:
        """Found on first use, and handed on to the subsets that differ only in their costs."""
        if self._leaves is None:
            graph, max_bytes = self.tally.graph, self.tally.max_bytes
            self._leaves = TrainedLeaves(self.training, graph, self._bound, max_bytes)
        return self._leaves

    def with_large_leaves(self, graph: Graph, min_leaf: int) -> Graph:
        leaves = TrainedLeaves(self.training, graph, self._bound, self.tally.max_bytes)
        leaves.graph.leaf_cost[leaves.routed.leaf_nodes[leaves.sizes < min_leaf]] = NEVER
        return leaves.graph

    def at_cutoff(self, positive: int, cutoff: float) -> "TreeSubset":
        return replace(self, cutoff=(positive, cutoff), _leaves=self.leaves)

    # Predicting

    @cached_property
    def _used_splits(self) -> list[int]:
        return np.flatnonzero(np.bincount(self.graph.edges[:, SPLIT])).tolist()

    def answers(self, rows: Rows) -> np.ndarray:
        return self.training.splits.answers(rows, self._used_splits)

    def route(self, answers: np.ndarray, with_scores: bool = False) -> Routed:
        graph, scores, max_bytes = self.tally.graph, None, self.tally.max_bytes
        if with_scores or self.is_quantity or self.cutoff:
            graph, scores = self.leaves.graph, self.leaves.scores
        routed = Routed(
            unfold(graph, self._bound, branch_rows(answers), max_bytes), max_bytes, scores
        )
        if self.cutoff:
            positive, cutoff = self.cutoff
            routed.labels = ((routed.scores[:, positive] >= cutoff) == positive).astype(np.int8)
        return routed

    def at_root(
        self, routed: Routed, values: np.ndarray | float, neutral: float = 0.0
    ) -> np.ndarray:
        """A value for each of these costs, as one for each entry of the root."""
        root = routed.tally.root
        at_root = np.full(root.stop - root.start, neutral)
        at_root[routed.tally.roots(self.costs) - root.start] = values
        return at_root

    def by_row(
        self,
        rows: Rows,
        gather: Callable[[Routed, np.ndarray], np.ndarray],
        with_scores: bool = False,
        reference: np.ndarray | None = None,
    ) -> np.ndarray:
        """A line for each row, from ``gather(routed, positions)`` on some of them at a time.

        Of the rows that have the same answers and ``reference``, only the first is routed.
        """
        answers = self.answers(rows)
        words = as_words(answers)
        if reference is not None:
            words = np.column_stack([words, reference.view(np.uint64)])
        firsts, kind = distinct_rows(words)
        results: list[np.ndarray] = []
        start, step = 0, _ROWS_PER_PASS
        while len(part := firsts[start : start + step]) or not results:
            try:
                routed = self.route(answers.T.take(part, axis=1).T, with_scores)
            except TooLarge:  # fewer rows tell fewer paths apart
                if not (step := len(part) // 8):
                    raise
                continue
            results.append(gather(routed, part)[: len(part)])
            del routed  # before the next is built
            start += step
        return np.vstack(results)[kind]

    def differences(
        self, routed: Routed, references: np.ndarray, margin: float = 0.0
    ) -> np.ndarray:
        """Leaves by references: on how many of its rows a leaf differs from each's decisions."""
        if self.is_quantity:
            return np.column_stack([find_departures(routed, r, margin).counts for r in references])
        classes = np.arange(self.n_classes)[:, None]
        return routed.overlaps(np.array([as_words(each != classes) for each in references]))

    def unique(self, rows: Rows, k: int) -> list[BaseTree]:
        """The best tree of each of the ``k`` best patterns of predictions."""
        answers = self.answers(rows)
        answers = answers.T.take(distinct_rows(as_words(answers))[0], axis=1).T
        # The patterns usually lie among the best trees, so look there first.
        found: list[tuple[int, Callable[[], Shape]]] = []
        n_costs, n_trees = 0, k
        while len(found) < k and n_costs < len(self.costs):
            n_costs = bisect_right(self.ends, 64 * n_trees)
            best = self.keep(slice(n_costs))
            routed, n_trees = best.route(answers), best.ends[-1]
            found = first_patterns(routed, routed.tally.roots(best.costs), k, self.n_classes)
        return [self.tree(shape(), cost) for cost, shape in found]
