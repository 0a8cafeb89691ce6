"""What a decision tree is, whatever its leaves predict."""

import json
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from rashowidgets.models.model import Model
from rashowidgets.models.tree.shape import Shape, all_of, depth_of, leaves_of, splits_of
from rashowidgets.models.tree.training import Training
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


class BaseTree(Model):
    """The splits of a `Tree` or a `RegressionTree`, and its exports."""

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
        """That of its search: "brier", "error" or, for a quantity, "squared"."""
        return self._training.objective.loss

    @property
    def error_name(self) -> str:
        """What `error` is: "Brier score", "error rate", "mean squared error" and so on."""
        return self._training.objective.error_name

    @cached_property
    def leaf_sums(self) -> np.ndarray:
        """`Training.sums_on` for each leaf.

        :meta private:
        """
        return np.array([self._training.sums_on(path) for path, _ in leaves_of(self.shape)])

    @property
    @abstractmethod
    def leaf_scores(self) -> np.ndarray:
        """The probabilities or the value that each leaf predicts, in the order of `rules`."""

    def shrunk_scores(self, shrinkage: float) -> np.ndarray:
        """`leaf_scores` under another shrinkage.

        :meta private:
        """
        scores = self._training.scores(self.leaf_sums, shrinkage)
        return scores[:, 0] if self.schema.classes is None else scores

    def scores(self, rows: Rows) -> np.ndarray:
        return self.leaf_scores.take(self.leaf_of(rows), axis=0)

    @abstractmethod
    def _describe(self, sums: np.ndarray, label: int | None) -> dict[str, Any]:
        """What a node of `to_dict` says of its rows. Only a leaf has a label."""

    @abstractmethod
    def _conclusion(self, leaf: dict[str, Any]) -> str:
        """How the rule of a leaf of `to_dict` ends."""

    @abstractmethod
    def _leaf_lines(self, leaf: dict[str, Any]) -> list[str]:
        """The text of a leaf in `to_dot`."""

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

    def rules(self) -> list[str]:
        """Write the tree as a sentence for each leaf.

        Returns
        -------
        list of str
            The yes branch of every split comes first. Under squared error, each sentence ends
            with the leaf's risk or mean, and its training rows.
        """
        rules = []
        for path, leaf in _ends(self.to_dict(), ()):
            condition = f"if {all_of(path)} then" if path else "always"
            rules.append(f"{condition} {self._conclusion(leaf)}")
        return rules

    def to_dict(self) -> dict[str, Any]:
        """Give the tree as nested nodes.

        Returns
        -------
        dict
            The root. A node has rows and prediction. For classes it has counts (by class, in
            sorted order, and by weight) and, under the Brier score, probabilities. One that
            splits also has split, variable, rule, negation, and the nodes yes and no.
        """
        training = self._training

        def describe(shape: Shape, path: tuple[int, ...]) -> tuple[dict[str, Any], np.ndarray]:
            if type(shape) is not tuple:
                sums = training.sums_on(path)
                return {"rows": training.count_on(path)} | self._describe(sums, shape), sums
            at, split = shape[0], training.splits[shape[0]]
            no, no_sums = describe(shape[1], (*path, 2 * at))
            yes, yes_sums = describe(shape[2], (*path, 2 * at + 1))
            sums = no_sums + yes_sums
            node = {"rows": no["rows"] + yes["rows"]} | self._describe(sums, None)
            node |= {"split": at, "variable": split.variable, "rule": split.rule}
            return node | {"negation": split.negation, "yes": yes, "no": no}, sums

        return describe(self.shape, ())[0]

    def to_json(self, indent: int | None = None) -> str:
        """Write `to_dict` as JSON.

        Parameters
        ----------
        indent : int, optional
            Spaces for each level. By default, all is on one line.

        Returns
        -------
        str
            The nodes, with any classes, the error and objective added to the root.
        """
        about = {} if self.schema.classes is None else {"classes": self._training.classes}
        tree = about | {"error": self.error, "objective": self.objective} | self.to_dict()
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
            words = [node["rule"]] if "rule" in node else self._leaf_lines(node)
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
        is_sibling = isinstance(other, BaseTree) and other._training is self._training
        return is_sibling and other.shape == self.shape  # type: ignore[attr-defined]

    def __hash__(self) -> int:
        return hash(self.shape)

    def __str__(self) -> str:
        return "\n".join(self.rules())
