"""The limits of the audit."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import rashowidgets as rw
from benchmarks.breadth.tables import Shape, make
from benchmarks.harness import sized
from benchmarks.limits.trials import Trial
from rashowidgets.multiplicity import SideBySide
from rashowidgets.multiplicity.decisions.conflict import MAX_STREAMED

Check = Callable[[], None]


def linear_models(count: int, n_rows: int, classes: int | None = 2) -> tuple[Any, ...]:
    """A set of this many models, and rows to audit with their target."""
    data = make(Shape(max(n_rows, 1_000), 40, classes or 2))
    kind, learner = (rw.SwagClassifier, "logistic") if classes else (rw.SwagRegressor, "linear")
    y, new_y = (data.labels, data.new_labels) if classes else (data.values, data.new_values)
    if classes:  # so that even the rarest class is among the training rows
        y = pd.concat(
            [pd.Series(range(classes)).repeat(2).map("class {}".format), y[2 * classes :]]
        )
    search = kind(learner, max_size=4, n_candidates=count, alpha=0.99, cv=2)
    models = search.fit(data.X[:1_000], y.to_numpy()[:1_000]).candidates_[:count]
    assert models.count == count
    return models, data.new[:n_rows], new_y[:n_rows]


def measured(count: int, n_rows: int, expected: int, classes: int | None = 2) -> Check:
    models, X, y = linear_models(count, n_rows, classes)

    def check() -> None:
        report = rw.audit(models, X, y)
        assert len(report.cloud) == expected
        assert ("bounds" in str(report)) == (expected < count)
        assert report.exact[["ambiguity", "discrepancy", "votes"]].all()
        assert len(report.rows) == n_rows

    return check


def kept_predictions(count: int) -> Check:
    models, X, y = linear_models(count, sized(100_000, 100), None)

    def check() -> None:
        report = rw.audit(models, X, y, max_models=count)
        assert 0 < report.discrepancy <= report.ambiguity
        assert report.exact.all()

    return check


def groups(count: int) -> Check:
    models, X, y = linear_models(*sized((500, 10_000), (50, 1_000)))

    def check() -> None:
        report = rw.audit(models, X, y, sensitive=np.arange(len(X)) % count)
        assert (len(report.by_group()), len(report.disparities)) == (count, models.count)
        assert len(report.alternative().groups.loc["reference"]) == count

    return check


def curves(count: int) -> Check:
    models, X, y = linear_models(count, sized(5_000, 1_000))

    def check() -> None:
        found = rw.audit(models, X, y).judge(by=np.arange(len(X)) % 50)
        assert (found.n_models, len(found.summary)) == (count, 50)

    return check


def top_of_trees(count: int) -> Check:
    """``top`` is exact while the trees are few enough to go through; a cutoff always is."""
    data = make(Shape(3_000, 25))
    search = rw.RashomonTreeClassifier(0.01, 0.05, max_depth=sized(4, 2))
    trees = search.fit(data.X, data.labels).models_
    sizes = trees.size_curve()
    at = int((sizes["count"] <= MAX_STREAMED).sum()) - (count <= MAX_STREAMED)
    trees = trees.within(sizes["tolerance"].iloc[min(at, len(sizes) - 1)])

    def check() -> None:
        report = rw.audit(trees, data.new, data.new_labels, top=0.1)
        assert report.exact["ambiguity"] == (trees.count <= MAX_STREAMED)
        assert sized(report.exact["ambiguity"] == (count <= MAX_STREAMED), True)
        assert report.at(cutoff=0.1).exact[["ambiguity", "discrepancy", "votes"]].all()

    return check


def samples() -> Check:
    data = make(Shape(3_000, 25, categories=60))
    trees = rw.RashomonTreeClassifier(0.01, 0.03, max_depth=sized(4, 3)).fit(data.X, data.labels)

    def check() -> None:
        report = rw.audit(trees, data.new, data.new_labels)
        for variable in ("x0", "x4"):
            curves = report.partial_dependence(variable)
            assert (curves.shape[1], curves.attrs["rows"]) == (20, 500)
        distribution = report.importance_distribution(2)
        assert len(distribution.draws) == 400
        assert "sample of up to 200" in repr(distribution)
        assert (
            "sample of 500"
            in SideBySide({"trees": trees}, (data.new, data.new_labels)).summary["basis"].item()
        )

    return check


TRIALS = [
    Trial(
        "10,000 models on 10,000 rows, all measured",
        partial(measured, *sized([10_000] * 3, [50] * 3)),
    ),
    Trial("10,001 models: 2,000 measured", partial(measured, 10_001, 3_000, 2_000)),
    Trial("Predictions of 400 MB, all measured", partial(measured, 500, 100_000, 500, None)),
    Trial("Predictions past 400 MB: 100 measured", partial(measured, 501, 100_000, 100, None)),
    Trial(
        "Predictions of 4 GB with max_models",
        partial(kept_predictions, sized(5_000, 50)),
        gigabytes=5,
    ),
    Trial("Predictions past 4 GB", partial(kept_predictions, 5_001), "Lower max_models"),
    Trial("200 models of 100 classes", partial(measured, 200, 2_000, 200, 100)),
    Trial("50 groups", partial(groups, 50)),
    Trial("51 groups", partial(groups, 51), "limit is 50 groups"),
    Trial("Judging 2,000 models in 50 groups", partial(curves, sized(2_000, 50))),
    Trial("Judging 2,001 models in 50 groups", partial(curves, 2_001), "100,000 curves"),
    Trial("top= on up to 50,000 trees, exact", partial(top_of_trees, 50_000)),
    Trial("top= on more trees: a bound", partial(top_of_trees, 50_001)),
    Trial("Samples in dependence, distribution and comparison", samples),
]
