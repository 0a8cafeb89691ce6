"""Committees that are the result of a search: the paper's two, SWAG, or any other estimator."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from rashowidgets.active.committees.base import Committee, TooFewLabels, TrainingSet
from rashowidgets.active.committees.members import MemberSet, Trees
from rashowidgets.models import ModelSet
from rashowidgets.models.tree import Tree
from rashowidgets.models.tree.packed import PackedTrees
from rashowidgets.runtime.checks import require_count
from rashowidgets.runtime.notices import muted
from rashowidgets.splits.binning import choose_splits
from rashowidgets.splits.questions import Questions
from rashowidgets.table import Rows, Table
from rashowidgets.trees import find_trees

_ENOUGH_PER_CLASS = 10


@dataclass(frozen=True)
class TopTrees(Committee):
    """``"top"``: the ``k`` best trees of the Rashomon set (Nguyen, Hoffman and McCormick 2024).

    As in the paper, numbers are cut into tertiles, a leaf costs 0.01 and epsilon is 0.05.

    Parameters
    ----------
    k : int
        How many trees.
    regularization, epsilon, max_depth : number
        As in `RashomonTreeClassifier` with ``loss="error"``.
    """

    k: int = 100
    regularization: float = 0.01
    epsilon: float = 0.05
    max_depth: int = 3

    def __post_init__(self) -> None:
        require_count("k", self.k)

    def prepare(self, pool: Table) -> Questions:
        return Questions(pool, choose_splits(pool, "quantiles", max_depth=self.max_depth))

    def fit(self, prepared: Questions, training: TrainingSet) -> ModelSet:
        found = find_trees(
            training.table,
            prepared.splits,
            regularization=self.regularization,
            epsilon=self.epsilon,
            max_depth=self.max_depth,
            n_jobs=1,
        )
        members = _FoundTrees(prepared, self._choose(found.models, training.pool))
        return MemberSet(training.table, [members], self.regularization)

    def _choose(self, models: ModelSet, pool: Rows) -> list[Any]:
        return [models[rank] for rank in range(min(self.k, models.count))]


class UniqueTrees(TopTrees):
    """``"unique"``: the best tree of each of the ``k`` best patterns of predictions on the pool.

    Parameters
    ----------
    k : int
        How many trees.
    regularization, epsilon, max_depth : number
        As in `RashomonTreeClassifier` with ``loss="error"``.
    """

    def _choose(self, models: ModelSet, pool: Rows) -> list[Any]:
        return list(models.unique(pool, self.k))


class _FoundTrees(Trees):
    def __init__(self, questions: Questions, trees: list[Any]) -> None:
        nodes = PackedTrees.of_shapes([tree.shape for tree in trees])
        super().__init__("small tree", questions, nodes, len(trees))
        self._trees = trees

    def model(self, member: int, table: Table, error: float) -> Tree:
        return self._trees[member]


@dataclass(frozen=True)
class SearchCommittee(Committee):
    """The ``models_`` of an estimator, which is cloned and fitted on the raw labeled rows."""

    estimator: Any

    def fit(self, prepared: None, training: TrainingSet) -> ModelSet:
        X = training.frame.iloc[training.positions][list(training.table.schema.names)]
        y = pd.Series(training.table.labels, index=X.index)
        with muted():  # Notices would be about a few rows, and come at every label.
            try:
                fitted = clone(self.estimator, safe=False).fit(X, y)
            except ValueError as error:
                if np.bincount(training.table.y).min() >= _ENOUGH_PER_CLASS:
                    raise
                raise TooFewLabels(f"It cannot be fitted on these labels. {error}") from error
        if not isinstance(getattr(fitted, "models_", None), ModelSet):
            raise TypeError(
                f"{type(self.estimator).__name__} cannot be a committee: after fit, it must have a"
                " ModelSet as `models_`. ModelSet.from_estimators makes one of your own models."
            )
        return fitted.models_
