"""The groups of rows to which many trees of a set give a leaf of their own."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from rashowidgets.models.intervals import t_value, wilson
from rashowidgets.models.tree import BaseTree, Training
from rashowidgets.models.tree.shape import all_of
from rashowidgets.splits.bits import as_flags
from rashowidgets.table import Rows
from rashowidgets.table.weights import effective_rows, mean_and_se
from rashowidgets.trees.graph.and_or import BRANCH, PARENT
from rashowidgets.trees.graph.patterns import leaf_keys
from rashowidgets.trees.subset import TreeSubset


def _commonest(trees: TreeSubset, k: int) -> Iterator[tuple[float, np.ndarray, tuple[int, ...]]]:
    """For each subgroup, its share of the trees, its leaves, and a path to it."""
    routed = trees.leaves.routed
    shares = routed.leaf_totals(trees.at_root(routed, 1 / trees.ends[-1]))
    # The leaves that most trees have come first, so that one of them words each subgroup.
    leaves = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
    kinds, _ = pd.factorize(leaf_keys(routed, trees.n_classes)[leaves, 0])
    # No tree has two leaves with the same rows, so shares add up.
    totals = np.bincount(kinds, shares[leaves]).round(12)
    for kind in np.argsort(-totals, kind="stable")[:k]:
        own = leaves[kinds == kind]
        path = _path_to(routed.paths[0], routed.leaf_nodes[own[0]])
        yield min(totals[kind], 1.0), own, _shortest(trees.training, path)


def best_with_subgroup(trees: TreeSubset, position: int) -> tuple[BaseTree, int]:
    """The best tree that has a subgroup of `find_subgroups`, and one of that subgroup's rows."""
    *_, (_, leaves, path) = _commonest(trees, position + 1)
    routed = trees.leaves.routed
    is_own = np.bincount(leaves, minlength=len(routed.labels))
    _, shape, cost = routed.largest_total(is_own, routed.tally.roots(trees.costs))
    rows = np.bitwise_or.reduce(trees.training.rows_on(path))
    return trees.tree(shape, cost), int(as_flags(rows, 64 * len(rows)).argmax())


def find_subgroups(
    trees: TreeSubset, k: int, tested: tuple[Rows, np.ndarray] | None
) -> pd.DataFrame:
    """See `TreeSet.subgroups`."""
    training, records = trees.training, []
    for share, _, path in _commonest(trees, k):
        tests = [(training.splits[branch >> 1], branch & 1) for branch in path]
        conditions = tuple(split.rule if yes else split.negation for split, yes in tests)
        record: dict[str, Any] = {"rule": all_of(conditions) or "all rows", "share": share}
        record["rows"] = training.count_on(path)
        outcomes = training.scores(training.sums_on(path), shrinkage=0)
        output = training.class_to_show(int(outcomes.argmax()))
        if not trees.is_quantity:
            record["label"] = training.classes[output]
        record["outcome"] = outcomes[output]
        if tested is not None:
            record |= _on_test_rows(tests, *tested, None if trees.is_quantity else output)
        records.append(record)
    return pd.DataFrame(records)


def _path_to(nodes: np.ndarray, node: int) -> tuple[int, ...]:
    return (*_path_to(nodes, nodes[node, PARENT]), nodes.item(node, BRANCH)) if node else ()


def _shortest(training: Training, path: tuple[int, ...]) -> tuple[int, ...]:
    """Without the branches that the others make idle on the training rows."""
    for branch in path:
        rest = tuple(other for other in path if other != branch)
        if training.count_on(rest) == training.count_on(path):
            path = rest
    return path


def _on_test_rows(tests: list, rows: Rows, truth: np.ndarray, label: int | None) -> dict[str, Any]:
    inside = np.ones(len(rows), bool)
    for split, yes in tests:
        inside &= split.answers(rows.column(split.column)) == yes
    weights = np.ones(inside.sum()) if rows.weights is None else rows.weights[inside]
    mean, interval = np.nan, np.full(2, np.nan)
    if n := effective_rows(weights):
        mean, se = mean_and_se(truth[inside] if label is None else truth[inside] == label, weights)
        reach = se * t_value(n)
        interval[:] = (mean - reach, mean + reach) if label is None else wilson(mean, n)
    return {
        "test_rows": len(weights),
        "test_outcome": mean,
        "low": interval[0],
        "high": interval[1],
    }
