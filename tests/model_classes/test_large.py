"""The solver for large models, against the Newton solvers, which are held to scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import rashowidgets as rw
from rashowidgets.swag.learners.glm import LogisticLearner, PoissonLearner
from rashowidgets.swag.learners.lasso import LassoClassifier, LassoRegressor
from rashowidgets.swag.learners.linear import Linear
from tests.model_classes.references import (
    every_column,
    final_model,
    folds_of,
    preparation,
    problem_of,
    untidy_table,
)

KINDS = [(LogisticLearner, 2), (LogisticLearner, 3), (LogisticLearner, 17)]
KINDS += [(LassoClassifier, 2), (LassoClassifier, 4)]
KINDS += [(PoissonLearner, 0), (Linear, 0), (LassoRegressor, 0)]


@pytest.mark.parametrize(("kind", "n_classes"), KINDS)
def test_both_solvers_give_the_same_models(kind, n_classes):
    (X, y), (new, _) = untidy_table(400, n_classes), untidy_table(50, n_classes, seed=1)
    X = X.assign(first=X["kind"].shift(), late=X["noise"].shift())[["first", *X, "late"]]
    new = new.assign(first=["x", None] * 25, late=0.0)
    X.loc[1::9, "first"] = None
    folds = folds_of(X, 3)
    folds.append((np.r_[0:300, 0:50], np.arange(300, 400)))  # some rows count twice
    small = kind(problem_of(X, y, folds))
    link = softmax if n_classes > 2 else (lambda a, axis: expit(a) if n_classes else a / y.std())
    found, expected = (link(s.held_out(every_column(X)), axis=2) for s in (small._large, small))
    np.testing.assert_allclose(found, expected, atol=5e-3 if kind is LassoClassifier else 3e-4)
    setting = found.shape[1] // 2
    found, expected = (final_model(solver, X, setting) for solver in (small._large, small))
    rows = found.schema.rows(new)
    np.testing.assert_allclose(found.scores(rows), expected.scores(rows), atol=1e-4)


@given(seed=st.integers(0, 10**6), n_rows=st.integers(12, 80), n_classes=st.sampled_from([2, 3]))
def test_levels_and_classes_that_a_fold_lacks(seed, n_rows, n_classes):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"kind": pd.Categorical(np.arange(n_rows) % 6), "a": rng.normal(size=n_rows)})
    X["flat"] = np.where(np.arange(n_rows) == 0, 1, 0.1)
    y = rng.permutation(n_rows) % n_classes
    train = np.flatnonzero((X["kind"] != 0) & (y != 2))
    y[train[:2]] = 0, 1
    small = LogisticLearner(problem_of(X, y, [(train, np.arange(n_rows))]))
    found, expected = (solver.held_out(every_column(X))[0, 0] for solver in (small._large, small))
    link = (lambda logits: softmax(logits, axis=0)) if n_classes > 2 else expit
    np.testing.assert_allclose(link(found), link(expected), atol=2e-3)


@pytest.mark.parametrize("is_wide", [False, True])
def test_linear_models_of_hundreds_of_terms_are_scikit_learns(is_wide):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(40, 200) if is_wide else (900, 2))).add_prefix("x")
    X["kind"] = pd.Categorical(rng.permutation(len(X)) % (3 if is_wide else 200))
    y, folds = X["x0"] + rng.normal(size=len(X)), folds_of(X, 3)
    model = rw.SwagRegressor(max_size=1, cv=folds, shrink_levels=False).fit(X, y).full_model()
    peer = make_pipeline(preparation(X), LinearRegression())
    errors = -cross_val_score(peer, X, y, cv=folds, scoring="neg_mean_squared_error")
    assert model.error == pytest.approx(errors.mean(), rel=1e-4)
    np.testing.assert_allclose(model.predict(X), peer.fit(X, y).predict(X), atol=1e-5)


def test_many_classes_are_scikit_learns():
    X, y = untidy_table(600, 40)
    folds = folds_of(X, 2)
    model = rw.SwagClassifier(max_size=1, cv=folds, scoring="neg_log_loss").fit(X, y).full_model()
    peer = make_pipeline(preparation(X), LogisticRegression(tol=1e-9, max_iter=1000))
    errors = -cross_val_score(peer, X, y, cv=folds, scoring="neg_log_loss")
    assert model.error == pytest.approx(errors.mean(), abs=1e-5)
    np.testing.assert_allclose(model.predict_proba(X), peer.fit(X, y).predict_proba(X), atol=1e-5)
