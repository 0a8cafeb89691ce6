"""Additive models beside scikit-learn: one linear model on splines of every variable."""

from collections.abc import Iterator
from typing import Any

from sklearn.base import clone
from sklearn.linear_model import LogisticRegressionCV, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer
from threadpoolctl import threadpool_limits

import rashowidgets as rw
from benchmarks.breadth.calls import Call
from benchmarks.breadth.tables import Data, encoder


def on_splines(estimator: Any) -> Any:
    splines = encoder()
    splines.transformers[0][1].steps.append(("splines", SplineTransformer(knots="quantile")))
    return make_pipeline(splines, estimator)


def calls(data: Data) -> Iterator[Call]:
    one_thread = threadpool_limits.wrap(1)  # Idle threads spin, which would count against the peer.
    X, classifier, regressor = data.X, rw.AdditiveClassifier(), rw.AdditiveRegressor()
    logistic = on_splines(LogisticRegressionCV(Cs=5, cv=3, scoring="neg_log_loss"))
    ridge = on_splines(RidgeCV())
    yield Call(
        "Default fit, classes",
        lambda: classifier.fit(X, data.labels),
        one_thread(lambda: logistic.fit(X, data.labels)),
    )
    yield Call(
        "`predict_proba`, for each model",
        lambda: classifier.predict_proba(data.new),
        one_thread(lambda: logistic.predict_proba(data.new)),
        lambda: 1 / classifier.models_.count,
    )
    refit = one_thread(lambda: ridge.fit(X, data.values))
    yield Call("Default fit, quantity", lambda: regressor.fit(X, data.values), refit)
    rising = clone(regressor).set_params(monotone={"x0": 1}, keep=["x0"])
    yield Call("Fit with `monotone`", lambda: rising.fit(X, data.values), refit)
    model = rising.models_[0]
    yield Call("`shape`", lambda: model.shape("x0"))
    yield Call("`edit`", lambda: model.edit("x0", {0: 0.1, 1: 0.5}), refit)
