"""Each class of models, through the public estimators."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression
from sklearn.metrics import accuracy_score, make_scorer, mean_squared_error
from sklearn.svm import SVC

import rashowidgets as rw
from rashowidgets.runtime.notices import LimitError
from rashowidgets.swag.learners.general import General
from tests.model_classes.references import folds_of, held_out_by, untidy_table

CLASSIFIERS = ["lasso", "linear_svm", "rbf_svm", "forest"]
EVERY_CLASS = pytest.mark.parametrize(
    ("name", "n_classes"),
    [*((name, 3) for name in CLASSIFIERS), ("linear", 0), ("lasso", 0), ("forest", 0)],
)


def search(name, n_classes, **settings):
    return (rw.SwagClassifier if n_classes else rw.SwagRegressor)(name, **settings)


def documented(name, n_classes, y):
    """The estimators that the manual names."""
    penalties = (0.1, 0.03, 0.01, 0.003, 0.001)
    if name == "lasso" and n_classes:
        options = {"l1_ratio": 1, "solver": "saga", "tol": 1e-6, "max_iter": 10**5}
        return [LogisticRegression(C=1 / (p * len(y)), **options) for p in np.logspace(-1, -5, 5)]
    return {
        "lasso": [Lasso(p * y.std(), tol=1e-10, max_iter=10**5) for p in penalties],
        "linear": [LinearRegression()],
        "linear_svm": [SVC(kernel="linear")],
        "rbf_svm": [SVC(C=cost) for cost in (0.25, 0.5, 1, 2, 4)],
    }[name]


@pytest.mark.parametrize(
    ("name", "n_classes"),
    [("lasso", 2), ("linear_svm", 2), ("rbf_svm", 3), ("linear", 0), ("lasso", 0)],
)
def test_a_candidates_error_is_that_of_its_best_setting(name, n_classes):
    X, y = untidy_table(120, n_classes)
    folds = folds_of(X, 4)
    truth = y[np.concatenate([test for _, test in folds])]
    scoring = "accuracy" if n_classes else None
    swag = search(name, n_classes, max_size=2, keep=["a"], cv=folds, scoring=scoring).fit(X, y)
    pairs = swag.evaluated_.query("size == 2")
    assert len(pairs) == 3
    for variables, error in zip(pairs["variables"], pairs["error"], strict=True):
        columns = X[list(variables)]
        guesses = held_out_by(documented(name, n_classes, y), "predict", columns, y, folds)[:, 0]
        losses = guesses != truth if n_classes else (guesses - truth) ** 2
        assert error == pytest.approx(losses.mean(axis=1).min(), rel=1e-6)


@pytest.mark.parametrize(
    ("name", "n_classes"), [("lasso", 2), ("rbf_svm", 2), ("linear", 0), ("lasso", 0)]
)
def test_a_scorer_that_needs_scikit_learn_gives_the_same_errors(name, n_classes):
    X, y = untidy_table(80, n_classes)
    same = make_scorer(accuracy_score) if n_classes else mean_squared_error
    compiled, general = (
        search(name, n_classes, max_size=1, cv=3, scoring=scoring).fit(X[["a", "b"]], y).evaluated_
        for scoring in ("accuracy" if n_classes else None, same)
    )
    np.testing.assert_allclose(compiled["error"], general["error"], rtol=1e-4)


@EVERY_CLASS
def test_untidy_tables_stay_on_the_compiled_path(name, n_classes, monkeypatch):
    monkeypatch.setattr(General, "__init__", lambda *_: pytest.fail("took the general path"))
    X, y = untidy_table(150, n_classes)
    one, two = (search(name, n_classes, max_size=3, n_jobs=n).fit(X, y) for n in (1, 2))
    pd.testing.assert_frame_equal(one.evaluated_, two.evaluated_, check_exact=True)
    best = one.models_[0]
    assert {"a", "b"} <= set(best.variables)
    new, truth = untidy_table(500, n_classes, seed=1)
    new.loc[0, "kind"] = "never seen"
    predicted = best.predict(new)
    assert np.corrcoef(predicted, truth)[0, 1] > 0.55
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(best)).predict(new), predicted)
    assert len(best.predict(new[:1])) == 1


@EVERY_CLASS
def test_scales_and_offsets_change_no_error(name, n_classes):
    X, y = untidy_table(60, n_classes)
    X = X[["a", "noise"]].round(2)
    tidy, moved = (
        search(name, n_classes, max_size=2, cv=5).fit(table, y).evaluated_["error"]
        for table in (X, X * [1e-9, 1] + [0, 1e9])
    )
    np.testing.assert_allclose(moved, tidy, rtol=0.04)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_the_default_error_finds_the_variable_behind_a_rare_class(name):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 12))
    risk = X[:, 7] + 0.7 * rng.normal(size=400)
    errors = search(name, 2, max_size=1).fit(X, risk > np.quantile(risk, 0.95)).evaluated_
    ranked = errors.sort_values("error")
    assert ranked["variables"].iloc[0] == (7,)
    assert ranked["error"].iloc[0] < 0.9 * ranked["error"].iloc[1]


def test_a_forest_uses_its_bags_unless_folds_or_groups_are_given():
    rng = np.random.default_rng(0)
    subjects = np.repeat(np.arange(40), 5)
    X = (rng.normal(size=(40, 2)))[subjects] + 1e-3 * rng.normal(size=(200, 2))
    y = (subjects % 2).astype(int)
    by_bags, by_folds = (search("forest", 2, max_size=1, cv=cv).fit(X, y) for cv in (None, 2))
    by_subject = search("forest", 2, max_size=1).fit(X, y, groups=subjects)
    assert "out-of-bag" in by_bags.models_.origin.error_name
    assert "cross-validated" in by_folds.models_.origin.error_name
    assert by_bags.evaluated_["error"].max() < 0.1
    assert by_subject.evaluated_["error"].min() > 0.3


def test_aic_refuses_a_linear_model_of_too_many_terms():
    X = np.random.default_rng(0).normal(size=(20, 1001))
    swag = rw.SwagRegressor("linear", max_size=1, scoring="aic").fit(X, X[:, 0])
    with pytest.raises(LimitError, match="1,001 terms"):
        swag.full_model()
