"""The audit of each kind of set, beside the scikit-learn loop that one would write."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import rashowidgets as rw
from benchmarks.breadth.calls import Call
from benchmarks.breadth.tables import Data, encoder, score
from benchmarks.harness import sized
from rashowidgets.multiplicity import AuditReport, SideBySide

TRAINING_ROWS = 1000


def everything(models: rw.ModelSet, X: pd.DataFrame, y: pd.Series) -> AuditReport:
    report = rw.audit(models, X, y, sensitive=np.arange(len(X)) % 3)
    _ = str(report), report.rows, report.curves, report.cloud, report.disparities
    return report


def by_hand(estimators: list[Pipeline], X: pd.DataFrame, y: pd.Series) -> None:
    """Predictions and importances alone, shuffling only the variables that a model uses."""
    for estimator in estimators:
        own = X[estimator.feature_names_in_]
        estimator.predict(own)
        if hasattr(estimator, "predict_proba"):
            estimator.predict_proba(own)
        permutation_importance(estimator, own, y, scoring=score, n_repeats=5, random_state=0)


def like(models: rw.ModelSet, estimator: Any, X: pd.DataFrame, y: pd.Series) -> Pipeline:
    """The estimator on the variables of a model that has the median number, and on its rows."""
    some = sorted((model.variables for model in models.sample(25)), key=len)
    names, n_rows = some[(len(some) - 1) // 2] or X.columns[:1], len(models.origin.table)
    return make_pipeline(encoder(), clone(estimator)).fit(X[list(names)][:n_rows], y[:n_rows])


def calls(data: Data) -> Iterator[Call]:
    X, labels, values = (part[:TRAINING_ROWS] for part in (data.X, data.labels, data.values))
    reports: list[AuditReport] = []

    def audit_of(name: str, models: rw.ModelSet, peer: Any, y: Any, new_y: Any) -> Call:
        """Both sides get fitted models. The loop is scaled to those measured one by one."""
        _ = rw.audit(models, data.new[:1], new_y[:1]).rows
        return Call(
            f"audit: {name}",
            lambda: reports.append(everything(models, data.new, new_y)),
            partial(by_hand, [like(models, peer, X, y)], data.new, new_y),
            1 / len(rw.audit(models, data.new, new_y).listing),
        )

    of_labels = partial(audit_of, y=labels, new_y=data.new_labels)
    budget = {"max_size": 4, "n_candidates": 300, "alpha": 0.4, "cv": 2}
    logistic = rw.SwagClassifier(**budget).fit(X.iloc[:, :25], labels).library_[:200]
    yield of_labels("up to 200 logistic models", logistic, LogisticRegression())

    report = reports[0]
    variable = next(name for name in report.reliance.index if X[name].dtype == float)
    one = like(logistic.filter(uses=[variable]), LogisticRegression(), X, labels)
    background = data.new[one.feature_names_in_].dropna()[:500]
    yield Call(
        "their partial_dependence",
        lambda: report.partial_dependence(variable),
        lambda: partial_dependence(one, background, [variable], grid_resolution=20),
        1 / logistic.variable_counts()[variable],
    )
    row = int(report.rows["disagreement"].argmax())
    yield Call(
        "explain, what_if", lambda: (report.explain(row), report.what_if(row, {variable: 0}))
    )
    yield Call("within, by_group", lambda: (str(report.within(0.01)), report.by_group()))
    watched = logistic.schema.classes[-1]  # type: ignore[index]
    thirds, weights = np.arange(len(data.new)) % 3, np.arange(len(data.new)) % 7 + 0.5
    new = partial(rw.audit, logistic, data.new, data.new_labels, thirds, positive=watched)
    yield Call("their ambiguity at a cutoff", lambda: new(cutoff=0.2).ambiguity)
    yield Call("with top= and weights", lambda: new(top=0.1, sample_weight=weights).ambiguity)
    yield Call("alternative", lambda: str(new(top=0.3).alternative()))
    yield Call("judge, in 3 groups", lambda: new().judge(by=thirds))
    stored = pd.DataFrame(logistic.predictions(data.new).T, data.new.index)
    yield Call(
        "from_predictions, and its ambiguity",
        lambda: (
            rw.audit(
                rw.ModelSet.from_predictions(stored, data.new, data.new_labels),
                data.new,
                data.new_labels,
            ).ambiguity
        ),
    )

    linear = rw.SwagRegressor("linear", **budget).fit(X.iloc[:, :25], values).library_[:200]
    yield audit_of("up to 200 regressions", linear, LinearRegression(), values, data.new_values)
    for name, learner, peer in [
        ("5 RBF SVMs of 300 rows", "rbf_svm", SVC()),
        ("5 forests of 300 rows", "forest", RandomForestClassifier(sized(500, 5))),
    ]:
        search = rw.SwagClassifier(learner, max_size=3, n_candidates=6, alpha=0.9, cv=2)
        found = search.fit(X.iloc[:300, :4], labels[:300]).candidates_.filter(min_size=2)
        yield of_labels(name, found[:5], peer)

    y, new_y = values > 0, data.new_values > 0
    projected = rw.ProjectionClassifier().fit(X.iloc[:300, :6], y[:300]).models_
    name = "logistic projections (the loop's have no draws)"
    yield audit_of(name, projected, LogisticRegression(), y, new_y)

    trees = rw.RashomonTreeClassifier(max_depth=sized(4, 2)).fit(X, labels).models_
    yield of_labels("a tree set", trees, DecisionTreeClassifier(max_depth=4))
    yield Call("its importance_distribution(3)", partial(reports[-1].importance_distribution, 3))
    sets = {"logistic": logistic, "trees": trees}
    yield Call("SideBySide", lambda: SideBySide(sets, (data.new, data.new_labels)))

    narrow, new = X.iloc[:, :10], data.new.iloc[:, :10]
    kinds = (
        LogisticRegression(),
        DecisionTreeClassifier(max_depth=6),
        RandomForestClassifier(sized(30, 3)),
    )
    own = [make_pipeline(encoder(), kind).fit(narrow, labels) for kind in kinds]
    yield Call(
        "audit: 3 pipelines of your own, 10 columns",
        lambda: everything(rw.ModelSet.from_estimators(own, narrow, labels), new, data.new_labels),
        partial(by_hand, own, new, data.new_labels),
    )
