"""The trees of a graph that have certain costs: what a `TreeSet` computes with."""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

import numpy as np

from rashowidgets.models.tree import Shape, Training, Tree
from rashowidgets.splits.bits import as_flags, as_words, branch_rows
from rashowidgets.table import Rows
from rashowidgets.trees.costs import LEAVES, NEVER, Costs
from rashowidgets.trees.graph.and_or import SPLIT, Graph, TooLarge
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

    def __post_init__(self) -> None:
        self.roots = self.tally.roots(self.wanted)
        self.costs = self.tally.entries.costs[self.roots]
        self.n_classes = len(self.training.classes)

    def __reduce__(self) -> tuple:
        return TreeSubset, (self.training, self.pricing, self.n_jobs, self.tally, self.costs)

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

    def tree(self, shape: Shape, cost: int) -> Tree:
        tree = Tree(self.training, shape, self.pricing.error(cost), self.pricing.objective(cost))
        if not self.training.objective.is_squared:
            tree.mistakes = self.pricing.loss(cost)  # which spares counting them
        return tree

    @cached_property
    def _ranking(self) -> Ranking:
        return Ranking(self.tally)

    def at_rank(self, rank: int) -> Tree:
        position = bisect_right(self.ends, rank) - 1
        shape = self._ranking.shape(self.roots.item(position), rank - self.ends[position])
        return self.tree(shape, self.costs.item(position))

    # Narrowing

    def keep(self, positions: np.ndarray | slice) -> "TreeSubset":
        """The trees that have some of these costs."""
        return replace(self, wanted=self.costs[positions])

    def holding(self, trees: Iterable[Tree]) -> "TreeSubset":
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
        return replace(self, tally=tally, wanted=self.costs)

    @cached_property
    def graph(self) -> Graph:
        """The graph without what a lowered bound has put out of reach."""
        graph, is_whole = self.tally.graph, self.tally.root.stop - 1 in self.roots[-1:]
        return graph if is_whole else self.trim(graph)

    @cached_property
    def tight_tally(self) -> TreeTally:
        is_whole = self.graph is self.tally.graph
        return self.tally if is_whole else TreeTally(self.graph, self.tally.max_bytes)

    def with_large_leaves(self, graph: Graph, min_leaf: int, n_rows: int) -> Graph:
        routed = self.route_training(n_rows, graph)
        is_small = routed.leaf_sizes(self.n_classes) < min_leaf
        routed.tally.graph.leaf_cost[routed.leaf_nodes[is_small]] = NEVER
        return routed.tally.graph

    # Predicting

    @cached_property
    def _used_splits(self) -> list[int]:
        return np.flatnonzero(np.bincount(self.graph.edges[:, SPLIT])).tolist()

    def answers(self, rows: Rows) -> np.ndarray:
        return self.training.splits.answers(rows, self._used_splits)

    def route(self, answers: np.ndarray, graph: Graph | None = None) -> Routed:
        graph, max_bytes = self.tally.graph if graph is None else graph, self.tally.max_bytes
        return Routed(unfold(graph, self._bound, branch_rows(answers), max_bytes), max_bytes)

    def route_training(self, n_rows: int, graph: Graph | None = None) -> Routed:
        return self.route(as_flags(self.training.says_yes, n_rows).T, graph)

    def by_row(
        self, rows: Rows, gather: Callable[..., np.ndarray], values: np.ndarray, neutral: float
    ) -> np.ndarray:
        """Rows by classes, from a value for each cost."""
        answers = self.answers(rows)
        firsts, kind = distinct_rows(as_words(answers))
        result = np.empty((len(firsts), self.n_classes))
        start, step = 0, _ROWS_PER_PASS
        while len(part := firsts[start : start + step]):
            try:
                routed = self.route(answers.T.take(part, axis=1).T)
            except TooLarge:  # fewer rows tell fewer paths apart
                if not (step := len(part) // 8):
                    raise
                continue
            root = routed.tally.root
            at_root = np.full(root.stop - root.start, neutral)
            at_root[routed.tally.roots(self.costs) - root.start] = values
            result[start : start + step] = gather(routed, at_root, result.shape[1])[: len(part)]
            del routed  # before the next is built
            start += step
        return result[kind]

    def others(self, decisions: np.ndarray) -> np.ndarray:
        """For each class, the rows that are decided otherwise."""
        return as_words(decisions != np.arange(self.n_classes)[:, None])

    def unique(self, rows: Rows, k: int) -> list[Tree]:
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
