"""One decision tree."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from operator import mul
from typing import Any

import numpy as np

from rashowidgets.models import Model
from rashowidgets.models.losses import squared_errors
from rashowidgets.runtime.notices import percent, plural
from rashowidgets.table import Rows, Schema
from rashowidgets.trees.costs import LEAVES, Costs
from rashowidgets.trees.objective import Objective
from rashowidgets.trees.search.bits import as_words, both_branches
from rashowidgets.trees.splits import Splits

# A leaf's class code, or (split, the shape on no, the shape on yes).
Shape = Any

_REMEMBERED_LEAVES = 1 << 14


@dataclass(frozen=True, eq=False, repr=False)
class Training:
    """What the trees of one search share. Sets of rows are words of bits, a line for each."""

    schema: Schema
    splits: Splits
    costs: Costs
    objective: Objective
    says_yes: np.ndarray
    in_class: np.ndarray
    n_jobs: int | None

    @classmethod
    def of(
        cls,
        schema: Schema,
        splits: Splits,
        costs: Costs,
        objective: Objective,
        answers: np.ndarray,
        y: np.ndarray,
        n_jobs: int | None = 1,
    ) -> "Training":
        in_class = as_words(y == np.arange(len(objective.class_weights))[:, None])
        return cls(schema, splits, costs, objective, as_words(answers.T), in_class, n_jobs)

    @property
    def classes(self) -> list[Any]:
        assert self.schema.classes is not None
        return self.schema.classes.tolist()

    def branches(self) -> np.ndarray:
        """The training rows on each branch, as `branch_rows` gives them."""
        return both_branches(self.says_yes, np.bitwise_or.reduce(self.in_class))

    def probabilities(self, counts: np.ndarray) -> np.ndarray:
        """Those of leaves with these rows of each class. Class weights play no part."""
        sizes = self.counts_on(())
        pooled = counts + self.objective.shrinkage * (sizes / sizes.sum())
        return pooled / pooled.sum(axis=-1, keepdims=True)

    @cached_property
    def _known_counts(self) -> dict[tuple[int, ...], np.ndarray]:
        return {}

    def counts_on(self, path: tuple[int, ...]) -> np.ndarray:
        """The rows of each class that take these branches. A set's trees share most leaves."""
        if (counts := self._known_counts.get(path)) is None:
            rows = self.in_class
            for branch in path:
                says_yes = self.says_yes[branch >> 1]
                rows = rows & (says_yes if branch & 1 else ~says_yes)
            if len(self._known_counts) >= _REMEMBERED_LEAVES:
                self._known_counts.clear()
            counts = self._known_counts[path] = np.bitwise_count(rows).sum(axis=1, dtype=np.int64)
        return counts


def _add_columns(shape: Shape, splits: Splits, columns: set[int]) -> set[int]:
    if type(shape) is tuple:
        columns.add(splits[shape[0]].column)
        _add_columns(shape[1], splits, columns)
        _add_columns(shape[2], splits, columns)
    return columns


def _depth(shape: Shape) -> int:
    return 1 + max(_depth(shape[1]), _depth(shape[2])) if type(shape) is tuple else 0


def _leaves(shape: Shape, path: tuple[int, ...] = ()) -> list[tuple[tuple[int, ...], int]]:
    """Each leaf's branches and label, in rule order. A branch is 2 * split + its answer."""
    if type(shape) is not tuple:
        return [(path, shape)]
    return _leaves(shape[2], (*path, 2 * shape[0] + 1)) + _leaves(shape[1], (*path, 2 * shape[0]))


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
    size, depth : int
        The number of leaves, and of splits on the longest path.
    error : float
        What the search measured on the training rows: the Brier score or, with ``loss="error"``,
        the share of mistakes by weight.
    objective : float
        What the set is ordered by; see `RashomonTreeClassifier`.
    error_rate : float
        The share of the training rows that it gets wrong, whatever their weights.
    mistakes : int
        The training rows that it gets wrong, or their summed weight under class weights.

    Examples
    --------
    >>> import pandas as pd
    >>> from rashowidgets import RashomonTreeClassifier
    >>> X = pd.DataFrame({"age": [22, 25, 31, 32, 47, 52]})
    >>> tree = RashomonTreeClassifier(0.01).fit(X, ["rent"] * 3 + ["own"] * 3).models_[0]
    >>> tree.rules()
    ['if age <= 31.5 then rent', 'if age > 31.5 then own']
    """

    def __init__(self, training: Training, shape: Shape, cost: int) -> None:
        self._training, self.shape, self._cost = training, shape, cost
        if not training.objective.is_squared:
            self.mistakes = training.costs.loss(cost)
        self.objective = training.costs.objective(cost)
        columns = sorted(_add_columns(shape, training.splits, set()))
        super().__init__(training.schema, columns, training.costs.error(cost))

    @property
    def size(self) -> int:
        return self._cost & LEAVES

    @property
    def depth(self) -> int:
        return _depth(self.shape)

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
        for path, label in _leaves(self.shape):
            missed[label] -= counts_on(path).item(label)
        return missed

    @cached_property
    def mistakes(self) -> int:
        return sum(map(mul, self._missed, self._training.objective.class_weights.tolist()))

    @property
    def error_rate(self) -> float:
        return sum(self._missed) / sum(self._training.counts_on(()).tolist())

    def error_on(self, rows: Rows, truth: np.ndarray) -> float:
        """The same measure as `error`, on other rows and their class codes."""
        if self.loss == "brier":
            return float(squared_errors(self.scores(rows), truth).mean())
        weights = self._training.objective.class_weights[truth.astype(np.intp)]
        return float(np.average(self.decide(rows) != truth, weights=weights))

    def record(self) -> dict[str, Any]:
        rate = {} if self.error_name == "error rate" else {"error_rate": self.error_rate}
        extra = {"objective": self.objective, "mistakes": self.mistakes, "depth": self.depth}
        return super().record() | rate | extra

    @cached_property
    def leaf_counts(self) -> np.ndarray:
        """Leaves by classes: the training rows in each leaf, in the order of `rules`."""
        return np.array([self._training.counts_on(path) for path, _ in _leaves(self.shape)])

    @property
    def leaf_labels(self) -> list[int]:
        """The position in the classes of what each leaf predicts, in the order of `rules`."""
        return [label for _, label in _leaves(self.shape)]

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
        """The leaf that each row ends in, as a position in `rules`."""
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
        """A row's loss depends only on its leaf and its class, so it is looked up."""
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
        """A class and its chance at a node of `to_dict`: the rarer of two, else the predicted."""
        classes, sizes = self._training.classes, self._training.counts_on(())
        at = int(sizes[1] <= sizes[0]) if len(classes) == 2 else classes.index(node["prediction"])
        return classes[at], self._training.probabilities(np.array(node["counts"])).item(at)

    def rules(self) -> list[str]:
        """A sentence for each leaf, the yes branch of every split first.

        Under the Brier score, each ends with the leaf's risk and its training rows.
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
        """Nested nodes: rows, counts (by class, in sorted order), prediction.

        Under the Brier score, a node also has probabilities. One that splits also has split,
        variable, rule, negation, and the nodes yes and no.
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
        """`to_dict` as JSON, with the classes, error and objective added to the root."""
        about = {"classes": self._training.classes, "error": self.error}
        tree = about | {"objective": self.objective} | self.to_dict()
        return json.dumps(tree, indent=indent, ensure_ascii=False, default=str)

    def to_dot(self) -> str:
        """The tree in Graphviz's language, with branches as wide as their share of the rows."""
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
