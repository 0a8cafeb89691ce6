"""The baselines: a random forest (Breiman 2001) that picks rows by its vote, or at random."""

import math
from dataclasses import dataclass

import numpy as np

from rashowidgets.active.committees.base import Committee, TrainingSet
from rashowidgets.active.committees.members import Members, MemberSet, MemberTree
from rashowidgets.models import ModelSet
from rashowidgets.models.tree import Shape
from rashowidgets.solvers.forest.ensemble import Forest
from rashowidgets.splits import Split
from rashowidgets.table import Rows, Table
from rashowidgets.table.design import Design, medians

_EXPANDED_CELLS = 2**25  # Many categories make many terms of a few columns.


@dataclass(frozen=True)
class ForestCommittee(Committee):
    """``"forest"``: the trees of a random forest, grown as scikit-learn's default ones are.

    Parameters
    ----------
    n_trees : int
    """

    n_trees: int = 100
    is_drawn = True

    def prepare(self, pool: Table) -> tuple[Design, np.ndarray]:
        return Design(pool.schema, range(pool.values.shape[1])), medians(pool.values)

    def fit(self, prepared: tuple[Design, np.ndarray], training: TrainingSet) -> ModelSet:
        (design, fill), table = prepared, training.table
        terms = design.expand(table.values, fill)
        forest = Forest.fit(terms, table.y, int(table.y.max()) + 1, self.n_trees, training.seed)
        return MemberSet(table, [_ForestTrees(forest, design, fill)])


class RandomRows(ForestCommittee):
    """``"random"``: a forest predicts, but has no say in which rows are asked."""

    reason = "random"


class _ForestTrees(Members):
    kind = "forest tree"

    def __init__(self, forest: Forest, design: Design, fill: np.ndarray) -> None:
        self.forest, self.design, self.fill = forest, design, fill

    def __len__(self) -> int:
        return len(self.forest.roots)

    def decide(self, rows: Rows) -> np.ndarray:
        n_blocks = len(rows) * self.forest.n_terms // _EXPANDED_CELLS + 1
        blocks = (self.design.expand(b, self.fill) for b in np.array_split(rows.values(), n_blocks))
        return np.hstack(list(map(self.forest.predict_by_tree, blocks)))

    def outline(self, member: int) -> tuple[list[int], int]:
        nodes, ends = self.forest.nodes, [*self.forest.roots, None]
        span = slice(ends[member], ends[member + 1])
        terms = nodes.term[span][nodes.left[span] > 0]
        return sorted({self.design.terms[term].slot for term in terms.tolist()}), len(terms) + 1

    def model(self, member: int, table: Table, error: float) -> MemberTree:
        nodes, root = self.forest.nodes, int(self.forest.roots[member])
        splits: list[Split] = []

        def shape_of(node: int) -> Shape:
            if not nodes.left[node]:
                shares = nodes.value[node]
                return int(shares.argmax() if len(shares) > 1 else shares[0] > 0.5)
            split, yes_is_right = self._split(table, nodes.term[node], float(nodes.threshold[node]))
            splits.append(split)
            left = root + int(nodes.left[node])
            return (
                len(splits) - 1,
                shape_of(left + (not yes_is_right)),
                shape_of(left + yes_is_right),
            )

        shape = shape_of(root)
        return MemberTree(table, splits, shape, error)

    def _split(self, table: Table, term: int, cut: float) -> tuple[Split, bool]:
        """A split on the raw column that sends missing cells where their stand-in went."""
        column, level, _ = self.design.terms[term]
        variable = table.schema.variables[column]
        if level is None:
            above = bool(self.fill[column] <= cut)
            bounds = (cut, math.inf) if above else (-math.inf, cut)
            return Split.between(variable, column, *bounds), above
        if math.isnan(level):
            return Split.missing(variable, column), True
        return Split.category(variable, column, int(level)), True
