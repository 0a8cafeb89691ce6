"""One decision tree for classes."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from operator import mul
from typing import Any

import numpy as np

from rashowidgets.models.errors import BRIER_SCORE, Measure
from rashowidgets.models.losses import squared_errors
from rashowidgets.models.tree.base import BaseTree
from rashowidgets.models.tree.shape import leaves_of
from rashowidgets.runtime.notices import percent, plural
from rashowidgets.table import Rows


class Tree(BaseTree):
    """A decision tree on the raw table.

    Attributes
    ----------
    error : float
        What the search measured on the training rows: the Brier score or, with ``loss="error"``,
        the share of mistakes by weight.
    objective : float
        What the set is ordered by; see `RashomonTreeClassifier`.

    Examples
    --------
    >>> import pandas as pd
    >>> from rashowidgets import RashomonTreeClassifier
    >>> X = pd.DataFrame({"age": [22, 25, 31, 32, 47, 52]})
    >>> tree = RashomonTreeClassifier(0.01).fit(X, ["rent"] * 3 + ["own"] * 3).models_[0]
    >>> tree.rules()
    ['if age <= 31.5 then rent', 'if age > 31.5 then own']
    """

    @cached_property
    def _missed(self) -> list[float]:
        """The training rows of each class that it gets wrong."""
        sums_on = self._training.sums_on
        missed = sums_on(()).tolist()
        for path, label in leaves_of(self.shape):
            missed[label] -= sums_on(path).item(label)
        return missed

    @cached_property
    def mistakes(self) -> float:
        """The training rows that it gets wrong, or their summed weight if there are weights."""
        return sum(map(mul, self._missed, self._training.objective.class_weights.tolist()))

    @property
    def error_rate(self) -> float:
        """The share of the training rows that it gets wrong, whatever their classes weigh."""
        return sum(self._missed) / sum(self._training.sums_on(()).tolist())

    def error_on(self, rows: Rows, truth: np.ndarray) -> float:
        """The same measure as `error`, on other rows and their class codes.

        :meta private:
        """
        if self.loss == "brier":
            return BRIER_SCORE.error(self, rows, truth)
        weights = self._training.objective.class_weights
        costs = weights[:, None] * (1 - np.eye(len(weights)))
        mean_cost = Measure("cost", self.error_name, costs).error(self, rows, truth)
        return mean_cost / float(np.average(weights[truth.astype(np.intp)], weights=rows.weights))

    def record(self) -> dict[str, Any]:
        rate = {} if self.error_name == "error rate" else {"error_rate": self.error_rate}
        extra = {"objective": self.objective, "mistakes": self.mistakes, "depth": self.depth}
        return super().record() | rate | extra

    @property
    def leaf_counts(self) -> np.ndarray:
        """Leaves by classes: the training rows in each leaf, by weight, in the order of `rules`."""
        return self.leaf_sums

    @property
    def leaf_labels(self) -> list[int]:
        """The position in the classes of what each leaf predicts, in the order of `rules`."""
        return [label for _, label in leaves_of(self.shape)]

    @cached_property
    def leaf_probabilities(self) -> np.ndarray:
        """Leaves by classes: what `predict_proba` gives in each leaf, in the order of `rules`."""
        return self._training.scores(self.leaf_sums)

    @property
    def leaf_scores(self) -> np.ndarray:
        return self.leaf_probabilities

    def decide(self, rows: Rows) -> np.ndarray:
        return np.full(len(rows), self._route(self.shape, np.int8, rows)[0], np.int64)

    def decide_swapped(self, rows: Rows, swapped: Mapping[int, Rows]) -> Iterator[np.ndarray]:
        _, copies = self._route(self.shape, np.int8, rows, swapped)
        return (copies[column].ravel() for column in self.columns)

    def brier_rises(
        self, rows: Rows, swapped: Mapping[int, Rows], truth: np.ndarray
    ) -> Iterator[np.ndarray]:
        """A row's loss depends only on its leaf and its class, so it is looked up.

        :meta private:
        """
        n_leaves, n_classes = self.leaf_probabilities.shape
        classes = np.arange(n_classes).repeat(n_leaves)
        losses = squared_errors(np.tile(self.leaf_probabilities, (n_classes, 1)), classes)
        leaves, copies = self._route(self.shape, self._numbering(), rows, swapped)
        starts = truth.astype(np.intp) * n_leaves
        before = losses.take(starts + leaves)
        for column in self.columns:
            rises = losses.take(starts + copies[column]) - before
            yield rises.sum(axis=0) / len(rises)

    def risk_at(self, node: Mapping[str, Any]) -> tuple[Any, float]:
        """A class and its chance at a node of `to_dict`: the rarer of two, else the predicted.

        :meta private:
        """
        classes = self._training.classes
        at = self._training.class_to_show(classes.index(node["prediction"]))
        return classes[at], self._training.scores(np.array(node["counts"])).item(at)

    def _describe(self, sums: np.ndarray, label: int | None) -> dict[str, Any]:
        weights = self._training.objective.class_weights
        node, merits = {"counts": sums.tolist()}, sums * weights
        if self.loss == "brier":
            chances = self._training.scores(sums)
            node["probabilities"] = chances.tolist()
            merits = np.round(chances * weights / (chances @ weights), 12)  # keeps ties
        at = int(merits.argmax()) if label is None else label
        return node | {"prediction": self._training.classes[at]}

    def _leaf_lines(self, leaf: dict[str, Any]) -> list[str]:
        if self.loss != "brier":
            return [str(leaf["prediction"])]
        label, chance = self.risk_at(leaf)
        return [str(leaf["prediction"]), f"{label}: {percent(chance, 0)}"]

    def _conclusion(self, leaf: dict[str, Any]) -> str:
        prediction, *risk = self._leaf_lines(leaf)
        return f"{prediction} ({risk[0]}, {plural(leaf['rows'], 'row')})" if risk else prediction
