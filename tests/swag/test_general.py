"""Any estimator, pipeline, scorer or cost function."""

import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import (
    accuracy_score,
    average_precision_score,
    f1_score,
    log_loss,
    make_scorer,
    matthews_corrcoef,
    max_error,
    r2_score,
    roc_auc_score,
)
from sklearn.model_selection import KFold, cross_val_predict, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import ExtraTreeClassifier

import rashowidgets as rw
from tests.swag.test_solver import converged, messy_table

CV = KFold(3)


def in_tenths(truth, predicted):
    return 10 * np.mean(truth == predicted)


def weighted_misses(truth, predicted):
    return np.mean((truth != predicted) * (1 + 4 * truth))


@pytest.mark.parametrize(
    ("estimator", "scoring", "scorer", "best"),
    [
        (KNeighborsClassifier(), None, "neg_brier_score", 0),
        (KNeighborsClassifier(), "accuracy", "accuracy", 1),
        (KNeighborsClassifier(), "neg_log_loss", "neg_log_loss", 0),
        (make_pipeline(StandardScaler(), SVC()), "roc_auc", "roc_auc", 1),
        (SVC(), make_scorer(f1_score), "f1", 1),
        (SVC(), lambda model, X, y: model.score(X, y), "accuracy", 0),
        (SVC(), weighted_misses, make_scorer(weighted_misses, greater_is_better=False), 0),
        (SVC(), matthews_corrcoef, "matthews_corrcoef", 1),
        (SVC(), accuracy_score, "accuracy", 1),
        (SVC(), lambda truth, guess: 10 * np.mean(truth == guess), make_scorer(in_tenths), 0),
        (KNeighborsClassifier(), roc_auc_score, "roc_auc", 1),
        (KNeighborsClassifier(), log_loss, "neg_log_loss", 0),
        (Ridge(), r2_score, "r2", 1),
        (Ridge(), max_error, "neg_max_error", 0),
        ("logistic", "neg_brier_score", "neg_brier_score", 0),
        (Ridge(), "absolute_error", "neg_mean_absolute_error", 0),
        (Ridge(), "r2", "r2", 1),
    ],
)
def test_errors_equal_cross_val_score(table, estimator, scoring, scorer, best):
    X, y = table[0].iloc[:, :2] * [1, 10], table[1]
    make = rw.SwagRegressor if isinstance(estimator, Ridge) else rw.SwagClassifier
    swag = make(estimator, max_size=2, cv=CV, scoring=scoring).fit(X, y)
    estimator = converged() if estimator == "logistic" else estimator
    assert len(swag.evaluated_) == 3
    for model in swag.candidates_:
        own = X[list(model.variables)]
        expected = best - cross_val_score(estimator, own, y, cv=CV, scoring=scorer).mean()
        assert model.error == pytest.approx(expected, abs=1e-6)
        np.testing.assert_allclose(model.predict(X), estimator.fit(own, y).predict(own))
    assert swag.validate()["error"].notna().all()


def test_a_pipeline_that_prepares_its_own_data_gets_it_raw():
    X, y = messy_table(90, 3)
    own = converged().set_params(columntransformer__simpleimputer=SimpleImputer(strategy="mean"))
    plain = make_pipeline(StandardScaler(), LogisticRegression(tol=1e-10))
    for given, reference in [(own, own), (plain, converged())]:
        swag = rw.SwagClassifier(given, keep=list(X), cv=CV, scoring="neg_log_loss").fit(X, y)
        expected = -cross_val_score(reference, X, y, cv=CV, scoring="neg_log_loss").mean()
        assert swag.models_[0].error == pytest.approx(expected, abs=1e-5)
    compiled = rw.SwagClassifier(keep=list(X), cv=CV).fit(X, y).models_[0].coefficients
    pd.testing.assert_frame_equal(swag.models_[0].coefficients, compiled, atol=1e-4)


def test_unseeded_estimators_repeat(table):
    swag = rw.SwagClassifier(ExtraTreeClassifier(), max_size=1, cv=2)
    pd.testing.assert_frame_equal(swag.fit(*table).evaluated_, swag.fit(*table).evaluated_)


class DislikesLargeValues(KNeighborsClassifier):
    def fit(self, X, y):
        if np.max(X) > 100:
            raise ValueError("too large")
        return super().fit(X, y)


def test_failed_candidates_are_left_out_and_explained(table):
    X, y = table[0].iloc[:, :3], table[1]
    swag = rw.SwagClassifier(DislikesLargeValues(), max_size=2, cv=2)
    with pytest.warns(rw.Notice, match="'x1' failed: too large"):
        swag.fit(X * [1, 1000, 1], y)
    assert set(swag.candidates_.variable_counts()) == {"x0", "x2"}
    with pytest.raises(ValueError, match="too large"):
        swag.fit(X * 1000, y)


@pytest.mark.parametrize(
    ("scoring", "cause"),
    [
        (make_scorer(weighted_misses), "greater_is_better=False"),
        (make_scorer(matthews_corrcoef, greater_is_better=False), "greater_is_better=True"),
        (average_precision_score, "needs probabilities"),
        (lambda truth, guess: 1.0, "no different"),
    ],
)
def test_a_scoring_that_would_select_bad_models_is_refused(table, scoring, cause):
    with pytest.raises(ValueError, match=cause):
        rw.SwagClassifier(scoring=scoring).fit(*table)


@pytest.mark.parametrize("estimator", ["logistic", converged()], ids=["compiled", "general"])
def test_asymmetric_costs_move_the_decision(table, estimator):
    X, y = table[0][["x0"]], table[1].map({0: "well", 1: "ill"})
    swag = rw.SwagClassifier(estimator, cv=CV, scoring={("ill", "well"): 4}).fit(X, y)
    alarm = cross_val_predict(converged(), X, y, cv=CV, method="predict_proba")[:, 0] > 0.2
    assert swag.models_[0].error == pytest.approx(np.where(y == "ill", 4 * ~alarm, alarm).mean())
    assert swag.baseline_error_ == pytest.approx((y == "well").mean())
    chances = converged().fit(X, y).predict_proba(X)[:, 0]
    np.testing.assert_array_equal(swag.predict(X) == "ill", chances > 0.2)
