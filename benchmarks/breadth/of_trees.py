"""The tree search and its set, beside loops over listed trees. Peers: `benchmarks.trees`."""

import pickle
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import combinations
from typing import Any

import numpy as np

import rashowidgets as rw
from benchmarks.breadth.calls import Call
from benchmarks.breadth.tables import Data
from rashowidgets.trees import Tree

LOOPED = 200


def calls(data: Data) -> Iterator[Call]:
    search = rw.RashomonTreeClassifier()
    yield Call("fit", lambda: search.fit(data.X, data.labels).models_.count)
    counting = rw.RashomonTreeClassifier(loss="error")
    yield Call('fit, loss="error"', lambda: counting.fit(data.X, data.labels).models_.count)
    balanced = rw.RashomonTreeClassifier(loss="error", class_weight="balanced")
    yield Call(
        "the same, balanced classes", lambda: balanced.fit(data.X, data.labels).models_.count
    )

    models = search.models_
    best, new = models[0], models.schema.rows(data.new)
    names, n_looped = best.variables, min(LOOPED, models.count)
    prefix = models.next_splits()["prefix"][0]

    def beside_loop(name: str, ours: Callable[[], Any], each: Callable[[Tree], Any]) -> Call:
        return Call(name, ours, lambda: list(map(each, models[:n_looped])), n_looped / models.count)

    def predict(tree: Tree) -> np.ndarray:
        return tree.decide(new)

    yield Call("sample of 1,000, to_frame", lambda: models.sample(1000).to_frame())
    yield beside_loop(
        "within, size_curve, error_counts",
        lambda: (models.within(0.01).count, models.size_curve(), models.error_counts()),
        lambda tree: tree.objective,
    )
    yield beside_loop(
        "filter by variables",
        lambda: models.filter(uses=names[:1], avoids=names[1:2]).count,
        lambda tree: tree.variables,
    )
    yield beside_loop(
        "filter by depth, smallest leaf, prefix",
        lambda: models.filter(max_depth=3, min_leaf=10, prefix=prefix).count,
        lambda tree: (tree.depth, tree.leaf_counts),
    )
    yield beside_loop("limits", models.limits, lambda tree: (tree.depth, tree.leaf_counts))
    yield beside_loop("network", models.network, lambda t: Counter(combinations(t.variables, 2)))
    yield beside_loop("split_overview", models.split_overview, lambda tree: tree.shape)
    yield beside_loop("votes", lambda: models.votes(data.new), predict)
    yield beside_loop(
        "predict_proba", lambda: search.predict_proba(data.new), lambda tree: tree.scores(new)
    )
    yield beside_loop("least_tolerances", lambda: models.least_tolerances(data.new), predict)
    yield beside_loop(
        "largest_disagreement",
        lambda: models.largest_disagreement(data.new, predict(best)),
        predict,
    )
    yield beside_loop(
        "unique, pattern_counts",
        lambda: models.pattern_counts(data.new, models.unique(data.new)),
        lambda tree: hash(predict(tree).tobytes()),
    )
    yield Call(
        "a tree's predictions and exports",
        lambda: (best.predict_proba(data.new), best.rules(), best.to_json(), best.to_dot()),
    )
    yield Call("pickle and load", lambda: pickle.loads(pickle.dumps(search)))
