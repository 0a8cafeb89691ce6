"""One decision tree."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from rashowidgets.models import Model
from rashowidgets.table import Rows, Schema
from rashowidgets.trees.bits import as_words, both_branches
from rashowidgets.trees.costs import LEAVES, Costs
from rashowidgets.trees.splits import Splits

# A leaf's class code, or (split, the shape on no, the shape on yes).
Shape = Any


@dataclass(frozen=True, eq=False, repr=False)
class Training:
    """What the trees of one search share. Sets of rows are words of bits, a line for each."""

    schema: Schema
    splits: Splits
    costs: Costs
    class_weights: np.ndarray
    says_yes: np.ndarray
    in_class: np.ndarray
    n_jobs: int | None

    @classmethod
    def of(
        cls,
        schema: Schema,
        splits: Splits,
        costs: Costs,
        class_weights: np.ndarray,
        answers: np.ndarray,
        y: np.ndarray,
        n_jobs: int | None = 1,
    ) -> "Training":
        in_class = as_words(y == np.arange(len(class_weights))[:, None])
        return cls(schema, splits, costs, class_weights, as_words(answers.T), in_class, n_jobs)

    @property
    def classes(self) -> list[Any]:
        assert self.schema.classes is not None
        return self.schema.classes.tolist()

    def branches(self) -> np.ndarray:
        """The training rows on each branch, as `branch_rows` gives them."""
        return both_branches(self.says_yes, np.bitwise_or.reduce(self.in_class))

    def probabilities(self, counts: np.ndarray) -> np.ndarray:
        """Those of leaves with these rows of each class. Class weights play no part."""
        return counts / counts.sum(axis=-1, keepdims=True)


def _add_columns(shape: Shape, splits: Splits, columns: set[int]) -> set[int]:
    if type(shape) is tuple:
        columns.add(splits[shape[0]].column)
        _add_columns(shape[1], splits, columns)
        _add_columns(shape[2], splits, columns)
    return columns


def _depth(shape: Shape) -> int:
    return 1 + max(_depth(shape[1]), _depth(shape[2])) if type(shape) is tuple else 0


def _route(shape: Shape, ask: Callable[[int], np.ndarray], at_leaf: Callable[[int], Any]) -> Any:
    """For each row, what ``at_leaf`` makes of its leaf's label. It is called in rule order."""
    if type(shape) is not tuple:
        return at_leaf(shape)
    yes, no = _route(shape[2], ask, at_leaf), _route(shape[1], ask, at_leaf)
    return no + ask(shape[0]).view(np.int8) * (yes - no)


class Tree(Model):
    """A decision tree on the raw table.

    Attributes
    ----------
    size, depth : int
        The number of leaves, and of splits on the longest path.
    mistakes : int
        The training rows that it gets wrong, or their summed weight under class weights.
    error, objective : float
        Mistakes / rows, and that plus regularization * leaves.

    Examples
    --------
    >>> import pandas as pd
    >>> from rashowidgets import RashomonTreeClassifier
    >>> X = pd.DataFrame({"age": [22, 25, 31, 32, 47, 52]})
    >>> tree = RashomonTreeClassifier().fit(X, ["rent"] * 3 + ["own"] * 3).models_[0]
    >>> tree.rules()
    ['if age <= 31.5 then rent', 'if age > 31.5 then own']
    """

    def __init__(self, training: Training, shape: Shape, cost: int) -> None:
        self._training, self.shape, self._cost = training, shape, cost
        self.mistakes = training.costs.mistakes(cost)
        self.objective = training.costs.objective(cost)
        columns = sorted(_add_columns(shape, training.splits, set()))
        super().__init__(training.schema, columns, self.mistakes / training.costs.rows)

    @property
    def size(self) -> int:
        return self._cost & LEAVES

    @property
    def depth(self) -> int:
        return _depth(self.shape)

    def record(self) -> dict[str, Any]:
        extra = {"objective": self.objective, "mistakes": self.mistakes, "depth": self.depth}
        return super().record() | extra

    def _leaves(self, shape: Shape, rows: np.ndarray) -> Iterator[np.ndarray]:
        if type(shape) is not tuple:
            yield np.bitwise_count(rows).sum(axis=1, dtype=np.int64)
            return
        says_yes = self._training.says_yes[shape[0]]
        yield from self._leaves(shape[2], rows & says_yes)
        yield from self._leaves(shape[1], rows & ~says_yes)

    @cached_property
    def leaf_counts(self) -> np.ndarray:
        """Leaves by classes: the training rows in each leaf, in the order of `rules`."""
        return np.array(list(self._leaves(self.shape, self._training.in_class)))

    def _asker(self, rows: Rows) -> Callable[[int], np.ndarray]:
        splits = self._training.splits
        return lambda split: splits[split].answers(rows.column(splits[split].column))

    def leaf_of(self, X: Any) -> np.ndarray:
        """The leaf that each row ends in, as a position in `rules`."""
        rows, positions = self.schema.rows(X), iter(np.arange(self.size, dtype=np.int16))
        leaves = _route(self.shape, self._asker(rows), lambda label: next(positions))
        return np.full(len(rows), leaves, np.int64)

    def decide(self, rows: Rows) -> np.ndarray:
        return np.full(len(rows), _route(self.shape, self._asker(rows), np.int8), np.int64)

    def decide_swapped(self, rows: Rows, swapped: Mapping[int, Rows]) -> Iterator[np.ndarray]:
        """The other variables' answers are the same in every copy."""
        splits, unswapped = self._training.splits, cache(self._asker(rows))

        def ask(column: int, split: int) -> np.ndarray:
            if splits[split].column != column:
                return unswapped(split)
            return splits[split].answers(swapped[column].column(column)).reshape(-1, len(rows))

        return (_route(self.shape, partial(ask, c), np.int8).ravel() for c in self.columns)

    def scores(self, rows: Rows) -> np.ndarray:
        return self._training.probabilities(self.leaf_counts).take(self.leaf_of(rows), axis=0)

    def _paths(self, shape: Shape, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], int]]:
        if type(shape) is not tuple:
            yield path, shape
            return
        split = self._training.splits[shape[0]]
        yield from self._paths(shape[2], (*path, split.rule))
        yield from self._paths(shape[1], (*path, split.negation))

    def rules(self) -> list[str]:
        """A sentence for each leaf, the yes branch of every split first."""
        classes, rules = self._training.classes, []
        for path, label in self._paths(self.shape, ()):
            tests = (f"({test})" if " or " in test and len(path) > 1 else test for test in path)
            condition = f"if {' and '.join(tests)} then" if path else "always"
            rules.append(f"{condition} {classes[label]}")
        return rules

    def to_dict(self) -> dict[str, Any]:
        """Nested nodes: rows, counts (by class, in sorted order), prediction.

        A node that splits also has split, variable, rule, negation, and the nodes yes and no.
        """
        training, leaf_counts = self._training, iter(self.leaf_counts)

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
            prediction = training.classes[(counts * training.class_weights).argmax()]
            node = {"rows": int(counts.sum()), "counts": counts.tolist(), "prediction": prediction}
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
            text = str(node.get("rule", node["prediction"]))
            text = text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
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
