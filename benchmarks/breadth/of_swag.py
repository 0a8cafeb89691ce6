"""SWAG's searches and studies, beside a loop that fits the same candidates on the same folds."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

import rashowidgets as rw
from benchmarks.breadth.calls import Call
from benchmarks.breadth.tables import Data, encoder, score
from rashowidgets.swag import agreement

BRIEF, FEW_COLUMNS = {"max_size": 2, "n_candidates": 10}, 6
PEER_CANDIDATES, PEER_TREES = 4, 10
ONE_OF_FIVE, SOME_TREES = 1 / 5, PEER_TREES / 500  # of the settings; of a forest


class Loop:
    """scikit-learn at its defaults, on one thread, with every column encoded beforehand."""

    def __init__(self, data: Data) -> None:
        encode = encoder().fit(data.X)
        self.seen, self.new = encode.transform(data.X), encode.transform(data.new)
        self.terms = defaultdict(list)
        for position, name in enumerate(encode.get_feature_names_out()):
            self.terms[name.split("_")[2]].append(position)

    def columns(self, variables: Iterable[str]) -> list[int]:
        return [position for name in variables for position in self.terms[name]]

    def fit(self, peer: Any, variables: Iterable[str], y: Any) -> Any:
        return clone(peer).fit(self.seen[:, self.columns(variables)], y)

    def score(self, peer: Any, variables: Iterable[str], y: Any, search: Any) -> None:
        """One candidate on the search's first fold."""
        (train, test), terms = search.cv_[0], self.seen[:, self.columns(variables)]
        score(clone(peer).fit(terms[train], y.iloc[train]), terms[test], y.iloc[test])

    def beside(self, name: str, ours: Any, search: Any, peer: Any, y: Any, part: float) -> Call:
        """The loop scores a few candidates spread over the sizes; ``part`` scales their share."""

        def score_some() -> None:
            found = search.evaluated_["variables"]
            for place in (np.arange(PEER_CANDIDATES) + 0.5) / PEER_CANDIDATES:
                self.score(peer, found[int(place * len(found))], y, search)

        def share() -> float:
            return part * PEER_CANDIDATES / len(search.evaluated_) / len(search.cv_)

        return Call(name, ours, score_some, share)

    def search(self, name: str, search: Any, X: Any, y: Any, peer: Any, part: float = 1) -> Call:
        return self.beside(name, lambda: search.fit(X, y), search, peer, y, part)


def calls(data: Data) -> Iterator[Call]:
    with threadpool_limits(1):  # Idle threads spin, which would count against scikit-learn.
        loop, X, y = Loop(data), data.X, data.labels
        logistic, linear = rw.SwagClassifier(), rw.SwagRegressor()
        yield loop.search("Default search, logistic", logistic, X, y, LogisticRegression())
        yield loop.search("Default search, linear", linear, X, data.values, LinearRegression())
        yield from predictions(data, loop, logistic)
        yield from classes_of_models(data, loop)
        yield from full_models(data, loop, logistic, linear)
        yield from studies(data, loop)


def predictions(data: Data, loop: Loop, search: Any) -> Iterator[Call]:
    """Both sides fit their models on all rows first."""

    def first_model() -> Any:
        variables = search.models_.to_frame()["variables"][0]
        fitted = loop.fit(LogisticRegression(), variables, data.labels)
        return fitted.predict(loop.new[:, loop.columns(variables)])

    def ours() -> Any:
        return search.predict_proba(data.new), search.test_errors(data.new, data.new_labels, False)

    name = "First `predict_proba`, and `test_errors`"
    yield Call(name, ours, first_model, 1 / search.models_.count)


def classes_of_models(data: Data, loop: Loop) -> Iterator[Call]:
    """scikit-learn's machines weigh the classes as ours do, but are spared the calibration."""
    X, labels, values = data.X.iloc[:, :FEW_COLUMNS], data.labels, data.values
    counts = np.floor(np.exp(values / values.std()))
    solver = "liblinear" if labels.nunique() == 2 else "saga"
    lasso = LogisticRegression(C=1_000 / len(X), l1_ratio=1, solver=solver)
    for title, kind, y, peer, part in [
        ("lasso", "lasso", labels, lasso, ONE_OF_FIVE),
        ("linear SVM", "linear_svm", labels, SVC(kernel="linear", class_weight="balanced"), 1),
        ("RBF SVM", "rbf_svm", labels, SVC(class_weight="balanced"), ONE_OF_FIVE),
        ("forest", "forest", labels, RandomForestClassifier(PEER_TREES), SOME_TREES),
        ("lasso regression", "lasso", values, Lasso(0.01 * values.std()), ONE_OF_FIVE),
        ("Poisson", "poisson", counts, PoissonRegressor(alpha=0), 1),
        ("forest regression", "forest", values, RandomForestRegressor(PEER_TREES), SOME_TREES),
    ]:
        search = (rw.SwagClassifier if y is labels else rw.SwagRegressor)(kind, **BRIEF)
        yield loop.search(f"16 candidates, {title}", search, X, y, peer, part)
        if title in ("RBF SVM", "forest"):
            yield prediction(title, search.models_[0], data, loop, peer, part)


def prediction(title: str, model: Any, data: Data, loop: Loop, peer: Any, part: float) -> Call:
    """scikit-learn's machine would take minutes to fit a long table, so it gets 5,000 rows."""
    model.predict(data.new[:2_000])
    columns, share = loop.columns(model.variables), part
    rows = slice(None if title == "forest" else 5_000)
    fitted = clone(peer).fit(loop.seen[rows, columns], data.labels[rows])
    new = loop.new[rows, columns]
    if title != "forest":  # Its time goes with the rows to predict, and with those that it learned.
        share = (len(new) / len(data.new)) ** 2
    name = f"One model's `predict`, {title}"
    return Call(name, lambda: model.predict(data.new), lambda: fitted.predict(new), share)


def full_models(data: Data, loop: Loop, logistic: Any, linear: Any) -> Iterator[Call]:
    lasso = rw.SwagRegressor("lasso", max_size=1).fit(data.X, data.values)
    for search, y, peer, part in [
        (logistic, data.labels, LogisticRegression(), 1),
        (linear, data.values, LinearRegression(), 1),
        (lasso, data.values, Lasso(0.01 * data.values.std()), ONE_OF_FIVE),
    ]:
        yield Call(
            f"`full_model`, {search.estimator}",
            search.full_model,
            lambda search=search, y=y, peer=peer: loop.score(peer, data.X, y, search),
            part / len(search.cv_),
        )


def studies(data: Data, loop: Loop) -> Iterator[Call]:
    """Each redoes a search for pairs among 25 columns. An outer fold trains on 4/5 of the rows."""
    X, y, peer = data.X.iloc[:, :25], data.labels, LogisticRegression()
    search = rw.SwagClassifier(max_size=2, n_candidates=25).fit(X, y)
    yield loop.beside("`validate`, 50 candidates", search.validate, search, peer, y, 1 / 4)
    for name, call, n_searches in [
        ("`test` of 4 permutations", lambda: search.test(n_permutations=4), 5),
        ("`sensitivity` to 3 of `alpha`", lambda: search.sensitivity(n_candidates=[25]), 3),
    ]:
        yield loop.beside(name, call, search, peer, y, 1 / n_searches)
    sets = {"final": search, "library": search.library_}
    yield Call("`cost_front` and `agreement`", lambda: (search.cost_front({}), agreement(sets)))
