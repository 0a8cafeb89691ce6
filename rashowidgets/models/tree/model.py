"""One decision tree."""

import json
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from operator import mul
from typing import Any

import numpy as np

from rashowidgets.models.errors import BRIER_SCORE, Measure
from rashowidgets.models.losses import squared_errors
from rashowidgets.models.model import Model
from rashowidgets.models.tree.shape import Shape, depth_of, leaves_of, splits_of
from rashowidgets.models.tree.training import Training
from rashowidgets.runtime.notices import percent, plural
from rashowidgets.splits import Splits
from rashowidgets.table import Rows


def _ends(node: dict[str, Any], path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], dict]]:
    """The leaves beneath a node of `Tree.to_dict`, each with the conditions that lead to it."""
    if "rule" not in node:
        yield path, node
        return
    yield from _ends(node["yes"], (*path, node["rule"]))
    yield from _ends(node["no"], (*path, node["negation"]))


def _choose(answers: np.ndarray, yes: Any, no: Any) -> np.ndarray:
    """Like ``np.where`` on small integers, and quicker."""
    return no + answers.view(np.int8) * (yes - no)


class Tree(Model):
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

    def __init__(self, training: Training, shape: Shape, error: float, objective: float) -> None:
        self._training, self.shape, self.objective = training, shape, objective
        splits, used = training.splits, splits_of(shape)
        self._n_leaves = len(used) + 1
        super().__init__(training.schema, sorted({splits[at].column for at in used}), error)

    @property
    def size(self) -> int:
        """The number of leaves."""
        return self._n_leaves

    @property
    def depth(self) -> int:
        """The number of splits on the longest path."""
        return depth_of(self.shape)

    @property
    def splits(self) -> Splits:
        """The splits that the nodes of `to_dict` name by position."""
        return self._training.splits

    @property
    def loss(self) -> str:
        """That of its search: "brier" or "error"."""
        return self._training.objective.loss

    @property
    def error_name(self) -> str:
        """What `error` is: "Brier score", "error rate" or "weighted error rate"."""
        return self._training.objective.error_name

    @cached_property
    def _missed(self) -> list[int]:
        """The training rows of each class that it gets wrong."""
        counts_on = self._training.counts_on
        missed = counts_on(()).tolist()
        for path, label in leaves_of(self.shape):
            missed[label] -= counts_on(path).item(label)
        return missed

    @cached_property
    def mistakes(self) -> int:
        """The training rows that it gets wrong, or their summed weight under class weights."""
        return sum(map(mul, self._missed, self._training.objective.class_weights.tolist()))

    @property
    def error_rate(self) -> float:
        """The share of the training rows that it gets wrong, whatever their weights."""
        return sum(self._missed) / sum(self._training.counts_on(()).tolist())

    def error_on(self, rows: Rows, truth: np.ndarray) -> float:
        """The same measure as `error`, on other rows and their class codes.

        :meta private:
        """
        if self.loss == "brier":
            return BRIER_SCORE.error(self, rows, truth)
        weights = self._training.objective.class_weights
        costs = weights[:, None] * (1 - np.eye(len(weights)))
        mean_cost = Measure("cost", self.error_name, costs).error(self, rows, truth)
        return mean_cost / float(weights[truth.astype(np.intp)].mean())

    def record(self) -> dict[str, Any]:
        rate = {} if self.error_name == "error rate" else {"error_rate": self.error_rate}
        extra = {"objective": self.objective, "mistakes": self.mistakes, "depth": self.depth}
        return super().record() | rate | extra

    @cached_property
    def leaf_counts(self) -> np.ndarray:
        """Leaves by classes: the training rows in each leaf, in the order of `rules`."""
        return np.array([self._training.counts_on(path) for path, _ in leaves_of(self.shape)])

    @property
    def leaf_labels(self) -> list[int]:
        """The position in the classes of what each leaf predicts, in the order of `rules`."""
        return [label for _, label in leaves_of(self.shape)]

    @cached_property
    def leaf_probabilities(self) -> np.ndarray:
        """Leaves by classes: what `predict_proba` gives in each leaf, in the order of `rules`."""
        return self._training.probabilities(self.leaf_counts)

    def _route(
        self,
        shape: Shape,
        at_leaf: Callable[[int], Any],
        rows: Rows,
        swapped: Mapping[int, Rows] | None = None,
    ) -> tuple[Any, dict[int, np.ndarray]]:
        """For each row, what ``at_leaf`` makes of its leaf's label. It is called in rule order.

        Also gives that as copies by rows, for each ``swapped`` column that the shape asks about.
        """
        if type(shape) is not tuple:
            return at_leaf(shape), {}
        yes, yes_copies = self._route(shape[2], at_leaf, rows, swapped)
        no, no_copies = self._route(shape[1], at_leaf, rows, swapped)
        split, copies = self._training.splits[shape[0]], {}
        answers = split.answers(rows.column(own := split.column))
        if swapped is not None:
            changed = split.answers(swapped[own].column(own)).reshape(-1, len(rows))
            for column in {own, *yes_copies, *no_copies}:
                sides = yes_copies.get(column, yes), no_copies.get(column, no)
                copies[column] = _choose(changed if column == own else answers, *sides)
        return _choose(answers, yes, no), copies

    def _numbering(self) -> Callable[[int], Any]:
        positions = iter(np.arange(self.size, dtype=np.int16))
        return lambda label: next(positions)

    def leaf_of(self, X: Any) -> np.ndarray:
        """Find the leaf that each row ends in.

        Parameters
        ----------
        X : DataFrame or array
            Rows with the tree's variables.

        Returns
        -------
        ndarray of int
            For each row, a position in `rules`.
        """
        rows = self.schema.rows(X)
        return np.full(len(rows), self._route(self.shape, self._numbering(), rows)[0], np.int64)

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

    def scores(self, rows: Rows) -> np.ndarray:
        return self.leaf_probabilities.take(self.leaf_of(rows), axis=0)

    def risk_at(self, node: Mapping[str, Any]) -> tuple[Any, float]:
        """A class and its chance at a node of `to_dict`: the rarer of two, else the predicted.

        :meta private:
        """
        classes, sizes = self._training.classes, self._training.counts_on(())
        at = int(sizes[1] <= sizes[0]) if len(classes) == 2 else classes.index(node["prediction"])
        return classes[at], self._training.probabilities(np.array(node["counts"])).item(at)

    def rules(self) -> list[str]:
        """Write the tree as a sentence for each leaf.

        Returns
        -------
        list of str
            The yes branch of every split comes first. Under the Brier score, each sentence ends
            with the leaf's risk and its training rows.
        """
        rules = []
        for path, leaf in _ends(self.to_dict(), ()):
            tests = (f"({test})" if " or " in test and len(path) > 1 else test for test in path)
            condition = f"if {' and '.join(tests)} then" if path else "always"
            rules.append(f"{condition} {leaf['prediction']}")
            if self.loss == "brier":
                label, chance = self.risk_at(leaf)
                rules[-1] += f" ({label}: {percent(chance, 0)}, {plural(leaf['rows'], 'row')})"
        return rules

    def to_dict(self) -> dict[str, Any]:
        """Give the tree as nested nodes.

        Returns
        -------
        dict
            The root. A node has rows, counts (by class, in sorted order), prediction and, under
            the Brier score, probabilities. One that splits also has split, variable, rule,
            negation, and the nodes yes and no.
        """
        training, leaf_counts = self._training, iter(self.leaf_counts)
        weights = training.objective.class_weights

        def describe(shape: Shape) -> dict[str, Any]:
            inner: dict[str, Any] = {}
            if type(shape) is tuple:
                split = training.splits[shape[0]]
                inner = {"split": shape[0], "variable": split.variable, "rule": split.rule}
                inner |= {"negation": split.negation}
                inner |= {"yes": describe(shape[2]), "no": describe(shape[1])}
            counts = (
                np.add(inner["yes"]["counts"], inner["no"]["counts"])
                if inner
                else next(leaf_counts)
            )
            node: dict[str, Any] = {"rows": int(counts.sum()), "counts": counts.tolist()}
            merits = counts * weights
            if self.loss == "brier":
                chances = training.probabilities(counts)
                node["probabilities"] = chances.tolist()
                merits = np.round(chances * weights / (chances @ weights), 12)  # keeps ties
            node["prediction"] = training.classes[merits.argmax() if inner else shape]
            return node | inner

        return describe(self.shape)

    def to_json(self, indent: int | None = None) -> str:
        """Write `to_dict` as JSON.

        Parameters
        ----------
        indent : int, optional
            Spaces for each level. By default, all is on one line.

        Returns
        -------
        str
            The nodes, with the classes, error and objective added to the root.
        """
        about = {"classes": self._training.classes, "error": self.error}
        tree = about | {"objective": self.objective} | self.to_dict()
        return json.dumps(tree, indent=indent, ensure_ascii=False, default=str)

    def to_dot(self) -> str:
        """Write the tree in Graphviz's language.

        Returns
        -------
        str
            A graph whose branches are as wide as their share of the training rows.
        """
        root = self.to_dict()
        lines, nodes = ["digraph tree {", "  node [shape=box];"], [root]
        for number, node in enumerate(nodes):
            words = [str(node.get("rule", node["prediction"]))]
            if "rule" not in node and self.loss == "brier":
                label, chance = self.risk_at(node)
                words.append(f"{label}: {percent(chance, 0)}")
            text = "\\n".join(
                word.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
                for word in words
            )
            style = "" if "rule" in node else ", style=rounded"
            lines.append(f'  {number} [label="{text}\\n{node["rows"]:,} rows"{style}];')
            for answer in ("yes", "no") if "rule" in node else ():
                width = 1 + 7 * node[answer]["rows"] / root["rows"]
                lines.append(
                    f'  {number} -> {len(nodes)} [label="{answer}", penwidth={width:.2f}];'
                )
                nodes.append(node[answer])
        return "\n".join([*lines, "}"])

    def __eq__(self, other: object) -> bool:
        """Whether both are the same tree of the same search."""
        is_sibling = isinstance(other, Tree) and other._training is self._training
        return is_sibling and other.shape == self.shape  # type: ignore[attr-defined]

    def __hash__(self) -> int:
        return hash(self.shape)

    def __str__(self) -> str:
        return "\n".join(self.rules())
