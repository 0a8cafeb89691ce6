"""Random forests of 500 trees."""

import math
import threading
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from rashowidgets.models import Model
from rashowidgets.solvers.forest.ensemble import (
    N_TREES,
    Forest,
    Pool,
    predict_held_out,
    sort_terms,
    tree_seeds,
)
from rashowidgets.swag.learners.base import Learner, Width
from rashowidgets.table import Rows, Table
from rashowidgets.table.design import Design, medians

_MOST_BYTES_OF_TREES = 500e6
_PARTS_KEPT_OUT = 5
_grown: WeakKeyDictionary["ForestModel", Forest] = WeakKeyDictionary()
_grown_lock = threading.Lock()


class ForestModel(Model):
    """A random forest that holds its training columns and seed, and grows its trees when needed.

    On a long table one forest takes hundreds of megabytes and a library holds hundreds of forests,
    so only the latest stay in memory. They come out the same each time.
    """

    def __init__(self, table: Table, candidate: np.ndarray, error: float, seed: int) -> None:
        super().__init__(table.schema, candidate, error)
        self.design = Design(table.schema, candidate)
        self.values, self.y, self.seed = table.values[:, candidate], table.y, seed
        self.weights, self.fill = table.weights, medians(self.values, table.weights)

    def scores(self, rows: Rows) -> np.ndarray:
        return self.forest.predict(self.design.expand(rows.values(self.columns), self.fill))

    @property
    def forest(self) -> Forest:
        if (forest := _grown.get(self)) is not None:
            return forest
        n_classes = 0 if self.schema.classes is None else len(self.schema.classes)
        terms = self.design.expand(self.values, self.fill)
        forest = Forest.fit(terms, self.y, n_classes, seed=self.seed, weights=self.weights)
        with _grown_lock:
            held = forest.nbytes
            for model, older in reversed(list(_grown.items())):
                held += older.nbytes
                if held > _MOST_BYTES_OF_TREES:
                    del _grown[model]
            _grown[self] = forest
        return forest


class _Forest(Learner):
    has_out_of_bag = True

    @cached_property
    def _seeds(self) -> np.ndarray:
        """Every candidate gets the same bags, so that chance blurs comparisons less."""
        return tree_seeds(self.problem.seed, (len(self.problem.splits), N_TREES))

    @cached_property
    def _pools(self) -> list[list[Pool]]:
        """For each fold. A weighty row would be in nearly every bag, so out of bag, each fifth of
        weighted rows is kept from a fifth of the trees.
        """
        problem, weights = self.problem, self.problem.table.weights
        if weights is None or not problem.out_of_bag:
            return [[Pool.of(train, weights)] for train, _ in problem.splits]
        rows = np.random.default_rng([problem.seed, 3]).permutation(len(weights))
        parts = np.arange(len(rows)) % _PARTS_KEPT_OUT
        return [[Pool.of(rows[parts != part], weights) for part in range(_PARTS_KEPT_OUT)]]

    def held_out(self, candidates: np.ndarray) -> np.ndarray:
        return np.array([self._predict_folds(candidate) for candidate in candidates])[:, None]

    def _predict_folds(self, candidate: np.ndarray) -> np.ndarray:
        table, columns, n_classes = self.problem.table, self.problem.columns, self.problem.n_classes
        design, values = Design(table.schema, candidate), table.values[:, candidate]
        is_complete = not columns.fill_row[candidate].any()
        predictions = []
        for fold, (_, test) in enumerate(self.problem.splits):
            if fold == 0 or not is_complete:
                fill = columns.fills[columns.fill_row[candidate], fold]
                training = sort_terms(design.expand(values, fill).T, table.y, n_classes)
            seeds, pools = self._seeds[fold], self._pools[fold]
            predictions.append(predict_held_out(training, n_classes, test, seeds, pools))
        return np.concatenate(predictions, axis=1)

    def fit(self, candidates: np.ndarray, settings: np.ndarray, errors: np.ndarray) -> list[Model]:
        table, seed = self.problem.table, self.problem.seed
        return [ForestModel(table, *fit, seed) for fit in zip(candidates, errors, strict=True)]

    def seconds(self, width: Width) -> float:
        n_rows, n_terms = len(self.problem.table), width.terms
        per_split: float = math.isqrt(n_terms)
        if not self.problem.n_classes:  # Every term is tried, but a category's levels at once.
            per_split = min(1 + n_terms, width.variables + 1.5 * per_split)
        per_row = math.log2(n_rows + 1) * (1.5 + 2.5 * per_split) if n_terms > 1 else 10
        per_row *= 1.5 + self.problem.n_classes / 75 if self.problem.n_classes > 2 else 1
        return 1e-9 * N_TREES * len(self.problem.splits) * n_rows * per_row


class ForestClassifier(_Forest):
    """``RandomForestClassifier(500)``, with other random numbers."""

    scale = "probabilities"

    def equivalents(self, candidate: np.ndarray) -> list[Any]:
        from sklearn.ensemble import RandomForestClassifier

        return [RandomForestClassifier(N_TREES, random_state=self.problem.seed)]


class ForestRegressor(_Forest):
    """``RandomForestRegressor(500)``, with other random numbers."""

    scale = "values"

    def equivalents(self, candidate: np.ndarray) -> list[Any]:
        from sklearn.ensemble import RandomForestRegressor

        return [RandomForestRegressor(N_TREES, random_state=self.problem.seed)]
